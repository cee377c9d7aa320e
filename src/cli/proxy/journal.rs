//! One line in the log for each request, when it is over, however that came about.

use super::failure::Failure;
use super::record::RecordDraft;
use super::totals::{Blame, Ended, Totals, passed_over};
use crate::cli::client::AnyBody;
use crate::cli::gains::Effects;
use crate::cli::words::counted;
use crate::cut::{Findings, Verdict, WindowEffects};
use crate::layer::VerdictHandle;
use crate::rewrite::Report;
use crate::wire::ErrorKind;
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use tower::BoxError;

/// It is written as it is dropped.
pub struct LogEntry {
    totals: Arc<Totals>,
    /// The method and the path.
    request: String,
    began: Instant,
    /// With the time that it took.
    status: Option<(StatusCode, Duration)>,
    report: Option<Report>,
    verdict: Option<VerdictHandle>,
    is_complete: bool,
    pub is_to_model: bool,
    /// The upstream's origin, once the request is on its way there.
    pub sent_to: Option<Arc<str>>,
    pub failure: Option<Failure>,
    pub draft: Option<RecordDraft>,
    /// The window may have been grown, so a recording must state it.
    pub guards_window: bool,
}

impl LogEntry {
    pub fn begin<B>(totals: &Arc<Totals>, request: &Request<B>) -> Self {
        Self {
            totals: Arc::clone(totals),
            request: format!(
                "{} {}",
                request.method(),
                request.uri().path().escape_debug()
            ),
            began: Instant::now(),
            status: None,
            report: None,
            verdict: None,
            // A response to HEAD has no body, whatever it says.
            is_complete: request.method() == http::Method::HEAD,
            is_to_model: false,
            sent_to: None,
            failure: None,
            draft: None,
            guards_window: false,
        }
    }

    /// Stays with the response until its body is dropped.
    pub fn follow(mut self, mut response: Response<AnyBody>) -> Response<AnyBody> {
        self.status = Some((response.status(), self.began.elapsed()));
        self.report = response.extensions_mut().remove();
        self.verdict = response.extensions_mut().remove();
        let has_no_body =
            response.status().is_informational() || matches!(response.status().as_u16(), 204 | 304);
        self.is_complete |= has_no_body;
        let length = response.headers().get(http::header::CONTENT_LENGTH);
        let left = length.and_then(|length| length.to_str().ok()?.parse().ok());
        response.map(|body| {
            FollowedBody {
                body,
                left,
                entry: self,
            }
            .boxed_unsync()
        })
    }

    /// What was done to the request, with the largest gain first.
    fn summary(&self, verdict: Option<&Verdict>, effects: Effects) -> Option<String> {
        let report = self.report.as_ref()?;
        let model = report
            .model
            .as_ref()
            .or(verdict.and_then(|verdict| verdict.model.as_ref()));
        let opening = match passed_over(report, verdict) {
            Some(reason) => format!("passed over ({reason})"),
            None => format!("model {:?}", model.map_or("", String::as_str)),
        };
        let WindowEffects {
            prevented_cut,
            reloads,
        } = effects.window;
        let markers = report.markers_added as u64;
        let saved = report.schemas.saved() + report.results.saved();
        let verb = if report.dry_run {
            "would save"
        } else {
            "saved"
        };
        let parts = [
            Some(opening),
            prevented_cut.map(|basis| format!("prevented a cut ({})", basis.name())),
            effects
                .was_repaired
                .then(|| format!("repaired system messages ({})", report.repaired)),
            (markers > 0).then(|| format!("added {}", counted(markers, "cache marker"))),
            (saved > 0).then(|| format!("{verb} {saved} of {} bytes", report.bytes_before)),
            (reloads > 0).then(|| format!("took {} of the model", counted(reloads, "more load"))),
            report
                .resent
                .map(|resend| format!("sent once more ({resend})")),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

impl Drop for LogEntry {
    fn drop(&mut self) {
        let verdict = self.verdict.as_ref().and_then(VerdictHandle::get);
        let effects = Effects::of(self.report.as_ref(), verdict);
        if let Some((draft, verdict)) = self.draft.as_ref().zip(verdict) {
            draft.record_findings(Findings::of(verdict, self.guards_window), effects);
        }
        // Clients stop reading at the protocol's last event, which is no failure.
        let has_last_event =
            verdict.is_some_and(|verdict| verdict.outcome.reason() != Some("abandoned"));
        let (fault, problem) = match &self.failure {
            // The client is told to use HTTP, and does.
            Some(failure) if failure.kind == ErrorKind::UpgradeRequired => {
                (None, Some(failure.message.clone()))
            }
            Some(failure) if failure.is_upstreams() => {
                (Some(Blame::Upstream), Some(failure.message.clone()))
            }
            Some(failure) => (Some(Blame::Other), Some(failure.message.clone())),
            None if self.status.is_some() && (self.is_complete || has_last_event) => (None, None),
            None => (
                Some(Blame::Other),
                Some("the client left or stopped reading, or the proxy stopped".to_owned()),
            ),
        };
        let status = self.status.map(|(status, _)| status.as_u16());
        self.totals.add(Ended {
            is_to_model: self.is_to_model,
            sent_to: self.sent_to.take(),
            status,
            until_response: self.status.map_or(Duration::ZERO, |(_, time)| time),
            report: self.report.as_ref(),
            verdict,
            effects,
            fault,
        });
        let notes: Vec<String> = self
            .summary(verdict, effects)
            .into_iter()
            .chain(problem)
            .collect();
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    status,
                    verdict = verdict.map_or("none", |verdict| verdict.outcome.name()),
                    reason = verdict.and_then(|verdict| verdict.outcome.reason()),
                    cached = verdict.and_then(|verdict| verdict.cache.as_ref()?.cached),
                    "{} {} in {} ms: {}",
                    self.request,
                    status.map_or("ended".to_owned(), |status| status.to_string()),
                    self.began.elapsed().as_millis(),
                    notes.join("; ")
                )
            };
        }
        if fault.is_some() {
            log!(warn)
        } else {
            log!(info)
        }
    }
}

/// The body is dropped before the entry, and so has given its verdict by then.
struct FollowedBody {
    body: AnyBody,
    /// How many bytes of its `Content-Length` are still to come. Nobody polls it after the last.
    left: Option<usize>,
    entry: LogEntry,
}

impl Drop for FollowedBody {
    fn drop(&mut self) {
        self.entry.is_complete |= self.left == Some(0) || self.body.is_end_stream();
    }
}

impl Body for FollowedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match frame
            .as_ref()
            .map(|frame| frame.as_ref().map(Frame::data_ref))
        {
            Some(Ok(Some(chunk))) => {
                self.left = self.left.map(|left| left.saturating_sub(chunk.len()))
            }
            Some(Err(error)) => self.entry.failure = Some(Failure::of(error)),
            None | Some(Ok(None)) => self.entry.is_complete = true,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
