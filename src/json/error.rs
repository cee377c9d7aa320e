//! Says where and why a text is not JSON, for the messages that users see.

use super::grammar::{Fault, validate};
use crate::base::chars;
use std::fmt;

/// A text is not well-formed JSON. The message gives the place and the cause, and none of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonError {
    line: usize,
    column: usize,
    cause: &'static str,
}

impl JsonError {
    /// Checks that `text` is one well-formed JSON value.
    pub fn check(text: &str) -> Result<(), Self> {
        validate(text, usize::MAX)
            .map_err(|(Fault::Syntax(at) | Fault::TooDeep(at))| Self::at(text, at))
    }

    fn at(text: &str, at: usize) -> Self {
        let (before, after) = text.split_at(chars::boundary_before(text, at));
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        let cause = match (before.trim_end().chars().next_back(), after.chars().next()) {
            (None, None) => "the text is empty",
            (_, None) => "the text ends too early",
            (None, Some('\u{feff}')) => "a byte-order mark",
            (_, Some('\0')) => "a NUL byte (is this UTF-16?)",
            (Some(','), Some('}' | ']')) => "a trailing comma",
            (Some('\\'), _) => "an invalid escape",
            (_, Some('`')) => "a backtick (is this a Markdown fence?)",
            _ if after.starts_with("NaN") || after.starts_with("Infinity") => "NaN or Infinity",
            (_, Some('/' | '#')) => "a comment",
            (_, Some('\'' | '‘' | '’' | '“' | '”')) => "a quotation mark other than \"",
            (_, Some('\u{a0}')) => "a no-break space",
            (_, Some('\u{1}'..='\u{1f}')) => "a line break or other control character",
            _ => "an unexpected character",
        };
        Self {
            line: before.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
            cause,
        }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What stands there, in a few words.
    pub fn cause(&self) -> &str {
        self.cause
    }
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "not JSON at line {}, column {}: {}",
            self.line, self.column, self.cause
        )
    }
}

impl std::error::Error for JsonError {}
