//! All that the core takes from outside: the clock, randomness, the environment, and room for what it remembers.
//!
//! As a rule that is the standard library's and the process's. Built with `--cfg promptpress_wasm`, the core runs in
//! many WebAssembly instances, which their host may drop between requests. Then the host gives all of these, and it
//! keeps what they remember together.

mod cached;
#[cfg(not(promptpress_wasm))]
mod native;
#[cfg(promptpress_wasm)]
mod wasm;

pub(crate) use cached::{CacheName, Cached};
#[cfg(not(promptpress_wasm))]
pub(crate) use native::*;
#[cfg(promptpress_wasm)]
pub(crate) use wasm::*;
