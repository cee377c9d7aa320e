//! Puts layers for `http` types around a `reqwest::Client`, of version 0.12. It is the same code as for 0.13.
//!
//! ```no_run
//! # use reqwest_0_12 as reqwest;
//! use promptpress::{PromptPressLayer, layer::reqwest_0_12::ReqwestLayer};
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

#[cfg_attr(
    feature = "reqwest",
    expect(clippy::duplicate_mod, reason = "it is built for each version")
)]
#[path = "reqwest_adapter.rs"]
mod adapter;

use crate::exchange::RequestOptions;
use reqwest_0_12 as reqwest;

pub use adapter::{ConvertFuture, FromReqwest, ReqwestLayer, ToReqwest};

impl RequestOptions {
    /// Puts these options on a request of reqwest 0.12's, whose extensions are private.
    pub fn attach_0_12(
        self,
        request: reqwest::Request,
    ) -> Result<reqwest::Request, reqwest::Error> {
        adapter::attach(self, request)
    }
}
