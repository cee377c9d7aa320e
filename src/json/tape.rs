//! Records the spans of one value, in a flat list that can be walked without parsing again.

use super::grammar::{self, Recorder};
use super::tokens::Tokens;
use super::value::{Node, Spans, Value};
use crate::base::limits::{MAX_ITEM_DEPTH, MAX_ITEM_VALUES};
use crate::base::reason::Reason;
use fearless_simd::Level;

/// Up to this size, a text's tape is too small to be worth counting its values first.
const SMALL_TEXT_BYTES: usize = 16 << 10;
/// A larger text with fewer bytes for each key and value would take over three times its size.
const MIN_BYTES_PER_NODE: usize = 4;

/// Reusable room for the spans of one value.
pub(crate) struct Tape {
    pub(super) spans: Spans,
    pub(super) max_nodes: usize,
    /// The innermost container that is open.
    pub(super) open: u32,
    too_deep: bool,
    pub(super) too_large: bool,
}

impl Default for Tape {
    fn default() -> Self {
        Self {
            spans: Spans::default(),
            max_nodes: MAX_ITEM_VALUES,
            open: 0,
            too_deep: false,
            too_large: false,
        }
    }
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

    /// Like [`parse`](Self::parse), in at most three times the size of a large text.
    pub fn parse_bounded<'t, 'a>(&'t mut self, text: &'a str) -> Result<Value<'t, 'a>, Reason> {
        if text.len() > SMALL_TEXT_BYTES {
            let mut tokens = Tokens::new(Level::new(), text.as_bytes());
            let mut nodes = NodeCount(0);
            grammar::document(&mut tokens, text.len(), usize::MAX, &mut nodes)
                .map_err(|_| Reason::NotJson)?;
            if nodes.0 > MAX_ITEM_VALUES.min(text.len() / MIN_BYTES_PER_NODE) {
                return Err(Reason::TooLarge);
            }
            if self.spans.nodes.capacity() < nodes.0 {
                self.spans.nodes = Vec::new();
                self.spans.nodes.reserve_exact(nodes.0);
            }
        }
        self.parse(text)
    }

    pub(super) fn clear(&mut self) {
        self.spans.nodes.clear();
        self.spans.is_outline = false;
        self.too_deep = false;
        self.too_large = false;
    }

    #[inline]
    pub(super) fn root<'t, 'a>(
        &'t mut self,
        text: &'a str,
        tokens: &Tokens,
    ) -> Result<Value<'t, 'a>, Reason> {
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
        let fits = depth <= MAX_ITEM_DEPTH && self.spans.nodes.len() < self.max_nodes;
        if fits {
            self.spans.nodes.push(node);
        } else {
            self.record_excess(depth);
        }
        fits
    }

    #[cold]
    fn record_excess(&mut self, depth: usize) {
        self.too_deep |= depth > MAX_ITEM_DEPTH;
        self.too_large |= self.spans.nodes.len() == self.max_nodes;
    }
}

struct NodeCount(usize);

impl Recorder for NodeCount {
    fn open(&mut self, _: usize, _: usize) {
        self.0 += 1;
    }

    fn leaf(&mut self, _: usize, _: usize, _: usize) {
        self.0 += 1;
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
