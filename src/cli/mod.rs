//! The `promptpress` command. Data goes to standard output with nothing added, messages to standard error.

mod client;
mod connect;
mod derived;
mod filters;
mod gains;
mod input;
mod logs;
mod messages;
mod options;
mod prices;
mod proxy;
mod quiz;
mod replay;
mod report;
mod traffic;
mod values;
mod words;

use clap::{Parser, Subcommand};
use messages::say;
use std::process::ExitCode;

/// Shrinks tool schemas and tool results in requests to language models, and tells when a server cut the prompt.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where the bill goes and what to do about it, from agents' logs or recorded traffic
    Report(report::ReportCommand),
    /// Run a command with a proxy in front of each server that you name
    Run(proxy::Run),
    /// Compact one tool result
    Compact(filters::Compact),
    /// Minify one JSON Schema
    Minify(filters::Minify),
    /// Rewrite one request body
    Rewrite(filters::Rewrite),
    /// Tell which of some recorded exchanges were cut, or missed the cache
    Replay(replay::Replay),
    /// Ask a model questions, to find the profile that it reads without loss
    Quiz(quiz::Quiz),
    /// Run the layers in front of a server
    Proxy(proxy::Proxy),
    /// List or remove the models that a growing window has made on an Ollama
    Derived(derived::Derived),
}

/// Runs the command that the arguments name.
pub fn main() -> ExitCode {
    let done = |()| ExitCode::SUCCESS;
    let outcome = match Cli::parse().command {
        Command::Report(command) => command.run().map(done),
        Command::Run(command) => command.run(),
        Command::Compact(command) => command.run().map(done),
        Command::Minify(command) => command.run().map(done),
        Command::Rewrite(command) => command.run().map(done),
        Command::Replay(command) => command.run().map(done),
        Command::Quiz(command) => command.run().map(done),
        Command::Proxy(command) => command.run(),
        Command::Derived(command) => command.run().map(done),
    };
    let reader_left = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    };
    match outcome {
        Err(error) if !reader_left(&error) => {
            say(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        Err(_) => ExitCode::SUCCESS,
        Ok(status) => status,
    }
}
