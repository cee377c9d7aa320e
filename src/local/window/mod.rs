//! Keeps Ollama from cutting a prompt, and otherwise leaves a request as well off as without us.
//!
//! There are two windows: the default one, which the request gets as it is, and the large one, which is the limit.
//! `start` says where a request starts, `fit` whether it fits there, and `growth` takes it to the large one if not.
//! The server is asked each time, since models are made anew and servers restart.

mod choice;
mod documents;
mod fit;
mod growth;
mod identify;
mod request;
mod resize;
mod start;
mod target;
mod windows;

pub(crate) use choice::{Embedded, Fit, Next, Refusal, WindowChoice};
pub(crate) use request::WindowRequest;
pub(crate) use windows::Windows;
