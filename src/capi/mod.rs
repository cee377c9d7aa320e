//! The C API. Its conventions are stated once, at the top of the header (bindings/c/cbindgen.toml).
//!
//! Handles cross as `Option<&T>` and `Option<Box<T>>`, which have the layout of nullable pointers. So the only
//! `unsafe` operations are those on pointer-and-length pairs, in `memory`.

// `no_mangle` is unsafe since names can clash; all of these start with `promptpress_`.
// The callers' duties are those conventions, so the functions have no safety sections of their own.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod exchange;
mod memory;
mod rewriter;
mod status;

/// The major version of this header.
pub const PROMPTPRESS_VERSION_MAJOR: u32 = 0;
/// The minor version of this header.
pub const PROMPTPRESS_VERSION_MINOR: u32 = 1;
/// The patch version of this header.
pub const PROMPTPRESS_VERSION_PATCH: u32 = 0;

const _: () = {
    const fn is(part: &str, number: u32) -> bool {
        matches!(u32::from_str_radix(part, 10), Ok(parsed) if parsed == number)
    }
    assert!(is(
        env!("CARGO_PKG_VERSION_MAJOR"),
        PROMPTPRESS_VERSION_MAJOR
    ));
    assert!(is(
        env!("CARGO_PKG_VERSION_MINOR"),
        PROMPTPRESS_VERSION_MINOR
    ));
    assert!(is(
        env!("CARGO_PKG_VERSION_PATCH"),
        PROMPTPRESS_VERSION_PATCH
    ));
};

/// The version of the library that is linked, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_version() -> memory::promptpress_text {
    env!("CARGO_PKG_VERSION").into()
}
