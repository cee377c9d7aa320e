//! Reads what Python prints for the objects of the MCP SDK, such as
//! `meta=None content=[TextContent(type='text', text='Hi')] isError=False`, and writes it as JSON.

use crate::base::limits::MAX_ITEM_DEPTH;
use crate::json::{Spelling, quote};
use crate::simd::scan;

pub(super) const PRINTED_STARTS: [&str; 5] = [
    "meta=",
    "content=[",
    "[TextContent(",
    "CallToolResult(",
    "{'",
];

/// The output is still to be checked for being JSON.
pub(super) fn to_json(printed: &str) -> Option<String> {
    if !PRINTED_STARTS
        .iter()
        .any(|start| printed.starts_with(start))
    {
        return None;
    }
    let mut reader = PrintedValues {
        rest: printed,
        out: String::new(),
    };
    if printed.starts_with(['m', 'c']) {
        reader.sequence(["{", "}"], " ", "", 0, PrintedValues::field)?;
    } else {
        reader.value(0)?;
    }
    reader.rest.is_empty().then_some(reader.out)
}

struct PrintedValues<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> PrintedValues<'a> {
    fn skip(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn word(&mut self) -> &'a str {
        let end = self
            .rest
            .find(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c));
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        word
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_ITEM_DEPTH {
            None
        } else if self.skip("[") {
            self.sequence(["[", "]"], ", ", "]", depth, Self::value)
        } else if self.skip("{") {
            self.sequence(["{", "}"], ", ", "}", depth, Self::entry)
        } else if self.skip("TextContent(") || self.skip("CallToolResult(") {
            self.sequence(["{", "}"], ", ", ")", depth, Self::field)
        } else if self.rest.starts_with(['\'', '"']) {
            self.string()
        } else {
            let word = match self.word() {
                "None" => "null",
                "True" => "true",
                "False" => "false",
                number if number.ends_with(|c: char| c.is_ascii_digit()) => number,
                _ => return None,
            };
            self.out.push_str(word);
            Some(())
        }
    }

    /// An empty `end` stands for the end of the text.
    fn sequence(
        &mut self,
        [open, close]: [&str; 2],
        separator: &str,
        end: &str,
        depth: usize,
        item: fn(&mut Self, usize) -> Option<()>,
    ) -> Option<()> {
        self.out.push_str(open);
        if end.is_empty() || !self.rest.starts_with(end) {
            item(self, depth + 1)?;
            while self.skip(separator) {
                self.out.push(',');
                item(self, depth + 1)?;
            }
        }
        self.out.push_str(close);
        self.skip(end).then_some(())
    }

    fn field(&mut self, depth: usize) -> Option<()> {
        let name = self.word();
        self.out.extend(["\"", name, "\":"]);
        if self.skip("=") {
            self.value(depth)
        } else {
            None
        }
    }

    fn entry(&mut self, depth: usize) -> Option<()> {
        self.string()?;
        self.out.push(':');
        if self.skip(": ") {
            self.value(depth)
        } else {
            None
        }
    }

    fn string(&mut self) -> Option<()> {
        let (text, rest) = read_string(self.rest)?;
        self.rest = rest?;
        self.out.push_str(&quote(&text, Spelling::default()));
        Some(())
    }
}

/// The characters of the string that `printed` starts with, and what follows it unless it is cut
/// off.
pub(super) fn read_string(printed: &str) -> Option<(String, Option<&str>)> {
    let delimiter = *printed
        .as_bytes()
        .first()
        .filter(|first| matches!(first, b'\'' | b'"'))?;
    let mut text = String::new();
    let mut copied = 1;
    for stop in scan::places(printed.as_bytes(), [delimiter, b'\\']) {
        // It opens the string, or is escaped.
        if stop < copied {
            continue;
        }
        text.push_str(&printed[copied..stop]);
        text.push(match printed.as_bytes()[stop..] {
            [quote, ..] if quote == delimiter => return Some((text, Some(&printed[stop + 1..]))),
            [_] => return Some((text, None)),
            [_, b'n', ..] => '\n',
            [_, b'r', ..] => '\r',
            [_, b't', ..] => '\t',
            [_, same @ (b'\\' | b'\'' | b'"'), ..] => same.into(),
            // Python writes other escapes only for invisible characters, which had better show.
            _ => return None,
        });
        copied = stop + 2;
    }
    Some((text + &printed[copied..], None))
}
