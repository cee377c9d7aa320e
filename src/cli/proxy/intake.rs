//! Takes in a client's body, within the time and the memory that it may have.

use super::budget::Claim;
use super::failure::{Failure, describe};
use crate::wire::ErrorKind;
use bytes::Bytes;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use std::io::Read;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tower::BoxError;
use tower_http::timeout::{TimeoutBody, TimeoutError};

/// How long the rest of a body is read and dropped. Closing with it unread would lose the response.
const DRAIN_TIME: Duration = Duration::from_secs(10);
/// How much is inflated before other requests have their turn.
const INFLATED_STEP_BYTES: usize = 256 << 10;

/// What has been read of a client's body, and the rest.
pub struct ClientBody {
    read: Bytes,
    rest: Option<Pin<Box<TimeoutBody<Incoming>>>>,
    /// How many bytes the rest has, if the client has said so.
    announced: Option<u64>,
    trailers: Option<HeaderMap>,
}

impl ClientBody {
    /// It fails if the client sends nothing for `timeout`.
    pub fn new(body: Incoming, timeout: Duration) -> Self {
        Self {
            read: Bytes::new(),
            announced: body.size_hint().exact(),
            rest: (!body.is_end_stream()).then(|| Box::pin(TimeoutBody::new(timeout, body))),
            trailers: None,
        }
    }

    /// The body, if all of it is in memory.
    pub fn whole(&self) -> Option<&Bytes> {
        self.rest.is_none().then_some(&self.read)
    }

    /// Reads all of it, unless that is more than `limit` bytes.
    pub async fn read(&mut self, limit: usize, claim: &mut Claim) -> Result<(), Failure> {
        if self.announced.is_some_and(|bytes| bytes > limit as u64) {
            return Ok(());
        }
        let mut read = Vec::new();
        let mut trailers = None;
        // The system gives the memory only as it is written to.
        let _ = read.try_reserve_exact(self.announced.unwrap_or(0) as usize);
        while read.len() <= limit
            && let Some(frame) = self.frame().await
        {
            match frame.map_err(|error| Failure::of(&error))?.into_data() {
                Ok(chunk) => {
                    claim.grow(chunk.len()).await;
                    read.extend_from_slice(&chunk);
                }
                Err(frame) => trailers = frame.into_trailers().ok(),
            }
        }
        self.read = read.into();
        self.trailers = trailers;
        Ok(())
    }

    /// Replaces a whole body in zstd by its text.
    pub async fn inflate(&mut self, limit: usize, claim: &mut Claim) -> Result<(), Failure> {
        let too_large = || {
            Failure::new(
                ErrorKind::TooLarge,
                "the request body is over max_body_bytes",
            )
        };
        let broken = |error| {
            Failure::new(
                ErrorKind::BadRequest,
                format!("the request body is not zstd: {error}"),
            )
        };
        let compressed = self.whole().ok_or_else(too_large)?;
        let mut decoder = zstd::Decoder::with_buffer(&compressed[..]).map_err(broken)?;
        let mut text = Vec::new();
        loop {
            let step = (&mut decoder)
                .take(INFLATED_STEP_BYTES as u64)
                .read_to_end(&mut text)
                .map_err(broken)?;
            if text.len() > limit {
                return Err(too_large());
            }
            claim.grow(step).await;
            if step < INFLATED_STEP_BYTES {
                break;
            }
            tokio::task::yield_now().await;
        }
        self.read = text.into();
        Ok(())
    }
}

impl Body for ClientBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if !self.read.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.read)))));
        }
        let Some(rest) = &mut self.rest else {
            return Poll::Ready(
                self.trailers
                    .take()
                    .map(|trailers| Ok(Frame::trailers(trailers))),
            );
        };
        let frame = ready!(rest.as_mut().poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => {
                let bytes = frame.data_ref().map_or(0, Bytes::len) as u64;
                self.announced = self.announced.map(|left| left.saturating_sub(bytes));
            }
            None | Some(Err(_)) => self.rest = None,
        }
        Poll::Ready(frame.map(|frame| frame.map_err(|error| clients_fault(&error).into())))
    }

    fn is_end_stream(&self) -> bool {
        self.read.is_empty() && self.rest.is_none() && self.trailers.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        let rest = if self.rest.is_none() {
            Some(0)
        } else {
            self.announced
        };
        let mut hint = SizeHint::new();
        hint.set_lower(rest.unwrap_or(0).saturating_add(self.read.len() as u64));
        if rest.is_some() && self.trailers.is_none() {
            hint.set_upper(hint.lower());
        }
        hint
    }
}

fn clients_fault(error: &BoxError) -> Failure {
    if error.is::<TimeoutError>() {
        Failure::new(
            ErrorKind::RequestTimeout,
            "the request's body stalled for longer than --body-timeout",
        )
    } else {
        Failure::new(
            ErrorKind::BadRequest,
            format!("the request could not be read: {}", describe(&**error)),
        )
    }
}

impl Drop for ClientBody {
    fn drop(&mut self) {
        if self.announced != Some(0)
            && let Some(mut rest) = self.rest.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let drain = async move { while let Some(Ok(_)) = rest.frame().await {} };
            runtime.spawn(tokio::time::timeout(DRAIN_TIME, drain));
        }
    }
}
