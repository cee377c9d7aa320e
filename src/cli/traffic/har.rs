//! HTTP archives, as browsers and debugging proxies save them.

use super::recorded::{
    RecordedExchange, RecordedResponse, read_milliseconds, read_time, read_whole, take_text,
};
use crate::settings::Settings;
use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::Value;
use std::time::SystemTime;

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
    let response = status
        .zip(entry.get_mut("response"))
        .map(|(status, response)| read_response(status, response))
        .transpose()?;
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

fn read_response(status: u16, response: &mut Value) -> Result<RecordedResponse> {
    let header = |name: &str| {
        let mut headers = response["headers"].as_array()?.iter();
        let header = headers.find(|header| {
            header["name"]
                .as_str()
                .is_some_and(|known| known.eq_ignore_ascii_case(name))
        })?;
        header["value"].as_str().map(str::to_ascii_lowercase)
    };
    let (encoding, transfer) = (header("content-encoding"), header("transfer-encoding"));
    let mut content = response
        .get_mut("content")
        .map(Value::take)
        .unwrap_or_default();
    let text = take_text(&mut content, "text").unwrap_or_default();
    // Polly.js saves a list of chunks, and its older versions write them in hex.
    let chunks = serde_json::from_str::<Vec<String>>(&text).unwrap_or_else(|_| vec![text]);
    let decoded = chunks
        .into_iter()
        .map(|chunk| match content["encoding"].as_str() {
            Some("base64") => BASE64_STANDARD.decode(chunk.replace(['\r', '\n'], "")).ok(),
            _ if content["_isBinary"] == true => from_hex(&chunk),
            _ => Some(chunk.into_bytes()),
        });
    let mut body = decoded
        .collect::<Option<Vec<_>>>()
        .context("its response is not in the encoding that it states")?
        .concat();
    if transfer.as_deref() == Some("chunked") {
        body = without_chunk_sizes(&body).unwrap_or(body);
    }
    Ok(RecordedResponse {
        status,
        content_type: take_text(&mut content, "mimeType"),
        // Browsers save the text, and keep the header.
        encoding: if str::from_utf8(&body).is_ok() {
            None
        } else {
            encoding
        },
        body,
    })
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok())
        .collect()
}

/// `None` if HTTP's chunks have been joined already.
fn without_chunk_sizes(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let (line, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let size =
            usize::from_str_radix(str::from_utf8(line).ok()?.split(';').next()?.trim(), 16).ok()?;
        if size == 0 {
            return Some(body);
        }
        body.extend_from_slice(after.get(..size)?);
        rest = after[size..].strip_prefix(b"\r\n")?;
    }
}

/// When an entry's request began. The entries of a file may stand in any order.
pub fn start_of(entry: &str) -> Option<SystemTime> {
    #[derive(Deserialize)]
    struct EntryStart {
        #[serde(rename = "startedDateTime")]
        time: Value,
    }
    read_time(&serde_json::from_str::<EntryStart>(entry).ok()?.time).ok()?
}
