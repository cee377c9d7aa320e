//! serde's traits, in the shapes of the JSON that the other languages get.

use crate::observe::cache::CacheVerdict;
use crate::observe::cut::Verdict;
use crate::rewrite::{Report, Tally};
use crate::settings::Settings;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

macro_rules! serialize_as_json {
    ($($name:ident),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.to_value().serialize(serializer)
            }
        }
    )*};
}

serialize_as_json!(Settings, Report, Tally, Verdict, CacheVerdict);

/// As [`Settings::from_json`] reads them, from any format that describes itself.
impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        Self::from_json(&value.to_string()).map_err(de::Error::custom)
    }
}
