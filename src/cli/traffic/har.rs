//! HTTP archives, as browsers and debugging proxies save them.

use super::recorded::{
    RecordedExchange, RecordedResponse, read_milliseconds, read_time, read_whole, take_text,
};
use crate::settings::Settings;
use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

/// `None` for an entry that is no request to a model.
pub fn read_entry(mut entry: Value, settings: &Settings) -> Result<Option<RecordedExchange>> {
    let text = |key: &str| entry["request"][key].as_str().unwrap_or_default();
    if settings.admit(text("method"), text("url"), []).is_err() {
        return Ok(None);
    }
    let path = Some(text("url").to_owned());
    let request = entry
        .pointer_mut("/request/postData")
        .and_then(|data| take_text(data, "text"));
    // A request that failed in the browser has status 0, or -1.
    let status: Option<u16> = match entry["response"]["status"].as_i64() {
        Some(..=0) => None,
        _ => read_whole(&entry["response"], "status")?,
    };
    let response = match (status, entry.pointer_mut("/response/content")) {
        (Some(status), Some(content)) => {
            let text = take_text(content, "text").unwrap_or_default();
            let body = if content["encoding"] == "base64" {
                BASE64_STANDARD
                    .decode(text)
                    .ok()
                    .context("its response is not base64")?
            } else {
                text.into_bytes()
            };
            let content_type = take_text(content, "mimeType");
            Some(RecordedResponse {
                status,
                content_type,
                encoding: None,
                body,
            })
        }
        _ => None,
    };
    Ok(Some(RecordedExchange {
        path,
        request: request.context("it has no request body; save the HAR file with its content")?,
        response,
        may_lack_response: true,
        time: read_time(&entry["startedDateTime"])?,
        duration: read_milliseconds(&entry["time"]),
        ..RecordedExchange::default()
    }))
}
