//! States once the path that several lines start with.

use crate::chars;
use crate::results::notes::{GAIN, Taken, first_lines};
use crate::scan::{self, first_line};

const NOTE_BYTES: usize = "[the next 10 lines start with ]".len();
const LEAST_PREFIX_BYTES: usize = 8;
const MOST_PREFIX_BYTES: usize = 512;
/// How many lines in a row may fail to improve the saving. It keeps the time linear.
const PATIENCE: usize = 16;
const SLASHES: [char; 2] = ['/', '\\'];

#[derive(Default)]
struct SharedPath<'a> {
    prefix: &'a str,
    lines: usize,
    saving: usize,
}

pub(crate) fn state_once(text: &str) -> Taken {
    let best = best_prefix(text);
    if best.saving <= GAIN * NOTE_BYTES {
        return Taken::unchanged(first_line(text).len());
    }
    let lines = first_lines(text, best.lines).unwrap_or(text);
    let mut out = format!("[the next {} lines start with {}]", best.lines, best.prefix);
    out.reserve_exact(lines.len() + 1 - best.lines * best.prefix.len());
    for line in scan::lines(lines) {
        out.extend(["\n", &line[best.prefix.len()..]]);
    }
    Taken::written(lines.len(), out)
}

fn best_prefix(text: &str) -> SharedPath<'_> {
    let mut prefix = path_start(text);
    let mut best = SharedPath::default();
    if prefix.len() < LEAST_PREFIX_BYTES {
        return best;
    }
    for (count, line) in (1..).zip(scan::lines(text)) {
        while prefix.len() >= LEAST_PREFIX_BYTES
            && !(line.starts_with(prefix) && line.len() > prefix.len())
        {
            prefix = parent(prefix);
        }
        if prefix.len() < LEAST_PREFIX_BYTES || count > best.lines + PATIENCE {
            break;
        }
        let saving = (count - 1) * prefix.len();
        if saving > best.saving {
            best = SharedPath {
                prefix,
                lines: count,
                saving,
            };
        }
    }
    best
}

/// `path` ends with a slash or a colon.
fn parent(path: &str) -> &str {
    let slash = path[..path.len() - 1].rfind(SLASHES);
    &path[..slash.map_or(0, |slash| slash + 1)]
}

/// The path that a line starts with: up to its last slash, or through the colon before a line
/// number.
fn path_start(line: &str) -> &str {
    let ends_path = |byte| matches!(byte, 0..=b' ' | b':' | b'"' | b'(' | b'[' | b'{' | b'<');
    let end = line.bytes().take(MOST_PREFIX_BYTES).position(ends_path);
    let word = &line[..chars::boundary_before(line, end.unwrap_or(MOST_PREFIX_BYTES))];
    let Some(slash) = word.rfind(SLASHES) else {
        return "";
    };
    let is_match = matches!(line.as_bytes()[word.len()..], [b':', b'0'..=b'9', ..]);
    &line[..if is_match { word.len() + 1 } else { slash + 1 }]
}
