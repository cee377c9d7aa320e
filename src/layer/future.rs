use super::pipeline::{Exchange, Pipeline};
use super::prepare::{Prepared, Reader, prepare, refusal};
use super::{RequestBody, ResponseBody};
use http::{Request, Response};
use http_body::Body;
use pin_project_lite::pin_project;
use std::fmt;
use std::ops::ControlFlow;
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
        reading: Option<(Box<Reader<B>>, S)>,
        #[pin]
        call: Option<S::Future>,
        exchange: Option<Exchange>,
    }
}

impl<S: Service<Request<RequestBody<B>>> + Clone, B: Body> ResponseFuture<S, B> {
    pub(super) fn start(pipeline: &Arc<Pipeline>, inner: &mut S, request: Request<B>) -> Self {
        // The instance that was polled ready must be the one that is called, or dropped to free its permit.
        let mut take_ready = || {
            let fresh = inner.clone();
            std::mem::replace(inner, fresh)
        };
        match prepare(pipeline, request) {
            ControlFlow::Continue(reader) => Self {
                reading: Some((Box::new(reader), take_ready())),
                call: None,
                exchange: None,
            },
            ControlFlow::Break((None, exchange)) => {
                drop(take_ready());
                Self {
                    reading: None,
                    call: None,
                    exchange: Some(exchange),
                }
            }
            ControlFlow::Break((Some(request), exchange)) => Self {
                reading: None,
                call: Some(inner.call(request)),
                exchange: Some(exchange),
            },
        }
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
        let mut this = self.project();
        if let Some((reader, service)) = this.reading {
            let (request, exchange): Prepared<B> = ready!(Pin::new(&mut **reader).poll(cx));
            this.call.set(request.map(|request| service.call(request)));
            (*this.reading, *this.exchange) = (None, Some(exchange));
        }
        let outcome = match this.call.as_pin_mut() {
            Some(call) => Some(ready!(call.poll(cx))),
            None => None,
        };
        let Some(exchange) = this.exchange.take() else {
            return Poll::Pending;
        };
        Poll::Ready(match outcome {
            Some(outcome) => {
                outcome.map(|response| exchange.finish(response.map(ResponseBody::new)))
            }
            None => Ok(refusal(exchange)),
        })
    }
}

impl<S: Service<Request<RequestBody<B>>>, B: Body> fmt::Debug for ResponseFuture<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
