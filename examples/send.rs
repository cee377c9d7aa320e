//! A host that has a function that sends bytes, and no tower service.
//!
//! `cargo run --example send [URL MODEL]`

mod support;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::client::legacy::{Client, Error, connect::HttpConnector};
use promptpress::{PromptPressLayer, Settings};
use tower::BoxError;

struct Host {
    client: Client<HttpConnector, Full<Bytes>>,
    layer: PromptPressLayer,
}

impl Host {
    /// What the host had before.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Incoming>, Error> {
        self.client.request(request.map(Full::new)).await
    }

    async fn ask(&self, url: &str, body: String) -> Result<Bytes, BoxError> {
        let request = Request::post(url).body(body)?;
        let send = |request| self.send_bytes(request);
        let response = self.layer.send(request, send).await?;
        Ok(response.into_body().collect().await?.to_bytes())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let host = Host {
        client: Client::builder(hyper_util::rt::TokioExecutor::new()).build_http(),
        layer: PromptPressLayer::with_settings(Settings::new().grow_window(32_768)),
    };
    let answer = host.ask(&url, support::long_conversation(&model)).await?;
    println!("{}", String::from_utf8_lossy(&answer));
    Ok(())
}
