//! The proxy's own errors.

use crate::wire::ErrorKind;
use std::error::Error;
use std::{fmt, io};
use tower::BoxError;

/// Too many open files, in this process and in the system.
#[cfg(unix)]
const OUT_OF_DESCRIPTORS: [i32; 2] = [24, 23];
#[cfg(not(unix))]
const OUT_OF_DESCRIPTORS: [i32; 1] = [10024];

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// What an error from the layers comes to.
    pub fn of(error: &BoxError) -> Self {
        if let Some(own) = causes(&**error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return own.clone();
        }
        if is_out_of_descriptors(&**error) {
            return Self::new(ErrorKind::Unavailable, DESCRIPTOR_ADVICE);
        }
        Self::new(
            ErrorKind::BadGateway,
            format!("the upstream failed: {}", describe(&**error)),
        )
    }

    /// Whether the upstream is to blame.
    pub fn is_upstreams(&self) -> bool {
        matches!(self.kind, ErrorKind::BadGateway | ErrorKind::GatewayTimeout)
    }
}

pub const DESCRIPTOR_ADVICE: &str =
    "the proxy is out of file descriptors; raise its limit (ulimit -n, or LimitNOFILE)";

pub fn is_out_of_descriptors(error: &(dyn Error + 'static)) -> bool {
    let mut codes =
        causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    codes.any(|code| OUT_OF_DESCRIPTORS.contains(&code))
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

pub fn describe(error: &(dyn Error + 'static)) -> String {
    causes(error)
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
