use super::{forward, serve};
use crate::client::server_url;
use crate::options::{DetectingFlags, RewritingFlags};
use anyhow::Result;
use clap::Args;
use promptpress::{PromptPressLayer, Server};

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
    /// Answer a proven cut with status 400, or break off its stream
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
        if upstream.port_u16() == Some(OLLAMA_PORT) {
            settings = settings.server(Server::Ollama);
        }
        let detector = self.detecting.detector(settings)?;
        let layer = PromptPressLayer::with_settings(detector.settings().clone()).detector(detector);

        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false)
            .init();
        tokio::runtime::Runtime::new()?.block_on(async {
            let forwarder = forward::Forwarder::new(upstream, &layer, self.fail_on_cut)?;
            serve::until_signal(&self.listen, forwarder).await
        })
    }
}
