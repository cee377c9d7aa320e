//! Replaces spans of a text, and copies every other byte once.

use super::literal::Literal;
use super::spelling::Spelling;
use super::vector::WIDTH;
use crate::reason::Reason;
use std::ops::Range;

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Edits to one text. They may come in any order, but must not overlap.
pub(crate) struct Splice<'a> {
    text: &'a str,
    edits: Vec<Replacement>,
    /// All the new texts, since one allocation for each would cost more than writing them.
    added: String,
}

struct Replacement {
    old: Range<usize>,
    /// Within `added`.
    new: Range<usize>,
}

impl<'a> Splice<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            edits: Vec::new(),
            added: String::new(),
        }
    }

    /// Replaces `part`, a slice of the text. An empty slice marks a place to insert at.
    pub fn replace(&mut self, part: &str, with: &str) {
        self.replace_by(part, with.len(), |added| added.push_str(with));
    }

    /// Gives a string of the text other characters, and returns its new size.
    pub fn replace_text(&mut self, old: Literal, new: &str, spelling: Spelling) -> usize {
        self.replace_by(old.0, old.0.len() + WIDTH, |added| {
            spelling.escape(new, added)
        })
    }

    fn replace_by(
        &mut self,
        part: &str,
        likely_bytes: usize,
        write: impl FnOnce(&mut String),
    ) -> usize {
        let before = self.added.len();
        if self.added.capacity() < before + likely_bytes {
            // The room doubles, but not past the text's own size, which edits hardly ever need.
            let doubling = before.min(self.text.len().saturating_sub(before));
            self.added.reserve_exact(likely_bytes.max(doubling));
        }
        write(&mut self.added);
        let start = offset_in(self.text, part);
        self.edits.push(Replacement {
            old: start..start + part.len(),
            new: before..self.added.len(),
        });
        self.added.len() - before
    }

    /// The length that the text will have.
    pub fn len(&self) -> usize {
        let removed: usize = self.edits.iter().map(|edit| edit.old.len()).sum();
        (self.text.len() + self.added.len()).saturating_sub(removed)
    }

    /// The new text, or `None` if there was no edit.
    pub fn finish(mut self) -> Result<Option<String>, Reason> {
        if self.edits.is_empty() {
            return Ok(None);
        }
        self.added.shrink_to_fit();
        let mut out = String::with_capacity(self.len());
        let mut copied = 0;
        self.edits
            .sort_unstable_by_key(|edit| (edit.old.start, edit.new.start));
        for Replacement { old, new } in self.edits {
            out.push_str(
                self.text
                    .get(copied..old.start)
                    .ok_or(Reason::EditsOverlap)?,
            );
            out.push_str(&self.added[new]);
            copied = old.end;
        }
        out.push_str(&self.text[copied..]);
        Ok(Some(out))
    }
}

#[test]
fn overlapping_edits_give_a_reason() {
    let text = "abcdef";
    let mut splice = Splice::new(text);
    splice.replace(&text[..4], "");
    splice.replace(&text[2..], "");
    assert_eq!(splice.finish(), Err(Reason::EditsOverlap));
}
