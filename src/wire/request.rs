//! The one reader of request bodies, for all that looks at them.

use super::api::{Api, Sign};
use super::event::{Event, Feature, Out};
use super::format::Format;
use crate::json::{self, Literal, Value};
use crate::reason::Reason;

/// A model's name goes into reports and logs, so its length is bounded.
const MOST_MODEL_NAME_CHARS: usize = 256;

/// Reads a request body. The events come in text order; on an error, those that came mean nothing.
pub(crate) fn read<'a>(
    format: Format,
    body: &'a str,
    each: &mut dyn FnMut(Event<'_, 'a>),
) -> Result<(), Reason> {
    let mut out = Out::new(each);
    let mut fields = TopLevel {
        api: format.api(),
        latest: "",
        seen: Vec::new(),
    };
    json::read_fields(body, |key, item| match item {
        Ok(value) => fields.read(key, value, &mut out),
        Err(reason) => out.emit(Event::Unread(reason)),
    })
    .map_err(|_| Reason::NotJson)
}

/// What is done with a body's top-level fields in every format.
struct TopLevel {
    api: &'static Api,
    /// The harmless fields that have come, and the latest of them.
    seen: Vec<&'static str>,
    latest: &'static str,
}

impl TopLevel {
    fn read<'a>(&mut self, key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
        match self.api.harmless.iter().find(|harmless| **harmless == key) {
            None => out.emit(Event::Setting {
                key,
                raw: value.raw(),
            }),
            Some(&harmless) => self.note_harmless(harmless, out),
        }
        if key == "model"
            && let Some(model) = value.literal()
        {
            out.emit(Event::Model(model));
        }
        let mut amendments = self.api.amendments.iter();
        if amendments.any(|amendment| amendment.key == key || amendment.only_if == Some(key)) {
            out.emit(Event::Amendable { key, value });
        }
        (self.api.read)(key, value, out);
    }

    fn note_harmless(&mut self, key: &'static str, out: &mut Out) {
        let is_next_element = key == self.latest;
        if is_next_element {
            return;
        }
        if self.seen.contains(&key) {
            // Servers read one of two fields of the same name, and we can't know which.
            out.feature(Feature::Unbounded);
        } else {
            self.seen.push(key);
        }
        self.latest = key;
    }
}

/// The format that a body looks most like.
pub(super) fn guess_format(body: &str) -> Result<Format, Reason> {
    let mut strongest = Sign::None;
    let mut guess = Err(Reason::UnknownRoute);
    json::read_fields(body, |key, item| {
        let Ok(value) = item else { return };
        for &format in Format::ALL {
            let sign = (format.api().sign)(key, value);
            if sign > strongest {
                strongest = sign;
                guess = Ok(format);
            }
        }
    })
    .map_err(|_| Reason::NotJson)?;
    guess
}

/// The body as text.
pub(crate) fn text(body: &[u8]) -> Result<&str, Reason> {
    simdutf8::basic::from_utf8(body).map_err(|_| Reason::NotJson)
}

pub(crate) fn model_name(model: Literal) -> String {
    model
        .decode_lossy()
        .chars()
        .take(MOST_MODEL_NAME_CHARS)
        .collect()
}
