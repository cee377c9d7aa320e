//! Keeps Ollama from cutting a prompt, and otherwise leaves a request as well off as without us.
//!
//! There are two windows: the default one, which the request gets as it is, and the large one, which is the limit.
//! `start` says where a request starts, `fit` whether it fits there, and `growth` takes it to the large one if not.

mod choice;
mod documents;
mod first_runner;
mod fit;
mod growth;
mod resize;
mod start;
mod target;
mod windows;

pub(crate) use choice::{Embedded, Fit, Next, Refusal, WindowChoice};
pub(super) use first_runner::FirstRunner;
pub(crate) use windows::Windows;
