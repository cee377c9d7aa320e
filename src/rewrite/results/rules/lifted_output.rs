//! Moves a text out of its JSON wrapper, to stand unescaped under it. The wrapper may follow other
//! lines.

use crate::json::{self, Tape, Value, offset_in};
use crate::rewrite::results::guard::{Opened, WrapperKind};
use memchr::memmem::Finder;
use std::sync::LazyLock;

const PLACEHOLDER: &str = "(text below)";
const QUOTED_PLACEHOLDER: &str = "\"(text below)\"";
/// The placeholder costs about as many tokens as the escapes of a few lines.
const MIN_LINES: usize = 4;
const MIN_QUOTES: usize = 16;
/// Those are the line breaks between the least lines.
const MIN_ESCAPES: usize = MIN_LINES - 1;

pub(crate) struct LiftedParts<'t> {
    /// Up to the wrapper's line break, with it.
    pub above: &'t str,
    pub below: &'t str,
    pub wrapper: &'t str,
}

pub(crate) fn is_placeholder(field: Value) -> bool {
    field.raw() == QUOTED_PLACEHOLDER
}

pub(crate) fn split(text: &str) -> Option<LiftedParts<'_>> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(QUOTED_PLACEHOLDER));

    let at = FINDER.find(text.as_bytes())?;
    let (above, below) = text.split_at(at + text[at..].find('\n')? + 1);
    let wrapper = &above[above[..at].rfind('\n').map_or(0, |end| end + 1)..];
    Some(LiftedParts {
        above,
        below,
        wrapper,
    })
}

pub(crate) fn lift(result: &str, tape: &mut Tape) -> Option<Opened> {
    let result = result.trim_ascii_end();
    let has_enough_escapes = || {
        memchr::memchr_iter(b'\\', result.as_bytes())
            .nth(MIN_ESCAPES - 1)
            .is_some()
    };
    if !result.ends_with(['}', ']']) || !has_enough_escapes() || result.contains(PLACEHOLDER) {
        return None;
    }
    // The wrapper must be one line, so that it is plain where the text starts.
    let last_line = &result[memchr::memrchr(b'\n', result.as_bytes()).map_or(0, |at| at + 1)..];
    let tight = if last_line.len() < result.len() {
        json::check_and_strip(result).and_then(|whole| whole.stripped)
    } else {
        None
    };
    let (lines, wrapper) = match &tight {
        Some(tight) => ("", &tight[..]),
        None => (&result[..result.len() - last_line.len()], last_line),
    };
    let value = tape.parse_bounded(wrapper).ok()?;
    let string = max_escaped(value)?;
    let text = string.string()?;
    let has_many_lines = text.lines().nth(MIN_LINES - 1).is_some();
    let is_long_json = || text.matches('"').nth(MIN_QUOTES - 1).is_some() && json::is_json(&text);
    if !has_many_lines && !is_long_json() {
        return None;
    }
    let start = offset_in(wrapper, string.raw());
    let before = &wrapper[..start];
    let after = &wrapper[start + string.raw().len()..];
    Some(Opened {
        text: [lines, before, QUOTED_PLACEHOLDER, after, "\n", &text].concat(),
        wrapper: WrapperKind::of(value),
    })
}

/// The first of the strings with the most escapes.
fn max_escaped<'t, 'a>(wrapper: Value<'t, 'a>) -> Option<Value<'t, 'a>> {
    let mut best = None;
    let mut most = 0;
    for value in wrapper.descendants() {
        let raw = value.literal().unwrap_or_default().0;
        if raw.len() <= most {
            continue;
        }
        let escapes = memchr::memchr_iter(b'\\', raw.as_bytes()).count();
        if escapes > most {
            best = Some(value);
            most = escapes;
        }
    }
    best
}
