//! A value on a tape, and the ways to look into it.

use super::literal::Literal;
use super::tokens::is_in_plain_word;
use std::borrow::Cow;
use std::ops::Range;

/// A value, or a key, which stands before its value.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    /// The node after this one's contents.
    pub next: u32,
}

#[derive(Default)]
pub(super) struct Spans {
    pub nodes: Vec<Node>,
    /// Nearly always false, and strings can then be compared with words as they stand.
    pub may_hide_words: bool,
    /// See `items`.
    pub is_outline: bool,
    pub rereads: u8,
}

const MISSING: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Missing,
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A value on a tape. Looking up what is not there gives a missing value, so that lookups chain.
#[derive(Clone, Copy)]
pub(crate) struct Value<'t, 'a> {
    text: &'a str,
    pub(super) spans: &'t Spans,
    index: usize,
}

impl<'t, 'a> Value<'t, 'a> {
    pub(super) fn root(text: &'a str, spans: &'t Spans) -> Self {
        Self {
            text,
            spans,
            index: 0,
        }
    }

    #[inline(always)]
    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    #[inline(always)]
    fn node(self) -> Option<&'t Node> {
        self.spans.nodes.get(self.index)
    }

    /// The value of this tape that has the id.
    pub fn with_id(self, id: usize) -> Self {
        self.at(id)
    }

    /// The missing value.
    #[inline(always)]
    pub fn missing(self) -> Self {
        self.at(MISSING)
    }

    /// Tells values of one tape apart. Ids rise in text order, and a container's come before its contents'.
    pub fn id(self) -> usize {
        self.index
    }

    /// The ids of this value and of all that it holds.
    #[inline]
    pub fn ids(self) -> Range<usize> {
        self.index..self.node().map_or(self.index, |node| node.next as usize)
    }

    /// The value's text; empty if it is missing.
    #[inline]
    pub fn raw(self) -> &'a str {
        self.node().map_or("", |node| {
            &self.text[node.start as usize..node.end as usize]
        })
    }

    #[inline(always)]
    fn first_byte(self) -> Option<u8> {
        self.text
            .as_bytes()
            .get(self.node()?.start as usize)
            .copied()
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.first_byte() {
            None => Kind::Missing,
            Some(b'"') => Kind::String,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Bool,
            Some(_) => Kind::Number,
        }
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.node().is_some()
    }

    /// Neither missing nor null.
    #[inline]
    pub fn is_set(self) -> bool {
        self.first_byte().is_some_and(|byte| byte != b'n')
    }

    /// This value if it is set, or else the other.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    #[inline(always)]
    pub fn literal(self) -> Option<Literal<'a>> {
        let node = self.node()?;
        let is_string = self.first_byte() == Some(b'"');
        is_string.then(|| Literal(&self.text[node.start as usize + 1..node.end as usize - 1]))
    }

    /// The text of a string, unless it holds a lone surrogate.
    pub fn string(self) -> Option<Cow<'a, str>> {
        self.literal()?.decode()
    }

    /// Whether this is the string `word`, which must be a plain word.
    #[inline(always)]
    pub fn is(self, word: &str) -> bool {
        debug_assert!(word.bytes().all(is_in_plain_word));
        self.literal().is_some_and(|literal| {
            if self.spans.may_hide_words {
                literal.is(word)
            } else {
                literal.0 == word
            }
        })
    }

    /// The member named `word`, a plain word. Of several, the last, as most servers read it.
    #[inline(always)]
    pub fn get(self, word: &str) -> Self {
        let [value] = self.fields([word]);
        value
    }

    /// Like [`get`](Self::get), for code with many lookups in which size counts for more than speed.
    #[inline(never)]
    pub fn member(self, word: &str) -> Self {
        self.get(word)
    }

    /// Several members in one pass. Their names must be plain words.
    #[inline(always)]
    pub fn fields<const N: usize>(self, words: [&str; N]) -> [Self; N] {
        debug_assert!(words.iter().all(|word| word.bytes().all(is_in_plain_word)));
        let mut found = [MISSING; N];
        if self.spans.may_hide_words {
            self.find_hidden(&words, &mut found);
        } else if self.first_byte() == Some(b'{') {
            let nodes = &self.spans.nodes[..self.ids().end];
            let mut index = self.index + 1;
            while let Some([key, value, ..]) = nodes.get(index..) {
                let key = &self.text.as_bytes()[key.start as usize + 1..key.end as usize - 1];
                for slot in 0..N {
                    if key == words[slot].as_bytes() {
                        found[slot] = index + 1;
                    }
                }
                index = value.next as usize;
            }
        }
        let mut values = [self; N];
        for slot in 0..N {
            values[slot].index = found[slot];
        }
        values
    }

    #[cold]
    fn find_hidden(self, words: &[&str], found: &mut [usize]) {
        for (key, value) in self.members() {
            let key = key.decode_lossy();
            if let Some(slot) = words.iter().position(|word| *word == key) {
                found[slot] = value.index;
            }
        }
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Literal<'a>, Self)> + Clone {
        self.children(Kind::Object, 1)
            .map(|value| (value.key(), value))
    }

    /// The members, each with its key as it is to be compared with plain words.
    #[inline(always)]
    pub fn named_members(self) -> impl Iterator<Item = (Cow<'a, [u8]>, Self)> {
        self.children(Kind::Object, 1)
            .map(|value| (value.name(), value))
    }

    #[inline(always)]
    fn name(self) -> Cow<'a, [u8]> {
        #[cold]
        fn decoded(key: Literal) -> Vec<u8> {
            key.decode_lossy().into_owned().into_bytes()
        }
        if self.spans.may_hide_words {
            return decoded(self.key()).into();
        }
        let key = &self.spans.nodes[self.index - 1];
        self.text.as_bytes()[key.start as usize + 1..key.end as usize - 1].into()
    }

    /// The key of a value that is an object's member.
    #[inline]
    pub fn key(self) -> Literal<'a> {
        self.at(self.index.wrapping_sub(1))
            .literal()
            .unwrap_or_default()
    }

    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Self> + Clone {
        self.children(Kind::Array, 0)
    }

    /// The elements of an array or the values of an object.
    pub fn values(self) -> impl Iterator<Item = Self> + Clone {
        self.elements().chain(self.children(Kind::Object, 1))
    }

    /// This value and all that it holds, in text order and without the keys.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.ids()
            .map(move |index| self.at(index))
            .filter(|value| !value.is_key())
    }

    /// Whether any object in this value has the key.
    pub fn has_key_within(self, key: &str) -> bool {
        let mut all = self.ids().map(|index| self.at(index));
        all.any(|value| value.is(key) && value.is_key())
    }

    fn is_key(self) -> bool {
        let end = self
            .node()
            .map_or(self.text.len(), |node| node.end as usize);
        self.text.as_bytes()[end..]
            .trim_ascii_start()
            .starts_with(b":")
    }

    /// The elements of an array, or else the value alone.
    pub fn one_or_many(self) -> impl Iterator<Item = Self> {
        self.elements()
            .chain((self.is_set() && self.kind() != Kind::Array).then_some(self))
    }

    #[inline(always)]
    fn children(self, kind: Kind, keys: usize) -> Children<'t, 'a> {
        let end = if self.kind() == kind {
            self.ids().end
        } else {
            0
        };
        Children {
            next: self.at(self.index.saturating_add(1)),
            end,
            keys,
        }
    }
}

/// The values in an array or an object.
#[derive(Clone)]
struct Children<'t, 'a> {
    next: Value<'t, 'a>,
    end: usize,
    /// How many nodes stand before each value: one in an object.
    keys: usize,
}

impl<'t, 'a> Iterator for Children<'t, 'a> {
    type Item = Value<'t, 'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.next.index >= self.end {
            return None;
        }
        let child = self.next.at(self.next.index + self.keys);
        self.next.index = child.ids().end;
        Some(child)
    }
}
