use std::io::Write;

/// Writes a message to standard error. Unlike `eprintln!`, it does not panic when that is closed.
pub fn say(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "promptpress: {message}");
}
