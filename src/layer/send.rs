//! The layer's work as one `async` call, for a host that has a function that sends bytes, and no tower service.

use super::driver::{Driver, Step};
use super::layers::PromptPressLayer;
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::Full;

impl PromptPressLayer {
    /// Sends one request through `send`, and does all that the layer does. It needs no particular runtime.
    ///
    /// `send` may be called several times, one after the other: to ask a local server about its models, or to send the
    /// request again if a change of ours is refused. So it must go by each request's own method and URL. It may borrow.
    ///
    /// The response carries the [`Report`](crate::Report) and a [`VerdictHandle`](crate::VerdictHandle) as extensions.
    /// Its body streams, if `send`'s does.
    ///
    /// ```
    /// use bytes::Bytes;
    /// use http::{Request, Response};
    /// use http_body_util::{BodyExt, Full};
    /// use promptpress::PromptPressLayer;
    ///
    /// async fn echo(request: Request<Bytes>) -> std::io::Result<Response<Full<Bytes>>> {
    ///     Ok(Response::new(Full::new(request.into_body())))
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tower::BoxError> {
    /// let layer = PromptPressLayer::new();
    ///
    /// let body = r#"{"tools":[{"name":"now","input_schema":{"$comment":"v2","type":"object"}}]}"#;
    /// let response = layer.send(Request::post("/v1/messages").body(body)?, echo).await?;
    ///
    /// let sent = response.into_body().collect().await?.to_bytes();
    /// assert_eq!(sent, r#"{"tools":[{"name":"now","input_schema":{"type":"object"}}]}"#);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn send<R: Body, E, F: Future<Output = Result<Response<R>, E>>>(
        &self,
        request: Request<impl Into<Bytes>>,
        // With `AsyncFnMut`, rustc can't prove the future `Send` if the function borrows.
        mut send: impl FnMut(Request<Bytes>) -> F,
    ) -> Result<Response<ResponseBody<R>>, E> {
        let mut driver = Driver::new(&self.state, request.map(|body| Full::new(body.into())));
        loop {
            match driver.step().await {
                Step::Call(request) => {
                    driver.take_outcome(send(request.map(RequestBody::into_bytes)).await)?
                }
                Step::Done(response) => return Ok(response),
            }
        }
    }
}
