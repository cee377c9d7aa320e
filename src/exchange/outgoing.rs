use super::watch::Watch;
use crate::rewrite::{AmendedSizes, Report};

/// The body of the 413 response to a refused request.
pub(crate) const REFUSAL: &str = r#"{"error":{"type":"request_too_large","message":"promptpress: the request body is over max_body_bytes"}}"#;

/// What became of a request.
#[derive(Default)]
pub(crate) struct Outgoing {
    /// The body to send instead.
    pub body: Option<Vec<u8>>,
    /// The request must not be sent.
    pub is_refused: bool,
    /// The rules changed the body.
    pub is_rewritten: bool,
    /// The sizes before and after an amendment, if there is no report to hold them.
    pub amended: Option<AmendedSizes>,
    pub report: Option<Report>,
    pub watch: Option<Watch>,
}
