//! What to do about each finding, in words that can be pasted. Nothing is advised that is on already.

use super::figures::Figures;
use super::outcomes::{MissKind, lacks_marker};
use crate::cache::Miss;
use crate::cli::logs::Agent;
use crate::cli::options::DEFAULT_MAX_WINDOW;
use crate::wire::Section;
use serde_json::json;

const MAX_NAMED_TOOLS: usize = 5;
/// Claude Code compacts this many tokens before its window is full.
const CLAUDE_CODES_MARGIN: u64 = 33_000;

impl Figures {
    pub fn advice_for_miss(&self, kind: &MissKind) -> String {
        let reason = kind.miss;
        let advice = match (reason, kind.section) {
            (Miss::Expired, _) if kind.is_local => {
                r#"Keep the model loaded for longer: start Ollama with OLLAMA_KEEP_ALIVE=1h, and send no shorter "keep_alive"."#
            }
            (Miss::Expired, _) => return self.advice_for_pauses(kind.has_waited_for_tool),
            (Miss::Unexplained, _) if kind.is_local => {
                "Another conversation or a new load may have emptied the cache. Raise OLLAMA_NUM_PARALLEL and OLLAMA_KEEP_ALIVE, or llama-server's --parallel."
            }
            _ if lacks_marker(reason) && self.marks_cache => {
                "--mark-cache was off for these, or had no room. If the client sets four markers of its own, move one to the last message."
            }
            _ if lacks_marker(reason) => {
                r#"Add --mark-cache, or set {"mark_cache":true}. The saving is modelled, with the writes paid for."#
            }
            (Miss::Unexplained, _) => {
                "Keep a conversation on one server, with prompt_cache_key or a gateway's session id."
            }
            (_, Some(_)) if self.has_only_agents() => {
                "Choose the model, its settings and the MCP servers before a conversation begins. To change one, start a new conversation."
            }
            (_, Some(Section::Tools)) => {
                "Send the same tools in the same order in each request of a conversation."
            }
            (_, Some(Section::System)) => {
                "Move what varies, such as the time, out of the system text and into the newest message."
            }
            (_, Some(Section::History)) => {
                "Leave earlier messages as they were sent. Shorten the history rarely, and then by much."
            }
            (_, Some(_)) => "Keep that the same through a conversation.",
            (_, None) if self.only_agent() == Some(Agent::Codex) => {
                "To see what changes, run `promptpress run --record traffic.jsonl --provider chatgpt -- codex`, and report that file. With an API key, the provider is openai."
            }
            (_, None) => {
                "To see what changes, run `promptpress run --record traffic.jsonl -- claude`, and report that file."
            }
        };
        advice.to_owned()
    }

    /// A cache of an hour makes every write dearer, so it is advised only where it would have paid.
    fn advice_for_pauses(&self, has_waited_for_tool: bool) -> String {
        let gain = self.outcomes.saved_by_an_hour - self.bill.surcharge_for_an_hour;
        if self.bill.share(gain) > 0.0 {
            let setting = if self.clients.contains(&Some(Agent::ClaudeCode)) {
                "Set ENABLE_PROMPT_CACHING_1H=1 for Claude Code"
            } else {
                r#"Ask for a longer lifetime, with "ttl":"1h" in cache_control"#
            };
            return format!(
                "{setting}. After its dearer writes, that would have saved {}.",
                self.bill.percent(gain)
            );
        }
        if has_waited_for_tool {
            "Run long commands in the background, and allow the tools that you trust, so that no call waits for your answer."
        } else if self.has_only_agents() {
            "Type /compact before a long break, or start a new conversation after it."
        } else if self.bill.usage.cache_write > 0 {
            "After a long pause, shorten the history or start anew. A cache of an hour would have cost more than it saved."
        } else {
            r#"Ask for a longer lifetime, such as "prompt_cache_retention":"24h" at OpenAI."#
        }
        .to_owned()
    }

    pub fn advice_for_compaction(&self, threshold: u64) -> String {
        let setting = |client: &Option<Agent>| match client {
            Some(Agent::ClaudeCode) => {
                let window = threshold + CLAUDE_CODES_MARGIN;
                format!("For Claude Code, set CLAUDE_CODE_AUTO_COMPACT_WINDOW={window}.")
            }
            Some(Agent::Codex) => {
                format!(
                    "For Codex, set model_auto_compact_token_limit = {threshold} in config.toml."
                )
            }
            None => "Have your client replace a history of that size with a summary.".to_owned(),
        };
        let settings: Vec<String> = self.clients.iter().map(setting).collect();
        match settings[..] {
            [] => setting(&None),
            _ => settings.join(" "),
        }
    }

    pub fn advice_for_cuts(&self) -> String {
        if self.grows_window {
            return "Raise the number after --grow-window, or shorten the history.".to_owned();
        }
        if self.has_llama_server {
            return "Start llama-server with a larger --ctx-size, or shorten the history."
                .to_owned();
        }
        let setting = json!({"grow_window": DEFAULT_MAX_WINDOW});
        format!(
            "On Ollama, add --grow-window {DEFAULT_MAX_WINDOW}, or set {setting}. Elsewhere, shorten the history."
        )
    }

    pub fn advice_for_profile(&self, name: &str) -> String {
        let setting = match (name, self.only_agent()) {
            ("config", _) => "Use these settings".to_owned(),
            (name, Some(Agent::ClaudeCode)) => {
                format!("Run `promptpress run --profile {name} -- claude`")
            }
            (name, _) => format!("Add --profile {name}, or set {}", json!({"profile": name})),
        };
        let caution = match name {
            "classic" => " It is lossy.",
            "dense-2" => " First test the model with `promptpress quiz`.",
            _ => "",
        };
        format!("{setting}, from a new conversation on.{caution}")
    }

    /// `tools` are the largest first.
    pub fn advice_for_unused(&self, tools: &[&str]) -> String {
        // Any other name would need quoting, and no provider takes one.
        let is_word = |name: &&str| {
            name.starts_with(char::is_alphanumeric)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-.".contains(c))
        };
        let words = tools.iter().copied().filter(is_word);
        // Without this one, Claude Code would send every tool.
        let words = words.filter(|name| *name != "ToolSearch");
        let named: Vec<&str> = words.take(MAX_NAMED_TOOLS).collect();
        if self.only_agent() == Some(Agent::Codex) {
            "Drop an MCP server that you don't need: codex -c mcp_servers.NAME.enabled=false"
                .to_owned()
        } else if self.clients.contains(&Some(Agent::ClaudeCode)) && !named.is_empty() {
            format!(
                "Drop those that you don't need: claude --disallowedTools {}",
                named.join(",")
            )
        } else {
            r#"Take those that you don't need out of the client, or give each "defer_loading":true."#
                .to_owned()
        }
    }
}
