//! One request with what is known of its response.

use crate::base::doubt::Doubt;
use crate::base::reason::Reason;
use crate::cache::{LayoutReader, MarkerUse};
use crate::cli::gains::Effects;
use crate::cli::values::{parse_time, read_number};
use crate::cut::{Basis, Detector, Findings, Verdict, WindowEffects};
use crate::settings::Settings;
use crate::wire::{self, Route, ServerKind};
use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use std::time::{Duration, SystemTime};

/// What `proxy --record` writes. Every later release reads it.
pub const RECORDING_VERSION: u64 = 1;
/// A time in seconds is far under this, and one in milliseconds far over it.
const MIN_MILLISECONDS: f64 = 1e11;
const SERVER_NAMES: [(ServerKind, &str); 2] = [
    (ServerKind::LlamaServer, "llama-server"),
    (ServerKind::Unidentified, "local"),
];

#[derive(Default)]
pub struct RecordedExchange {
    /// The file and line.
    pub place: String,
    /// The URL or its path. A plain body has none.
    pub path: Option<String>,
    /// As the client sent it.
    pub request: String,
    /// As it went to the server, if that differs.
    pub sent: Option<String>,
    pub response: Option<RecordedResponse>,
    /// It comes from a kind of file in which a request need have no response.
    pub may_lack_response: bool,
    pub time: Option<SystemTime>,
    pub duration: Option<Duration>,
    pub findings: Findings,
    /// `None` unless promptpress has recorded it.
    pub effects: Option<Effects>,
    pub is_in_batch: bool,
}

#[derive(Default)]
pub struct RecordedResponse {
    pub status: u16,
    pub content_type: Option<String>,
    pub encoding: Option<String>,
    pub body: Vec<u8>,
}

/// A body that stands as a string, or as JSON.
pub fn take_body(value: &mut Value) -> Option<String> {
    match value.take() {
        Value::String(text) => Some(text),
        Value::Null => None,
        json => Some(json.to_string()),
    }
}

pub fn take_text(object: &mut Value, key: &str) -> Option<String> {
    take_body(object.get_mut(key)?)
}

/// RFC 3339, or a number since 1970.
pub fn read_time(time: &Value) -> Result<Option<SystemTime>> {
    let read = || match time {
        Value::String(text) => parse_time(text),
        _ => {
            let number = time.as_f64()?;
            let seconds = if number < MIN_MILLISECONDS {
                number
            } else {
                number / 1000.0
            };
            SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
        }
    };
    if time.is_null() {
        return Ok(None);
    }
    read()
        .map(Some)
        .context("the time is not like 2026-03-04T10:15:00Z")
}

/// `None` if the object does not state it.
pub fn read_whole<T: TryFrom<u64>>(object: &Value, key: &str) -> Result<Option<T>> {
    if object[key].is_null() {
        return Ok(None);
    }
    let whole = read_number(&object[key]).filter(|number| *number >= 0.0 && number.fract() == 0.0);
    let fitting = whole.and_then(|number| T::try_from(number as u64).ok());
    fitting
        .map(Some)
        .with_context(|| format!("`{key}` must be a whole number"))
}

pub fn read_milliseconds(number: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(read_number(number)? / 1000.0).ok()
}

impl RecordedExchange {
    /// From a line of a recording.
    pub fn from_json(mut line: Value) -> Result<Self> {
        let version: Option<u64> = read_whole(&line, "version")?;
        ensure!(
            version <= Some(RECORDING_VERSION),
            "this is a recording of a later version than {RECORDING_VERSION}; upgrade promptpress to read it"
        );
        let body = match take_text(&mut line, "response_base64") {
            Some(encoded) => Some(
                BASE64_STANDARD
                    .decode(encoded)
                    .ok()
                    .context("`response_base64` is not base64")?,
            ),
            None => take_text(&mut line, "response").map(String::into_bytes),
        };
        let response = read_whole(&line, "status")?
            .zip(body)
            .map(|(status, body)| RecordedResponse {
                status,
                content_type: take_text(&mut line, "response_content_type"),
                encoding: take_text(&mut line, "response_content_encoding"),
                body,
            });
        Ok(Self {
            path: take_text(&mut line, "path"),
            request: take_text(&mut line, "request")
                .context("an exchange needs `request`, as a string")?,
            sent: take_text(&mut line, "sent"),
            response,
            may_lack_response: version.is_some(),
            time: read_time(&line["time"])?,
            duration: read_milliseconds(&line["duration_ms"]),
            findings: read_findings(&line)?,
            effects: version.map(|_| read_effects(&line)).transpose()?,
            ..Self::default()
        })
    }

    /// `default_path` is for a body without a URL. Without either, the body's keys tell its format.
    pub fn route(
        &self,
        settings: &Settings,
        default_path: Option<&String>,
    ) -> Result<Route, Reason> {
        match self.path.as_ref().or(default_path) {
            Some(path) => settings.admit("POST", path, []),
            None => Route::guess(self.request.as_bytes()),
        }
    }

    pub fn is_refused(&self) -> bool {
        let response = self.response.as_ref();
        response.is_some_and(|response| response.status >= http::StatusCode::BAD_REQUEST.as_u16())
    }

    pub fn judge(&self, detector: &Detector, route: &Route) -> Verdict {
        let body = self.sent.as_ref().unwrap_or(&self.request);
        let mut watch = detector.begin(route, body.as_bytes());
        if let Some(time) = self.time {
            watch.set_time(time);
        }
        if let Some(end) = self
            .time
            .zip(self.duration)
            .and_then(|(time, duration)| time.checked_add(duration))
        {
            watch.timing.ended = Some(end);
        }
        watch.set_recorded(self.findings);
        watch.marker_use = self.marker_use(route);
        let Some(response) = &self.response else {
            return watch.give_up(Doubt::NoUsage).clone();
        };
        let encoding = response.encoding.as_deref().or(match response.body[..] {
            [0x1f, 0x8b, ..] => Some("gzip"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("zstd"),
            _ => None,
        });
        let headers = [
            ("content-encoding", encoding),
            ("content-type", response.content_type.as_deref()),
        ];
        watch.respond(
            response.status,
            headers
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?.as_bytes()))),
        );
        watch.feed(&response.body);
        let mut verdict = watch.finish().clone();
        verdict.price_class.is_batch |= self.is_in_batch;
        verdict
    }

    fn marker_use(&self, route: &Route) -> MarkerUse {
        // Most bodies have no marker at all, and a search costs less than reading them.
        let markers = |body| wire::count_markers(route.api(), body);
        let sent = self
            .sent
            .as_ref()
            .filter(|sent| wire::may_have_markers(sent));
        if sent.is_some() && !wire::may_have_markers(&self.request) {
            MarkerUse::Added(Default::default())
        } else if sent.is_some_and(|sent| markers(sent) > markers(&self.request)) {
            MarkerUse::Added(LayoutReader::marked_share(route, &self.request))
        } else if self.effects.is_some_and(|effects| effects.marks_cache) {
            MarkerUse::Withheld
        } else {
            MarkerUse::NotOurs
        }
    }
}

/// Adds to a recording's line only what has been found.
pub fn write_findings(found: Findings, line: &mut Value) {
    if let Some(window) = found.window {
        line["window"] = window.into();
    }
    if let Some((_, name)) = SERVER_NAMES
        .iter()
        .find(|(kind, _)| found.server == Some(*kind))
    {
        line["server"] = (*name).into();
    }
    write_flags(
        line,
        &[
            ("fits", found.fits),
            ("messages_checked", found.were_messages_checked),
        ],
    );
}

/// The same for what was done.
pub fn write_effects(effects: Effects, line: &mut Value) {
    if let Some(basis) = effects.window.prevented_cut {
        line["cut_prevented"] = basis.name().into();
    }
    if effects.window.reloads > 0 {
        line["reloads"] = effects.window.reloads.into();
    }
    write_flags(
        line,
        &[
            ("repaired", effects.was_repaired),
            ("resent", effects.was_resent),
            ("mark_cache", effects.marks_cache),
        ],
    );
}

fn write_flags(line: &mut Value, flags: &[(&str, bool)]) {
    for &(key, holds) in flags {
        if holds {
            line[key] = true.into();
        }
    }
}

fn read_effects(line: &Value) -> Result<Effects> {
    Ok(Effects {
        window: WindowEffects {
            prevented_cut: [Basis::Measured, Basis::Modelled]
                .into_iter()
                .find(|basis| line["cut_prevented"] == basis.name()),
            reloads: read_whole(line, "reloads")?.unwrap_or(0),
        },
        was_repaired: line["repaired"] == true,
        was_resent: line["resent"] == true,
        marks_cache: line["mark_cache"] == true,
    })
}

fn read_findings(line: &Value) -> Result<Findings> {
    let server = SERVER_NAMES
        .iter()
        .find(|(_, name)| line["server"] == *name);
    Ok(Findings {
        window: read_whole(line, "window")?,
        fits: line["fits"] == true,
        server: server.map(|(kind, _)| *kind),
        were_messages_checked: line["messages_checked"] == true,
    })
}
