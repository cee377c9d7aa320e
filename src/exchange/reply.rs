//! What the start of a response means for the next step: try again, give an error, or pass it on.

use super::watch::Watch;
use crate::cut::Outcome;
use crate::local::Refusal;
use crate::response::{Ending, Rejection, ResponseHead, ResponseScanner};
use crate::wire::Route;

/// Its words may advise caching, though it says nothing against our markers.
const RATE_LIMITED: u16 = 429;

#[derive(Default)]
pub(super) enum Reply {
    Accepted,
    /// The server refused the prompt as too long.
    Overflow,
    /// It refused the conversation's signed thinking, as made for other bytes.
    BoundThinking,
    /// It refused cache markers.
    BadMarkers,
    /// It refused a list of blocks where it wants a string.
    BadBlocks,
    /// The client gets this error instead: for a cut that the count shows, or for llama-server's refusal.
    TooLong(Refusal),
    /// Any other error, or no response.
    #[default]
    Failed,
}

impl Reply {
    /// From the status alone.
    pub fn of_head(head: &ResponseHead) -> Self {
        if head.is_success() {
            Self::Accepted
        } else {
            Self::Failed
        }
    }

    /// From as much of the body as was held. Without a watch, only a refusal of our edits can be told.
    pub fn read(
        route: &Route,
        watch: Option<&mut Watch>,
        head: &ResponseHead,
        body: &[u8],
    ) -> Self {
        let mut scanner = match &watch {
            Some(watch) => watch.new_scanner(),
            None => ResponseScanner::new(Some(&route.api().response)),
        };
        scanner.begin(head);
        let ending = scanner.feed(body).unwrap_or_else(|| scanner.end());
        if let Ending::Rejected(rejection) = ending
            && !head.is_success()
            && head.status != RATE_LIMITED
        {
            return match rejection {
                Rejection::BoundElsewhere => Self::BoundThinking,
                Rejection::OfCache => Self::BadMarkers,
                Rejection::OfBlocks => Self::BadBlocks,
            };
        }
        let Some(watch) = watch else {
            return Self::of_head(head);
        };
        let verdict = watch.preview(head, ending, scanner.has_ollamas_fingerprint());
        match watch.refuse_held(head, &verdict, ending) {
            Some(refusal) => Self::TooLong(refusal),
            None if verdict.outcome == Outcome::Overflow => Self::Overflow,
            None => Self::of_head(head),
        }
    }
}
