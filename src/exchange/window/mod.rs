//! Keeps Ollama from cutting a prompt. It asks the server each time, since models are made anew and servers restart.

mod choice;
mod fitting;
mod io;
mod lock;
mod request;
mod servers;
mod survey;
mod windows;

pub(crate) use choice::{Fit, Refusal, WindowChoice};
pub(crate) use io::{Answer, SideCalls};
pub(crate) use request::WindowRequest;
pub(crate) use servers::KnownServers;
pub(crate) use windows::Windows;
