//! One request, from the client through the layers to the upstream and back.

use super::headers::end_hop;
use crate::client::{HttpClient, client_for};
use anyhow::Result;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, Uri, Version, header};
use http_body::Body;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use promptpress::cut::CutError;
use promptpress::layer::{FailOnCut, PromptPress, RequestBody};
use promptpress::{PromptPressLayer, Report};
use serde_json::json;
use std::time::Instant;
use tower::{BoxError, Layer, ServiceExt};

pub type Reply = Response<UnsyncBoxBody<Bytes, BoxError>>;

pub struct Forwarder {
    upstream: Uri,
    service: PromptPress<HttpClient<RequestBody<Incoming>>>,
    fail_on_cut: bool,
}

impl Forwarder {
    pub fn new(upstream: Uri, layer: &PromptPressLayer, fail_on_cut: bool) -> Result<Self> {
        let client = client_for(&upstream)?;
        Ok(Self {
            upstream,
            service: layer.layer(client),
            fail_on_cut,
        })
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Reply {
        let (start, line) = (
            Instant::now(),
            format!("{} {}", request.method(), request.uri().path()),
        );
        let (reply, note) = match self.forward(request).await {
            Ok(reply) => {
                let note = reply.extensions().get().map(summary).unwrap_or_default();
                (reply, note)
            }
            Err((status, kind, message)) => {
                let body = json!({"error": {"type": kind, "code": kind, "message": format!("promptpress: {message}")}});
                let mut reply = boxed(Response::new(Full::from(body.to_string())));
                *reply.status_mut() = status;
                reply.headers_mut().insert(
                    header::CONTENT_TYPE,
                    header::HeaderValue::from_static("application/json"),
                );
                (reply, message)
            }
        };
        tracing::info!(
            "{line} {} in {} ms: {note}",
            reply.status().as_u16(),
            start.elapsed().as_millis()
        );
        reply
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Result<Reply, Failure> {
        let target = self.target(&request).ok_or((
            StatusCode::BAD_REQUEST,
            "invalid_request",
            "only requests for a path are forwarded".into(),
        ))?;
        (*request.uri_mut(), *request.version_mut()) = (target, Version::HTTP_11);
        let upgrade = end_hop(request.headers_mut()).then(|| hyper::upgrade::on(&mut request));
        // The client sets the upstream's `Host`, and the server here has met the expectation.
        request.headers_mut().remove(header::HOST);
        request.headers_mut().remove(header::EXPECT);

        let outcome = if self.fail_on_cut {
            FailOnCut::new(self.service.clone())
                .oneshot(request)
                .await
                .map(boxed)
        } else {
            self.service
                .clone()
                .oneshot(request)
                .await
                .map(boxed)
                .map_err(Into::into)
        };
        let mut reply = outcome.map_err(failure)?;
        end_hop(reply.headers_mut());
        *reply.version_mut() = Version::HTTP_11;
        if let (Some(client), StatusCode::SWITCHING_PROTOCOLS) = (upgrade, reply.status()) {
            tokio::spawn(tunnel(client, hyper::upgrade::on(&mut reply)));
        }
        Ok(reply)
    }

    /// Only the path and query come from the client, so nothing can lead to another host.
    fn target(&self, request: &Request<Incoming>) -> Option<Uri> {
        let asked = request.uri().path_and_query()?.as_str();
        if !asked.starts_with('/') || request.method() == Method::CONNECT {
            return None;
        }
        let mut parts = self.upstream.clone().into_parts();
        parts.path_and_query = Some(
            [self.upstream.path().trim_end_matches('/'), asked]
                .concat()
                .parse()
                .ok()?,
        );
        Uri::from_parts(parts).ok()
    }
}

/// A status, an error code and a message.
type Failure = (StatusCode, &'static str, String);

fn failure(error: BoxError) -> Failure {
    if let Some(cut) = CutError::find(&*error) {
        return (
            StatusCode::BAD_REQUEST,
            "context_length_exceeded",
            cut.to_string(),
        );
    }
    let causes = || {
        std::iter::successors(Some(&*error as &dyn std::error::Error), |error| {
            error.source()
        })
    };
    let message = causes()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ");
    if causes().any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_user)) {
        (
            StatusCode::BAD_REQUEST,
            "invalid_request",
            format!("the request could not be read: {message}"),
        )
    } else {
        (
            StatusCode::BAD_GATEWAY,
            "bad_gateway",
            format!("the upstream failed: {message}"),
        )
    }
}

fn boxed<B: Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static>(
    response: Response<B>,
) -> Reply {
    response.map(|body| body.map_err(Into::into).boxed_unsync())
}

fn summary(report: &Report) -> String {
    match report.skipped {
        Some(reason) => format!("passed over ({reason})"),
        None => format!(
            "model {:?}, {} {} of {} bytes",
            report.model.as_deref().unwrap_or_default(),
            if report.dry_run {
                "would save"
            } else {
                "saved"
            },
            report.bytes_before.saturating_sub(report.bytes_after),
            report.bytes_before,
        ),
    }
}

async fn tunnel(client: OnUpgrade, upstream: OnUpgrade) -> Result<()> {
    let (client, upstream) = tokio::try_join!(client, upstream)?;
    tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream)).await?;
    Ok(())
}
