//! The one reader of request bodies, for all that looks at them.

use super::api::{Api, Sign};
use super::event::{Event, Feature, Out};
use super::format::Format;
use crate::json::{self, BodyItem, Literal};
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
        seen: Vec::new(),
        latest: "",
        field: FieldKind::default(),
    };
    json::read_fields(body, |item| fields.read(item, &mut out)).map_err(|_| Reason::NotJson)
}

/// What is done with a body's top-level fields in every format.
struct TopLevel {
    api: &'static Api,
    /// The harmless fields that have come, and the latest of them.
    seen: Vec<&'static str>,
    latest: &'static str,
    field: FieldKind,
}

/// What a field's key says, which holds for each of its elements.
#[derive(Default)]
struct FieldKind {
    is_setting: bool,
    is_amendable: bool,
}

impl TopLevel {
    fn read<'a>(&mut self, item: BodyItem<'_, 'a>, out: &mut Out<'_, 'a>) {
        let key = item.key;
        if item.is_first {
            self.begin_field(key, out);
        }
        let value = match item.value {
            Ok(value) => value,
            Err(reason) => return out.emit(Event::Unread(reason)),
        };
        if self.field.is_setting {
            out.emit(Event::Setting {
                key,
                raw: value.raw(),
            });
        }
        if self.field.is_amendable {
            out.emit(Event::Amendable { key, value });
        }
        if key == "model"
            && let Some(model) = value.literal()
        {
            out.emit(Event::Model(model));
        }
        (self.api.read)(key, value, out);
    }

    fn begin_field(&mut self, key: &str, out: &mut Out) {
        let harmless = self.api.harmless.iter().find(|harmless| **harmless == key);
        let mut amendments = self.api.amendments.iter();
        self.field = FieldKind {
            is_setting: harmless.is_none(),
            is_amendable: amendments
                .any(|amendment| amendment.key == key || amendment.only_if == Some(key)),
        };
        out.is_in_history = harmless.is_some();
        let Some(&key) = harmless else { return };
        if !self.seen.contains(&key) {
            self.seen.push(key);
        } else if key != self.latest {
            // Servers read one of two fields of the same name, and we can't know which.
            out.feature(Feature::Unbounded);
        }
        self.latest = key;
    }
}

/// The format that a body looks most like.
pub(super) fn guess_format(body: &str) -> Result<Format, Reason> {
    let mut strongest = Sign::None;
    let mut guess = Err(Reason::UnknownRoute);
    json::read_fields(body, |BodyItem { key, value, .. }| {
        let Ok(value) = value else { return };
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
