//! Checks that hold for any input, with the promises as oracles.

#[cfg(feature = "capi")]
mod capi;
mod request;
mod response;
mod result;
mod schema;
mod settings;

pub type Check = fn(&[u8]);

pub const TARGETS: &[(&str, Check)] = &[
    #[cfg(feature = "capi")]
    ("capi", capi::check),
    ("request", request::check),
    ("response", response::check),
    ("result", result::check),
    ("schema", schema::check),
    ("settings", settings::check),
];
