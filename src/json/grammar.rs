//! Checks the order of tokens, without recursion, and tells a recorder what it passed.

use super::tokens::{Token, Tokens};
use crate::simd::vector::FOLD_BIT;
use fearless_simd::Level;

/// Where the grammar stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Syntax(usize),
    TooDeep(usize),
}

pub(super) trait Recorder {
    fn open(&mut self, _at: usize, _depth: usize) {}
    fn close(&mut self, _end: usize, _depth: usize) {}
    fn leaf(&mut self, _start: usize, _end: usize, _depth: usize) {}
}

impl Recorder for () {}

/// Checks that `text` is one value, with nothing but whitespace around it.
pub(crate) fn validate(text: &str, max_depth: usize) -> Result<(), Fault> {
    let mut tokens = Tokens::new(Level::new(), text.as_bytes());
    document(&mut tokens, text.len(), max_depth, &mut ())
}

pub(crate) fn is_json(text: &str) -> bool {
    validate(text, usize::MAX).is_ok()
}

/// Where the value that `text` starts with ends. Anything may follow it.
pub(crate) fn value_end(text: &str, max_depth: usize) -> Result<usize, Fault> {
    let mut tokens = Tokens::new(Level::new(), text.as_bytes());
    let first = tokens.next();
    value(&mut tokens, first, max_depth, &mut ())
}

pub(super) fn document(
    tokens: &mut Tokens,
    length: usize,
    max_depth: usize,
    out: &mut impl Recorder,
) -> Result<(), Fault> {
    let first = tokens.next();
    value(tokens, first, max_depth, out)?;
    end(tokens, length)
}

/// Checks that no token is left in a text of this length.
pub(super) fn end(tokens: &mut Tokens, length: usize) -> Result<(), Fault> {
    let Token { at, .. } = tokens.next();
    if at == length {
        Ok(())
    } else {
        Err(Fault::Syntax(at))
    }
}

/// Reads the value that starts with `token`, and returns its end.
pub(super) fn value(
    tokens: &mut Tokens,
    mut token: Token,
    max_depth: usize,
    out: &mut impl Recorder,
) -> Result<usize, Fault> {
    let mut nest = Nesting::default();
    loop {
        // One value, or else the way into a container's first.
        let Token { at, byte } = token;
        let mut end;
        if byte == b'"' {
            end = expect(tokens, b'"')?;
            out.leaf(at, end, nest.depth);
        } else if matches!(byte, b'{' | b'[') {
            if nest.depth == max_depth {
                return Err(Fault::TooDeep(at));
            }
            out.open(at, nest.depth);
            token = tokens.next();
            if token.byte != closing(byte) {
                nest.push(byte == b'{');
                token = past_key(tokens, token, &nest, out)?;
                continue;
            }
            end = token.at + 1;
            out.close(end, nest.depth);
        } else {
            end = word(tokens.text, at)?;
            out.leaf(at, end, nest.depth);
        }
        // The containers that end here, and the way to the next value.
        loop {
            if nest.depth == 0 {
                return Ok(end);
            }
            let Token { at, byte } = tokens.next();
            if byte == b',' {
                token = tokens.next();
                token = past_key(tokens, token, &nest, out)?;
                break;
            }
            let wanted = if nest.in_object() { b'}' } else { b']' };
            if byte != wanted {
                return Err(Fault::Syntax(at));
            }
            nest.pop();
            end = at + 1;
            out.close(end, nest.depth);
        }
    }
}

/// The bracket that closes `{` or `[`.
#[inline(always)]
pub(super) fn closing(opening: u8) -> u8 {
    opening + (b'}' - b'{')
}

/// The first token of the value of the entry that starts with `first`.
#[inline(always)]
fn past_key(
    tokens: &mut Tokens,
    first: Token,
    nest: &Nesting,
    out: &mut impl Recorder,
) -> Result<Token, Fault> {
    if !nest.in_object() {
        return Ok(first);
    }
    out.leaf(first.at, key(tokens, first)?, nest.depth);
    Ok(tokens.next())
}

/// Reads a key and its colon, and returns the key's end.
#[inline(always)]
pub(super) fn key(tokens: &mut Tokens, first: Token) -> Result<usize, Fault> {
    if first.byte != b'"' {
        return Err(Fault::Syntax(first.at));
    }
    let end = expect(tokens, b'"')?;
    expect(tokens, b':')?;
    Ok(end)
}

#[inline(always)]
fn expect(tokens: &mut Tokens, wanted: u8) -> Result<usize, Fault> {
    let Token { at, byte } = tokens.next();
    if byte == wanted {
        Ok(at + 1)
    } else {
        Err(Fault::Syntax(at))
    }
}

/// Reads a number, `true`, `false` or `null`.
pub(super) fn word(text: &[u8], start: usize) -> Result<usize, Fault> {
    let end = match &text[start..] {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => start + "true".len(),
        [b'f', b'a', b'l', b's', b'e', ..] => start + "false".len(),
        _ => number(text, start)?,
    };
    match text.get(end) {
        None | Some(b',' | b'}' | b']' | b' ' | b'\n' | b'\r' | b'\t') => Ok(end),
        Some(_) => Err(Fault::Syntax(end)),
    }
}

fn number(text: &[u8], start: usize) -> Result<usize, Fault> {
    let byte = |at: usize| text.get(at).copied().unwrap_or(0);
    let digits = |from: usize| match text[from..]
        .iter()
        .take_while(|b| b.is_ascii_digit())
        .count()
    {
        0 => Err(Fault::Syntax(from)),
        count => Ok(from + count),
    };
    let mut at = start + usize::from(byte(start) == b'-');
    at = if byte(at) == b'0' {
        at + 1
    } else {
        digits(at)?
    };
    if byte(at) == b'.' {
        at = digits(at + 1)?;
    }
    if byte(at) | FOLD_BIT == b'e' {
        at = digits(at + 1 + usize::from(matches!(byte(at + 1), b'+' | b'-')))?;
    }
    Ok(at)
}

const LEVELS_PER_WORD: usize = u64::BITS as usize;

/// One bit for each open container. The first word of them needs no allocation.
#[derive(Default)]
struct Nesting {
    depth: usize,
    objects: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline(always)]
    fn push(&mut self, is_object: bool) {
        if self.depth > 0 && self.depth.is_multiple_of(LEVELS_PER_WORD) {
            self.outer.push(self.objects);
        }
        self.depth += 1;
        self.objects = (self.objects << 1) | u64::from(is_object);
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.depth -= 1;
        self.objects >>= 1;
        if self.depth.is_multiple_of(LEVELS_PER_WORD) {
            self.objects = self.outer.pop().unwrap_or(0);
        }
    }

    #[inline(always)]
    fn in_object(&self) -> bool {
        self.objects & 1 == 1
    }
}
