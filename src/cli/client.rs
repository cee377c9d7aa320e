//! The HTTP client of the commands that call a server.

use crate::cli::connect::{Connector, LinkUsage, connector};
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Extensions, HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use std::time::Duration;
use tower::BoxError;

const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: usize = 16 << 20;

pub type AnyBody = UnsyncBoxBody<Bytes, BoxError>;

pub fn whole_body(bytes: impl Into<Bytes>) -> AnyBody {
    Full::new(bytes.into()).map_err(Into::into).boxed_unsync()
}

/// The messages don't repeat the URL, which may hold credentials.
pub fn server_url(flag: &str, url: &str) -> Result<Uri> {
    let uri: Uri = url
        .parse()
        .with_context(|| format!("{flag} is not a URL"))?;
    ensure!(
        matches!(uri.scheme_str(), Some("http" | "https")),
        "{flag} must start with http:// or https://"
    );
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    ensure!(
        !authority.contains('@') && uri.query().is_none(),
        "{flag} takes no credentials and no query"
    );
    ensure!(
        uri.host() == Some(authority) || uri.port_u16().is_some(),
        "{flag} has a port that is not valid"
    );
    Ok(uri)
}

/// For one server.
#[derive(Clone)]
pub struct HttpClient {
    pooled: Client<Connector, AnyBody>,
    fresh: Client<Connector, AnyBody>,
    proxy_credentials: Option<HeaderValue>,
}

impl HttpClient {
    pub fn new(server: &Uri) -> Result<Self> {
        let (connector, proxy_credentials) = connector(server)?;
        let mut builder = Client::builder(TokioExecutor::new());
        Ok(Self {
            pooled: builder
                .pool_timer(TokioTimer::new())
                .build(connector.clone()),
            fresh: builder.pool_max_idle_per_host(0).build(connector),
            proxy_credentials,
        })
    }

    /// A server may close an idle connection just as it is used again. A request that it can't have read then goes once more.
    pub async fn send_whole(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<Incoming>, legacy::Error> {
        match self
            .send_on(&self.pooled, request.clone().map(whole_body))
            .await
        {
            Err(error) if may_repeat(&error, request.method().is_safe()) => {
                self.send_once(request.map(whole_body)).await
            }
            outcome => outcome,
        }
    }

    /// A body that can't be sent again gets a connection of its own.
    pub async fn send_once(
        &self,
        request: Request<AnyBody>,
    ) -> Result<Response<Incoming>, legacy::Error> {
        self.send_on(&self.fresh, request).await
    }

    async fn send_on(
        &self,
        client: &Client<Connector, AnyBody>,
        mut request: Request<AnyBody>,
    ) -> Result<Response<Incoming>, legacy::Error> {
        if let Some(credentials) = &self.proxy_credentials {
            request
                .headers_mut()
                .insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        let response = client.request(request).await?;
        if let Some(usage) = response.extensions().get::<LinkUsage>() {
            usage.record_response();
        }
        Ok(response)
    }

    /// Sends a request, and reads the whole reply.
    pub async fn exchange(&self, request: Request<Bytes>) -> Result<(StatusCode, String)> {
        let url = request.uri().clone();
        let reply = async {
            let response = self.send_whole(request).await;
            let (head, body) = response
                .with_context(|| format!("can't reach {url}"))?
                .into_parts();
            let body = Limited::new(body, MAX_REPLY_BYTES)
                .collect()
                .await
                .map_err(anyhow::Error::from_boxed)?;
            Ok((
                head.status,
                String::from_utf8_lossy(&body.to_bytes()).into_owned(),
            ))
        };
        let reply = tokio::time::timeout(REPLY_TIMEOUT, reply).await;
        reply.with_context(|| {
            format!("no reply from {url} in {} seconds", REPLY_TIMEOUT.as_secs())
        })?
    }
}

fn may_repeat(error: &legacy::Error, is_safe: bool) -> bool {
    let mut extras = Extensions::new();
    if let Some(connection) = error.connect_info() {
        connection.get_extras(&mut extras);
    }
    extras
        .get()
        .is_some_and(|usage: &LinkUsage| usage.may_repeat(is_safe))
}
