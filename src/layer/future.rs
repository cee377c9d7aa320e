use super::in_flight::InFlight;
use super::prepare::{Admitted, Prepared, Preparing, admit};
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use super::state::LayerState;
use crate::wire::OwnResponse;
use http::{Request, Response};
use http_body::Body;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tower::Service;

pin_project! {
    /// The future of the layers' services.
    pub struct ResponseFuture<S, B>
    where
        B: Body,
        S: Service<Request<RequestBody<B>>>,
    {
        #[pin]
        state: CallState<S, B, S::Future>,
    }
}

pin_project! {
    #[project = CallStateRef]
    #[project_replace = CallStateOwned]
    enum CallState<S, B, F> {
        Buffering { preparing: Box<Preparing<B>>, service: S },
        Calling { #[pin] call: F, in_flight: InFlight },
        Refused { refusal: OwnResponse, in_flight: InFlight },
        Done,
    }
}

impl<S: Service<Request<RequestBody<B>>>, B: Body> CallState<S, B, S::Future> {
    fn after(prepared: Prepared<B>, service: &mut S) -> Self {
        match prepared {
            Prepared::Send(request, in_flight) => Self::Calling {
                call: service.call(*request),
                in_flight,
            },
            Prepared::Refuse(refusal, in_flight) => Self::Refused { refusal, in_flight },
        }
    }
}

impl<S: Service<Request<RequestBody<B>>> + Clone, B: Body> ResponseFuture<S, B> {
    pub(super) fn start(layer: &Arc<LayerState>, inner: &mut S, request: Request<B>) -> Self {
        // The instance that was polled ready must be the one that is called, or be dropped to free
        // its permit.
        let take_ready = |inner: &mut S| {
            let fresh = inner.clone();
            std::mem::replace(inner, fresh)
        };
        let state = match admit(layer, request) {
            Admitted::Buffer(preparing) => CallState::Buffering {
                preparing,
                service: take_ready(inner),
            },
            Admitted::Ready(prepared) => CallState::after(*prepared, inner),
        };
        if matches!(state, CallState::Refused { .. }) {
            drop(take_ready(inner));
        }
        Self { state }
    }
}

impl<S, B, R> Future for ResponseFuture<S, B>
where
    B: Body,
    R: Body,
    S: Service<Request<RequestBody<B>>, Response = Response<R>>,
{
    type Output = Result<Response<ResponseBody<R>>, S::Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.project().state;
        loop {
            match state.as_mut().project() {
                CallStateRef::Buffering { preparing, service } => {
                    let prepared = ready!(Pin::new(&mut **preparing).poll(cx));
                    let next = CallState::after(prepared, service);
                    state.set(next);
                }
                CallStateRef::Calling { call, in_flight } => {
                    let outcome = ready!(call.poll(cx));
                    let in_flight = std::mem::take(in_flight);
                    state.set(CallState::Done);
                    return Poll::Ready(
                        outcome.map(|response| in_flight.finish(response.map(ResponseBody::new))),
                    );
                }
                CallStateRef::Refused { .. } => {
                    if let CallStateOwned::Refused { refusal, in_flight } =
                        state.as_mut().project_replace(CallState::Done)
                    {
                        return Poll::Ready(Ok(in_flight.refuse(refusal)));
                    }
                }
                CallStateRef::Done => panic!("`ResponseFuture` was polled after its end"),
            }
        }
    }
}

impl<S: Service<Request<RequestBody<B>>>, B: Body> fmt::Debug for ResponseFuture<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
