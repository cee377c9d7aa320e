//! Puts layers for `http` types around a `reqwest::Client`, of version 0.13.
//!
//! ```no_run
//! use promptpress::{PromptPressLayer, ReqwestLayer};
//!
//! # async fn send(body: String) -> Result<(), reqwest::Error> {
//! let client = reqwest::Client::new();
//! let layer = ReqwestLayer::new(PromptPressLayer::new());
//!
//! let request = client.post("http://localhost:11434/api/chat").body(body).build()?;
//! let response = layer.send(request, |request| client.execute(request)).await?;
//! # Ok(())
//! # }
//! ```
//!
//! It is a tower layer too: `ServiceBuilder::new().layer(layer).service(client)`.
//!
//! `client.post(..).send()` would go round the layers. For that style, use the feature `reqwest-middleware`.

#[path = "reqwest_adapter.rs"]
pub(super) mod adapter;

use crate::exchange::RequestOptions;
use reqwest;

pub use adapter::{ConvertFuture, FromReqwest, ReqwestLayer, ToReqwest};

impl RequestOptions {
    /// Puts these options on a request of reqwest's, whose extensions are private.
    pub fn attach(self, request: reqwest::Request) -> Result<reqwest::Request, reqwest::Error> {
        adapter::attach(self, request)
    }
}
