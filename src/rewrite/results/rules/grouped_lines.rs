//! States a file's path once above its matches, and a folder's once above its files.
//!
//! ```text
//! [the next 5 lines are grouped by file, under src/]     [the next 4 lines are grouped by folder]
//! a.rs                                                   src/json/
//! 12:one match                                           mod.rs
//! 13-a line near it                                      src/wire/
//! b.rs                                                   api.rs
//! 7:another
//! ```

use crate::rewrite::results::folders::ShortFolders;
use crate::rewrite::results::matches::{MAX_LINES, MAX_PATH_BYTES, MatchedFiles, SEPARATOR};
use crate::rewrite::results::notes::{Taken, rough_tokens};
use crate::simd::scan::{self, first_line};

/// The note's own words, with a margin.
const NOTE_TOKENS: usize = 16;
const SLASHES: [char; 2] = ['/', '\\'];

pub(crate) fn group(text: &str) -> Taken {
    let first = first_line(text);
    let Some((run, files)) = MatchedFiles::of_run(text) else {
        return group_by(text, "folder", split_path).unwrap_or(Taken::unchanged(first.len()));
    };
    let grouped = if files.is_empty() {
        // Names such as `app.log-2026-05-03` only look like lines near a match.
        group_by(run, "folder", split_path)
    } else if files.are_ambiguous() {
        None
    } else {
        group_by(run, "file", |line| files.split(line))
    };
    grouped
        .filter(|taken| taken.written.is_some())
        .unwrap_or(Taken::unchanged(run.len()))
}

/// `split` gives a line's heading, and what stays of it. `None` if the first line has no heading.
fn group_by<'t>(
    text: &'t str,
    kind: &str,
    split: impl Fn(&'t str) -> Option<(&'t str, &'t str)>,
) -> Option<Taken> {
    split(first_line(text))?;
    let is_kept = |line: &str| kind == "file" && line == SEPARATOR;
    let mut root: Option<&str> = None;
    let mut previous = "";
    let mut tokens = 0;
    let mut length = 0;
    let mut headings = 0;
    let mut lines = 0;
    let mut saving = 0;
    for line in scan::lines(text).take(MAX_LINES) {
        if !is_kept(line) {
            let Some((heading, _)) = split(line) else {
                break;
            };
            if heading == previous {
                saving += tokens;
            } else {
                previous = heading;
                tokens = rough_tokens(heading);
                root = Some(shared_folder(root.unwrap_or(heading), heading));
                headings += 1;
            }
        }
        length += line.len() + 1;
        lines += 1;
    }
    let text = &text[..length - 1];
    let root = root.unwrap_or_default();
    // Each heading takes a line break more.
    saving += (headings - 1) * rough_tokens(root);
    if headings == 1 {
        return Some(Taken::unchanged(text.len()));
    }
    let relative = text
        .split('\n')
        .filter(|line| !is_kept(line))
        .filter_map(&split)
        .map(|(heading, _)| &heading[root.len()..]);
    let mut relative: Vec<&str> = relative.collect();
    relative.dedup();
    if relative.iter().any(|heading| looks_like_match(heading)) {
        return Some(Taken::unchanged(text.len()));
    }
    let folders = ShortFolders::choose(&relative);
    if saving + folders.saving <= NOTE_TOKENS + headings {
        return Some(Taken::unchanged(text.len()));
    }
    let under = if root.is_empty() {
        String::new()
    } else {
        format!(", under {root}")
    };
    let mut out = format!(
        "[the next {} lines are grouped by {kind}{under}{}]",
        lines + headings,
        folders.legend()
    );
    previous = "";
    for line in scan::lines(text) {
        let (heading, rest) =
            if is_kept(line) { None } else { split(line) }.unwrap_or((previous, line));
        if heading != previous {
            out.push('\n');
            folders.write(&heading[root.len()..], &mut out);
            previous = heading;
        }
        out.extend(["\n", rest]);
    }
    Some(if out.len() < text.len() {
        Taken::written(text.len(), out)
    } else {
        Taken::unchanged(text.len())
    })
}

/// Whether a heading would read as one of the lines under it.
fn looks_like_match(heading: &str) -> bool {
    heading
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .starts_with([':', '-'])
}

/// The folder that both start with. It leaves the heading a name.
fn shared_folder<'t>(root: &'t str, heading: &str) -> &'t str {
    let pairs = root.bytes().zip(heading.bytes()).take(heading.len() - 1);
    let same = pairs.take_while(|(ours, theirs)| ours == theirs).count();
    let slash = root.as_bytes()[..same]
        .iter()
        .rposition(|byte| matches!(byte, b'/' | b'\\'));
    &root[..slash.map_or(0, |at| at + 1)]
}

/// A line that is only a path, as its folder and its last name.
fn split_path(line: &str) -> Option<(&str, &str)> {
    let is_path = line.len() <= MAX_PATH_BYTES
        && !line.starts_with('[')
        && line.bytes().all(|byte| byte > b' ' && byte != b'"');
    if !is_path {
        return None;
    }
    let (folder, name) = line.split_at(line.rfind(SLASHES)? + 1);
    (!name.is_empty() && !name.starts_with('[') && !line.contains("://")).then_some((folder, name))
}
