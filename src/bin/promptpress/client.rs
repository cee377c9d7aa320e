//! The HTTP client of the commands that call a server.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Request, StatusCode, Uri};
use http_body::Body;
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
const MOST_REPLY_BYTES: usize = 16 << 20;

pub type HttpClient<B> = Client<HttpsConnector<HttpConnector>, B>;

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

pub fn client_for<B: Body<Data: Send> + Send>(server: &Uri) -> Result<HttpClient<B>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = match server.scheme_str() {
        Some("https") => HttpsConnectorBuilder::new()
            .with_provider_and_native_roots(provider)
            .context("can't load the system's root certificates")?,
        _ => {
            let no_roots = rustls::ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(rustls::RootCertStore::empty());
            HttpsConnectorBuilder::new().with_tls_config(no_roots.with_no_client_auth())
        }
    };
    let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
    Ok(Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(connector))
}

/// Sends a request, and reads the whole reply.
pub async fn exchange(
    client: &HttpClient<Full<Bytes>>,
    request: Request<Full<Bytes>>,
) -> Result<(StatusCode, String)> {
    let url = request.uri().clone();
    let reply = async {
        let response = client.request(request).await;
        let (head, body) = response
            .with_context(|| format!("can't reach {url}"))?
            .into_parts();
        let body = Limited::new(body, MOST_REPLY_BYTES)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        Ok((
            head.status,
            String::from_utf8_lossy(&body.to_bytes()).into_owned(),
        ))
    };
    let reply = tokio::time::timeout(REPLY_TIMEOUT, reply).await;
    reply.with_context(|| format!("no reply from {url} in {} seconds", REPLY_TIMEOUT.as_secs()))?
}
