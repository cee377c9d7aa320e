//! What to do about each finding, in words that can be pasted. Nothing is advised that is on already.

use super::figures::Figures;
use super::outcomes::lacks_marker;
use crate::cache::Miss;
use crate::cli::logs::Agent;
use crate::cli::options::DEFAULT_MAX_WINDOW;
use crate::wire::Section;
use serde_json::json;

const MAX_NAMED_TOOLS: usize = 5;

impl Figures {
    pub fn advice_for_miss(&self, reason: Miss, section: Option<Section>) -> String {
        let advice = match (reason, section) {
            (Miss::Expired, _) => return self.advice_for_pauses(),
            _ if lacks_marker(reason) && self.marks_cache => {
                "--mark-cache is on, and did not mark these. If the client sets four markers of its own, move one to the last message."
            }
            _ if lacks_marker(reason) => {
                r#"Add --mark-cache, or set {"mark_cache":true}. The saving is modelled, with the writes paid for."#
            }
            (Miss::TooShort, _) => "Nothing: the cache starts once the prompt is longer.",
            (Miss::Unexplained, _) => {
                "Keep a conversation on one server, with prompt_cache_key or a gateway's session id."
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
            (_, None) => {
                "To see what changes, start the agent with `promptpress run --record traffic.jsonl --`, and report that file."
            }
        };
        advice.to_owned()
    }

    /// A cache of an hour makes every write dearer, so it is advised only where it would have paid.
    fn advice_for_pauses(&self) -> String {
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
        if self.has_only_agents() {
            "Type /compact before a long break, or start a new conversation after it."
        } else if self.bill.usage.cache_write > 0 {
            "Pause less between turns. A cache of an hour would have cost more than it saved."
        } else {
            r#"Ask for a longer lifetime: "prompt_cache_retention":"24h" at OpenAI, "keep_alive":"1h" on Ollama."#
        }
        .to_owned()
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
