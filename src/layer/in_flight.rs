//! Carries the core's decisions about one exchange to the hooks and the response.

use super::publisher::VerdictPublisher;
use super::response_body::ResponseBody;
use super::state::LayerState;
use super::telemetry;
use crate::doubt::Doubt;
use crate::exchange::{Outgoing, REFUSAL};
use crate::rewrite::Report;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body::Body;

/// A request that waits for its response.
#[derive(Default)]
pub(super) struct InFlight {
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
            report: outgoing.report,
            publisher,
        }
    }

    pub fn finish<B: Body>(self, response: Response<ResponseBody<B>>) -> Response<ResponseBody<B>> {
        let (mut parts, mut body) = response.into_parts();
        if let Some(mut publisher) = self.publisher {
            if parts
                .extensions
                .get::<Report>()
                .is_some_and(|inner| inner.changed)
            {
                publisher.give_up(Doubt::RewrittenInside);
            }
            publisher.respond(&mut parts);
            body = body.watched(publisher);
        }
        if let Some(mut report) = self.report {
            if let Some(inner) = parts.extensions.remove::<Report>() {
                report.then(inner);
            }
            parts.extensions.insert(report);
        }
        Response::from_parts(parts, body)
    }

    /// The response to a request that must not be sent.
    pub fn refuse<B: Body>(self) -> Response<ResponseBody<B>> {
        let mut response = Response::new(ResponseBody::own(Bytes::from_static(REFUSAL.as_bytes())));
        *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.finish(response)
    }
}
