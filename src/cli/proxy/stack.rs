//! The layers, from a request that has been taken in down to the upstream.

use super::budget::Budget;
use super::failure::Failure;
use super::intake::ClientBody;
use super::record::RecordDraft;
use crate::cli::client::{AnyBody, HttpClient};
use crate::cut::Detector;
use crate::layer::{FailOnCutLayer, PromptPressLayer};
use crate::layer::{RequestBody, RequestKind};
use crate::settings::OnOverflow;
use crate::wire::ErrorKind;
use bytes::Bytes;
use http::{Request, Response, header};
use http_body::Body;
use http_body_util::BodyExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::Semaphore;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Layer, ServiceExt, service_fn};
use tower_http::timeout::{TimeoutBody, TimeoutError};

/// Reading a larger body would hold up the other streams of its thread for some milliseconds.
const LARGE_BYTES: usize = 512 << 10;
/// A body for another route is held, so that it can be sent again, if it is no larger.
const MAX_HELD_OTHER_BYTES: u64 = 64 << 10;

/// A request waits no longer than this for a server to say what it is. One that is known may take any time.
const UNKNOWN_SERVER_TIMEOUT: Duration = Duration::from_secs(5);

pub type Stack = BoxCloneSyncService<Request<ClientBody>, Response<AnyBody>, BoxError>;

/// A request extension: the body is in memory, and counts in the budget.
#[derive(Clone)]
pub struct InMemory;

/// `detector`'s settings are the rewriter's too.
pub fn build(
    detector: Detector,
    client: HttpClient,
    budget: Arc<Budget>,
    timeout: Duration,
) -> Stack {
    let settings = detector.settings().clone();
    let fails_on_cut = settings.fail_on_cut;
    let may_hold = fails_on_cut || settings.on_overflow() != OnOverflow::Allow;
    let tapped = service_fn(move |request: Request<RequestBody<ClientBody>>| {
        let client = client.clone();
        let budget = Arc::clone(&budget);
        async move {
            let is_for_model = request.extensions().get::<InMemory>().is_some();
            let draft: Option<RecordDraft> = request.extensions().get().cloned();
            let sent = match request.extensions().get() {
                Some(&RequestKind::SideCall { may_time_out }) => {
                    let timeout = match may_time_out {
                        true => timeout.min(UNKNOWN_SERVER_TIMEOUT),
                        false => timeout,
                    };
                    // Its answer is held whole, and may be a batch of embeddings.
                    let answer = send(client, request, timeout).await?;
                    return Ok(tap(answer, None, true, &budget));
                }
                Some(RequestKind::WithWindow(body)) => Some(body.clone().into()),
                None => request.body().try_clone(),
            };
            if let Some((draft, body)) = draft.as_ref().zip(sent) {
                draft.record_sent(body.collect().await?.to_bytes());
            }
            let response = send(client, request, timeout).await?;
            let is_held = is_for_model && may_hold && !is_stream(&response);
            Ok::<_, BoxError>(tap(response, draft, is_held, &budget))
        }
    });
    let press = PromptPressLayer::with_settings(settings)
        .detector(detector)
        .offload(LARGE_BYTES, few_at_a_time());
    let service = press.layer(tapped);
    if fails_on_cut {
        // For a response that can't be given the API's own error, such as a compressed stream.
        let failing = FailOnCutLayer::new().layer(service);
        BoxCloneSyncService::new(
            failing.map_response(|response| response.map(BodyExt::boxed_unsync)),
        )
    } else {
        BoxCloneSyncService::new(
            service.map_response(|response: Response<_>| response.map(BodyExt::boxed_unsync)),
        )
    }
}

/// Rewriting takes some times the body's memory, so only one body for each core is rewritten at once.
fn few_at_a_time() -> impl Fn(Box<dyn FnOnce() + Send>) + Send + Sync {
    let turns = Arc::new(Semaphore::new(
        std::thread::available_parallelism().map_or(1, usize::from),
    ));
    move |job| {
        let turns = Arc::clone(&turns);
        tokio::spawn(async move {
            let _turn = turns.acquire().await;
            tokio::task::spawn_blocking(job).await
        });
    }
}

fn is_stream<B>(response: &Response<B>) -> bool {
    let headers = response.headers().iter();
    crate::response::ResponseHead::new(
        response.status().as_u16(),
        headers.map(|(name, value)| (name.as_str(), value.as_bytes())),
    )
    .is_stream
}

/// Records the response as the detector sees it, and counts what is held of it.
fn tap<B>(
    response: Response<B>,
    draft: Option<RecordDraft>,
    is_held: bool,
    budget: &Arc<Budget>,
) -> Response<AnyBody>
where
    B: Body<Data = Bytes, Error = BoxError> + Send + 'static,
{
    let (mut head, body) = response.into_parts();
    if let Some(draft) = &draft {
        draft.record_head(&head);
    } else if !is_held {
        return Response::from_parts(head, body.boxed_unsync());
    }
    // The layers drop this body when they have read it, but the bytes stay until the client has them.
    let claim = Arc::new(std::sync::Mutex::new(budget.claim()));
    head.extensions.insert(HeldResponse(Arc::clone(&claim)));
    let body = body.inspect_frame(move |frame| {
        let Some(chunk) = frame.data_ref() else {
            return;
        };
        if let Some(draft) = &draft {
            draft.record_chunk(chunk);
        }
        if let Ok(mut claim) = claim.lock() {
            claim.take(chunk.len());
        }
    });
    Response::from_parts(head, body.boxed_unsync())
}

/// A response extension. The response counts in the budget for as long as this lives.
#[derive(Clone)]
pub struct HeldResponse(
    #[expect(dead_code, reason = "it acts by being dropped")]
    Arc<std::sync::Mutex<super::budget::Claim>>,
);

/// `timeout` is how long the upstream may neither take nor give a byte.
async fn send<B>(
    client: HttpClient,
    request: Request<B>,
    timeout: Duration,
) -> Result<Response<AnyBody>, BoxError>
where
    B: Body<Data = Bytes, Error = BoxError> + Send + 'static,
{
    let silent = || {
        BoxError::from(Failure::new(
            ErrorKind::GatewayTimeout,
            "the upstream was silent for longer than --upstream-timeout",
        ))
    };
    let (mut head, body) = request.into_parts();
    let is_in_memory = head.extensions.get::<InMemory>().is_some();
    let size = body.size_hint().exact();
    let response = if size.is_some_and(|bytes| is_in_memory || bytes <= MAX_HELD_OTHER_BYTES) {
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        tokio::time::timeout(timeout, client.send_whole(request))
            .await
            .map_err(|_| silent())?
    } else {
        // Unasked, hyper takes a GET to have no body.
        if size.is_none() && !head.headers.contains_key(header::CONTENT_LENGTH) {
            head.headers.insert(
                header::TRANSFER_ENCODING,
                header::HeaderValue::from_static("chunked"),
            );
        }
        let has_moved = Arc::new(AtomicBool::new(false));
        let moved = Arc::clone(&has_moved);
        let body = body
            .inspect_frame(move |_| moved.store(true, Relaxed))
            .boxed_unsync();
        let mut response = std::pin::pin!(client.send_once(Request::from_parts(head, body)));
        loop {
            match tokio::time::timeout(timeout, &mut response).await {
                Ok(response) => break response,
                Err(_) if has_moved.swap(false, Relaxed) => {}
                Err(_) => return Err(silent()),
            }
        }
    };
    let blame = move |error: BoxError| {
        if error.is::<TimeoutError>() {
            silent()
        } else {
            error
        }
    };
    Ok(response?.map(|body| {
        TimeoutBody::new(timeout, body)
            .map_err(blame)
            .boxed_unsync()
    }))
}
