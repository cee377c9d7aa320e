//! The tests of the public API, in one program because each takes long to link.

mod architecture;
#[cfg(feature = "cli")]
mod bill;
mod bodies;
mod cache;
mod cases;
mod claudes_cache;
#[cfg(feature = "cli")]
mod cli;
mod config;
mod conversation;
mod cut_layers;
mod cuts;
mod dense;
mod documents;
mod errors;
#[cfg(feature = "cli")]
mod findings;
mod fit;
mod formats;
mod generate;
#[cfg(feature = "cli")]
mod groups;
mod grow;
mod guard;
mod harm;
mod interactions;
mod inverse;
#[cfg(all(unix, feature = "cli"))]
mod job_control;
mod keep_shape;
mod layers;
mod lean;
mod llama_server;
mod loads;
#[cfg(feature = "cli")]
mod logs;
mod markers;
mod matches;
mod message_properties;
mod messages;
mod notations;
mod ollama;
mod ollama_form;
#[cfg(feature = "cli")]
mod prices;
mod properties;
#[cfg(all(feature = "cli", unix))]
mod proxy;
#[cfg(feature = "cli")]
mod quiz;
mod reach;
mod references;
#[cfg(feature = "cli")]
mod report;
mod reqwests;
mod retries;
#[cfg(all(feature = "cli", unix))]
mod running;
mod schemas;
mod sending;
#[cfg(feature = "serde")]
mod serialize;
mod server;
mod settings;
mod stacks;
mod stand_in;
mod stored;
mod support;
mod telemetry;
mod templates;
mod terminal;
mod traffic_mixes;
mod usage;
mod vectors;
mod verdicts;
#[cfg(all(unix, feature = "cli"))]
mod wrapping;
