//! The names of derived models: `promptpress-<window>-<digest>/<model>:<tag>`.
//!
//! Ollama reads words such as `deepseek-r1` and `e2b` out of a name. So the base's name stays, and its digest is
//! written in decimal, which spells no such word.

use crate::wire::query::ModelQuery;
use serde_json::json;

const PREFIX: &str = "promptpress-";
/// Release 0.2.0 named them `promptpress/<digest>:<window>`.
const FORMER_PREFIX: &str = "promptpress/";
/// How many hexadecimal digits of a digest stand for it.
const DIGEST_DIGITS: usize = 12;

/// What a derived model's name tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct DerivedName {
    pub window: u64,
    /// The start of its base's digest.
    pub base: u64,
}

impl DerivedName {
    pub fn read(name: &str) -> Option<Self> {
        let (namespace, _) = name.strip_prefix(PREFIX)?.split_once('/')?;
        let (window, base) = namespace.split_once('-')?;
        Some(Self {
            window: window.parse().ok()?,
            base: base.parse().ok()?,
        })
    }

    pub fn write(self, base_name: &str) -> String {
        let model = base_name.rsplit('/').next().unwrap_or(base_name);
        format!("{PREFIX}{}-{}/{model}", self.window, self.base)
    }

    /// Ollama replaces some models' `stop` list unless it is stated.
    pub fn create(self, base_name: &str, stop: &[String]) -> ModelQuery {
        let mut parameters = json!({"num_ctx": self.window});
        if !stop.is_empty() {
            parameters["stop"] = stop.into();
        }
        let body = json!({"model": self.write(base_name), "from": base_name, "parameters": parameters, "stream": false});
        ModelQuery::post("/api/create", body.to_string())
    }
}

/// The number that a digest starts with.
pub(super) fn short_digest(digest: &str) -> Option<u64> {
    let digits = digest.trim_start_matches("sha256:").get(..DIGEST_DIGITS)?;
    u64::from_str_radix(digits, 16).ok()
}

pub(super) fn has_former_name(name: &str) -> bool {
    let parts = name
        .strip_prefix(FORMER_PREFIX)
        .and_then(|rest| rest.split_once(':'));
    parts.is_some_and(|(digest, window)| {
        digest.len() == DIGEST_DIGITS
            && short_digest(digest).is_some()
            && window.parse::<u64>().is_ok()
    })
}

#[cfg(feature = "cli")]
pub(crate) fn is_derived(name: &str) -> bool {
    DerivedName::read(name).is_some() || has_former_name(name)
}
