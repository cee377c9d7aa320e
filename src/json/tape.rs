//! Records the spans of one value, in a flat list that can be walked without parsing again.

use super::grammar::{self, Fault, Recorder};
use super::literal::Literal;
use super::tokens::{Token, Tokens};
use super::value::{Node, Spans, Value};
use crate::limits::{MAX_ITEM_DEPTH, MAX_ITEM_VALUES};
use crate::reason::Reason;
use fearless_simd::Level;

/// Reusable room for the spans of one value.
#[derive(Default)]
pub(crate) struct Tape {
    spans: Spans,
    /// The innermost container that is open.
    open: u32,
    too_deep: bool,
    too_large: bool,
}

impl Tape {
    /// Reads a whole text. Fails unless all of it fits the limits.
    pub fn parse<'t, 'a>(&'t mut self, text: &'a str) -> Result<Value<'t, 'a>, Reason> {
        self.clear();
        let mut tokens = Tokens::new(Level::new(), text.as_bytes());
        grammar::document(&mut tokens, text.len(), usize::MAX, self)
            .map_err(|_| Reason::NotJson)?;
        if self.too_deep {
            Err(Reason::TooDeep)
        } else {
            self.root(text, &tokens)
        }
    }

    fn clear(&mut self) {
        self.spans.nodes.clear();
        self.too_deep = false;
        self.too_large = false;
    }

    #[inline]
    fn root<'t, 'a>(&'t mut self, text: &'a str, tokens: &Tokens) -> Result<Value<'t, 'a>, Reason> {
        self.spans.may_hide_words = tokens.may_hide_words();
        if self.too_large {
            Err(Reason::TooLarge)
        } else {
            Ok(Value::root(text, &self.spans))
        }
    }

    /// Tells whether the node is within the limits.
    #[inline(always)]
    fn push(&mut self, node: Node, depth: usize) -> bool {
        let fits = depth <= MAX_ITEM_DEPTH && self.spans.nodes.len() < MAX_ITEM_VALUES;
        if fits {
            self.spans.nodes.push(node);
        } else {
            self.note_excess(depth);
        }
        fits
    }

    #[cold]
    fn note_excess(&mut self, depth: usize) {
        self.too_deep |= depth > MAX_ITEM_DEPTH;
        self.too_large |= self.spans.nodes.len() == MAX_ITEM_VALUES;
    }
}

impl Recorder for Tape {
    #[inline(always)]
    fn open(&mut self, at: usize, depth: usize) {
        let index = self.spans.nodes.len() as u32;
        // While a container is open, its `next` is the container around it.
        if self.push(
            Node {
                start: at as u32,
                end: 0,
                next: self.open,
            },
            depth,
        ) {
            self.open = index;
        }
    }

    #[inline(always)]
    fn close(&mut self, end: usize, depth: usize) {
        if depth <= MAX_ITEM_DEPTH && !self.too_large {
            let next = self.spans.nodes.len() as u32;
            let node = &mut self.spans.nodes[self.open as usize];
            node.end = end as u32;
            self.open = std::mem::replace(&mut node.next, next);
        }
    }

    #[inline(always)]
    fn leaf(&mut self, start: usize, end: usize, depth: usize) {
        let next = self.spans.nodes.len() as u32 + 1;
        self.push(
            Node {
                start: start as u32,
                end: end as u32,
                next,
            },
            depth,
        );
    }
}

/// A field of a body, or an element of one that is an array.
pub(crate) struct BodyItem<'t, 'a> {
    pub key: &'t str,
    /// Whether it is the first item of its field.
    pub is_first: bool,
    pub value: Result<Value<'t, 'a>, Reason>,
}

/// Calls `each` with every item of the object in `text`. Only one of them is on the tape at a time,
/// so memory does not grow with their number. What lies too deep in one of them looks empty.
pub(crate) fn read_fields<'a>(
    text: &'a str,
    mut each: impl FnMut(BodyItem<'_, 'a>),
) -> Result<(), Fault> {
    let mut tokens = Tokens::new(Level::new(), text.as_bytes());
    let mut tape = Tape::default();
    let opening = tokens.next();
    if opening.byte != b'{' {
        return Err(Fault::Syntax(opening.at));
    }
    separated(&mut tokens, b'}', |tokens, first| {
        let end = grammar::key(tokens, first)?;
        let key = Literal(&text[first.at + 1..end - 1])
            .decode()
            .unwrap_or_default();
        let mut is_first = true;
        let mut item = |tokens: &mut Tokens, first: Token| {
            tape.clear();
            grammar::value(tokens, first, usize::MAX, &mut tape)?;
            each(BodyItem {
                key: &key,
                is_first,
                value: tape.root(text, tokens),
            });
            is_first = false;
            Ok(())
        };
        let first = tokens.next();
        if first.byte == b'[' {
            separated(tokens, b']', item)
        } else {
            item(tokens, first)
        }
    })?;
    grammar::end(&mut tokens, text.len())
}

fn separated(
    tokens: &mut Tokens,
    closing: u8,
    mut entry: impl FnMut(&mut Tokens, Token) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut first = tokens.next();
    if first.byte == closing {
        return Ok(());
    }
    loop {
        entry(tokens, first)?;
        let Token { at, byte } = tokens.next();
        match byte {
            b',' => first = tokens.next(),
            _ if byte == closing => return Ok(()),
            _ => return Err(Fault::Syntax(at)),
        }
    }
}
