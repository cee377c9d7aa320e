//! Replaces spans of a text, and copies every other byte once.

use super::literal::Literal;
use super::spelling::Spelling;
use super::value::Value;
use crate::base::growth::{push_bounded, spare_room};
use crate::base::reason::Reason;
use crate::simd::vector::WIDTH;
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
    /// Room for this many more edits is made with the next one.
    expected_edits: usize,
}

struct Replacement {
    old: Range<u32>,
    /// Within `added`.
    new: Range<u32>,
}

/// The texts here are far under 4 GiB, and a body may have very many edits.
fn narrow(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

impl<'a> Splice<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            edits: Vec::new(),
            added: String::new(),
            expected_edits: 0,
        }
    }

    /// Saves growing the list of edits, which takes twice its size while it moves.
    pub fn expect_edits(&mut self, count: usize) {
        self.expected_edits = count;
    }

    /// Replaces `part`, a slice of the text. An empty slice marks a place to insert at.
    pub fn replace(&mut self, part: &str, with: &str) {
        self.replace_by(part, with.len(), |added| added.push_str(with));
    }

    /// Adds a member at the end of `object`, a slice of the text.
    pub fn add_member(&mut self, object: &str, member: &str) {
        let content = object[..object.len() - 1].trim_ascii_end();
        let end = &object[content.len()..content.len()];
        let comma = if content == "{" { "" } else { "," };
        self.replace(end, &format!("{comma}{member}"));
    }

    /// Adds a member before the one that has this value.
    pub fn add_member_before(&mut self, value: Value, member: &str) {
        let start = self.member_span(value).start;
        self.replace(&self.text[start..start], &format!("{member},"));
    }

    /// Removes the member that has this value. Its object must keep another.
    pub fn remove_member(&mut self, value: Value) {
        let span = self.member_span(value);
        let is_first = self.text[..span.start].trim_ascii_end().ends_with('{');
        self.remove_with_comma(span, is_first);
    }

    /// `removed` are elements of `array`, in their order.
    pub fn remove_elements(&mut self, array: Value, removed: &[Value]) {
        let mut elements = array.elements();
        let mut is_first = true;
        for element in removed {
            is_first &= elements
                .next()
                .is_some_and(|next| next.id() == element.id());
            let start = offset_in(self.text, element.raw());
            self.remove_with_comma(start..start + element.raw().len(), is_first);
        }
    }

    fn member_span(&self, value: Value) -> Range<usize> {
        let after_quote = offset_in(self.text, value.key().0);
        after_quote - 1..offset_in(self.text, value.raw()) + value.raw().len()
    }

    /// What `is_first` among those that stay takes the comma after it, and all else the one before.
    fn remove_with_comma(&mut self, mut span: Range<usize>, is_first: bool) {
        if !is_first {
            span.start = self.text[..span.start].trim_ascii_end().len() - 1;
        } else if let Some(rest) = self.text[span.end..].trim_ascii_start().strip_prefix(',') {
            span.end = self.text.len() - rest.len();
        }
        self.replace(&self.text[span], "");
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
            self.added
                .reserve_exact(likely_bytes.max(spare_room(before, 1)));
        }
        write(&mut self.added);
        let expected = std::mem::take(&mut self.expected_edits);
        if expected > self.edits.capacity() {
            self.edits.reserve_exact(expected);
        }
        let start = offset_in(self.text, part);
        push_bounded(
            &mut self.edits,
            Replacement {
                old: narrow(start..start + part.len()),
                new: narrow(before..self.added.len()),
            },
        );
        self.added.len() - before
    }

    /// The length that the text will have.
    pub fn len(&self) -> usize {
        let removed: usize = self.edits.iter().map(|edit| edit.old.len()).sum();
        (self.text.len() + self.added.len()).saturating_sub(removed)
    }

    /// The new text, or `None` if there was no edit.
    pub fn finish(self) -> Result<Option<String>, Reason> {
        self.finish_with_room(0)
    }

    /// The same, with capacity for so many more bytes.
    pub fn finish_with_room(mut self, room: usize) -> Result<Option<String>, Reason> {
        if self.edits.is_empty() {
            return Ok(None);
        }
        self.added.shrink_to_fit();
        self.edits.shrink_to_fit();
        let mut out = String::with_capacity(self.len() + room);
        let mut copied = 0;
        self.sort();
        for Replacement { old, new } in self.edits {
            out.push_str(
                self.text
                    .get(copied..old.start as usize)
                    .ok_or(Reason::EditsOverlap)?,
            );
            out.push_str(&self.added[new.start as usize..new.end as usize]);
            copied = old.end as usize;
        }
        out.push_str(&self.text[copied..]);
        Ok(Some(out))
    }

    /// The edits without the text. `None` if there are none, or if they overlap.
    pub fn into_patch(mut self) -> Option<Patch> {
        self.sort();
        let overlaps = self
            .edits
            .windows(2)
            .any(|pair| pair[0].old.end > pair[1].old.start);
        (!self.edits.is_empty() && !overlaps).then_some(Patch {
            edits: self.edits,
            added: self.added,
        })
    }

    /// By their places. Insertions at one place keep their order.
    fn sort(&mut self) {
        self.edits
            .sort_unstable_by_key(|edit| (edit.old.start, edit.new.start));
    }
}

/// A few edits that can be made in place. Each moves the rest of the text, so many would be slow.
pub(crate) struct Patch {
    edits: Vec<Replacement>,
    added: String,
}

impl Patch {
    /// `text` is the one that the edits were found in.
    pub fn apply(&self, mut text: Vec<u8>) -> Vec<u8> {
        text.reserve_exact(self.added.len());
        for Replacement { old, new } in self.edits.iter().rev() {
            let new = &self.added.as_bytes()[new.start as usize..new.end as usize];
            text.splice(old.start as usize..old.end as usize, new.iter().copied());
        }
        text
    }

    pub fn apply_to_copy(&self, text: &[u8]) -> Vec<u8> {
        let mut copy = Vec::with_capacity(text.len() + self.added.len());
        copy.extend_from_slice(text);
        self.apply(copy)
    }
}

#[test]
fn overlapping_edits_give_a_reason() {
    let text = "abcdef";
    let splice = || {
        let mut splice = Splice::new(text);
        splice.replace(&text[..4], "");
        splice.replace(&text[2..], "");
        splice
    };
    assert_eq!(splice().finish(), Err(Reason::EditsOverlap));
    assert!(splice().into_patch().is_none());
}
