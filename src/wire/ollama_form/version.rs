//! Ollama's versions differ in how they read a few parts of a request.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OllamaVersion([u32; 3]);

impl OllamaVersion {
    /// For a server that does not tell.
    pub const NEWEST: Self = Self([u32::MAX; 3]);

    /// On Responses, from these versions on: a namespace's members are tools,
    pub(super) const NAMESPACES: Self = Self([0, 32, 7]);
    /// `web_search` is a function, and a text between a call and its result joins the call's message,
    pub(super) const WEB_SEARCH: Self = Self([0, 32, 12]);
    /// and `tool_search` is a function, and a call's name has its namespace.
    pub(super) const TOOL_SEARCH: Self = Self([0, 34, 0]);
    /// On Chat, a result's parts are one message. That began after 0.34.4, and by 0.40.3.
    pub(super) const JOINED_RESULTS: Self = Self([0, 35, 0]);

    /// From the answer to `/api/version`. `None` for a build from source, which calls itself 0.0.0.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let answer: Value = serde_json::from_slice(answer).ok()?;
        let mut numbers = answer["version"].as_str()?.split(['.', '-']);
        let mut next = || numbers.next()?.parse().ok();
        let version = [next()?, next()?, next()?];
        (version != [0; 3]).then_some(Self(version))
    }
}
