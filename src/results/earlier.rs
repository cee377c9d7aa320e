//! The earlier results of one request, as they are sent, and references to them.
//!
//! A reference names the tool and counts its calls, because many models never see call ids. It also quotes the
//! first words, because models count badly.

use super::notes;
use crate::json::offset_in;
use rapidhash::v3::rapidhash_v3;
use std::borrow::Cow;
use std::collections::HashMap;

/// The least lines and bytes in a passage.
pub(super) const LEAST_LINES: usize = 4;
pub(super) const LEAST_BYTES: usize = 160;
/// Later passages are not remembered.
const MOST_PASSAGES: usize = 1 << 18;
const MOST_TOOL_NAME_BYTES: usize = 128;
const QUOTED_CHARS: usize = 24;

/// Which text of the request.
pub(crate) struct Source<'n> {
    pub tool: &'n str,
    /// Among this tool's calls, from 1.
    pub call: usize,
    /// Among this call's texts, from 1.
    pub part: usize,
}

#[derive(Clone, Copy)]
struct LinePlace {
    text: u32,
    line: u32,
    offset: u32,
}

#[derive(Default)]
pub(crate) struct Earlier<'a> {
    /// Each text with its name.
    texts: Vec<(String, Cow<'a, str>)>,
    whole: HashMap<u64, usize>,
    /// The first and the latest place of each few lines.
    passages: HashMap<u64, [LinePlace; 2]>,
}

impl<'a> Earlier<'a> {
    pub fn add(&mut self, source: Source, text: Cow<'a, str>) {
        let is_nameable = (1..=MOST_TOOL_NAME_BYTES).contains(&source.tool.len())
            && !source.tool.contains(|c| c <= ' ');
        if text.len() < LEAST_BYTES || !is_nameable {
            return;
        }
        // No text that is looked up holds a reference, so one that does is never found.
        self.whole
            .entry(rapidhash_v3(text.as_bytes()))
            .or_insert(self.texts.len());
        let lines = notes::split(&text).unwrap_or_default();
        for (index, window) in lines
            .windows(LEAST_LINES)
            .enumerate()
            .take(MOST_PASSAGES - self.passages.len())
        {
            let place = LinePlace {
                text: self.texts.len() as u32,
                line: index as u32 + 1,
                offset: offset_in(&text, window[0]) as u32,
            };
            self.passages.entry(hash(window)).or_insert([place; 2])[1] = place;
        }
        let part = if source.part > 1 {
            format!(", part {}", source.part)
        } else {
            String::new()
        };
        self.texts.push((
            format!("the result of {} call {}{part}", source.tool, source.call),
            text,
        ));
    }

    /// The name of the first result that has this very text.
    pub(super) fn name_of(&self, text: &str) -> Option<&str> {
        let index = *self.whole.get(&rapidhash_v3(text.as_bytes()))?;
        let (name, earlier) = self.texts.get(index)?;
        (earlier == text).then_some(name)
    }

    /// The latest and the first passage that may start with these [`LEAST_LINES`] lines.
    pub(super) fn passages(&self, start: &[&str]) -> impl Iterator<Item = Passage<'_>> {
        let places = self.passages.get(&hash(start)).into_iter().flatten().rev();
        places.map(|place| {
            let (name, text) = &self.texts[place.text as usize];
            Passage {
                name,
                line: place.line,
                text: &text[place.offset as usize..],
            }
        })
    }
}

/// An earlier result from one of its lines on.
pub(super) struct Passage<'e> {
    pub name: &'e str,
    pub line: u32,
    pub text: &'e str,
}

fn hash(lines: &[&str]) -> u64 {
    lines.iter().fold(0, |sum: u64, line| {
        sum.rotate_left(17) ^ rapidhash_v3(line.as_bytes())
    })
}

/// The first words, which a reference quotes.
pub(super) fn opening(text: &str) -> String {
    let first = text
        .trim_ascii_start()
        .chars()
        .take_while(|&c| c >= ' ' || c == '\t')
        .take(QUOTED_CHARS);
    first.chain(['…']).collect()
}
