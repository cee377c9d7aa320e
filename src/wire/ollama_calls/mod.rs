//! The calls that we make to Ollama of our own accord, and how their answers are read.

mod derived;
mod documents;
mod info;
mod list;
mod probe;
mod query;
mod runner;
mod time;

pub(crate) use derived::DerivedName;
#[cfg(feature = "cli")]
pub(crate) use derived::is_derived;
pub(crate) use documents::Documents;
pub(crate) use info::ModelInfo;
pub(crate) use list::{ListedModel, ModelList, is_cloud_model};
pub(crate) use probe::{Probe, rendered_text, test_run, tested_count};
pub(crate) use query::error_text;
pub(crate) use runner::{RunnerOptions, RunnerSize};
pub(crate) use time::{UnixTime, time_of_load};
