//! One request, from the client through the layers to the upstream and back.

use super::access::HostGuard;
use super::budget::{Budget, Claim};
use super::failure::Failure;
use super::headers::{accept_readable, asks_for_websocket, end_hop, keep_redirect_here};
use super::intake::ClientBody;
use super::journal::LogEntry;
use super::ollama;
use super::record::ExchangeRecorder;
use super::removal::Removal;
use super::secrets;
use super::sign_in;
use super::stack::{HeldResponse, InMemory, Stack};
use super::totals::Totals;
use crate::cli::client::{AnyBody, HttpClient, whole_body};
use crate::layer::OwnBody;
use crate::settings::Settings;
use crate::wire::ErrorKind;
use http::header::{self, HeaderValue};
use http::{Method, Request, Response, StatusCode, Uri, Version};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tower::ServiceExt;

const HEALTH: &str = "/promptpress/health";
const METRICS: &str = "/promptpress/metrics";

pub struct Forwarder {
    pub upstream: Uri,
    /// The upstream's scheme and host, by which the totals name it.
    pub origin: Arc<str>,
    pub settings: Settings,
    pub stack: Stack,
    /// For calls that are no client's.
    pub client: HttpClient,
    pub upstream_timeout: Duration,
    pub hosts: HostGuard,
    pub budget: Arc<Budget>,
    pub recorder: Option<Arc<ExchangeRecorder>>,
    pub totals: Arc<Totals>,
    pub body_timeout: Duration,
    pub guards_window: bool,
    pub guards_sign_in: bool,
    pub changes_nothing: bool,
    /// It also removes them with their base.
    pub hides_derived: bool,
    pub refuses_websockets: bool,
    pub decodes_zstd: bool,
}

impl Forwarder {
    /// The proxy waits for whatever holds `stop` before it ends.
    pub async fn answer(
        &self,
        request: Request<Incoming>,
        stop: watch::Receiver<()>,
    ) -> Response<AnyBody> {
        let request = request.map(|body| ClientBody::new(body, self.body_timeout));
        let is_allowed = self.hosts.allows(&request);
        if is_allowed && let Some(response) = self.own_page(&request) {
            return response;
        }
        let mut entry = LogEntry::begin(&self.totals, &request);
        let path = upstream_path(&self.upstream, request.uri().path());
        let outcome = if is_allowed {
            self.forward(request, &path, &mut entry, stop).await
        } else {
            Err(Failure::new(
                ErrorKind::Forbidden,
                "this Host is not allowed; name it with --allow-host",
            ))
        };
        let response = outcome.unwrap_or_else(|failure| {
            let response = self.own_error(&path, &failure);
            entry.failure = Some(failure);
            response
        });
        entry.follow(response)
    }

    fn own_page<B>(&self, request: &Request<B>) -> Option<Response<AnyBody>> {
        let (kind, text) = match request.uri().path() {
            _ if !matches!(*request.method(), Method::GET | Method::HEAD) => return None,
            HEALTH => ("application/json", r#"{"status":"ok"}"#.to_owned()),
            METRICS => (
                "text/plain; version=0.0.4",
                self.totals.prometheus_text(self.budget.held_bytes()),
            ),
            _ => return None,
        };
        let mut response = Response::new(whole_body(text));
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
        Some(response)
    }

    fn own_error(&self, path: &str, failure: &Failure) -> Response<AnyBody> {
        let own = crate::wire::errors_for(path, self.settings.routes.named_format(path))
            .response(failure.kind, &failure.message);
        let mut response = Response::new(whole_body(own.body));
        *response.status_mut() =
            StatusCode::from_u16(own.status).unwrap_or(StatusCode::BAD_GATEWAY);
        for (name, value) in own.headers {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn forward(
        &self,
        mut request: Request<ClientBody>,
        path: &str,
        entry: &mut LogEntry,
        stop: watch::Receiver<()>,
    ) -> Result<Response<AnyBody>, Failure> {
        let target = self.target(&request, path);
        *request.uri_mut() = target.ok_or_else(|| {
            Failure::new(
                ErrorKind::BadRequest,
                "only requests for a path are forwarded",
            )
        })?;
        *request.version_mut() = Version::HTTP_11;
        let is_models_path = self.settings.admit("POST", path, []).is_ok();
        let is_websocket = asks_for_websocket(request.headers());
        if self.refuses_websockets && is_models_path && is_websocket {
            return Err(Failure::new(
                ErrorKind::UpgradeRequired,
                "a WebSocket can't be rewritten; use HTTP",
            ));
        }
        let is_post = request.method() == Method::POST;
        entry.is_to_model = is_models_path && (is_post || is_websocket);
        if self.guards_sign_in {
            sign_in::check_destination(request.headers(), &self.upstream)?;
        }
        let upgrade = end_hop(request.headers_mut()).then(|| hyper::upgrade::on(&mut request));
        // The client sets the upstream's `Host`, and the server here has met the expectation.
        request.headers_mut().remove(header::HOST);
        request.headers_mut().remove(header::EXPECT);
        let claim = if is_models_path && is_post {
            let claim = self.take_in(&mut request, path, entry).await?;
            if !self.changes_nothing {
                // A secret that a compressed response repeats could not be taken out.
                let has_secrets = entry.draft.is_some()
                    && request
                        .body()
                        .whole()
                        .is_some_and(|body| secrets::are_in(body));
                accept_readable(
                    request.headers_mut(),
                    self.settings.fail_on_cut || has_secrets,
                );
            }
            Some(claim)
        } else {
            None
        };

        let hides_derived =
            request.method() == Method::GET && ollama::lists_models(path) && self.hides_derived;
        if hides_derived {
            request.headers_mut().remove(header::ACCEPT_ENCODING);
        }

        let removal = match self.hides_derived {
            true => Removal::in_request(&request, &self.client),
            false => None,
        };

        let target = request.uri().clone();
        entry.sent_to = Some(Arc::clone(&self.origin));
        let mut response = self
            .stack
            .clone()
            .oneshot(request)
            .await
            .map_err(|error| Failure::of(&error))?;
        drop(claim);
        if let Some(removal) = removal
            && response.status().is_success()
        {
            removal.remove_derived(self.upstream_timeout).await;
        }
        if hides_derived && response.status() == StatusCode::OK {
            response = ollama::hide_derived(response)
                .await
                .map_err(|error| Failure::of(&error))?;
        }
        if let Some((draft, OwnBody(own))) =
            entry.draft.as_ref().zip(response.extensions_mut().remove())
        {
            let (head, body) = response.into_parts();
            draft.record_own_response(&head, &own);
            response = Response::from_parts(head, body);
        }
        if response.status() == StatusCode::NOT_FOUND
            && path.contains("/v1/v1/")
            && !self.changes_nothing
        {
            let message = "the upstream has no such path, and it has /v1 twice; take /v1 off --upstream, or off the client's URL";
            return Err(Failure::new(ErrorKind::NotFound, message));
        }
        end_hop(response.headers_mut());
        keep_redirect_here(response.headers_mut(), &target, self.upstream.path());
        *response.version_mut() = Version::HTTP_11;
        if let (Some(client), StatusCode::SWITCHING_PROTOCOLS) = (upgrade, response.status()) {
            tokio::spawn(tunnel(client, hyper::upgrade::on(&mut response), stop));
        }
        // The head is dropped once it is written, and the body must count for longer.
        Ok(match response.extensions_mut().remove::<HeldResponse>() {
            Some(held) => {
                response.map(|body| body.inspect_frame(move |_| _ = &held).boxed_unsync())
            }
            None => response,
        })
    }

    /// Reads the body of a request to a model, when there is room for it.
    async fn take_in(
        &self,
        request: &mut Request<ClientBody>,
        path: &str,
        entry: &mut LogEntry,
    ) -> Result<Arc<Claim>, Failure> {
        let limit = self.settings.body_limit();
        let mut claim = self.budget.claim();
        let encoding = request.headers().get(header::CONTENT_ENCODING);
        let is_plain = encoding.is_none_or(|encoding| encoding == "identity");
        let is_decoded = self.decodes_zstd
            && encoding.is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"zstd"))
            && !self.is_signed(request);
        if is_plain || is_decoded {
            request.body_mut().read(limit, &mut claim).await?;
        }
        if is_decoded {
            request.body_mut().inflate(limit, &mut claim).await?;
            request.headers_mut().remove(header::CONTENT_ENCODING);
            request.headers_mut().remove(header::CONTENT_LENGTH);
        }
        claim.stop_growing();
        let claim = Arc::new(claim);
        if let Some(body) = request.body().whole().cloned() {
            request.extensions_mut().insert(InMemory);
            entry.draft = self
                .recorder
                .as_ref()
                .map(|recorder| recorder.begin(path, body, Arc::clone(&claim)));
            entry.guards_window = self.guards_window;
        }
        if let Some(draft) = entry.draft.clone() {
            request.extensions_mut().insert(draft);
        }
        Ok(claim)
    }

    fn is_signed<B>(&self, request: &Request<B>) -> bool {
        let others = request
            .headers()
            .iter()
            .filter(|(name, _)| **name != header::CONTENT_ENCODING);
        let headers = others.map(|(name, value)| (name.as_str(), value.as_bytes()));
        let route = self
            .settings
            .admit("POST", &request.uri().to_string(), headers);
        route.is_ok_and(|route| route.is_signed())
    }

    /// Only the path and query come from the client, so nothing can lead to another host.
    fn target<B>(&self, request: &Request<B>, path: &str) -> Option<Uri> {
        if !request.uri().path().starts_with('/') || request.method() == Method::CONNECT {
            return None;
        }
        let query = request.uri().query().map(|query| format!("?{query}"));
        let mut parts = self.upstream.clone().into_parts();
        parts.path_and_query = Some([path, &query.unwrap_or_default()].concat().parse().ok()?);
        Uri::from_parts(parts).ok()
    }
}

/// The path on the upstream. Vercel's AI SDK, and so opencode, takes Anthropic's base URL to hold the version.
fn upstream_path(upstream: &Uri, path: &str) -> String {
    let prefix = upstream.path().trim_end_matches('/');
    let lacks_version = upstream.host() == Some("api.anthropic.com")
        && prefix.is_empty()
        && path.starts_with("/messages");
    [if lacks_version { "/v1" } else { prefix }, path].concat()
}

async fn tunnel(client: OnUpgrade, upstream: OnUpgrade, _stop: watch::Receiver<()>) {
    let outcome: anyhow::Result<_> = async {
        let (client, upstream) = tokio::try_join!(client, upstream)?;
        Ok(
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream))
                .await?,
        )
    }
    .await;
    if let Err(error) = outcome {
        tracing::warn!("an upgraded connection broke: {error:#}");
    }
}

#[test]
fn only_anthropics_own_server_gets_a_missing_version() {
    for (upstream, path, expected) in [
        ("https://api.anthropic.com", "/messages", "/v1/messages"),
        ("https://api.anthropic.com", "/v1/messages", "/v1/messages"),
        ("https://api.anthropic.com/v1/", "/messages", "/v1/messages"),
        ("https://a.test", "/messages", "/messages"),
    ] {
        assert_eq!(upstream_path(&Uri::from_static(upstream), path), expected);
    }
}
