//! The URL paths that a user has given a format, beyond those that each API is known by.

use super::pattern;
use crate::base::reason::Reason;
use crate::wire::{self, Format, Route};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Path patterns, each with its format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Routes(pub(super) BTreeMap<String, Format>);

impl Routes {
    /// The format that the user named for this URL's path.
    pub fn named_format(&self, url: &str) -> Option<Format> {
        pattern::longest_match(&self.0, wire::path_of(url)).copied()
    }

    /// The route of a request with this head, or why its body is not worth reading.
    pub fn admit<'h>(
        &self,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
        body_limit: usize,
    ) -> Result<Route, Reason> {
        Route::admit(method, url, headers, self.named_format(url), body_limit)
    }
}
