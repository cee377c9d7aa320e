//! The library's version, for a host to check against its header.

use super::memory::promptpress_text;

/// The major version of this header.
pub const PROMPTPRESS_VERSION_MAJOR: u32 = 0;
/// The minor version of this header.
pub const PROMPTPRESS_VERSION_MINOR: u32 = 3;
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

/// The version of the library that is linked, such as "0.3.0".
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_version() -> promptpress_text {
    env!("CARGO_PKG_VERSION").into()
}
