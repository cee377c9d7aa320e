//! The tests of the public API, in one program because each takes long to link.

#[cfg(feature = "cli")]
mod cli;
mod cut_layers;
mod cuts;
mod dense;
mod formats;
mod generate;
mod guard;
mod inverse;
mod layers;
mod ollama;
mod properties;
mod schemas;
mod server;
mod settings;
mod stacks;
mod support;
mod usage;
mod vectors;
