//! Takes the whitespace between tokens out of well-formed JSON.

use super::vector::{Block, Escapes, Strings, WIDTH};
use fearless_simd::{Level, Simd, dispatch};

pub(crate) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// `json` without whitespace outside its strings, or `None` if it has none.
pub(crate) fn strip_whitespace(json: &str) -> Option<String> {
    strip_with(Level::new(), json)
}

pub(super) fn strip_with(level: Level, json: &str) -> Option<String> {
    into_text(dispatch!(level, simd => strip(simd, json.as_bytes()))?)
}

#[inline(always)]
fn strip<S: Simd>(simd: S, json: &[u8]) -> Option<Vec<u8>> {
    let (mut escapes, mut strings) = (Escapes::default(), Strings::default());
    let (mut out, mut length) = (Vec::new(), 0);
    for at in (0..json.len()).step_by(WIDTH) {
        let block = Block::load(simd, json, at, b'0');
        let inside = strings.next(block.is(b'"') & !escapes.next(block.is(b'\\')));
        // Outside strings, well-formed JSON has no byte up to the space but whitespace.
        let spaces = block.within(0, b' ') & !inside;
        if out.is_empty() {
            if spaces == 0 {
                continue;
            }
            out = vec![0; json.len() + WIDTH];
            out[..at].copy_from_slice(&json[..at]);
            length = at;
        }
        length += block.write(!spaces, &mut out[length..]);
    }
    let padding = json.len().next_multiple_of(WIDTH) - json.len();
    (!out.is_empty()).then(|| {
        out.truncate(length - padding);
        out
    })
}

/// A kernel's output as text. The standard library's check is slow on anything but ASCII.
#[allow(unsafe_code)]
pub(super) fn into_text(bytes: Vec<u8>) -> Option<String> {
    simdutf8::basic::from_utf8(&bytes).ok()?;
    // SAFETY: the line above has checked these very bytes.
    Some(unsafe { String::from_utf8_unchecked(bytes) })
}
