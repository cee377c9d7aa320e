//! What a format must say about itself.

use super::caching::CacheApi;
use super::errors::ErrorApi;
use super::event::Out;
use super::server::Server;
use crate::json::Value;
use serde::{Deserialize, Serialize};

/// All that is particular to one format.
pub(crate) struct Api {
    /// What a URL path is for, if it is this format's.
    pub route: fn(&str) -> Option<Purpose>,
    /// How strongly a top-level field, or an element of one, points to this format.
    pub sign: fn(&str, Value) -> Sign,
    /// Tells what a top-level field, or an element of one, holds.
    pub read: for<'a> fn(&str, Value<'_, 'a>, &mut Out<'_, 'a>),
    /// Top-level fields that hold the conversation, or that don't change how it is rendered.
    pub harmless: &'static [&'static str],
    /// The top-level field under which some hosts put the whole request.
    pub wrapper: Option<&'static str>,
    /// Servers of open models speak it, and their chat templates may leave parts out.
    pub has_open_templates: bool,
    /// The kind of server that the format alone gives away.
    pub server: Server,
    /// A stream states its usage only if the request asks for that.
    pub hides_usage: bool,
    pub response: ResponseApi,
    pub errors: &'static ErrorApi,
    pub cache: &'static CacheApi,
}

/// What a path is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Generate,
    /// Generates too, but other vendors' bodies go to the same path.
    GenerateShared,
    /// Counts, caches or queues. Such a request is rewritten like the real one, and never judged.
    Prepare,
    /// Embeds documents. Such a request is judged, and never rewritten.
    Embed,
    /// Continues a bare text. It too is judged, and never rewritten.
    Complete,
}

/// How strongly a field points to a format, when the URL is not known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    None,
    /// It counts only if nothing else does.
    Faint,
    /// Several formats have it, and this is the commonest of them.
    Common,
    Likely,
    Certain,
}

/// Where a format's responses state the prompt's size, and how they end.
#[derive(Clone, Copy)]
pub(crate) struct ResponseApi {
    /// The member that holds an event's type.
    pub type_key: &'static str,
    /// The members of an event that matter, besides those that matter in every format.
    pub members: &'static [&'static str],
    /// Objects that hold such members in their turn.
    pub wrappers: &'static [&'static str],
    /// An event that holds none of these says nothing of usage, failure or the stream's end.
    pub needles: &'static [&'static str],
    /// The path from an event to its usage object.
    pub usage: &'static [&'static str],
    /// Paths within the usage object whose counts add up to the whole prompt.
    pub size_parts: &'static [&'static [&'static str]],
    /// The path from an event to a count that stands in for the first part, if none has come.
    pub spare_size: Option<&'static [&'static str]>,
    /// The path within the usage object to the first pass's prompt. If the size differs, it sums several passes.
    pub first_pass_size: Option<&'static [&'static str]>,
    /// Paths from the usage object, or else from the event, to the tokens read from the cache and to
    /// those written to it. The first that is there counts.
    pub cached: &'static [&'static [&'static str]],
    pub written: &'static [&'static [&'static str]],
    /// Paths within the usage object whose counts add up to the reply.
    pub reply_parts: &'static [&'static [&'static str]],
    pub end: StreamEnd,
}

impl ResponseApi {
    /// What most formats have. A format states the rest, so a new field changes only the formats that need it.
    pub(super) const USUAL: Self = Self {
        type_key: "type",
        members: &["usage"],
        wrappers: &[],
        needles: &[],
        usage: &["usage"],
        size_parts: &[],
        spare_size: None,
        first_pass_size: None,
        cached: &[],
        written: &[],
        reply_parts: &[],
        end: StreamEnd::Usage,
    };
}

/// What ends a stream, besides `[DONE]` and the end of a JSON array.
#[derive(Clone, Copy)]
pub(crate) enum StreamEnd {
    /// An event whose type is one of these.
    EventType(&'static [&'static str]),
    /// An event that has this member, and states the size.
    SizeBeside(&'static str),
    /// A line of JSON in which this member is `true`. A plain response is one such line.
    LineWith(&'static str),
    /// The usage comes last, so a stream that closes after it is whole.
    Usage,
    /// Bedrock's `metadata` frame.
    MetadataFrame,
}
