//! The spans of one value, in a flat list that can be walked without parsing again.

use super::grammar::{self, Fault, Recorder};
use super::literal::Literal;
use super::tokens::Tokens;
use crate::limits::{MAX_ITEM_DEPTH, MAX_ITEM_VALUES};
use crate::reason::Reason;
use fearless_simd::Level;

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    end: u32,
    /// The node after this one's contents. While a container is open, the container around it.
    next: u32,
}

/// Reusable room for the spans of one value. Keys are nodes too, each before its value.
#[derive(Default)]
pub(crate) struct Tape {
    nodes: Vec<Node>,
    open: u32,
    too_deep: bool,
    too_large: bool,
}

impl Tape {
    /// Reads a whole text. Fails unless all of it fits the limits.
    pub fn parse<'t, 'a>(&'t mut self, text: &'a str) -> Result<Value<'t, 'a>, Reason> {
        self.clear();
        grammar::document(Level::new(), text, usize::MAX, self).map_err(|_| Reason::NotJson)?;
        if self.too_deep {
            Err(Reason::TooDeep)
        } else {
            self.root(text)
        }
    }

    fn clear(&mut self) {
        self.nodes.clear();
        (self.too_deep, self.too_large) = (false, false);
    }

    fn root<'t, 'a>(&'t self, text: &'a str) -> Result<Value<'t, 'a>, Reason> {
        if self.too_large {
            Err(Reason::TooLarge)
        } else {
            Ok(Value {
                text,
                nodes: &self.nodes,
                index: 0,
            })
        }
    }

    #[inline(always)]
    fn has_room(&mut self, depth: usize) -> bool {
        self.too_deep |= depth > MAX_ITEM_DEPTH;
        self.too_large |= self.nodes.len() == MAX_ITEM_VALUES;
        depth <= MAX_ITEM_DEPTH && !self.too_large
    }
}

impl Recorder for Tape {
    #[inline(always)]
    fn open(&mut self, at: usize, depth: usize) {
        if self.has_room(depth) {
            let outer = std::mem::replace(&mut self.open, self.nodes.len() as u32);
            self.nodes.push(Node {
                start: at as u32,
                end: 0,
                next: outer,
            });
        }
    }

    #[inline(always)]
    fn close(&mut self, end: usize, depth: usize) {
        if depth <= MAX_ITEM_DEPTH && !self.too_large {
            let next = self.nodes.len() as u32;
            let node = &mut self.nodes[self.open as usize];
            node.end = end as u32;
            self.open = std::mem::replace(&mut node.next, next);
        }
    }

    #[inline(always)]
    fn leaf(&mut self, start: usize, end: usize, depth: usize) {
        if self.has_room(depth) {
            let next = self.nodes.len() as u32 + 1;
            self.nodes.push(Node {
                start: start as u32,
                end: end as u32,
                next,
            });
        }
    }
}

/// Calls `each` with every field of the object in `text`, and for a field that is an array, with every
/// element instead. Only one of them is on the tape at a time, so memory does not grow with their number.
/// What lies too deep in one of them looks empty.
pub(crate) fn read_fields<'a>(
    text: &'a str,
    mut each: impl FnMut(&str, Result<Value<'_, 'a>, Reason>),
) -> Result<(), Fault> {
    let (mut tokens, mut tape) = (Tokens::new(Level::new(), text.as_bytes()), Tape::default());
    let mut item = |tokens: &mut Tokens, first, key: &str| {
        tape.clear();
        grammar::value(tokens, first, usize::MAX, &mut tape).map(|_| each(key, tape.root(text)))
    };
    let (at, opening) = tokens.next();
    if opening != b'{' {
        return Err(Fault::Syntax(at));
    }
    separated(&mut tokens, b'}', |tokens, first| {
        let end = grammar::key(tokens, first)?;
        let key = Literal(&text[first.0 + 1..end - 1])
            .decode()
            .unwrap_or_default();
        match tokens.next() {
            (_, b'[') => separated(tokens, b']', |tokens, first| item(tokens, first, &key)),
            first => item(tokens, first, &key),
        }
    })?;
    grammar::end(&mut tokens, text)
}

fn separated(
    tokens: &mut Tokens,
    closing: u8,
    mut entry: impl FnMut(&mut Tokens, (usize, u8)) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut first = tokens.next();
    if first.1 == closing {
        return Ok(());
    }
    loop {
        entry(tokens, first)?;
        match tokens.next() {
            (_, b',') => first = tokens.next(),
            (_, byte) if byte == closing => return Ok(()),
            (at, _) => return Err(Fault::Syntax(at)),
        }
    }
}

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
    nodes: &'t [Node],
    index: usize,
}

impl<'t, 'a> Value<'t, 'a> {
    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// The missing value.
    pub fn missing(self) -> Self {
        self.at(usize::MAX)
    }

    /// Tells values of one tape apart. Ids rise in text order, and a container's come before its contents'.
    pub fn id(self) -> usize {
        self.index
    }

    /// The ids of this value and of all that it holds.
    pub fn ids(self) -> std::ops::Range<usize> {
        self.index
            ..self
                .nodes
                .get(self.index)
                .map_or(self.index, |node| node.next as usize)
    }

    /// The value's text; empty if it is missing.
    #[inline]
    pub fn raw(self) -> &'a str {
        self.nodes.get(self.index).map_or("", |node| {
            &self.text[node.start as usize..node.end as usize]
        })
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self
            .nodes
            .get(self.index)
            .map(|node| self.text.as_bytes()[node.start as usize])
        {
            None => Kind::Missing,
            Some(b'"') => Kind::String,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Bool,
            Some(_) => Kind::Number,
        }
    }

    pub fn exists(self) -> bool {
        self.kind() != Kind::Missing
    }

    /// Neither missing nor null.
    pub fn is_set(self) -> bool {
        !matches!(self.kind(), Kind::Missing | Kind::Null)
    }

    /// This value if it is set, or else the other.
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    #[inline]
    pub fn literal(self) -> Option<Literal<'a>> {
        let node = self.nodes.get(self.index)?;
        let (start, end) = (node.start as usize, node.end as usize);
        (self.text.as_bytes()[start] == b'"').then(|| Literal(&self.text[start + 1..end - 1]))
    }

    /// The text of a string, unless it holds a lone surrogate.
    pub fn string(self) -> Option<std::borrow::Cow<'a, str>> {
        self.literal()?.decode()
    }

    /// Whether this is the string `word`.
    #[inline]
    pub fn is(self, word: &str) -> bool {
        self.literal().is_some_and(|literal| literal.is(word))
    }

    /// The member named `word`. Of several, the last, as most servers read it.
    #[inline(always)]
    pub fn get(self, word: &str) -> Self {
        let [value] = self.fields([word]);
        value
    }

    /// Several members in one pass.
    #[inline(always)]
    pub fn fields<const N: usize>(self, words: [&str; N]) -> [Self; N] {
        let mut found = [self.missing(); N];
        for (key, value) in self.members() {
            // An escaped key is rare, and so is decoded out of line.
            let slot = words
                .iter()
                .position(|word| key.0 == *word)
                .or_else(|| key.find_escaped(&words));
            if let Some(slot) = slot {
                found[slot] = value;
            }
        }
        found
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Literal<'a>, Self)> + Clone {
        self.children(Kind::Object, 1)
            .map(|value| (value.key(), value))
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
            .nodes
            .get(self.index)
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

    #[inline]
    fn children(self, kind: Kind, keys: usize) -> impl Iterator<Item = Self> + Clone {
        let (mut next, end) = if self.kind() == kind {
            (self.index + 1, self.ids().end)
        } else {
            (0, 0)
        };
        std::iter::from_fn(move || {
            (next < end).then(|| {
                let child = self.at(next + keys);
                next = child.ids().end;
                child
            })
        })
    }
}
