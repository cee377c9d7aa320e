//! Reads scalars, and goes through those of a value of any size without recording them.

use super::grammar::{self, Recorder};
use super::literal::Literal;
use super::tokens::Tokens;
use fearless_simd::Level;

pub(crate) enum Scalar<'a> {
    Key(Literal<'a>),
    Text(Literal<'a>),
    /// A number, `true`, `false` or `null`.
    Word(&'a str),
}

/// The value of a JSON number. `str::parse` would add a second parser, whose tables are large, to each library.
pub(crate) fn number(text: &str) -> Option<f64> {
    // Most texts are missing members, and an error would allocate.
    let is_number = text.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    is_number.then(|| serde_json::from_str(text).ok())?
}

/// Members with the key `skipped` are left out, with all that they hold.
pub(crate) fn each_scalar<'a>(json: &'a str, skipped: &str, each: impl FnMut(Scalar<'a>)) {
    let mut tokens = Tokens::new(Level::new(), json.as_bytes());
    let mut recorder = ScalarRecorder {
        json,
        skipped,
        skipping_at: None,
        each,
    };
    // Only a missing value is not well-formed here, and it has no scalars.
    let _ = grammar::document(&mut tokens, json.len(), usize::MAX, &mut recorder);
}

struct ScalarRecorder<'s, 'a, F> {
    json: &'a str,
    skipped: &'s str,
    /// The depth of the value that is being left out.
    skipping_at: Option<usize>,
    each: F,
}

impl<'a, F: FnMut(Scalar<'a>)> Recorder for ScalarRecorder<'_, 'a, F> {
    fn close(&mut self, _: usize, depth: usize) {
        if self.skipping_at == Some(depth) {
            self.skipping_at = None;
        }
    }

    fn leaf(&mut self, start: usize, end: usize, depth: usize) {
        if self.skipping_at.is_some() {
            return self.close(end, depth);
        }
        let raw = &self.json[start..end];
        let is_key = self.json.as_bytes()[end..]
            .trim_ascii_start()
            .starts_with(b":");
        match Literal::within_quotes(raw) {
            None => (self.each)(Scalar::Word(raw)),
            Some(key) if is_key && key.is(self.skipped) => self.skipping_at = Some(depth),
            Some(key) if is_key => (self.each)(Scalar::Key(key)),
            Some(text) => (self.each)(Scalar::Text(text)),
        }
    }
}
