//! `promptpress derived`: the models that a growing window has made.

use crate::cli::client::{HttpClient, server_url};
use crate::cli::messages::say;
use crate::wire::{ModelCard, ModelQuery, derived_window};
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::{Method, Request};
use serde_json::Value;
use std::io::Write;

#[derive(Args)]
pub struct Derived {
    /// The Ollama server
    #[arg(long, default_value = "http://127.0.0.1:11434")]
    url: String,
    /// Remove them. The models that they come from stay
    #[arg(long)]
    remove: bool,
}

impl Derived {
    pub fn run(self) -> Result<()> {
        let client = HttpClient::new(&server_url("--url", &self.url)?)?;
        tokio::runtime::Runtime::new()?.block_on(self.each_model(&client))
    }

    async fn each_model(&self, client: &HttpClient) -> Result<()> {
        let call = async |method: Method, path: &str, body: Option<String>| {
            let url = format!("{}{path}", self.url.trim_end_matches('/'));
            let request = Request::builder().method(method).uri(&url);
            let (status, answer) = client
                .exchange(request.body(body.unwrap_or_default().into())?)
                .await?;
            ensure!(status.is_success(), "{url} answered {status}");
            Ok(answer)
        };
        let list: Value =
            serde_json::from_str(&call(Method::GET, "/api/tags", None).await?).unwrap_or_default();
        let models = list["models"]
            .as_array()
            .context("the server does not list its models as Ollama does")?;
        let mut count = 0;
        for name in models.iter().filter_map(|model| model["name"].as_str()) {
            let Some(window) = derived_window(name) else {
                continue;
            };
            let show = ModelQuery::show(name);
            let card = call(Method::POST, show.path, show.body.clone()).await?;
            // With another window it is the user's own, whatever its name.
            if ModelCard::read(card.as_bytes()).and_then(|card| card.window) != Some(window) {
                continue;
            }
            if self.remove {
                call(Method::DELETE, "/api/delete", show.body).await?;
            }
            writeln!(std::io::stdout(), "{}", name.escape_debug())?;
            count += 1;
        }
        say(format_args!(
            "derived models {}: {count}",
            if self.remove { "removed" } else { "found" }
        ));
        Ok(())
    }
}
