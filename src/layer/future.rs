use super::driver::{Driver, DriverStep};
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use super::state::LayerState;
use http::{Request, Response};
use http_body::Body;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use tower::Service;

pin_project! {
    /// The future of the layers' services.
    pub struct ResponseFuture<S, B, R>
    where
        B: Body,
        R: Body,
        S: Service<Request<RequestBody<B>>>,
    {
        driver: Option<Box<Driver<B, R>>>,
        // `None` where the one call has been made at once.
        service: Option<S>,
        is_ready: bool,
        // A step that has been taken from the driver, and waits for the service.
        step: Option<Box<DriverStep<B, R>>>,
        #[pin]
        call: Option<S::Future>,
    }
}

impl<S: Service<Request<RequestBody<B>>> + Clone, B: Body, R: Body> ResponseFuture<S, B, R> {
    pub(super) fn start(layer: &Arc<LayerState>, inner: &mut S, request: Request<B>) -> Self {
        let mut driver = Box::new(Driver::new(layer, request));
        let first = if driver.reads_body() {
            Poll::Pending
        } else {
            driver.poll_step(&mut Context::from_waker(Waker::noop()))
        };
        let mut future = Self {
            driver: Some(driver),
            service: None,
            is_ready: true,
            step: None,
            call: None,
        };
        // The instance that was polled ready must be the one that is called, or be dropped to free its permit.
        // The first step never waits for other requests, so no permit is held that they need.
        let mut take_ready = || std::mem::replace(inner, inner.clone());
        match first {
            Poll::Pending => future.service = Some(take_ready()),
            Poll::Ready(DriverStep::Call(request)) => future.call = Some(inner.call(request)),
            Poll::Ready(done) => {
                drop(take_ready());
                future.step = Some(Box::new(done));
            }
        }
        future
    }
}

impl<S, B, R> Future for ResponseFuture<S, B, R>
where
    B: Body,
    R: Body,
    S: Service<Request<RequestBody<B>>, Response = Response<R>>,
{
    type Output = Result<Response<ResponseBody<R>>, S::Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let driver = this
            .driver
            .as_mut()
            .expect("`ResponseFuture` was polled after its end");
        let outcome = loop {
            if let Some(call) = this.call.as_mut().as_pin_mut() {
                let outcome = ready!(call.poll(cx));
                this.call.set(None);
                match outcome {
                    Ok(response) => driver.take_response(response),
                    // If the server is out of reach, the client's own request will say so.
                    Err(_) if driver.is_asking => {}
                    Err(error) => break Err(error),
                }
            }
            let request = match this
                .step
                .take()
                .map_or_else(|| driver.poll_step(cx), |step| Poll::Ready(*step))
            {
                Poll::Pending => return Poll::Pending,
                Poll::Ready(DriverStep::Done(response)) => break Ok(response),
                Poll::Ready(DriverStep::Call(request)) => request,
            };
            let service = this
                .service
                .as_mut()
                .expect("an unread request is sent once");
            let readiness = if std::mem::take(this.is_ready) {
                Poll::Ready(Ok(()))
            } else {
                service.poll_ready(cx)
            };
            match readiness {
                Poll::Ready(Ok(())) => this.call.set(Some(service.call(request))),
                Poll::Ready(Err(error)) => break Err(error),
                Poll::Pending => {
                    *this.step = Some(Box::new(DriverStep::Call(request)));
                    return Poll::Pending;
                }
            }
        };
        (*this.driver, *this.service) = (None, None);
        Poll::Ready(outcome)
    }
}

impl<S: Service<Request<RequestBody<B>>>, B: Body, R: Body> fmt::Debug for ResponseFuture<S, B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
