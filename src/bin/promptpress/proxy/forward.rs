//! One request, from the client through the layers to the upstream and back.

use super::headers::{accept_readable, end_hop};
use crate::client::{HttpClient, client_for};
use anyhow::Result;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, Uri, Version, header};
use http_body::Body;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use promptpress::cut::Detector;
use promptpress::inspect::{self, ErrorKind, OwnResponse};
use promptpress::layer::{GrowWindow, PromptPress, RequestBody};
use promptpress::{FailOnCutLayer, GrowWindowLayer, PromptPressLayer, Report, Settings};
use std::time::Instant;
use tower::{BoxError, Layer, ServiceExt};

pub type Reply = Response<UnsyncBoxBody<Bytes, BoxError>>;

type Upstream = HttpClient<RequestBody<RequestBody<Incoming>>>;

/// What is done to requests.
pub struct Layers {
    /// Its settings are the rewriter's too.
    pub detector: Detector,
    pub window: GrowWindowLayer,
    pub fails_on_cut: bool,
}

pub struct Forwarder {
    upstream: Uri,
    settings: Settings,
    service: PromptPress<GrowWindow<Upstream>>,
    fails_on_cut: bool,
}

impl Forwarder {
    pub fn new(upstream: Uri, layers: Layers) -> Result<Self> {
        let settings = layers.detector.settings().clone();
        let layer = PromptPressLayer::with_settings(settings.clone()).detector(layers.detector);
        Ok(Self {
            service: layer.layer(layers.window.layer(client_for(&upstream)?)),
            upstream,
            settings,
            fails_on_cut: layers.fails_on_cut,
        })
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Reply {
        let start = Instant::now();
        let line = format!("{} {}", request.method(), request.uri().path());
        let url = format!(
            "{}{}",
            self.upstream.path().trim_end_matches('/'),
            request.uri().path()
        );
        let (reply, note) = match self.forward(request).await {
            Ok(reply) => {
                let note = reply.extensions().get().map(summary).unwrap_or_default();
                (reply, note)
            }
            Err((kind, message)) => (
                own_reply(inspect::error_response(
                    &self.settings,
                    &url,
                    kind,
                    &message,
                )),
                message,
            ),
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
            ErrorKind::BadRequest,
            "only requests for a path are forwarded".into(),
        ))?;
        (*request.uri_mut(), *request.version_mut()) = (target, Version::HTTP_11);
        let upgrade = end_hop(request.headers_mut()).then(|| hyper::upgrade::on(&mut request));
        // The client sets the upstream's `Host`, and the server here has met the expectation.
        request.headers_mut().remove(header::HOST);
        request.headers_mut().remove(header::EXPECT);

        let is_for_model = self
            .settings
            .admit(request.method().as_str(), request.uri().path(), [])
            .is_ok();
        if is_for_model {
            accept_readable(request.headers_mut(), self.fails_on_cut);
        }

        let outcome = if self.fails_on_cut {
            FailOnCutLayer::new()
                .with_api_errors()
                .layer(self.service.clone())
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

/// What went wrong, and the message for it.
type Failure = (ErrorKind, String);

fn own_reply(own: OwnResponse) -> Reply {
    let mut reply = boxed(Response::new(Full::from(own.body)));
    *reply.status_mut() = StatusCode::from_u16(own.status).unwrap_or(StatusCode::BAD_GATEWAY);
    for (name, value) in own.headers {
        reply
            .headers_mut()
            .insert(name, header::HeaderValue::from_static(value));
    }
    reply
}

fn failure(error: BoxError) -> Failure {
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
            ErrorKind::BadRequest,
            format!("the request could not be read: {message}"),
        )
    } else {
        (
            ErrorKind::BadGateway,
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
