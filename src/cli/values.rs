//! Numbers and times, as the files that we read write them.

use serde_json::Value;
use std::time::SystemTime;

/// Also as `200.0` or `"200"`, which tools for tables make of it.
pub fn read_number(number: &Value) -> Option<f64> {
    number.as_f64().or_else(|| number.as_str()?.parse().ok())
}

/// RFC 3339.
pub fn parse_time(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().ok()?.try_into().ok()
}
