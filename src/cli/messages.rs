//! Writes to the user's terminal.

use std::io::Write;

/// Writes one line to standard error. Unlike `eprintln!`, it does not panic when that is closed.
pub fn say(message: impl std::fmt::Display) {
    let message = one_line(&message.to_string());
    let _ = writeln!(std::io::stderr(), "promptpress: {message}");
}

/// A user's text on one line, with nothing in it that steers a terminal.
pub fn one_line(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(escaped).collect()
}
