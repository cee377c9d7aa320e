//! Takes the padding out of aligned columns, where one space tells them apart as well.

use crate::json::offset_in;
use crate::scan;

const LEAST_ROWS: usize = 3;
const MOST_COLUMNS: usize = 64;

/// Lines with the same number of words, each of which is flush with the word above it.
#[derive(Default)]
struct AlignedRows {
    start: usize,
    end: usize,
    rows: usize,
    /// Where each word starts and ends, as far as that is the same in all rows.
    edges: Vec<[Option<usize>; 2]>,
}

pub(crate) fn strip(text: &str) -> Option<String> {
    find_padding(text.as_bytes())?;
    let mut out = Unpadded {
        text,
        out: String::new(),
        copied: 0,
    };
    let mut table = AlignedRows::default();
    let mut edges = Vec::new();
    for line in scan::lines(text) {
        edges.clear();
        // One space fits the widest row only, so that does not end a table.
        let is_padded = find_padding(line.trim_ascii().as_bytes()).is_some();
        if table.rows > 0 || is_padded {
            let words = line
                .split(' ')
                .filter(|word| !word.is_empty())
                .take(MOST_COLUMNS + 1);
            edges.extend(words.map(|word| {
                [
                    Some(offset_in(line, word)),
                    Some(offset_in(line, word) + word.len()),
                ]
            }));
        }
        let start = offset_in(text, line);
        if !table.takes(&edges) {
            out.add(&table);
            table.start = start;
            table.rows = 0;
            table.edges.clone_from(&edges);
        }
        table.end = start + line.len();
        table.rows += usize::from(is_padded || table.rows > 0);
    }
    out.add(&table);
    (out.copied > 0).then(|| out.out + &text[out.copied..])
}

/// The first of two spaces in a row.
fn find_padding(text: &[u8]) -> Option<usize> {
    scan::pairs(text, [b' '], [b' ']).next()
}

impl AlignedRows {
    fn takes(&mut self, edges: &[[Option<usize>; 2]]) -> bool {
        let is_flush = |(ours, new): (&[Option<usize>; 2], &[Option<usize>; 2])| {
            ours[0] == new[0] || ours[1] == new[1]
        };
        let fits = self.rows > 0
            && edges.len() == self.edges.len()
            && edges.len() <= MOST_COLUMNS
            && self.edges.iter().zip(edges).all(is_flush);
        if fits {
            for (ours, new) in self
                .edges
                .as_flattened_mut()
                .iter_mut()
                .zip(edges.as_flattened())
            {
                if ours != new {
                    *ours = None;
                }
            }
        }
        fits
    }
}

struct Unpadded<'t> {
    text: &'t str,
    out: String,
    copied: usize,
}

impl Unpadded<'_> {
    /// Outside a table, only the padding after a colon or before a bracket goes.
    fn add(&mut self, table: &AlignedRows) {
        let bytes = &self.text.as_bytes()[..table.end];
        let mut at = table.start;
        while let Some(found) = find_padding(&bytes[at..]) {
            let start = at + found;
            at = start
                + bytes[start..]
                    .iter()
                    .take_while(|&&byte| byte == b' ')
                    .count();
            let is_padding = match (bytes[..start].last(), bytes.get(at)) {
                (None | Some(b'\n' | b'\t'), _) | (_, None | Some(b'\n' | b'\r')) => false,
                (Some(b':'), _) | (_, Some(b'[')) => !self.is_quoted(start),
                _ => table.rows >= LEAST_ROWS,
            };
            if is_padding {
                self.out.push_str(&self.text[self.copied..=start]);
                self.copied = at;
            }
        }
    }

    /// Whether a quotation mark stands shortly before, so that the spaces may be part of a value.
    fn is_quoted(&self, at: usize) -> bool {
        const LONGEST_LABEL: usize = 160;
        let line = self.text.as_bytes()[..at]
            .iter()
            .rev()
            .take_while(|&&byte| byte != b'\n');
        line.enumerate()
            .any(|(back, byte)| back == LONGEST_LABEL || matches!(byte, b'"' | b'\'' | b'`'))
    }
}
