//! The tower layers.
//!
//! | Layer | Does |
//! |---|---|
//! | [`PromptPressLayer`] | all that the settings ask for, buffering the body once |
//! | [`MinifySchemasLayer`] | minifies tool definitions |
//! | [`CompactResultsLayer`] | compacts tool results |
//! | [`DetectCutLayer`] | tells when the server cut the prompt |
//! | [`FailOnCutLayer`] | turns a proven cut into an error |
//! | [`GrowWindowLayer`] | gives each request to Ollama a window that holds it, as the setting `grow_window` does |
//!
//! The inner service gets a [`RequestBody`], and its error is kept. The response carries the
//! [`Report`](crate::Report) and a [`VerdictHandle`] as extensions.
//!
//! Without a tower service, call [`PromptPressLayer::send`].
//!
//! # Any service
//!
//! ```
//! use bytes::Bytes;
//! use http::{Request, Response};
//! use http_body_util::{BodyExt, Full};
//! use promptpress::layer::{RequestBody, ServiceBuilderExt};
//! use std::convert::Infallible;
//! use tower::{ServiceBuilder, ServiceExt};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), tower::BoxError> {
//! let echo = ServiceBuilder::new().promptpress().service_fn(|request: Request<RequestBody<_>>| async {
//!     Ok::<_, Infallible>(Response::new(request.into_body()))
//! });
//!
//! let body = r#"{"tools":[{"name":"now","input_schema":{"$comment":"v2","type":"object"}}]}"#;
//! let response = echo.oneshot(Request::post("/v1/messages").body(Full::<Bytes>::from(body))?).await?;
//!
//! assert_eq!(response.extensions().get::<promptpress::Report>().unwrap().schemas.saved(), 16);
//! let sent = response.into_body().collect().await?.to_bytes();
//! assert_eq!(sent, r#"{"tools":[{"name":"now","input_schema":{"type":"object"}}]}"#);
//! # Ok(())
//! # }
//! ```
//!
//! # An axum router
//!
//! Under `grow_window`, the layer's own calls, such as `GET /api/tags`, go to the route's handler too. So a handler must
//! forward each request by its own method and path.
//!
//! ```
//! use axum::{Router, routing::post};
//!
//! let gateway: Router = Router::new()
//!     .route("/v1/chat/completions", post(|rewritten: String| async { rewritten }))
//!     .layer(promptpress::PromptPressLayer::new());
//! ```

mod buffer;
mod builder;
mod convert;
mod driver;
mod fail;
mod future;
mod handle;
mod layers;
#[cfg(all(feature = "reqwest-middleware", not(target_arch = "wasm32")))]
mod middleware;
#[cfg(all(feature = "reqwest-middleware", target_arch = "wasm32"))]
mod middleware_wasm;
mod outgoing;
mod publisher;
mod request_body;
#[cfg(all(feature = "reqwest", not(target_arch = "wasm32")))]
pub mod reqwest;
#[cfg(all(feature = "reqwest-0_12", not(target_arch = "wasm32")))]
pub mod reqwest_0_12;
mod response_body;
mod send;
mod state;
mod telemetry;

pub use builder::ServiceBuilderExt;
pub use fail::{FailOnCut, FailOnCutBody, FailOnCutFuture, FailOnCutLayer};
pub use future::ResponseFuture;
pub use handle::VerdictHandle;
pub use layers::{
    CompactResults, CompactResultsLayer, DetectCut, DetectCutLayer, GrowWindow, GrowWindowLayer,
    MinifySchemas, MinifySchemasLayer, PromptPress, PromptPressLayer,
};
#[cfg(feature = "cli")]
pub(crate) use outgoing::{OwnBody, RequestKind};
pub use request_body::RequestBody;
pub use response_body::ResponseBody;
