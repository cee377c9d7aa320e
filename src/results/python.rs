//! Reads what Python prints for the objects of the MCP SDK, such as
//! `meta=None content=[TextContent(type='text', text='Hi')] isError=False`, and writes it as JSON.

use crate::json::{Spelling, quote};
use crate::limits::MAX_ITEM_DEPTH;

/// The output is still to be checked for being JSON.
pub(super) fn to_json(printed: &str) -> Option<String> {
    let starts = [
        "meta=",
        "content=[",
        "[TextContent(",
        "CallToolResult(",
        "{'",
    ];
    if !starts.iter().any(|start| printed.starts_with(start)) {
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
        let delimiter = *self
            .rest
            .as_bytes()
            .first()
            .filter(|first| matches!(first, b'\'' | b'"'))?;
        let (mut text, mut rest) = (String::new(), &self.rest[1..]);
        loop {
            let stop = memchr::memchr2(delimiter, b'\\', rest.as_bytes())?;
            text.push_str(&rest[..stop]);
            if rest.as_bytes()[stop] == delimiter {
                self.rest = &rest[stop + 1..];
                self.out.push_str(&quote(&text, Spelling::default()));
                return Some(());
            }
            text.push(match *rest.as_bytes().get(stop + 1)? {
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                same @ (b'\\' | b'\'' | b'"') => same.into(),
                // Python writes other escapes only for invisible characters, which are better left visible.
                _ => return None,
            });
            rest = &rest[stop + 2..];
        }
    }
}
