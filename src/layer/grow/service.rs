use super::body::GrowWindowBody;
use super::drive::{Upstream, drive};
use crate::exchange::Grower;
use crate::layer::layers::inner_accessors;
use crate::layer::request_body::RequestBody;
use crate::observe::detector::Detector;
use crate::settings::Settings;
use http::{Request, Response};
use http_body::Body;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use tower::{Layer, Service};

/// Gives each request to Ollama a window that holds it, so that nothing is cut. A prompt that no window
/// holds gets its API's own "too long" error.
///
/// It goes inside [`PromptPressLayer`](crate::PromptPressLayer). It may send a request more than once,
/// and asks the same server about its models. Clones share what they know, so use one for a server.
///
/// ```
/// use promptpress::{GrowWindowLayer, PromptPressLayer};
///
/// let stack = tower::ServiceBuilder::new().layer(PromptPressLayer::new()).layer(GrowWindowLayer::new(32_768));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GrowWindowLayer {
    pub(crate) grower: Grower,
}

impl GrowWindowLayer {
    /// Grows a model's window up to this many tokens, or to its trained length if that is less.
    pub fn new(largest_window: u64) -> Self {
        Self::with_settings(Settings::new().grow_window(largest_window))
    }

    /// With these [`Settings`]. It does nothing unless they have [`grow_window`](Settings::grow_window).
    pub fn with_settings(settings: Settings) -> Self {
        Self::with_detector(Detector::new(settings))
    }

    /// With this detector's settings and floor. Don't use the same detector in another layer.
    pub fn with_detector(detector: Detector) -> Self {
        Self {
            grower: Grower::new(detector),
        }
    }
}

impl<S> Layer<S> for GrowWindowLayer {
    type Service = GrowWindow<S>;

    fn layer(&self, inner: S) -> GrowWindow<S> {
        GrowWindow {
            inner,
            grower: self.grower.clone(),
        }
    }
}

/// The service that [`GrowWindowLayer`] builds.
#[derive(Clone, Debug)]
pub struct GrowWindow<S> {
    inner: S,
    grower: Grower,
}

impl<S> GrowWindow<S> {
    inner_accessors!();
}

impl<S, B, R> Service<Request<B>> for GrowWindow<S>
where
    S: Service<Request<RequestBody<B>>, Response = Response<R>, Future: Send, Error: Send>
        + Clone
        + Send
        + 'static,
    B: Body<Error: Send> + Send + 'static,
    R: Body<Error: Send> + Send + 'static,
{
    type Response = Response<GrowWindowBody<R>>;
    type Error = S::Error;
    type Future = GrowWindowFuture<R, S::Error>;

    /// A request that waits for others must not hold a permit that they need. So the inner service
    /// is made ready for each send instead.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        GrowWindowFuture(Box::pin(drive(
            self.grower.clone(),
            request,
            InnerService(self.inner.clone()),
        )))
    }
}

struct InnerService<S>(S);

impl<S, B, R> Upstream<B> for InnerService<S>
where
    S: Service<Request<RequestBody<B>>, Response = Response<R>, Future: Send> + Send,
    B: Body<Error: Send> + Send,
    R: Body,
{
    type Body = R;
    type Error = S::Error;

    async fn send(&mut self, request: Request<RequestBody<B>>) -> Result<Response<R>, S::Error> {
        std::future::poll_fn(|cx| self.0.poll_ready(cx)).await?;
        self.0.call(request).await
    }
}

type Grown<R, E> = Result<Response<GrowWindowBody<R>>, E>;

/// The future of [`GrowWindow`].
pub struct GrowWindowFuture<R: Body, E>(Pin<Box<dyn Future<Output = Grown<R, E>> + Send>>);

impl<R: Body, E> Future for GrowWindowFuture<R, E> {
    type Output = Grown<R, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.as_mut().poll(cx)
    }
}

impl<R: Body, E> fmt::Debug for GrowWindowFuture<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrowWindowFuture").finish_non_exhaustive()
    }
}
