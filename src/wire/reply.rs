//! What one event of a response says. A plain response is one event.

use super::api::{ResponseApi, StreamEnd};
use super::price_class::PriceClass;
use crate::json::{self, Value};

/// The members that matter in every format: those that tell of an error, of who answered, and of the price.
const COMMON_MEMBERS: [&str; 7] = [
    "error",
    "code",
    "id",
    "model",
    "provider",
    "service_tier",
    "system_fingerprint",
];
/// Where a usage has the writes that last an hour at Anthropic, or twelve at OpenAI.
const LONG_WRITES: [&[&str]; 2] = [
    &["cache_creation", "ephemeral_1h_input_tokens"],
    &[
        "input_tokens_details",
        "cache_write_tokens_details",
        "ttl_12h_tokens",
    ],
];
/// The most counts that a prompt's size is the sum of.
const MAX_SIZE_PARTS: usize = 3;
/// A count this large is no count of tokens.
const ABSURD_COUNT: f64 = 1e12;

impl ResponseApi {
    /// Whether a member must be kept for [`ReplyEvent`]. `is_nested` if it stands in a wrapper.
    pub fn wants(&self, key: &[u8], is_nested: bool) -> bool {
        let is_key = |member: &&str| member.as_bytes() == key;
        COMMON_MEMBERS.iter().any(is_key)
            || self.members.iter().any(is_key)
            || (is_key(&self.type_key) && !is_nested)
    }

    pub fn is_wrapper(&self, key: &[u8]) -> bool {
        self.wrappers
            .iter()
            .any(|wrapper| wrapper.as_bytes() == key)
    }
}

/// The members that a format wants of one event, as one flat object.
#[derive(Clone, Copy)]
pub(crate) struct ReplyEvent<'t, 'a> {
    pub api: &'static ResponseApi,
    pub members: Value<'t, 'a>,
}

/// The counts that one event states.
#[derive(Clone, Copy, Default)]
pub(crate) struct StatedCounts {
    /// They add up to the prompt's size.
    pub size_parts: [Option<u64>; MAX_SIZE_PARTS],
    pub cached: Option<u64>,
    pub written: Option<u64>,
    pub written_for_long: Option<u64>,
    pub reply: Option<u64>,
    /// The prompt's size as llama.cpp's `timings` give it: the tokens that it read, and those from its cache.
    pub timed_size: Option<u64>,
}

impl StatedCounts {
    /// These counts, and an earlier event's where this one has none.
    pub fn or(self, earlier: Self) -> Self {
        Self {
            size_parts: std::array::from_fn(|part| {
                self.size_parts[part].or(earlier.size_parts[part])
            }),
            cached: self.cached.or(earlier.cached),
            written: self.written.or(earlier.written),
            written_for_long: self.written_for_long.or(earlier.written_for_long),
            reply: self.reply.or(earlier.reply),
            timed_size: self.timed_size.or(earlier.timed_size),
        }
    }
}

/// Who answered. A router may choose anew for each request.
pub(crate) struct Origin<'a> {
    /// The model and the provider as JSON, if a model is named.
    pub names: Option<[&'a str; 2]>,
    pub is_ollama: bool,
}

impl<'t, 'a> ReplyEvent<'t, 'a> {
    pub fn is_error(self) -> bool {
        let [kind, error] = self.members.fields([self.api.type_key, "error"]);
        error.is_set() || kind.is("error")
    }

    fn usage(self) -> Value<'t, 'a> {
        follow(self.members, self.api.usage)
    }

    /// Whether the server ran tools of its own, so that the counts cover several passes.
    pub fn sums_passes(self) -> bool {
        let [tool_uses, searches, sources] =
            self.usage()
                .fields(["server_tool_use", "num_search_queries", "num_sources_used"]);
        let mut uses = tool_uses.values().chain([searches, sources]);
        let stated = |path: &[&str]| count(follow(self.usage(), path));
        let first_pass = self.api.first_pass_size.and_then(stated);
        self.passes().count() > 1
            || uses.any(|uses| count(uses).is_some_and(|uses| uses > 0))
            || first_pass.is_some_and(|size| size > 0 && Some(size) < self.counts().size_parts[0])
    }

    fn passes(self) -> impl Iterator<Item = Value<'t, 'a>> {
        self.usage().get("iterations").elements()
    }

    /// The counts of each pass that is listed, and whether the request's own model made it.
    pub fn listed_passes(self) -> impl Iterator<Item = (StatedCounts, bool)> {
        self.passes()
            .map(move |pass| (self.counts_in(pass), pass.get("type").is("message")))
    }

    /// Of several passes, the last one that wrote the reply has the real size.
    pub fn counts(self) -> StatedCounts {
        let last_pass = self.listed_passes().filter(|(_, is_own)| *is_own).last();
        last_pass.map_or_else(|| self.counts_in(self.usage()), |(counts, _)| counts)
    }

    fn counts_in(self, usage: Value) -> StatedCounts {
        let stated = |path: &&[&str]| {
            count(follow(usage, path)).or_else(|| count(follow(self.members, path)))
        };
        let mut size_parts = [None; MAX_SIZE_PARTS];
        for (part, path) in size_parts.iter_mut().zip(self.api.size_parts) {
            *part = count(follow(usage, path));
        }
        let timings = self.members.get("timings");
        let [read, from_cache] = timings.fields(["prompt_n", "cache_n"]).map(count);
        StatedCounts {
            size_parts,
            timed_size: read.zip(from_cache).map(|(read, cached)| read + cached),
            cached: self.api.cached.iter().find_map(stated),
            written: self.api.written.iter().find_map(stated),
            written_for_long: LONG_WRITES
                .iter()
                .find_map(|path| count(follow(usage, path))),
            reply: self
                .api
                .reply_parts
                .iter()
                .filter_map(|path| count(follow(usage, path)))
                .reduce(|sum, part| sum + part),
        }
    }

    /// `so_far` is what the earlier events have said.
    pub fn price_class(self, so_far: PriceClass) -> PriceClass {
        so_far.with(self.members).with(self.usage())
    }

    /// Whether it comes before the reply, where gateways state a fixed count or a guess.
    pub fn opens_stream(self) -> bool {
        self.members.get("type").is("message_start")
    }

    pub fn spare_size(self) -> Option<u64> {
        count(follow(self.members, self.api.spare_size?))
    }

    pub fn origin(self) -> Origin<'a> {
        let [model, version, provider] = self.members.fields(["model", "modelVersion", "provider"]);
        let model = model.or(version);
        Origin {
            names: model.is_set().then(|| [model.raw(), provider.raw()]),
            is_ollama: is_from_ollama(self.members),
        }
    }

    /// `is_last` if the framing knows that no other event follows.
    pub fn ends_response(self, is_last: bool, states_size: bool) -> bool {
        match self.api.end {
            StreamEnd::LineWith(key) => self.members.get(key).raw() == "true",
            _ if is_last => true,
            StreamEnd::EventType(last_types) => {
                let kind = self.members.get(self.api.type_key);
                last_types.iter().any(|last| kind.is(last))
            }
            StreamEnd::SizeBeside(key) => states_size && self.members.get(key).is_set(),
            StreamEnd::Usage | StreamEnd::MetadataFrame => false,
        }
    }
}

/// Whether a response in another vendor's format comes from Ollama. Its Chat route has a
/// fingerprint, and its Anthropic and Responses routes have ids of their own kind.
fn is_from_ollama(event: Value) -> bool {
    const MESSAGE_ID_DIGITS: usize = 24;
    const MAX_RESPONSE_ID_DIGITS: usize = 6;

    let [id, content_hash] = event.fields(["id", "system_fingerprint"]);
    let id = id.literal().unwrap_or_default().0;
    let is_message_id = id.strip_prefix("msg_").is_some_and(|digits| {
        digits.len() == MESSAGE_ID_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    let is_response_id = id.strip_prefix("resp_").is_some_and(|digits| {
        (1..=MAX_RESPONSE_ID_DIGITS).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    content_hash.is("fp_ollama") || is_message_id || is_response_id
}

fn follow<'t, 'a>(start: Value<'t, 'a>, path: &[&str]) -> Value<'t, 'a> {
    path.iter().fold(start, |value, key| value.get(key))
}

/// Cohere writes its counts as floats.
pub(super) fn count(value: Value) -> Option<u64> {
    let number = json::number(value.raw())?;
    (0.0..ABSURD_COUNT)
        .contains(&number)
        .then_some(number as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Format;

    #[test]
    fn no_event_with_a_size_or_an_end_is_taken_for_ordinary() {
        for api in Format::ALL.iter().map(|format| &format.api().response) {
            assert!(api.size_parts.len() <= MAX_SIZE_PARTS);
            let last_types = match api.end {
                StreamEnd::EventType(last_types) => last_types,
                _ => &[],
            };
            for word in api
                .size_parts
                .iter()
                .filter_map(|path| path.last())
                .chain(last_types)
            {
                assert!(
                    api.needles.iter().any(|needle| word.contains(needle)),
                    "{word}"
                );
            }
        }
    }
}
