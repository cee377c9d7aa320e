//! What single texts of a request say about its size.

use super::floor::{self, Measure};
use crate::json::Literal;
use memchr::memmem::Finder;
use std::sync::LazyLock;

/// A tag's angle brackets may be escaped, but hardly its letters.
pub(super) fn may_hold_reasoning(text: Literal) -> bool {
    static THINK: LazyLock<[Finder; 2]> = LazyLock::new(|| ["think", "THINK"].map(Finder::new));

    THINK
        .iter()
        .any(|finder| finder.find(text.0.as_bytes()).is_some())
}

/// Servers parse a call's arguments and write them out in their own way, so only their words are sure.
pub(super) fn measure_arguments(raw: &str) -> Measure {
    let text = Literal::unquote(raw);
    // Seeing through the escapes of a whole JSON text does so for each string in it. In free text, it can only
    // lose a word.
    floor::measure_literal(Literal(&text))
        .unwrap_or_else(|| floor::measure(&Literal(&text).decode_lossy()))
}

/// The length of the `<think>` part that an assistant's text starts with, which servers take out.
pub(super) fn inline_reasoning(text: &str) -> usize {
    let tags = [
        ("<think>", "</think>"),
        ("<thinking>", "</thinking>"),
        ("[THINK]", "[/THINK]"),
    ];
    let end = |(open, close): (&str, &str)| {
        let find = |tag: &str| memchr::memmem::find_iter(text.as_bytes(), tag).last();
        match (find(open), find(close)) {
            (opened, Some(closed)) if opened < Some(closed) => closed + close.len(),
            (None, _) => 0,
            _ => text.len(),
        }
    };
    tags.into_iter().map(end).max().unwrap_or(0)
}

/// The Unicode block that most of a sample of the text's characters outside ASCII are in.
pub(super) fn script(text: &str) -> u32 {
    /// Near enough, each script has a block of 128 code points.
    const BLOCK_BITS: u32 = 7;
    const CHINESE_AND_JAPANESE: u32 = 0x3000;
    const KOREAN: u32 = 0xac00;
    const SAMPLE_CHARS: usize = 33;

    let block = |character: char| match u32::from(character) {
        CHINESE_AND_JAPANESE..0xa000 | 0xff00..0xfff0 => CHINESE_AND_JAPANESE >> BLOCK_BITS,
        KOREAN..0xd7b0 => KOREAN >> BLOCK_BITS,
        code => code >> BLOCK_BITS,
    };
    let mut sample: Vec<u32> = text
        .chars()
        .filter(|character| !character.is_ascii())
        .take(SAMPLE_CHARS)
        .map(block)
        .collect();
    sample.sort_unstable();
    sample.get(sample.len() / 2).copied().unwrap_or(0)
}
