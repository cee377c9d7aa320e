//! Reads a body one item at a time, so that memory does not grow with the number of its values.
//!
//! An item is a message, a tool or the like. One with many values is recorded in outline: its
//! arrays look empty, and are read again, an element at a time, when they are asked for.

use super::grammar::{self, Fault, Recorder};
use super::literal::Literal;
use super::tape::Tape;
use super::tokens::{Token, Tokens};
use super::value::{Kind, Value};
use crate::base::limits::MAX_ITEM_VALUES;
use crate::base::reason::Reason;
use fearless_simd::Level;

/// An item of more keys and values than this is recorded in outline.
const MAX_WHOLE_NODES: usize = 2048;
/// In an outline, objects look empty from this depth on. No format has its own fields there.
const OUTLINE_DEPTH: usize = 3;
/// An inner object of more keys and values than this is data, and looks empty too.
const MAX_OUTLINE_CHILDREN: usize = 512;
/// Arrays within arrays are read again down to this level, which keeps the time linear.
const MAX_REREADS: u8 = 6;

/// A field of a body, or an element of one that is an array.
pub(crate) struct BodyItem<'t, 'a> {
    pub key: &'t str,
    /// For an element.
    pub index: Option<u32>,
    /// `None` for a field that is an empty array.
    pub value: Option<Result<Value<'t, 'a>, Reason>>,
}

/// Calls `each` with every item of the object in `text`. What lies too deep in one looks empty.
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
        let first = tokens.next();
        let mut index = (first.byte == b'[').then_some(0);
        let mut item = |tokens: &mut Tokens, first: Token| {
            let value = Some(read_item(text, tokens, first, &mut tape)?);
            each(BodyItem {
                key: &key,
                index,
                value,
            });
            index = index.map(|index| index + 1);
            Ok(())
        };
        if first.byte != b'[' {
            return item(tokens, first);
        }
        separated(tokens, b']', item)?;
        if index == Some(0) {
            each(BodyItem {
                key: &key,
                index: None,
                value: None,
            });
        }
        Ok(())
    })?;
    grammar::end(&mut tokens, text.len())
}

impl Tape {
    /// Reads an item of a body that has been read before, in as little memory as then.
    pub fn parse_item<'t, 'a>(&'t mut self, item: &'a str) -> Option<Value<'t, 'a>> {
        let mut tokens = Tokens::new(Level::new(), item.as_bytes());
        let first = tokens.next();
        read_item(item, &mut tokens, first, self).ok()?.ok()
    }
}

#[inline]
fn read_item<'t, 'a>(
    text: &'a str,
    tokens: &mut Tokens,
    first: Token,
    tape: &'t mut Tape,
) -> Result<Result<Value<'t, 'a>, Reason>, Fault> {
    tape.clear();
    tape.max_nodes = MAX_WHOLE_NODES;
    let end = grammar::value(tokens, first, usize::MAX, tape)?;
    if tape.too_large {
        outline(&text[first.at..end], tape)
    } else {
        Ok(tape.root(text, tokens))
    }
}

#[cold]
fn outline<'t, 'a>(
    item: &'a str,
    tape: &'t mut Tape,
) -> Result<Result<Value<'t, 'a>, Reason>, Fault> {
    tape.clear();
    tape.max_nodes = MAX_ITEM_VALUES;
    tape.spans.is_outline = true;
    let mut tokens = Tokens::new(Level::new(), item.as_bytes());
    let mut recorder = OutlineRecorder {
        item: item.as_bytes(),
        tape,
        hidden_below: None,
        children: [0; OUTLINE_DEPTH + 1],
    };
    grammar::document(&mut tokens, item.len(), usize::MAX, &mut recorder)?;
    Ok(tape.root(item, &tokens))
}

struct OutlineRecorder<'r> {
    item: &'r [u8],
    tape: &'r mut Tape,
    /// The depth of the open container that looks empty.
    hidden_below: Option<usize>,
    /// How many nodes the open container has, by their depth.
    children: [usize; OUTLINE_DEPTH + 1],
}

impl OutlineRecorder<'_> {
    /// Whether a node at this depth is recorded.
    fn admits(&mut self, depth: usize) -> bool {
        if self.hidden_below.is_some() {
            return false;
        }
        self.children[depth] += 1;
        if depth > 1 && self.children[depth] > MAX_OUTLINE_CHILDREN && !self.tape.too_large {
            self.tape.spans.nodes.truncate(self.tape.open as usize + 1);
            self.hidden_below = Some(depth - 1);
        }
        self.hidden_below.is_none()
    }
}

impl Recorder for OutlineRecorder<'_> {
    fn open(&mut self, at: usize, depth: usize) {
        if !self.admits(depth) {
            return;
        }
        self.tape.open(at, depth);
        if self.item[at] == b'[' || depth == OUTLINE_DEPTH {
            self.hidden_below = Some(depth);
        } else {
            self.children[depth + 1] = 0;
        }
    }

    fn close(&mut self, end: usize, depth: usize) {
        if self.hidden_below.is_none_or(|hidden| depth == hidden) {
            self.hidden_below = None;
            self.tape.close(end, depth);
        }
    }

    fn leaf(&mut self, start: usize, end: usize, depth: usize) {
        if self.admits(depth) {
            self.tape.leaf(start, end, depth);
        }
    }
}

/// How a format's reader goes through an array, which may be in outline.
impl<'a> Value<'_, 'a> {
    #[inline]
    pub fn each_element(self, mut each: impl FnMut(Value<'_, 'a>)) {
        if self.spans.is_outline {
            self.read_elements(&mut each);
        } else {
            self.elements().for_each(each);
        }
    }

    /// The elements of an array, or else the value alone.
    #[inline]
    pub fn each_part(self, mut each: impl FnMut(Value<'_, 'a>)) {
        match self.kind() {
            Kind::Missing | Kind::Null => {}
            Kind::Array => self.each_element(each),
            _ => each(self),
        }
    }

    #[inline]
    pub fn any_element(self, test: impl Fn(Value) -> bool) -> bool {
        let mut found = false;
        self.each_element(|element| found = found || test(element));
        found
    }

    #[cold]
    fn read_elements(self, each: &mut dyn FnMut(Value<'_, 'a>)) {
        if self.kind() != Kind::Array || self.spans.rereads == MAX_REREADS {
            return;
        }
        let text = self.raw();
        let mut tokens = Tokens::new(Level::new(), text.as_bytes());
        let mut tape = Tape::default();
        tape.spans.rereads = self.spans.rereads + 1;
        tokens.next();
        // The text has been checked already.
        let _ = separated(&mut tokens, b']', |tokens, first| {
            let element = read_item(text, tokens, first, &mut tape)?;
            // One that is too large stands as a missing value, which no reader knows.
            each(element.unwrap_or(self.missing()));
            Ok(())
        });
    }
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
