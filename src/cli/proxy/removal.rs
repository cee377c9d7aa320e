//! When a client removes a model from Ollama, its derived models go too. They would keep its weights on the disk.

use crate::base::notice::Notice;
use crate::cli::client::HttpClient;
use crate::local::{self, Answer, SideCalls};
use crate::wire::ModelQuery;
use http::{HeaderMap, Method, Request, header};
use std::time::Duration;

/// A client's request to remove a model.
pub struct Removal {
    client: HttpClient,
    server: String,
    /// The server may want the client's credentials.
    headers: HeaderMap,
}

impl Removal {
    /// `request` has the upstream's URL.
    pub fn in_request<B>(request: &Request<B>, client: &HttpClient) -> Option<Self> {
        if request.method() != Method::DELETE {
            return None;
        }
        let url = request.uri().to_string();
        let server = url.split('?').next()?.strip_suffix("/api/delete")?;
        let mut headers = request.headers().clone();
        for name in [
            header::ACCEPT_ENCODING,
            header::CONTENT_ENCODING,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
        ] {
            headers.remove(name);
        }
        Some(Self {
            client: client.clone(),
            server: server.to_owned(),
            headers,
        })
    }

    /// What this misses, the next request to a model removes.
    pub async fn remove_derived(self, timeout: Duration) {
        let _ = tokio::time::timeout(timeout, local::remove_unused_derived(&self)).await;
    }

    async fn call(&self, query: ModelQuery) -> anyhow::Result<Answer> {
        let mut request = Request::builder()
            .method(query.method)
            .uri([&self.server, &*query.path].concat())
            .body(query.body.unwrap_or_default().into())?;
        *request.headers_mut() = self.headers.clone();
        let (status, body) = self.client.exchange(request).await?;
        Ok(Answer {
            status: status.as_u16(),
            body: body.into(),
            ..Answer::default()
        })
    }
}

impl SideCalls for Removal {
    async fn ask(&self, query: ModelQuery) -> Answer {
        self.call(query).await.unwrap_or_default()
    }

    fn warn(&self, _: Notice) {}

    fn record_reload(&self) {}
}
