//! The one reader of request bodies, for all that looks at them.

use super::api::{Api, Sign};
use super::event::{Event, Feature, Out};
use super::format::Format;
use crate::base::reason::Reason;
use crate::json::{self, BodyItem, Kind, Literal};

/// A model's name goes into reports and logs, so its length is bounded.
const MAX_MODEL_NAME_CHARS: usize = 256;
/// A top-level field with one of these in its key is for logs or caches, and may change each turn.
const BOOKKEEPING_WORDS: [&str; 8] = [
    "diagnostic",
    "metadata",
    "trace",
    "cache_",
    "session",
    "request_id",
    "requestId",
    "user_prompt_id",
];

/// Reads a request body. The events come in text order; on an error, those that came mean nothing.
pub(crate) fn read<'a>(
    api: &'static Api,
    body: &'a str,
    each: &mut dyn FnMut(Event<'_, 'a>),
) -> Result<(), Reason> {
    TopLevel::new(api, api.wrapper).read_all(body, &mut Out::new(each))
}

/// What is done with a body's top-level fields in every format.
struct TopLevel {
    api: &'static Api,
    wrapper: Option<&'static str>,
    /// The format's harmless fields that have come, and its wrapper.
    seen: Vec<&'static str>,
    /// Whether the field that is being read may change how the prompt is rendered.
    is_setting: bool,
}

impl TopLevel {
    fn new(api: &'static Api, wrapper: Option<&'static str>) -> Self {
        Self {
            api,
            wrapper,
            seen: Vec::new(),
            is_setting: false,
        }
    }

    fn read_all<'a>(&mut self, body: &'a str, out: &mut Out<'_, 'a>) -> Result<(), Reason> {
        json::read_fields(body, |item| self.read(item, out)).map_err(|_| Reason::NotJson)
    }

    fn read<'a>(&mut self, item: BodyItem<'_, 'a>, out: &mut Out<'_, 'a>) {
        let key = item.key;
        if matches!(item.index, None | Some(0)) {
            self.begin_field(key, out);
        }
        let value = match item.value {
            Some(Ok(value)) => value,
            Some(Err(reason)) => return out.emit(Event::Unread(reason)),
            None => return,
        };
        if self.wrapper == Some(key) && value.kind() == Kind::Object {
            if let Err(reason) = Self::new(self.api, None).read_all(value.raw(), out) {
                out.emit(Event::Unread(reason));
            }
            return;
        }
        out.emit(Event::Item {
            key,
            index: item.index,
            value,
        });
        if self.is_setting {
            out.emit(Event::Setting { key, value });
        }
        if key == "model"
            && let Some(model) = value.literal()
        {
            out.emit(Event::Model(model));
        }
        (self.api.read)(key, value, out);
    }

    fn begin_field(&mut self, key: &str, out: &mut Out) {
        let mut known = self.api.harmless.iter().copied().chain(self.wrapper);
        // Servers in Go take a key in any case.
        let known = known.find(|known| known.eq_ignore_ascii_case(key));
        let is_harmless = known == Some(key);
        self.is_setting = !is_harmless && !BOOKKEEPING_WORDS.iter().any(|word| key.contains(word));
        out.is_in_history = is_harmless;
        match known {
            // Servers read one of two fields of the same name, and we can't know which.
            Some(key) if self.seen.contains(&key) => out.feature(Feature::Unbounded),
            Some(key) => self.seen.push(key),
            None => {}
        }
    }
}

/// The format that a body looks most like.
pub(super) fn guess_format(body: &str) -> Result<Format, Reason> {
    let mut strongest = Sign::None;
    let mut guess = Err(Reason::UnknownRoute);
    json::read_fields(body, |BodyItem { key, value, .. }| {
        let Some(Ok(value)) = value else { return };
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
        .take(MAX_MODEL_NAME_CHARS)
        .collect()
}
