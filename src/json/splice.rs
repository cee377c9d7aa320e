//! Replaces spans of a text, and copies every other byte once.

use crate::reason::Reason;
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
        let added: usize = self.edits.iter().map(|(_, with)| with.len()).sum();
        let removed: usize = self.edits.iter().map(|(span, _)| span.len()).sum();
        (self.text.len() + added).saturating_sub(removed)
    }

    /// The new text, or `None` if there was no edit.
    pub fn finish(mut self) -> Result<Option<String>, Reason> {
        if self.edits.is_empty() {
            return Ok(None);
        }
        let mut out = String::with_capacity(self.len());
        let mut copied = 0;
        self.edits.sort_unstable_by_key(|(span, _)| span.start);
        for (span, with) in self.edits {
            out.push_str(
                self.text
                    .get(copied..span.start)
                    .ok_or(Reason::EditsOverlap)?,
            );
            out.push_str(&with);
            copied = span.end;
        }
        out.push_str(&self.text[copied..]);
        Ok(Some(out))
    }
}

#[test]
fn overlapping_edits_give_a_reason() {
    let text = "abcdef";
    let mut splice = Splice::new(text);
    splice.replace(&text[..4], String::new());
    splice.replace(&text[2..], String::new());
    assert_eq!(splice.finish(), Err(Reason::EditsOverlap));
}
