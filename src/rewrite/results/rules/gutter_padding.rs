//! Takes the padding off the line numbers of a file view.

use crate::simd::scan;

/// What `cat -n` pads to. One line in this form is proof enough.
const CAT_WIDTH: usize = 6;
/// Narrower numbers are as likely a table's first column.
const MIN_WIDTH: usize = 4;
const MAX_WIDTH: usize = 8;

#[derive(Clone, Copy)]
struct Gutter {
    padding: usize,
    width: usize,
    number: u32,
    /// `None` for an empty line, whose separator has gone as a trailing blank.
    separator: Option<char>,
}

impl Gutter {
    /// `text` starts with a line.
    fn of(text: &str) -> Option<Self> {
        let start = &text.as_bytes()[..text.len().min(MAX_WIDTH)];
        let padding = start.iter().take_while(|&&byte| byte == b' ').count();
        let width = padding
            + start[padding..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
        if width < MIN_WIDTH || width == padding {
            return None;
        }
        let separator = match text[width..].chars().next() {
            None | Some('\n' | '\r') => None,
            Some(separator @ ('\t' | '→' | '|' | '│')) => Some(separator),
            // A bar after the space is a compiler's, which has marks aligned under the line.
            Some(' ') if width == CAT_WIDTH && !text[width + 1..].starts_with(['|', '│']) => {
                Some(' ')
            }
            Some(_) => return None,
        };
        Some(Self {
            padding,
            width,
            number: text[padding..width].parse().ok()?,
            separator,
        })
    }

    fn follows(self, earlier: Self) -> bool {
        self.width == earlier.width
            && self.number == earlier.number + 1
            && self.separator.or(earlier.separator).is_some()
    }
}

pub(crate) fn strip(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    scan::line_heads(text, [b'0'..=b'9']).find(|&number| bytes[..number].ends_with(b" "))?;
    let starts = [0]
        .into_iter()
        .chain(scan::places(bytes, [b'\n']).map(|at| at + 1));
    let mut lines = starts
        .map(|start| (start, Gutter::of(&text[start..])))
        .peekable();
    let mut out = String::new();
    let mut copied = 0;
    let mut previous: Option<Gutter> = None;
    while let Some((start, gutter)) = lines.next() {
        if let Some(gutter) = gutter
            && gutter.padding > 0
        {
            let is_certain =
                gutter.width == CAT_WIDTH && matches!(gutter.separator, Some('\t' | '→'));
            let next = lines.peek().and_then(|(_, next)| *next);
            if is_certain
                || previous.is_some_and(|previous| gutter.follows(previous))
                || next.is_some_and(|next| next.follows(gutter))
            {
                if copied == 0 {
                    out.reserve_exact(text.len());
                }
                out.push_str(&text[copied..start]);
                copied = start + gutter.padding;
            }
        }
        previous = gutter;
    }
    (copied > 0).then(|| out + &text[copied..])
}
