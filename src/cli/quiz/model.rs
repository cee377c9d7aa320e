//! Asking a model, through Chat Completions.

use crate::cli::client::HttpClient;
use anyhow::{Context, Result, bail};
use http::{HeaderValue, Request, StatusCode, Uri, header};
use serde_json::Value;
use std::time::Duration;

pub const ROUTE: &str = "/chat/completions";
const MAX_QUOTED_CHARS: usize = 300;
/// The waits, in seconds, before a request goes again to a server that is busy.
const WAITS: [u64; 4] = [1, 4, 15, 60];

pub struct Model {
    client: HttpClient,
    url: Uri,
    authorization: Option<HeaderValue>,
    max_tokens: u32,
    /// Some reasoning models refuse `temperature` and `max_tokens`.
    takes_options: bool,
}

pub struct ModelReply {
    pub text: String,
    pub ran_out_of_tokens: bool,
}

impl Model {
    /// `server` may end in the host, in the API's base such as `/v1`, or in the route itself.
    pub fn new(server: &Uri, key: Option<&str>, max_tokens: u32) -> Result<Self> {
        let base = match server.path().trim_end_matches('/') {
            "" => "/v1",
            path => path.trim_end_matches(ROUTE),
        };
        let mut parts = server.clone().into_parts();
        parts.path_and_query = Some(format!("{base}{ROUTE}").parse()?);
        let authorization = key.map(|key| HeaderValue::try_from(format!("Bearer {}", key.trim())));
        Ok(Self {
            client: HttpClient::new(server)?,
            url: Uri::from_parts(parts)?,
            authorization: authorization
                .transpose()
                .context("the key has characters that no header can hold")?,
            max_tokens,
            takes_options: true,
        })
    }

    pub async fn ask(&mut self, request: &Value) -> Result<ModelReply> {
        let mut waits = WAITS.into_iter();
        loop {
            let (status, body) = self.post(request).await?;
            let is_busy = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            let blames_options = body.contains("temperature") || body.contains("max_tokens");
            if status.is_success() {
                return read_reply(&body)
                    .with_context(|| format!("the reply is no chat completion: {}", quote(&body)));
            } else if status == StatusCode::BAD_REQUEST && self.takes_options && blames_options {
                self.takes_options = false;
            } else if is_busy && let Some(seconds) = waits.next() {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
            } else {
                bail!("{} answered {status}: {}", self.url, quote(&body));
            }
        }
    }

    async fn post(&self, request: &Value) -> Result<(StatusCode, String)> {
        let mut body = request.clone();
        if self.takes_options {
            body["temperature"] = 0.into();
            body["max_tokens"] = self.max_tokens.into();
        }
        let mut request = Request::post(&self.url).header(header::CONTENT_TYPE, "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        self.client
            .exchange(request.body(body.to_string().into())?)
            .await
    }
}

fn read_reply(body: &str) -> Option<ModelReply> {
    let reply: Value = serde_json::from_str(body).ok()?;
    let choice = &reply["choices"][0];
    let content = choice.get("message")?["content"]
        .as_str()
        .unwrap_or_default();
    // Some servers leave the model's thoughts in its text.
    let text = match content.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if content.contains("<think>") => "",
        None => content,
    };
    Some(ModelReply {
        text: text.trim().to_owned(),
        ran_out_of_tokens: text.trim().is_empty() && choice["finish_reason"] == "length",
    })
}

fn quote(body: &str) -> String {
    let start = body.trim().chars().take(MAX_QUOTED_CHARS);
    start
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
