use super::admission::Admission;
use super::options::RequestOptions;
use super::policy::{Policy, Rewriting, Watching};
use crate::base::reason::Reason;
use crate::observe::detector::Detector;
use crate::rewrite::{Rewriter, Targets};
use crate::wire::{self, Route};

/// What is to be done to requests.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub rewriter: Option<Rewriter>,
    pub targets: Targets,
    pub detector: Option<Detector>,
}

impl Engine {
    pub fn new(rewriter: Option<Rewriter>, detector: Option<Detector>) -> Self {
        Self {
            rewriter,
            targets: Targets::ALL,
            detector,
        }
    }

    /// Looks at a request's head.
    pub fn admit<'h>(
        &self,
        options: RequestOptions,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Admission {
        let policy = self.policy(&options);
        let route = if options.bypass {
            Err(Reason::Bypassed)
        } else {
            policy.route(method, url, headers)
        };
        let errors = route.as_ref().map_or_else(
            |_| wire::errors_for(url, policy.named_format(url)),
            Route::errors,
        );
        Admission::new(
            policy,
            route.map(|route| route.scoped(options.scope)),
            errors,
        )
    }

    fn policy(&self, options: &RequestOptions) -> Policy {
        let rewriter = options.rewriter.as_ref().or(self.rewriter.as_ref());
        let rewriting = match rewriter {
            Some(rewriter) if self.rewriter.is_some() => Some(Rewriting::new(
                rewriter.clone(),
                self.targets,
                options.dry_run,
            )),
            _ => None,
        };
        let detector = self
            .detector
            .as_ref()
            .map(|usual| options.detector.as_ref().unwrap_or(usual));
        let mut watching = detector.cloned().map(Watching::new);
        if let Some(watching) = &mut watching {
            let changes_nothing =
                |rewriter: &Rewriter| rewriter.settings().dry_run || rewriter.is_disabled();
            if options.dry_run || rewriter.is_some_and(changes_nothing) {
                watching.may_amend = false;
            }
            if let Some(own) = &options.rewriter {
                watching.follow(own);
            }
        }
        Policy {
            rewriting,
            watching,
            tag: options.tag.clone(),
        }
    }
}
