//! The layers' future. It makes the calls that the driver asks for, each when the inner service is ready.

use super::driver::{Driver, Step};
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
        #[pin]
        state: State<S::Future, B, R>,
        // It is dropped at the end, with all that the request holds.
        parts: Option<Parts<S, B, R>>,
    }
}

struct Parts<S, B: Body, R: Body> {
    driver: Box<Driver<B, R>>,
    service: Inner<S>,
}

/// The inner service.
enum Inner<S> {
    /// The caller has polled it ready, so the first call needs no poll.
    Ready(S),
    Unpolled(S),
    /// The request's one call was made at once, so no clone was taken.
    NotKept,
}

pin_project! {
    #[project = StateRef]
    enum State<F, B, R>
    where
        B: Body,
        R: Body,
    {
        Stepping,
        // The driver's step waits for the service, or for the first poll.
        Waiting { step: Option<Box<Step<B, R>>> },
        Calling { #[pin] call: F },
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
        // The instance that was polled ready must be the one that is called, or be dropped to free its permit.
        // The first step never waits for other requests, so no permit is held that they need.
        let mut take_ready = || std::mem::replace(inner, inner.clone());
        let (state, service) = match first {
            Poll::Pending => (State::Stepping, Inner::Ready(take_ready())),
            Poll::Ready(Step::Call(request)) => {
                let call = inner.call(request);
                (State::Calling { call }, Inner::NotKept)
            }
            Poll::Ready(done) => {
                drop(take_ready());
                let step = Some(Box::new(done));
                (State::Waiting { step }, Inner::NotKept)
            }
        };
        Self {
            state,
            parts: Some(Parts { driver, service }),
        }
    }
}

impl<S> Inner<S> {
    /// The service, once it can take one call.
    fn poll_ready<T>(&mut self, cx: &mut Context<'_>) -> Poll<Result<&mut S, S::Error>>
    where
        S: Service<T>,
    {
        let was_ready = matches!(self, Self::Ready(_));
        if let Self::Ready(service) | Self::Unpolled(service) =
            std::mem::replace(self, Self::NotKept)
        {
            *self = Self::Unpolled(service);
        }
        let Self::Unpolled(service) = self else {
            unreachable!("a request that is not read is sent once");
        };
        if !was_ready {
            ready!(service.poll_ready(cx))?;
        }
        Poll::Ready(Ok(service))
    }
}

impl<S, B, R> Parts<S, B, R>
where
    B: Body,
    R: Body,
    S: Service<Request<RequestBody<B>>, Response = Response<R>>,
{
    fn poll(
        &mut self,
        mut state: Pin<&mut State<S::Future, B, R>>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Response<ResponseBody<R>>, S::Error>> {
        loop {
            let step = match state.as_mut().project() {
                StateRef::Stepping => Some(ready!(self.driver.poll_step(cx))),
                StateRef::Waiting { step } => step.take().map(|step| *step),
                StateRef::Calling { call } => {
                    self.driver.take_outcome(ready!(call.poll(cx)))?;
                    None
                }
            };
            match step {
                None => state.set(State::Stepping),
                Some(Step::Done(response)) => return Poll::Ready(Ok(response)),
                Some(Step::Call(request)) => {
                    let Poll::Ready(service) = self.service.poll_ready(cx)? else {
                        let step = Some(Box::new(Step::Call(request)));
                        state.set(State::Waiting { step });
                        return Poll::Pending;
                    };
                    let call = service.call(request);
                    state.set(State::Calling { call });
                }
            }
        }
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
        let parts = this
            .parts
            .as_mut()
            .expect("`ResponseFuture` was polled after its end");
        let outcome = ready!(parts.poll(this.state.as_mut(), cx));
        this.state.set(State::Stepping);
        *this.parts = None;
        Poll::Ready(outcome)
    }
}

impl<S: Service<Request<RequestBody<B>>>, B: Body, R: Body> fmt::Debug for ResponseFuture<S, B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
