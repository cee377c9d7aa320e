//! Tells which file each line of a search's result is from.
//!
//! A match is `path:12:text`, and a line near one is `path-12-text`. A name may hold `-12-` too, as
//! dates and versions do. So only matches name files, and a line near one must start with such a name.

use crate::simd::scan;
use std::collections::BTreeSet;

pub(super) const MAX_PATH_BYTES: usize = 512;
/// One note speaks of at most this many, which keeps the time linear where it does not pay.
pub(super) const MAX_LINES: usize = 1024;
/// What grep writes between groups of lines.
pub(super) const SEPARATOR: &str = "--";

pub(super) struct MatchedFiles<'t>(BTreeSet<&'t str>);

impl<'t> MatchedFiles<'t> {
    /// The first lines that may be a search's, and their files. `None` if the first is not one.
    pub fn of_run(text: &'t str) -> Option<(&'t str, Self)> {
        let is_found = |line: &str| path_ends(line).next().is_some();
        if !is_found(scan::first_line(text)) {
            return None;
        }
        let mut length = 0;
        let mut files = BTreeSet::new();
        let lines = scan::lines(text).take(MAX_LINES);
        for line in lines.take_while(|&line| line == SEPARATOR || is_found(line)) {
            length += line.len() + 1;
            files.extend(matched_path(line));
        }
        Some((&text[..length - 1], Self(files)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one name is another and a dash. A match in the one may then be a line near a match in
    /// the other, as `a.log-7-10:30:00` is.
    pub fn are_ambiguous(&self) -> bool {
        self.0.iter().any(|file| {
            file.match_indices('-')
                .any(|(at, _)| self.0.contains(&file[..at]))
        })
    }

    /// Some clients shorten the paths of matches, and not those of the lines near them.
    fn has(&self, path: &str) -> bool {
        let mut tails = path
            .match_indices(['/', '\\'])
            .map(|(at, _)| &path[at + 1..]);
        self.0.contains(path) || tails.any(|tail| self.0.contains(tail))
    }

    /// A line's file, and the rest from its number on.
    pub fn split(&self, line: &'t str) -> Option<(&'t str, &'t str)> {
        let end = path_ends(line).find(|&end| self.has(&line[..end]))?;
        Some((&line[..end], &line[end + 1..]))
    }
}

fn matched_path(line: &str) -> Option<&str> {
    let end = path_ends(line).find(|&end| line.as_bytes()[end] == b':')?;
    Some(&line[..end])
}

/// Each place in a line's first word where a file's name may end and a line number follow.
fn path_ends(line: &str) -> impl Iterator<Item = usize> {
    let bytes = line.as_bytes();
    let may_start_path = !matches!(bytes.first(), None | Some(b'0'..=b'9' | b'-' | b'['));
    let word = bytes
        .iter()
        .take(if may_start_path { MAX_PATH_BYTES } else { 0 })
        .take_while(|&&byte| byte > b' ' && byte != b'"');
    let mut has_extension = false;
    let mut has_ended = false;
    word.enumerate().filter_map(move |(at, &byte)| {
        match byte {
            _ if has_ended => {}
            b'.' => has_extension = true,
            b'/' | b'\\' => has_extension = false,
            b':' | b'-' => {
                // Only a drive's letter has a colon within a path.
                has_ended = byte == b':' && at > 1;
                let number = bytes[at + 1..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit());
                let digits = number.count();
                let has_number = digits > 0 && bytes.get(at + 1 + digits) == Some(&byte);
                return (has_extension && has_number).then_some(at);
            }
            _ => {}
        }
        None
    })
}
