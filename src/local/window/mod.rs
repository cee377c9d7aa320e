//! Keeps Ollama from cutting a prompt. It asks the server each time, since models are made anew and servers restart.

mod choice;
mod discover;
mod fitting;
mod request;
mod windows;

pub(crate) use choice::{Fit, Refusal, WindowChoice};
pub(crate) use request::WindowRequest;
pub(crate) use windows::Windows;
