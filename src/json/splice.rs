//! Replaces spans of a text, and copies every other byte once.

use std::ops::Range;

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Edits to one text. They may come in any order, but must not overlap.
pub(crate) struct Splice<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Splice<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            edits: Vec::new(),
        }
    }

    /// Replaces `part`, a slice of the text. An empty slice marks a place to insert at.
    pub fn replace(&mut self, part: &str, with: String) {
        let start = offset_in(self.text, part);
        self.edits.push((start..start + part.len(), with));
    }

    /// The length that the text will have.
    pub fn len(&self) -> usize {
        self.edits
            .iter()
            .fold(self.text.len(), |length, (span, with)| {
                length + with.len() - span.len()
            })
    }

    pub fn is_unchanged(&self) -> bool {
        self.edits.is_empty()
    }

    /// The new text, or `None` if there was no edit.
    pub fn finish(mut self) -> Option<String> {
        if self.is_unchanged() {
            return None;
        }
        let (mut out, mut copied) = (String::with_capacity(self.len()), 0);
        self.edits.sort_unstable_by_key(|(span, _)| span.start);
        for (span, with) in self.edits {
            out.push_str(self.text.get(copied..span.start)?);
            out.push_str(&with);
            copied = span.end;
        }
        out.push_str(&self.text[copied..]);
        Some(out)
    }
}
