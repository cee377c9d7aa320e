use super::watch::Watch;
use crate::rewrite::{AmendedSizes, Report};
use crate::wire::OwnResponse;

/// What became of a request.
#[derive(Default)]
pub(crate) struct Outgoing {
    /// The body to send instead.
    pub body: Option<Vec<u8>>,
    /// The response, if the request must not be sent.
    pub refusal: Option<OwnResponse>,
    /// The rules changed the body.
    pub is_rewritten: bool,
    /// The sizes before and after an amendment, if there is no report to hold them.
    pub amended: Option<AmendedSizes>,
    pub report: Option<Report>,
    pub watch: Option<Watch>,
}
