//! Carries the core's decisions about one exchange to the hooks and the response.

use super::convert::own_response;
use super::publisher::VerdictPublisher;
use super::response_body::ResponseBody;
use super::state::LayerState;
use super::telemetry;
use crate::base::doubt::Doubt;
use crate::exchange::Outgoing;
use crate::rewrite::{AmendedSizes, Report};
use crate::wire::OwnResponse;
use http::Response;
use http_body::Body;

/// A response extension that tells outer layers that the rules changed the request.
#[derive(Clone)]
struct WasRewritten;

/// A request that waits for its response.
#[derive(Default)]
pub(super) struct InFlight {
    is_rewritten: bool,
    amended: Option<AmendedSizes>,
    report: Option<Report>,
    publisher: Option<Box<VerdictPublisher>>,
}

impl InFlight {
    pub fn begin(state: &LayerState, outgoing: Outgoing) -> Self {
        if let Some(report) = &outgoing.report {
            telemetry::report(report);
            if let Some(hook) = &state.on_report {
                hook(report);
            }
        }
        let publisher = outgoing
            .watch
            .map(|watch| VerdictPublisher::new(watch, state.on_verdict.clone()));
        Self {
            is_rewritten: outgoing.is_rewritten,
            amended: outgoing.amended,
            report: outgoing.report,
            publisher,
        }
    }

    pub fn finish<B: Body>(self, response: Response<ResponseBody<B>>) -> Response<ResponseBody<B>> {
        let (mut parts, mut body) = response.into_parts();
        if let Some(mut publisher) = self.publisher {
            if parts.extensions.get::<WasRewritten>().is_some() {
                publisher.give_up(Doubt::RewrittenInside);
            }
            publisher.respond(&mut parts);
            body = body.watched(publisher);
        }
        if let Some(mut report) = self.report {
            if let Some(inner) = parts.extensions.remove::<Report>() {
                report.then(inner);
            }
            if let Some(sizes) = parts.extensions.remove() {
                report.add_amendment(sizes);
            }
            parts.extensions.insert(report);
        }
        if let Some(sizes) = self.amended {
            parts.extensions.insert(sizes);
        }
        if self.is_rewritten {
            parts.extensions.insert(WasRewritten);
        }
        Response::from_parts(parts, body)
    }

    /// The response to a request that must not be sent.
    pub fn refuse<B: Body>(self, refusal: OwnResponse) -> Response<ResponseBody<B>> {
        let (head, ()) = Response::new(()).into_parts();
        self.finish(own_response(head, refusal).map(ResponseBody::own))
    }
}
