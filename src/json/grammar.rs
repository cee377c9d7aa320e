//! Checks the order of tokens, without recursion, and tells a recorder what it passed.

use super::tokens::Tokens;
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
    document(Level::new(), text, max_depth, &mut ())
}

/// Where the value that `text` starts with ends. Anything may follow it.
pub(crate) fn value_end(text: &str, max_depth: usize) -> Result<usize, Fault> {
    let mut tokens = Tokens::new(Level::new(), text.as_bytes());
    let first = tokens.next();
    value(&mut tokens, first, max_depth, &mut ())
}

pub(super) fn document(
    level: Level,
    text: &str,
    max_depth: usize,
    out: &mut impl Recorder,
) -> Result<(), Fault> {
    let mut tokens = Tokens::new(level, text.as_bytes());
    let first = tokens.next();
    value(&mut tokens, first, max_depth, out)?;
    end(&mut tokens, text)
}

pub(super) fn end(tokens: &mut Tokens, text: &str) -> Result<(), Fault> {
    let (at, _) = tokens.next();
    if at == text.len() {
        Ok(())
    } else {
        Err(Fault::Syntax(at))
    }
}

/// Reads the value that starts with the token `first`, and returns its end.
pub(super) fn value(
    tokens: &mut Tokens,
    first: (usize, u8),
    max_depth: usize,
    out: &mut impl Recorder,
) -> Result<usize, Fault> {
    let mut nest = Nesting::default();
    let mut token = first;
    loop {
        let (at, byte) = token;
        let mut end = if byte | 0x20 == b'{' {
            if nest.depth == max_depth {
                return Err(Fault::TooDeep(at));
            }
            out.open(at, nest.depth);
            token = tokens.next();
            if token.1 != byte + 2 {
                nest.push(byte == b'{');
                if byte == b'{' {
                    out.leaf(token.0, key(tokens, token)?, nest.depth);
                    token = tokens.next();
                }
                continue;
            }
            out.close(token.0 + 1, nest.depth);
            token.0 + 1
        } else {
            let end = if byte == b'"' {
                expect(tokens, b'"')?
            } else {
                word(tokens.text, at)?
            };
            out.leaf(at, end, nest.depth);
            end
        };
        loop {
            if nest.depth == 0 {
                return Ok(end);
            }
            let (at, byte) = tokens.next();
            if byte == b',' {
                token = tokens.next();
                if nest.in_object() {
                    out.leaf(token.0, key(tokens, token)?, nest.depth);
                    token = tokens.next();
                }
                break;
            }
            if byte != if nest.in_object() { b'}' } else { b']' } {
                return Err(Fault::Syntax(at));
            }
            nest.pop();
            end = at + 1;
            out.close(end, nest.depth);
        }
    }
}

/// Reads a key and its colon, and returns the key's end.
#[inline(always)]
pub(super) fn key(tokens: &mut Tokens, (at, byte): (usize, u8)) -> Result<usize, Fault> {
    if byte != b'"' {
        return Err(Fault::Syntax(at));
    }
    let end = expect(tokens, b'"')?;
    expect(tokens, b':')?;
    Ok(end)
}

#[inline(always)]
fn expect(tokens: &mut Tokens, wanted: u8) -> Result<usize, Fault> {
    let (at, byte) = tokens.next();
    if byte == wanted {
        Ok(at + 1)
    } else {
        Err(Fault::Syntax(at))
    }
}

/// Reads a number, `true`, `false` or `null`.
pub(super) fn word(text: &[u8], start: usize) -> Result<usize, Fault> {
    let end = match &text[start..] {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => start + 4,
        [b'f', b'a', b'l', b's', b'e', ..] => start + 5,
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
    if byte(at) | 0x20 == b'e' {
        at = digits(at + 1 + usize::from(matches!(byte(at + 1), b'+' | b'-')))?;
    }
    Ok(at)
}

/// One bit for each open container. The first 64 levels need no allocation.
#[derive(Default)]
struct Nesting {
    depth: usize,
    objects: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline(always)]
    fn push(&mut self, is_object: bool) {
        if self.depth > 0 && self.depth.is_multiple_of(64) {
            self.outer.push(self.objects);
        }
        self.depth += 1;
        self.objects = (self.objects << 1) | u64::from(is_object);
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.depth -= 1;
        self.objects >>= 1;
        if self.depth.is_multiple_of(64) {
            self.objects = self.outer.pop().unwrap_or(0);
        }
    }

    #[inline(always)]
    fn in_object(&self) -> bool {
        self.objects & 1 == 1
    }
}
