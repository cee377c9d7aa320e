//! Carries out the core's steps for one request.

use super::body::GrowWindowBody;
use crate::exchange::{Grower, Growth, GrowthStep, RequestOptions, SpareCount};
use crate::layer::buffer::{BufferBody, Buffered};
use crate::layer::convert::{own_response, pairs};
use crate::layer::request_body::RequestBody;
use crate::layer::telemetry;
use crate::layer::window_note::WindowNote;
use crate::response::ResponseHead;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body::Body;
use http_body_util::BodyExt;
use std::future::poll_fn;

/// Where requests go.
pub(crate) trait Upstream<B: Body> {
    type Body: Body;
    type Error;

    fn send(
        &mut self,
        request: Request<RequestBody<B>>,
    ) -> impl Future<Output = Result<Response<Self::Body>, Self::Error>> + Send;
}

pub(crate) async fn drive<B: Body, U: Upstream<B>>(
    grower: Grower,
    request: Request<B>,
    mut upstream: U,
) -> Result<Response<GrowWindowBody<U::Body>>, U::Error> {
    let (parts, body) = request.into_parts();
    let options: RequestOptions = parts.extensions.get().cloned().unwrap_or_default();
    let target = grower.admit(
        &options,
        parts.method.as_str(),
        &parts.uri.to_string(),
        pairs(&parts.headers),
    );
    let body = match target {
        None => RequestBody::unread(Box::pin(body)),
        Some(target) => match BufferBody::new(Box::pin(body), target.body_limit()).await {
            Buffered::Whole(body, trailers) => match Growth::begin(target, &body) {
                Some(growth) => return grow(growth, parts, body, trailers, upstream).await,
                None => RequestBody::whole(body, trailers),
            },
            Buffered::TooLarge(body) => body,
            Buffered::Failed(error) => RequestBody::failed(error),
        },
    };
    Ok(untouched(
        upstream.send(Request::from_parts(parts, body)).await?,
    ))
}

async fn grow<B: Body, U: Upstream<B>>(
    mut growth: Growth,
    parts: Parts,
    body: Bytes,
    trailers: Option<HeaderMap>,
    mut upstream: U,
) -> Result<Response<GrowWindowBody<U::Body>>, U::Error> {
    let mut latest = Response::default();
    loop {
        let step = poll_fn(|cx| growth.poll_step(&body, cx.waker())).await;
        if let Some(notice) = growth.take_notice() {
            telemetry::notice(notice, true);
        }
        match step {
            GrowthStep::Ask { url, body } => {
                let Some(request) = query(&parts, &url, body) else {
                    continue;
                };
                // If the server is out of reach, the client's own request will say so.
                let Ok(response) = upstream.send(request).await else {
                    continue;
                };
                read(&mut growth, response).await;
            }
            GrowthStep::Send(edited) => {
                let body = edited.map_or(body.clone(), Bytes::from);
                let response = upstream
                    .send(with_body(parts.clone(), body, trailers.clone()))
                    .await?;
                latest = read(&mut growth, response).await;
            }
            GrowthStep::Pass => {
                let request = Request::from_parts(parts, RequestBody::whole(body, trailers));
                return Ok(untouched(upstream.send(request).await?));
            }
            GrowthStep::Deliver(delivery) => {
                let note = WindowNote {
                    window: delivery.window(),
                    count: SpareCount::default(),
                };
                if delivery.changes_response() {
                    latest.headers_mut().remove(CONTENT_LENGTH);
                }
                latest.extensions_mut().insert(note.clone());
                return Ok(latest.map(|rest| GrowWindowBody::delivered(delivery, rest, note.count)));
            }
            GrowthStep::Refuse(refusal, window) => {
                let mut response = own_response(latest.into_parts().0, refusal);
                response.extensions_mut().insert(WindowNote {
                    window: Some(window),
                    ..WindowNote::default()
                });
                return Ok(response.map(|body| GrowWindowBody::plain(body.into())));
            }
        }
    }
}

fn untouched<R: Body>(mut response: Response<R>) -> Response<GrowWindowBody<R>> {
    response.extensions_mut().insert(WindowNote::default());
    response.map(|body| GrowWindowBody::plain(RequestBody::unread(Box::pin(body))))
}

/// Feeds as much of a response as the core wants, and returns it with the rest of its body.
async fn read<R: Body>(growth: &mut Growth, response: Response<R>) -> Response<RequestBody<R>> {
    let (parts, body) = response.into_parts();
    growth.respond(ResponseHead::new(
        parts.status.as_u16(),
        pairs(&parts.headers),
    ));
    let mut rest = RequestBody::unread(Box::pin(body));
    while growth.wants_more() {
        rest = match rest
            .frame()
            .await
            .map(|frame| frame.map(|frame| frame.into_data()))
        {
            Some(Ok(Ok(chunk))) => {
                growth.feed(&chunk);
                continue;
            }
            Some(Ok(Err(trailers))) => {
                RequestBody::whole(Bytes::new(), trailers.into_trailers().ok())
            }
            Some(Err(error)) => RequestBody::failed(error),
            None => RequestBody::default(),
        };
        break;
    }
    Response::from_parts(parts, rest)
}

fn with_body<B: Body>(
    mut parts: Parts,
    body: Bytes,
    trailers: Option<HeaderMap>,
) -> Request<RequestBody<B>> {
    // The response is read here, and may be edited.
    parts.headers.remove(ACCEPT_ENCODING);
    if parts.headers.contains_key(CONTENT_LENGTH) {
        parts.headers.insert(CONTENT_LENGTH, body.len().into());
    }
    Request::from_parts(parts, RequestBody::whole(body, trailers))
}

/// A request of ours. It has the client's headers, since the server may want its credentials.
fn query<B: Body>(
    client: &Parts,
    url: &str,
    body: Option<String>,
) -> Option<Request<RequestBody<B>>> {
    let mut parts = client.clone();
    parts.uri = url.parse().ok()?;
    parts.method = if body.is_some() {
        Method::POST
    } else {
        Method::GET
    };
    parts.headers.remove(TRANSFER_ENCODING);
    parts
        .headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    parts.extensions.insert(RequestOptions::new().bypass());
    Some(with_body(parts, body.unwrap_or_default().into(), None))
}
