//! The settings, and what follows from them.

use super::fold::FoldMessages;
use super::pattern;
use super::profile::{Profile, ProfileSpec};
use super::routes::Routes;
use super::rules::{Rule, Rules, Target};
use super::switches::RuleSwitches;
use crate::base::platform;
use crate::base::reason::Reason;
use crate::wire::{Format, Route, Server};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::num::NonZeroU64;

const DEFAULT_BODY_BYTES: usize = 128 << 20;
/// Positions in a body must fit 32 bits.
const MAX_BODY_BYTES: usize = 2 << 30;
const DEFAULT_ANCHOR_BYTES: usize = 16 << 20;

/// A profile, with changes to it. The order of the calls does not matter.
///
/// ```
/// use promptpress::{Profile, Rule, Settings};
///
/// let built = Settings::new().profile(Profile::Safe).rule(Rule::TrailingBlanks, false).leave_tool("sql_*");
/// let read = Settings::from_json(r#"{"rules": {"trailing_blanks": false}, "leave_tools": ["sql_*"]}"#)?;
/// assert_eq!(built, read);
/// # Ok::<(), promptpress::SettingsError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Settings {
    pub(crate) profile: Profile,
    #[serde(skip_serializing_if = "is_unstated")]
    schema_profile: Option<Profile>,
    #[serde(skip_serializing_if = "is_unstated")]
    result_profile: Option<Profile>,
    #[serde(skip_serializing_if = "is_unstated")]
    model_profiles: BTreeMap<String, Profile>,
    #[serde(skip_serializing_if = "is_unstated")]
    keep_shape: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(super) rules: RuleSwitches,
    #[serde(skip_serializing_if = "is_unstated")]
    limits: StatedLimits,
    #[serde(skip_serializing_if = "is_unstated")]
    leave_tools: Vec<String>,
    #[serde(skip_serializing_if = "is_unstated")]
    compact_tools: Vec<String>,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) routes: Routes,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) compact_unknown_calls: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) refuse_oversize: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) dry_run: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) server: Option<Server>,
    #[serde(skip_serializing_if = "is_unstated")]
    window: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) ask_for_usage: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) prevent_cut: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) grow_window: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) fold_messages: Option<FoldMessages>,
    /// `None` if it is not stated, since the program then has it on.
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) watch_cache: Option<bool>,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) mark_cache: bool,
    #[serde(skip_serializing_if = "is_unstated")]
    pub(crate) fail_on_cut: bool,
    /// A server may be asked what it is, also where cuts are allowed. Only the proxy sets it.
    #[serde(skip)]
    pub(crate) asks_server: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct StatedLimits {
    #[serde(skip_serializing_if = "is_unstated")]
    min_result_bytes: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    max_result_bytes: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    max_description_chars: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    max_body_bytes: Option<u64>,
    #[serde(skip_serializing_if = "is_unstated")]
    max_anchor_bytes: Option<u64>,
}

/// Settings that hold with 64 bits must open with 32 too, as in WebAssembly.
fn as_size(limit: u64) -> usize {
    limit.try_into().unwrap_or(usize::MAX)
}

/// What becomes of a prompt that is too long for Ollama's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnOverflow {
    /// Ollama cuts it.
    Allow,
    Refuse,
    /// It gets a window of up to so many tokens, and is refused past that.
    Grow(NonZeroU64),
}

fn is_unstated<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Settings {
    /// The `safe` profile as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// The profile to start from.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// The profile for requests to the models that match, in place of [`profile`](Self::profile).
    /// `*` stands for any characters; of several patterns that match, the longest counts.
    pub fn model_profile(mut self, model_pattern: impl Into<String>, profile: Profile) -> Self {
        self.model_profiles.insert(model_pattern.into(), profile);
        self
    }

    /// Keeps a result that is JSON as JSON, with the same keys and types, for a host that parses it
    /// later.
    pub fn keep_shape(mut self, keep: bool) -> Self {
        self.keep_shape = keep;
        self
    }

    /// Another profile for schemas alone.
    pub fn schema_profile(mut self, profile: Profile) -> Self {
        self.schema_profile = Some(profile);
        self
    }

    /// Another profile for results alone.
    pub fn result_profile(mut self, profile: Profile) -> Self {
        self.result_profile = Some(profile);
        self
    }

    /// Switches one rule on or off, whatever the profile says.
    pub fn rule(mut self, rule: Rule, on: bool) -> Self {
        self.rules.set(rule, on);
        self
    }

    /// The least size, in UTF-8 bytes, of a result that is compacted: 0, or 256 under `classic`.
    pub fn min_result_bytes(mut self, bytes: usize) -> Self {
        self.limits.min_result_bytes = Some(bytes as u64);
        self
    }

    /// The greatest size of a result that is compacted: 16 MiB, or 512 KiB under `classic`.
    pub fn max_result_bytes(mut self, bytes: usize) -> Self {
        self.limits.max_result_bytes = Some(bytes as u64);
        self
    }

    /// Where [`Rule::DescriptionCap`] cuts: 300 characters.
    pub fn max_description_chars(mut self, characters: usize) -> Self {
        self.limits.max_description_chars = Some(characters as u64);
        self
    }

    /// The greatest request body that is read: 128 MiB. It can be raised to 2 GiB.
    pub fn max_body_bytes(mut self, bytes: usize) -> Self {
        self.limits.max_body_bytes = Some(bytes as u64);
        self
    }

    /// Refuses a body over the limit, with status 413, instead of sending it unchanged. Sent unchanged, it
    /// would have another prefix than the conversation's earlier requests.
    pub fn refuse_oversize(mut self, refuse: bool) -> Self {
        self.refuse_oversize = refuse;
        self
    }

    /// Leaves alone the schemas and results of the tools that match. `*` stands for any characters.
    pub fn leave_tool(mut self, pattern: impl Into<String>) -> Self {
        self.leave_tools.push(pattern.into());
        self
    }

    /// Compacts the results of the tools that match even when they seem to be file text.
    pub fn compact_tool(mut self, pattern: impl Into<String>) -> Self {
        self.compact_tools.push(pattern.into());
        self
    }

    /// Compacts results whose call is not in the request, going by their content alone.
    pub fn compact_unknown_calls(mut self, compact: bool) -> Self {
        self.compact_unknown_calls = compact;
        self
    }

    /// Names the format of the URL paths that match. `*` stands for any characters; of several patterns that
    /// match, the longest counts.
    pub fn route(mut self, path_pattern: impl Into<String>, format: Format) -> Self {
        self.routes.0.insert(path_pattern.into(), format);
        self
    }

    /// Reports what would change in requests, and changes nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// The kind of server behind the requests. Unless it is stated, a server that is local, private or on
    /// plain HTTP gets no references, since it may drop what they point to.
    pub fn server(mut self, server: Server) -> Self {
        self.server = Some(server);
        self
    }

    /// States the server's context window, in tokens. Verdicts carry it, and the figures that a cut to it
    /// leaves are then suspected. A request's own `num_ctx` goes before it.
    pub fn window(mut self, tokens: u64) -> Self {
        self.window = (tokens > 0).then_some(tokens);
        self
    }

    /// Asks an OpenAI-style stream for its usage when the client didn't, and takes that event out of the
    /// response again. Without usage there is no verdict. Mistral's API has no such field.
    pub fn ask_for_usage(mut self, ask: bool) -> Self {
        self.ask_for_usage = ask;
        self
    }

    /// Refuses a prompt that Ollama would cut, and leaves its window as it is. It goes before
    /// [`grow_window`](Self::grow_window).
    pub fn prevent_cut(mut self, prevent: bool) -> Self {
        self.prevent_cut = prevent;
        self
    }

    /// Gives each request to Ollama a window that holds it, of at most this many tokens, and refuses
    /// a prompt that is longer. To do so it makes calls of its own to that server.
    pub fn grow_window(mut self, largest_window: u64) -> Self {
        self.grow_window = Some(largest_window);
        self
    }

    /// Whether to repair the `system` and `developer` messages that a local model's chat template would drop, refuse or
    /// move. The default is `Auto` with [`grow_window`](Self::grow_window) or [`prevent_cut`](Self::prevent_cut), and else `Never`.
    pub fn fold_messages(mut self, fold: FoldMessages) -> Self {
        self.fold_messages = Some(fold);
        self
    }

    /// Answers a proven cut as a server does that refuses a long prompt, so that an agent compacts its history. A plain
    /// response is held, and becomes the API's own error. A stream ends with the API's error event.
    pub fn fail_on_cut(mut self, fail: bool) -> Self {
        self.fail_on_cut = fail;
        self
    }

    /// Has each verdict say what became of the request in the provider's [prompt cache](crate::cache).
    pub fn watch_cache(mut self, watch: bool) -> Self {
        self.watch_cache = Some(watch);
        self
    }

    /// Adds the cache markers that Claude needs, where the client has left them out. It changes the bill, and has the
    /// provider keep the prompt for some minutes. It takes a detector, whose memory tells what will be read again.
    pub fn mark_cache(mut self, mark: bool) -> Self {
        self.mark_cache = mark;
        self
    }

    /// The memory that a detector may keep for anchors: 16 MiB. Watching the cache takes as much again.
    pub fn max_anchor_bytes(mut self, bytes: usize) -> Self {
        self.limits.max_anchor_bytes = Some(bytes as u64);
        self
    }

    /// Tells from a request's method, URL (or path) and headers whether its body is worth reading.
    pub fn admit<'h>(
        &self,
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
    ) -> Result<Route, Reason> {
        self.routes.admit(method, url, headers, self.body_limit())
    }

    /// The greatest body that is read, for a host that buffers bodies of unknown length.
    pub fn body_limit(&self) -> usize {
        self.limits
            .max_body_bytes
            .map_or(DEFAULT_BODY_BYTES, as_size)
            .min(MAX_BODY_BYTES)
    }

    /// Whether a rule is on, by its profile or by a switch.
    pub fn has_rule(&self, rule: Rule) -> bool {
        self.has_rule_under(self.profile, rule)
    }

    fn has_rule_under(&self, profile: Profile, rule: Rule) -> bool {
        let is_in_profile = rule.is_in(self.profile_for(profile, rule.target()));
        self.rules.on.has(rule) || (is_in_profile && !self.rules.off.has(rule))
    }

    pub(crate) fn stated_window(&self) -> Option<u64> {
        self.window.filter(|&tokens| tokens > 0)
    }

    pub(crate) fn anchor_bytes(&self) -> usize {
        self.limits
            .max_anchor_bytes
            .map_or(DEFAULT_ANCHOR_BYTES, as_size)
    }

    /// `prevent_cut` goes before `grow_window`. A window that may grow to 0 tokens can't grow.
    pub(crate) fn on_overflow(&self) -> OnOverflow {
        match self.grow_window {
            _ if self.prevent_cut => OnOverflow::Refuse,
            Some(limit) => NonZeroU64::new(limit).map_or(OnOverflow::Refuse, OnOverflow::Grow),
            None => OnOverflow::Allow,
        }
    }

    /// Whoever has the window guarded wants the model to read the whole prompt, and lets us ask the server.
    pub(crate) fn folding(&self) -> FoldMessages {
        self.fold_messages.unwrap_or(match self.on_overflow() {
            OnOverflow::Allow => FoldMessages::Never,
            OnOverflow::Refuse | OnOverflow::Grow(_) => FoldMessages::Auto,
        })
    }

    /// Whether they say anything of how schemas and results are rewritten.
    pub(crate) fn states_rules(&self) -> bool {
        self.spec() != Self::new().spec()
            || !self.model_profiles.is_empty()
            || !self.leave_tools.is_empty()
            || !self.compact_tools.is_empty()
            || self.compact_unknown_calls
    }

    fn profile_for(&self, default: Profile, target: Target) -> Profile {
        let own = match target {
            Target::Schemas => self.schema_profile,
            Target::Results => self.result_profile,
        };
        own.unwrap_or(default)
    }

    /// The profiles' rules and limits, with the user's changes.
    pub(crate) fn spec(&self) -> ProfileSpec {
        self.spec_under(self.profile)
    }

    /// The same for a model that has a profile of its own.
    pub(crate) fn model_spec(&self, model: &str) -> Option<ProfileSpec> {
        Some(self.spec_under(*pattern::longest_match(&self.model_profiles, model)?))
    }

    /// One for each profile that some model may get.
    pub(crate) fn all_specs(&self) -> impl Iterator<Item = ProfileSpec> {
        let profiles = self.model_profiles.values().chain([&self.profile]);
        profiles.map(|&profile| self.spec_under(profile))
    }

    fn spec_under(&self, profile: Profile) -> ProfileSpec {
        let schemas = self.profile_for(profile, Target::Schemas).spec();
        let results = self.profile_for(profile, Target::Results).spec();
        let add = |rules: Rules, &rule| rules.with(rule, self.has_rule_under(profile, rule));
        ProfileSpec {
            rules: Rule::ALL.iter().fold(Rules::NONE, add),
            keeps_facts: results.keeps_facts,
            keeps_shape: self.keep_shape,
            min_result_bytes: self
                .limits
                .min_result_bytes
                .map_or(results.min_result_bytes, as_size),
            max_result_bytes: self
                .limits
                .max_result_bytes
                .map_or(results.max_result_bytes, as_size),
            max_description_chars: self
                .limits
                .max_description_chars
                .map_or(schemas.max_description_chars, as_size),
        }
    }

    pub(crate) fn leaves(&self, tool: &str) -> bool {
        self.leave_tools
            .iter()
            .any(|pattern| pattern::matches(pattern, tool))
    }

    pub(crate) fn always_compacts(&self, tool: &str) -> bool {
        self.compact_tools
            .iter()
            .any(|pattern| pattern::matches(pattern, tool))
    }
}

impl From<Profile> for Settings {
    fn from(profile: Profile) -> Self {
        Self::new().profile(profile)
    }
}

/// Whether `PROMPTPRESS_DISABLE` is set to anything but nothing, `0` or `false`.
pub(crate) fn is_switched_off() -> bool {
    platform::disable_variable()
        .is_some_and(|value| !matches!(value.to_str(), Some("" | "0" | "false")))
}
