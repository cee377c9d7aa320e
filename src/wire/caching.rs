//! What a format must say about its provider's prompt cache.

use crate::json::{Kind, Value};
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How many blocks before a marker an entry is looked for.
pub(crate) const BLOCKS_LOOKED_BACK: u32 = 20;
/// No marker stands deeper than in a block of a result of a message.
const MAX_MARKER_DEPTH: u8 = 2;

pub(crate) struct CacheApi {
    /// The top-level fields that the prompt is made of, and those that spoil the cache if they change. A dot
    /// leads to a member of one.
    pub fields: &'static [(&'static str, Section)],
    /// The members of a field for tools under which several stand.
    pub tool_lists: &'static [&'static str],
    /// Whether this model caches only up to markers.
    pub needs_markers: fn(&str) -> bool,
    /// The top-level field that is a marker for the last block.
    pub top_marker: Option<&'static str>,
    /// No model caches a prompt under the first size, and each caches one from the second on.
    pub min_tokens: [u64; 2],
    /// How long an entry lives at most, unless the request says otherwise.
    pub lifetime: Duration,
    /// A response leaves the cached count out when it is 0.
    pub omits_zero: bool,
}

impl CacheApi {
    /// A cache that needs no markers, and of which nothing is promised. A format states what differs.
    pub(super) const USUAL: Self = Self {
        fields: &[],
        tool_lists: &[],
        needs_markers: |_| false,
        top_marker: None,
        min_tokens: [0, 0],
        lifetime: DAY,
        omits_zero: false,
    };
}

/// The parts of a request, in the order in which a cache takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Section {
    Tools,
    System,
    /// A field that is no text, but that the cache goes by.
    Option,
    /// The same, for Claude behind a gateway.
    ClaudesOption,
    History,
}

/// Whether a tool is loaded on demand, and so stays out of the cached prompt of a server that can do that.
pub(crate) fn is_deferred(tool: Value) -> bool {
    tool.get("defer_loading").raw() == "true"
}

/// The line in which Claude Code hashes each request. Only Anthropic leaves it out of the prompt.
pub(crate) fn is_billing_line(item: Value) -> bool {
    item.get("text")
        .or(item)
        .raw()
        .starts_with("\"x-anthropic-billing-header:")
}

pub(crate) fn is_claude(model: &str) -> bool {
    model.to_ascii_lowercase().contains("claude")
}

/// The steps in which a model's hits end, in tokens. A smaller loss means nothing.
pub(crate) fn cache_step(model: &str) -> u64 {
    if model.contains("gpt-5.5") { 2048 } else { 256 }
}

/// The blocks of a tool, a system text or a message, and the markers among them.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ItemBlocks {
    pub count: u16,
    /// The same, if a run of calls or of results counts as one, as on Anthropic's own API.
    pub runs: u16,
    pub short_markers: u8,
    pub long_markers: u8,
}

impl ItemBlocks {
    pub fn of(item: Value) -> Self {
        let mut blocks = Self::default();
        blocks.read(item, 0);
        Self {
            count: blocks.count.max(1),
            runs: blocks.runs.max(1),
            ..blocks
        }
    }

    fn read(&mut self, value: Value, depth: u8) {
        let [content, output, claudes, bedrocks, openais] = value.fields([
            "content",
            "output",
            "cache_control",
            "cachePoint",
            "prompt_cache_breakpoint",
        ]);
        let marker = claudes.or(bedrocks).or(openais);
        if marker.is_set() {
            let count = if marker.get("ttl").is("1h") {
                &mut self.long_markers
            } else {
                &mut self.short_markers
            };
            *count = count.saturating_add(1);
        }
        let list = content.or(output);
        if list.kind() != Kind::Array || depth == MAX_MARKER_DEPTH {
            return;
        }
        let mut was_of_tool = false;
        list.each_element(|block| {
            if depth == 0 {
                let kind = block.get("type");
                let is_of_tool = kind.is("tool_use") || kind.is("tool_result");
                self.count = self.count.saturating_add(1);
                self.runs = self
                    .runs
                    .saturating_add(u16::from(!(is_of_tool && was_of_tool)));
                was_of_tool = is_of_tool;
            }
            self.read(block, depth + 1);
        });
    }

    pub fn markers(self) -> u32 {
        u32::from(self.short_markers) + u32::from(self.long_markers)
    }
}

/// What a request asks of the cache.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct CacheTerms {
    pub needs_markers: bool,
    /// How many it has, by their lifetime.
    pub short_markers: u32,
    pub long_markers: u32,
    /// One of them is at the top level, and so stands on the last block.
    pub has_top_marker: bool,
    /// The request asks for OpenAI's markers, which have no lifetime of their own.
    is_explicit: bool,
    /// How long entries stay at least, and at most, where the request says so.
    pub min_lifetime: Option<Duration>,
    max_lifetime: Option<Duration>,
}

impl CacheTerms {
    /// Looks at a top-level field.
    pub fn take(&mut self, api: &CacheApi, key: &str, value: Value) {
        let stated = |value: Value| {
            value
                .is_set()
                .then(|| duration(value.raw()).unwrap_or(Duration::MAX))
        };
        match key {
            _ if api.top_marker == Some(key) && value.is_set() => {
                self.has_top_marker = true;
                *(if value.get("ttl").is("1h") {
                    &mut self.long_markers
                } else {
                    &mut self.short_markers
                }) += 1;
            }
            "prompt_cache_options" => {
                self.is_explicit = value.get("mode").is("explicit");
                self.needs_markers |= self.is_explicit;
                self.min_lifetime = stated(value.get("ttl"));
            }
            "prompt_cache_retention" if value.is("in_memory") => self.max_lifetime = Some(HOUR),
            "prompt_cache_retention" | "keep_alive" => self.max_lifetime = stated(value),
            _ => {}
        }
    }

    pub fn add(&mut self, blocks: ItemBlocks) {
        self.short_markers += u32::from(blocks.short_markers);
        self.long_markers += u32::from(blocks.long_markers);
    }

    pub fn markers(&self) -> u32 {
        self.short_markers + self.long_markers
    }

    /// Whether the markers are Claude's, which set lifetimes and look back.
    pub fn has_claudes_markers(&self) -> bool {
        self.markers() > 0 && !self.is_explicit && self.min_lifetime.is_none()
    }

    /// How long its shortest-lived and its longest-lived part stay at most.
    pub fn lifetimes(&self, api: &CacheApi) -> [Duration; 2] {
        if !self.has_claudes_markers() || !(self.needs_markers || self.long_markers > 0) {
            return [self.max_lifetime.unwrap_or(api.lifetime); 2];
        }
        let lifetime = |is_long| if is_long { HOUR } else { 5 * MINUTE };
        [
            lifetime(self.short_markers == 0),
            lifetime(self.long_markers > 0),
        ]
    }
}

/// `"30m"`, `"12h"`, or a number of seconds.
fn duration(raw: &str) -> Option<Duration> {
    let text = raw.trim_matches('"');
    let number = text.trim_end_matches(['s', 'm', 'h']);
    let unit = match &text[number.len()..] {
        "h" => HOUR,
        "m" => MINUTE,
        "s" | "" => Duration::from_secs(1),
        _ => return None,
    };
    unit.checked_mul(number.parse().ok()?)
}
