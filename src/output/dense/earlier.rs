//! The earlier results of one request, as they are sent, and references to them.
//!
//! A reference names the tool and counts its calls, because many models never see call ids. It also quotes the
//! first words, because models count badly.

use super::lines::{self, GAIN};
use crate::json::offset_in;
use rapidhash::v3::rapidhash_v3;
use std::borrow::Cow;
use std::collections::HashMap;

/// The least lines and bytes in a passage.
const LEAST_LINES: usize = 4;
const LEAST_BYTES: usize = 160;
/// Later passages are not remembered.
const MOST_PASSAGES: usize = 1 << 18;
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
struct Place {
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
    passages: HashMap<u64, [Place; 2]>,
}

impl<'a> Earlier<'a> {
    pub fn add(&mut self, source: Source, text: Cow<'a, str>) {
        let is_nameable =
            (1..=128).contains(&source.tool.len()) && !source.tool.contains(|c| c <= ' ');
        if text.len() < LEAST_BYTES || !is_nameable {
            return;
        }
        // No text that is looked up holds a reference, so one that does is never found.
        self.whole
            .entry(rapidhash_v3(text.as_bytes()))
            .or_insert(self.texts.len());
        let lines = lines::split(&text).unwrap_or_default();
        for (index, window) in lines
            .windows(LEAST_LINES)
            .enumerate()
            .take(MOST_PASSAGES - self.passages.len())
        {
            let place = Place {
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

    /// A reference, if an earlier result has this very text.
    pub(super) fn same_result(&self, text: &str) -> Option<String> {
        let (name, _) = self
            .texts
            .get(*self.whole.get(&rapidhash_v3(text.as_bytes()))?)
            .filter(|(_, earlier)| earlier == text)?;
        Some(format!("[same as {name}: {}]", opening(text)))
            .filter(|note| text.len() > GAIN * note.len())
    }

    /// The text with references in place of the passages that stand in earlier results.
    pub(super) fn refer(&self, text: &str) -> Option<String> {
        lines::rewrite(text, |rest| {
            self.same_lines(rest)
                .map_or((lines::group(rest), None), |(count, note)| {
                    (count, Some(note))
                })
        })
    }

    /// How many of the first lines stand in an earlier result, and a reference to them, if that pays.
    ///
    /// `lines` holds no reference, so a passage that matches is there in full.
    fn same_lines(&self, lines: &[&str]) -> Option<(usize, String)> {
        let window = lines
            .get(..LEAST_LINES)
            .filter(|window| !window[0].trim_ascii().is_empty())?;
        let length = |place: &Place| {
            let theirs = self.texts[place.text as usize].1[place.offset as usize..].split('\n');
            let same = lines
                .iter()
                .zip(theirs)
                .take_while(|(ours, theirs)| *ours == theirs)
                .count();
            // A note stays with its lines.
            let ends = std::iter::successors(Some(0), |&end| {
                (end < same).then(|| end + lines::group(&lines[end..]))
            });
            ends.take_while(|&end| end <= same).last().unwrap_or(0)
        };
        let (count, place) = self
            .passages
            .get(&hash(window))?
            .iter()
            .rev()
            .map(|place| (length(place), place))
            .max_by_key(|found| found.0)?;
        let bytes: usize = lines[..count].iter().map(|line| line.len() + 1).sum();
        if count < LEAST_LINES || bytes < LEAST_BYTES {
            return None;
        }
        let name = &self.texts[place.text as usize].0;
        let note = format!(
            "[{count} lines as in {name}, from line {}: {}]",
            place.line,
            opening(lines[0])
        );
        (bytes > GAIN * note.len()).then_some((count, note))
    }
}

fn hash(lines: &[&str]) -> u64 {
    lines.iter().fold(0, |sum: u64, line| {
        sum.rotate_left(17) ^ rapidhash_v3(line.as_bytes())
    })
}

fn opening(text: &str) -> String {
    let first = text
        .trim_ascii_start()
        .chars()
        .take_while(|&c| c >= ' ' || c == '\t')
        .take(QUOTED_CHARS);
    first.chain(['…']).collect()
}
