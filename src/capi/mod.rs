//! The C API. Its conventions are stated once, at the top of the header (bindings/c/cbindgen.toml).
//!
//! Handles cross as `Option<&T>` and `Option<Box<T>>`, which have the layout of nullable pointers. So the only
//! `unsafe` operations are those on pointer-and-length pairs, in `memory`, and the calls to a WebAssembly host.

// `no_mangle` is unsafe since names can clash; all of these start with `promptpress_`.
// The callers' duties are those conventions, so the functions have no safety sections of their own.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod exchange;
mod memory;
mod rewriter;
mod status;
mod steps;
mod version;
/// cbindgen:ignore
#[cfg(promptpress_wasm)]
mod wasm;
