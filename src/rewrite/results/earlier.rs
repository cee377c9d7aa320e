//! The earlier results of one request, as they are sent, for references to point to.
//!
//! A reference names the tool and counts its calls, because many models never see call ids. It also
//! quotes the first words, because models count badly.

use super::quotes::RunCounts;
use crate::base::growth::push_bounded;
use crate::base::hash::FastHashMap;
use crate::json::Literal;
use crate::simd::scan;
use rapidhash::v3::rapidhash_v3;
use std::borrow::Cow;
use std::cell::RefCell;

/// The least lines and bytes in a passage.
pub(super) const MIN_LINES: usize = 4;
pub(super) const MIN_BYTES: usize = 160;
/// One passage is remembered for this many bytes, which bounds the memory where lines are short.
const BYTES_PER_PASSAGE: usize = 24;
const FREE_PASSAGES: usize = 1024;
const MAX_PASSAGES: usize = 1 << 18;
const MAX_TOOL_NAME_BYTES: usize = 128;
/// Lines are counted ahead up to each multiple of this many bytes.
const LINE_MARK_BYTES: usize = 4096;
/// A shorter text holds no quote.
const MIN_QUOTED_BYTES: usize = 16;

/// Which text of the request.
pub(crate) struct Source<'n> {
    pub tool: &'n str,
    /// Among this tool's calls, from 1.
    pub call: u32,
    /// Among this call's texts, from 1, unless it is the whole result.
    pub part: Option<u32>,
}

struct NamedText<'a> {
    name: Box<str>,
    text: Cow<'a, str>,
    /// The length of all the named texts before it.
    start: usize,
    line_marks: Box<[u32]>,
}

/// A text that a quote may fit, although no reference points to it.
enum OtherText<'a> {
    Plain(Cow<'a, str>),
    Escaped(Literal<'a>),
}

#[derive(Default)]
pub(crate) struct Earlier<'a> {
    texts: Vec<NamedText<'a>>,
    named_bytes: usize,
    others: Vec<OtherText<'a>>,
    other_bytes: usize,
    whole: FastHashMap<u32, u32>,
    /// The first place of each few lines, counted through all the named texts.
    passages: FastHashMap<u32, u32>,
    /// Brought up to date when a quote is needed, which in most requests is never.
    quotes: RefCell<QuoteIndex>,
}

#[derive(Default)]
struct QuoteIndex {
    counts: RunCounts,
    texts: usize,
    others: usize,
}

impl<'a> Earlier<'a> {
    pub fn add(&mut self, source: Option<Source>, mut text: Cow<'a, str>) {
        if let Cow::Owned(text) = &mut text {
            text.shrink_to_fit();
        }
        let is_nameable = |source: &Source| {
            (1..=MAX_TOOL_NAME_BYTES).contains(&source.tool.len())
                && !source.tool.contains(|c| c <= ' ')
        };
        match source.filter(is_nameable) {
            Some(source) if text.len() >= MIN_BYTES => self.add_named(&source, text),
            _ if text.len() < MIN_QUOTED_BYTES => {}
            _ => {
                self.other_bytes += text.len();
                push_bounded(&mut self.others, OtherText::Plain(text));
            }
        }
    }

    /// For a text that was left alone without being unescaped.
    pub fn add_unread(&mut self, text: Literal<'a>) {
        if text.0.len() >= MIN_QUOTED_BYTES {
            self.other_bytes += text.0.len();
            push_bounded(&mut self.others, OtherText::Escaped(text));
        }
    }

    fn add_named(&mut self, source: &Source, text: Cow<'a, str>) {
        let start = self.named_bytes;
        self.named_bytes += text.len();
        // No text that is looked up holds a reference, so one that does is never found.
        self.whole
            .entry(hash(&text))
            .or_insert(self.texts.len() as u32);
        let most = MAX_PASSAGES.min(FREE_PASSAGES + self.named_bytes / BYTES_PER_PASSAGE);
        let breaks = || scan::places(text.as_bytes(), [b'\n']);
        let line_starts = [0].into_iter().chain(breaks().map(|at| at + 1));
        let window_ends = breaks().chain([text.len()]).skip(MIN_LINES - 1);
        for (from, to) in line_starts.zip(window_ends) {
            if self.passages.len() >= most {
                break;
            }
            self.passages
                .entry(hash(&text[from..to]))
                .or_insert((start + from) as u32);
        }
        let mut lines = 0;
        let line_marks = text.as_bytes().chunks_exact(LINE_MARK_BYTES).map(|chunk| {
            lines += memchr::memchr_iter(b'\n', chunk).count() as u32;
            lines
        });
        let mut name = format!("the result of {} call {}", source.tool, source.call);
        if let Some(part) = source.part {
            name += &format!(", part {part}");
        }
        let named = NamedText {
            name: name.into(),
            line_marks: line_marks.collect(),
            text,
            start,
        };
        push_bounded(&mut self.texts, named);
    }

    /// The name of the first result that has this very text.
    pub(super) fn name_of(&self, text: &str) -> Option<&str> {
        let named = &self.texts[*self.whole.get(&hash(text))? as usize];
        (named.text == text).then_some(&named.name)
    }

    /// The first passage that starts with these [`MIN_LINES`] lines.
    pub(super) fn passage(&self, lines: &str) -> Option<Passage<'_>> {
        let place = *self.passages.get(&hash(lines))? as usize;
        let named = &self.texts[self.texts.partition_point(|named| named.start <= place) - 1];
        let passage = Passage {
            named,
            offset: place - named.start,
        };
        passage.text().starts_with(lines).then_some(passage)
    }

    /// The first words of a line of an earlier result, as many as it takes to fit no other place.
    pub(super) fn quote<'t>(&self, line: &'t str) -> Option<&'t str> {
        let index = &mut *self.quotes.borrow_mut();
        if index.counts.make_room(self.named_bytes + self.other_bytes) {
            index.texts = 0;
            index.others = 0;
        }
        for named in &self.texts[index.texts..] {
            index.counts.add(&named.text);
        }
        for other in &self.others[index.others..] {
            match other {
                OtherText::Plain(text) => index.counts.add(text),
                OtherText::Escaped(text) => index.counts.add(&text.decode_lossy()),
            }
        }
        index.texts = self.texts.len();
        index.others = self.others.len();
        index.counts.quote(line)
    }
}

/// An earlier result from one of its lines on.
#[derive(Clone, Copy)]
pub(super) struct Passage<'e> {
    named: &'e NamedText<'e>,
    offset: usize,
}

impl<'e> Passage<'e> {
    pub fn name(&self) -> &'e str {
        &self.named.name
    }

    pub fn text(&self) -> &'e str {
        &self.named.text[self.offset..]
    }

    /// The same result, from the line after these first bytes on.
    pub fn after(self, bytes: usize) -> Option<Self> {
        let offset = self.offset + bytes + 1;
        (offset <= self.named.text.len()).then_some(Self { offset, ..self })
    }

    pub fn whole_result(self) -> &'e str {
        &self.named.text
    }

    pub fn is_in_result_of(self, other: Self) -> bool {
        self.named.start == other.named.start
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        let marks = self.offset / LINE_MARK_BYTES;
        let before = self.named.line_marks[..marks]
            .last()
            .map_or(0, |&lines| lines as usize);
        let rest = &self.named.text.as_bytes()[marks * LINE_MARK_BYTES..self.offset];
        before + memchr::memchr_iter(b'\n', rest).count() + 1
    }
}

/// It is fixed, since a collision decides output bytes.
fn hash(text: &str) -> u32 {
    rapidhash_v3(text.as_bytes()) as u32
}
