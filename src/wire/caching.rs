//! What a format must say about its provider's prompt cache.

use crate::base::chars;
use crate::json::Value;
use memchr::memmem;
use std::time::Duration;

pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub(super) const HOUR: Duration = Duration::from_secs(60 * 60);
pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A marker's `ttl` stands within this many bytes of its key.
const MARKER_BYTES: usize = 80;

pub(crate) struct CacheApi {
    /// The top-level fields that the prompt is made of, and those that spoil the cache if they change.
    pub fields: &'static [(&'static str, Section)],
    /// The members of a field for tools under which several stand.
    pub tool_lists: &'static [&'static str],
    /// The key of the markers that say what to cache, if this model caches only by them.
    pub marker: fn(&str) -> Option<&'static str>,
    /// No model caches a prompt under the first size, and each caches one from the second on.
    pub least_tokens: [u64; 2],
    /// How long an entry lives at most, unless the request says otherwise.
    pub lifetime: Duration,
    /// A response leaves the cached count out when it is 0.
    pub omits_zero: bool,
}

/// The parts of a request, in the order in which a cache takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Tools,
    System,
    /// A field that is no text, but that the cache goes by.
    Option,
    History,
}

/// Whether an item stays out of the cached prompt: a tool that is loaded on demand, or the line in
/// which Claude Code hashes each request.
pub(crate) fn is_outside_prompt(section: Section, item: Value) -> bool {
    match section {
        Section::Tools => item.get("defer_loading").raw() == "true",
        Section::System => item
            .get("text")
            .or(item)
            .raw()
            .starts_with("\"x-anthropic-billing-header:"),
        Section::Option => !item.is_set(),
        Section::History => false,
    }
}

/// The marker of Claude's models, also behind a gateway.
pub(super) fn claudes_marker(model: &str) -> Option<&'static str> {
    model.contains("claude").then_some("\"cache_control\"")
}

/// What a request asks of the cache.
#[derive(Clone, Copy, Default)]
pub(crate) struct CacheTerms {
    /// `None` if the cache needs no markers.
    pub has_markers: Option<bool>,
    /// How long its shortest-lived and its longest-lived part stay at most, if it says so.
    pub lifetimes: Option<[Duration; 2]>,
}

impl CacheTerms {
    /// Looks at a top-level field.
    pub fn take(&mut self, key: &str, value: Value) {
        let stated = match key {
            "prompt_cache_options" => {
                if value.get("mode").is("explicit") {
                    self.has_markers = Some(false);
                }
                value.get("ttl")
            }
            "prompt_cache_retention" | "keep_alive" => value,
            _ => return,
        };
        if stated.is_set() && !stated.is("in_memory") {
            self.lifetimes = Some([duration(stated.raw()).unwrap_or(Duration::MAX); 2]);
        }
    }

    /// Looks for markers. A key's closing quote has no backslash before it, so no text is taken for one.
    pub fn find_markers(&mut self, api: &CacheApi, model: &str, body: &str) {
        let explicit = self.has_markers.map(|_| "\"prompt_cache_breakpoint\"");
        let Some(key) = explicit.or((api.marker)(model)) else {
            return;
        };
        self.has_markers = Some(false);
        for at in memmem::find_iter(body.as_bytes(), key) {
            let rest = body[at + key.len()..].trim_start_matches([':', ' ', '\n', '\r', '\t']);
            if rest.starts_with("null") {
                continue;
            }
            self.has_markers = Some(true);
            if explicit.is_none() {
                let marker = rest[..chars::boundary_before(rest, MARKER_BYTES)]
                    .split('}')
                    .next();
                let lifetime = if marker.is_some_and(|marker| marker.contains("\"1h\"")) {
                    HOUR
                } else {
                    5 * MINUTE
                };
                let [shortest, longest] = self.lifetimes.unwrap_or([lifetime; 2]);
                self.lifetimes = Some([shortest.min(lifetime), longest.max(lifetime)]);
            }
        }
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
