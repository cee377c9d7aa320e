//! The settings as JSON. Users store these files, so a key, once released, keeps its meaning.

use super::builder::Settings;
use crate::json::{JsonError, Kind, Tape};
use serde_json::{Map, Value};
use std::fmt;

/// The settings JSON is wrong. The message names the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsError(String);

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SettingsError {}

impl Settings {
    /// Reads settings from JSON. An unknown key, rule or profile is an error that names it.
    /// The name of a rule that is gone gives a [`warning`](Self::warning).
    pub fn from_json(json: &str) -> Result<Self, SettingsError> {
        let members =
            members(json.strip_prefix('\u{feff}').unwrap_or(json)).map_err(SettingsError)?;
        let settings: Self = serde_path_to_error::deserialize(Value::Object(members))
            .map_err(|error| SettingsError(format!("`{}`: {}", error.path(), error.inner())))?;
        #[cfg(feature = "tracing")]
        if let Some(warning) = settings.warning() {
            tracing::warn!("{warning}");
        }
        Ok(settings)
    }

    /// What to tell the user about JSON that names rules which are gone. It opens all the same.
    pub fn warning(&self) -> Option<String> {
        let gone = self.rules.gone.join(", ");
        (!gone.is_empty()).then(|| format!("the settings name rules that are gone: {gone}"))
    }
}

/// A key that stands twice adds to its list or object, and replaces any other value.
fn members(json: &str) -> Result<Map<String, Value>, String> {
    JsonError::check(json).map_err(|error| error.to_string())?;
    let mut tape = Tape::default();
    let mut members = Map::new();
    let whole = tape
        .parse(json)
        .map_err(|reason| format!("the settings can't be read: {reason}"))?;
    if whole.kind() != Kind::Object {
        return Err("the settings must be an object".to_owned());
    }
    for (key, value) in whole.members() {
        let key = key.decode_lossy();
        let value =
            serde_json::from_str(value.raw()).map_err(|error| format!("`{key}`: {error}"))?;
        match (members.entry(key).or_insert(Value::Null), value) {
            (Value::Array(earlier), Value::Array(more)) => earlier.extend(more),
            (Value::Object(earlier), Value::Object(more)) => earlier.extend(more),
            (earlier, value) => *earlier = value,
        }
    }
    Ok(members)
}
