use super::{forward, serve};
use crate::client::server_url;
use crate::options::{DetectingFlags, RewritingFlags};
use anyhow::Result;
use clap::Args;
use promptpress::{GrowWindowLayer, Server};

const OLLAMA_PORT: u16 = 11434;

#[derive(Args)]
pub struct Proxy {
    /// The server that every request goes to, such as http://127.0.0.1:11434; a path goes before the request's
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// The address to listen on. The proxy has no authentication of its own
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,
    /// Log what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Give each request to Ollama a window that holds it, of at most this many tokens
    #[arg(long, value_name = "MAX", value_parser = clap::value_parser!(u64).range(1..))]
    grow_window: Option<u64>,
    /// Answer a proven cut with the API's own error for a prompt that is too long
    #[arg(long)]
    fail_on_cut: bool,
    /// Ask OpenAI-style streams for their usage when the client didn't
    #[arg(long)]
    ask_for_usage: bool,
    /// Send `"truncate": false` on Ollama's own API, so that it refuses a prompt that is too long
    #[arg(long)]
    prevent_cut: bool,
    #[command(flatten)]
    rewriting: RewritingFlags,
    #[command(flatten)]
    detecting: DetectingFlags,
}

impl Proxy {
    pub fn run(self) -> Result<()> {
        let upstream = server_url("--upstream", &self.upstream)?;
        let mut settings = self.rewriting.settings()?;
        // A flag that is not given leaves what the settings file says.
        if self.dry_run {
            settings = settings.dry_run(true);
        }
        if self.ask_for_usage {
            settings = settings.ask_for_usage(true);
        }
        if self.prevent_cut {
            settings = settings.prevent_cut(true);
        }
        if let Some(largest) = self.grow_window {
            settings = settings.grow_window(largest);
        }
        if upstream.port_u16() == Some(OLLAMA_PORT) {
            settings = settings.server(Server::Ollama);
        }
        let layers = forward::Layers {
            detector: self.detecting.detector(settings.clone())?,
            window: GrowWindowLayer::with_detector(self.detecting.detector(settings)?),
            fails_on_cut: self.fail_on_cut,
        };

        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false)
            .init();
        tokio::runtime::Runtime::new()?.block_on(async {
            let forwarder = forward::Forwarder::new(upstream, layers)?;
            serve::until_signal(&self.listen, forwarder).await
        })
    }
}
