//! What the caller is told of a request: its report, and the watch that will give its verdict.

use super::admission::Admission;
use super::prompt::{MessageCheck, Prompt};
use super::watch::Watch;
use crate::base::reason::Reason;
use crate::rewrite::{Amendment, Report};
use std::sync::Arc;

/// Of a request as it was last prepared or sent.
#[derive(Default)]
pub(crate) struct Record {
    /// Of the rules alone.
    pub(super) report: Option<Report>,
    /// The repair of messages, and the edits to fields.
    pub amended: Option<Amendment>,
    pub watch: Option<Watch>,
}

impl Record {
    /// For a body that was not read whole.
    pub(super) fn unread(admission: &Admission, reason: Reason) -> Self {
        let config = &admission.config;
        let goes_to_model = matches!(reason, Reason::TooLarge | Reason::Compressed);
        Self {
            report: config.rules.is_some().then(|| Report {
                skipped: Some(reason),
                dry_run: config.dry_run,
                tag: admission.tag.clone(),
                ..Report::new(admission.route.as_ref().ok())
            }),
            amended: None,
            watch: match &config.detector {
                Some(detector) if goes_to_model => {
                    let prompt = Prompt::unread(config, detector, admission.tag.clone());
                    Some(Watch::new(Arc::new(prompt), MessageCheck::Unchecked))
                }
                _ => None,
            },
        }
    }

    /// Whether the rules changed the body.
    pub fn is_rewritten(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.changed)
    }

    /// What was done to the body, by the rules and after them.
    pub fn report(&self) -> Option<Report> {
        let mut report = self.report.clone()?;
        if let Some(amendment) = self.amended {
            report.add_amendment(amendment);
        }
        Some(report)
    }
}
