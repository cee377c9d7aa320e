//! `promptpress derived`: the models that a growing window has made.

use crate::cli::client::{HttpClient, server_url};
use crate::cli::messages::say;
use crate::wire::{self, ModelList, ModelQuery};
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::Request;
use std::io::Write;

#[derive(Args)]
pub struct Derived {
    /// The Ollama server
    #[arg(long, default_value = wire::OLLAMA_URL)]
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
        let call = async |query: ModelQuery| {
            let url = format!("{}{}", self.url.trim_end_matches('/'), query.path);
            let request = Request::builder().method(query.method).uri(&url);
            let (status, answer) = client
                .exchange(request.body(query.body.unwrap_or_default().into())?)
                .await?;
            ensure!(status.is_success(), "{url} answered {status}");
            Ok(answer.into_bytes())
        };
        let list = ModelList::read(&call(ModelQuery::LIST).await?)
            .context("the server does not list its models as Ollama does")?;
        let mut count = 0;
        for name in list.models.iter().map(|model| model.name.as_str()) {
            if !wire::is_derived(name) {
                continue;
            }
            if self.remove {
                call(ModelQuery::remove(name)).await?;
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
