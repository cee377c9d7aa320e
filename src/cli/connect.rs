//! Connections to one server: through the office's proxy if there is one, and with TLS if need be.

use anyhow::{Context as _, Result, ensure};
use http::{HeaderValue, Uri};
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that closes with bytes unread resets the connection, and that is known within this time.
const MAX_ROUND_TRIP: Duration = Duration::from_millis(300);

pub type Connector = BoxCloneSyncService<Uri, TokioIo<Link>, BoxError>;

/// Also gives the `Proxy-Authorization` that each request needs, if any.
pub fn connector(server: &Uri) -> Result<(Connector, Option<HeaderValue>)> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let is_https = server.scheme_str() == Some("https");
    let proxy = if is_loopback(server) {
        None
    } else {
        Matcher::from_env().intercept(server)
    };
    let credentials = proxy.as_ref().and_then(|proxy| proxy.basic_auth().cloned());
    let proxy = proxy.map(|proxy| proxy.uri().clone());
    ensure!(
        proxy
            .as_ref()
            .is_none_or(|proxy| proxy.scheme_str() == Some("http")),
        "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http://; to go without it, name the server in NO_PROXY"
    );
    // A plain request is handed to the proxy as it is. For TLS, the proxy only opens a tunnel.
    let is_relayed = proxy.is_some() && !is_https;
    let base: BoxCloneSyncService<Uri, TokioIo<TcpStream>, BoxError> = match proxy {
        None => BoxCloneSyncService::new(tcp.map_err(Into::into)),
        Some(proxy) if is_relayed => {
            BoxCloneSyncService::new(tcp.map_request(move |_| proxy.clone()).map_err(Into::into))
        }
        Some(proxy) => {
            let tunnel = credentials
                .iter()
                .cloned()
                .fold(Tunnel::new(proxy, tcp), Tunnel::with_auth);
            BoxCloneSyncService::new(tunnel.map_err(|error| {
                format!(
                    "the proxy in HTTPS_PROXY failed: {:#}",
                    anyhow::Error::new(error)
                )
                .into()
            }))
        }
    };
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = if is_https {
        HttpsConnectorBuilder::new()
            .with_provider_and_native_roots(provider)
            .context("can't load the system's root certificates")?
    } else {
        let no_roots = rustls::ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(rustls::RootCertStore::empty());
        HttpsConnectorBuilder::new().with_tls_config(no_roots.with_no_client_auth())
    };
    let secured = tls.https_or_http().enable_http1().wrap_connector(base);
    let connector = tower::service_fn(move |server| {
        let secured = secured.clone();
        let began = Instant::now();
        secured
            .map_response(move |stream| {
                TokioIo::new(Link {
                    stream: TokioIo::new(stream),
                    is_relayed,
                    usage: LinkUsage(Arc::new(Mutex::new(LinkState::Busy))),
                    // Looking up the name and the handshakes take two round trips or more.
                    round_trip: (began.elapsed() / 2).min(MAX_ROUND_TRIP),
                    is_deaf: false,
                })
            })
            .oneshot(server)
    });
    Ok((
        BoxCloneSyncService::new(connector),
        if is_relayed { credentials } else { None },
    ))
}

/// A URL's host, without the brackets of an IPv6 address.
pub fn bare_host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// The port of a URL that states none.
pub fn default_port(url: &Uri) -> u16 {
    if url.scheme_str() == Some("https") {
        443
    } else {
        80
    }
}

pub fn is_loopback(server: &Uri) -> bool {
    let host = bare_host(server).to_ascii_lowercase();
    let is_own = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

/// How far a connection is with its latest request. It stands in the extensions of its responses.
#[derive(Clone)]
pub struct LinkUsage(Arc<Mutex<LinkState>>);

#[derive(Clone, Copy)]
enum LinkState {
    /// It is new, or a response has begun.
    Busy,
    Idle,
    /// It has served before, and no byte has come for the request that began to leave at this time.
    AskedAgain(Instant),
    /// It closed before the server can have read that request.
    Unread,
}

impl LinkUsage {
    fn state(&self) -> MutexGuard<'_, LinkState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_response(&self) {
        *self.state() = LinkState::Idle;
    }

    /// Whether a request that failed on it may go once more. One that changes nothing may have been read.
    pub fn may_repeat(&self, is_safe: bool) -> bool {
        match *self.state() {
            LinkState::Busy => false,
            LinkState::Idle | LinkState::Unread => true,
            LinkState::AskedAgain(_) => is_safe,
        }
    }
}

pub struct Link {
    stream: TokioIo<MaybeHttpsStream<TokioIo<TcpStream>>>,
    is_relayed: bool,
    usage: LinkUsage,
    round_trip: Duration,
    /// The server takes no more bytes.
    is_deaf: bool,
}

impl Link {
    /// Whether a connection that has ended `waited` after a request began to leave can't have delivered it: the
    /// server closed before the request arrived, or with some of it unread.
    fn was_unread(&self, waited: Duration, end: &io::Result<()>) -> bool {
        let socket = match self.stream.inner() {
            MaybeHttpsStream::Http(socket) => socket.inner(),
            MaybeHttpsStream::Https(tls) => tls.inner().get_ref().0.inner().inner(),
        };
        let was_reset = end
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionReset)
            || matches!(socket.take_error(), Ok(Some(_)));
        self.is_deaf || waited < self.round_trip || (was_reset && waited < MAX_ROUND_TRIP)
    }

    /// A server may answer and close before it has the whole body. Its answer is still there to be
    /// read, so the rest of the body is dropped and not taken for a failure.
    fn write<T: Copy>(
        &mut self,
        dropped: T,
        write: impl FnOnce(Pin<&mut (dyn AsyncWrite + Unpin)>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if !self.is_deaf {
            match write(Pin::new(&mut self.stream)) {
                Poll::Ready(Err(error))
                    if matches!(
                        error.kind(),
                        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
                    ) =>
                {
                    self.is_deaf = true
                }
                other => return other,
            }
        }
        Poll::Ready(Ok(dropped))
    }
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        Connected::new()
            .proxy(self.is_relayed)
            .extra(self.usage.clone())
    }
}

impl AsyncRead for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = Pin::new(&mut self.stream).poll_read(cx, buffer);
        let mut state = self.usage.state();
        match (*state, &outcome) {
            (LinkState::AskedAgain(_), _) if buffer.filled().len() > before => {
                *state = LinkState::Busy
            }
            (LinkState::AskedAgain(since), Poll::Ready(end))
                if self.was_unread(since.elapsed(), end) =>
            {
                *state = LinkState::Unread
            }
            _ => {}
        }
        outcome
    }
}

impl AsyncWrite for Link {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.usage.state();
        if let LinkState::Idle = *state {
            *state = LinkState::AskedAgain(Instant::now());
        }
        drop(state);
        let length = slices.iter().map(|slice| slice.len()).sum();
        self.write(length, |stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write((), |stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write((), |stream| stream.poll_shutdown(cx))
    }
}
