//! Anthropic Messages, with token counting, batches, Vertex and Bedrock invoke.

use super::{Api, Dialect, Event, Feature, Out, Purpose, Role, Strict, Usage};
use crate::json::{Kind, Value};

pub(super) static API: Api = Api {
    route,
    sign: |key, value| match key {
        "anthropic_version" => 4,
        "tools" => 4 * u8::from(value.get("input_schema").exists()),
        "messages" => {
            4 * u8::from(
                value
                    .get("content")
                    .elements()
                    .any(|block| block.get("tool_use_id").exists()),
            )
        }
        "requests" => 4 * u8::from(value.get("params").exists()),
        "system" => 3 * u8::from(value.get("type").exists()),
        _ => 0,
    },
    read,
    harmless: &[
        "messages",
        "system",
        "cache_control",
        "max_tokens",
        "metadata",
        "service_tier",
        "stop_sequences",
        "stream",
        "temperature",
        "top_k",
        "top_p",
    ],
    usage: Usage {
        parts: &[
            &["input_tokens"],
            &["cache_creation_input_tokens"],
            &["cache_read_input_tokens"],
        ],
        needles: &["message_", "input_tokens", "\"error\""],
        last_events: &["message_stop"],
    },
};

fn route(path: &str) -> Option<Purpose> {
    let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    if ends(&["/v1/messages"]) {
        Some(Purpose::Generate)
    } else if ends(&["/v1/messages/count_tokens", "/v1/messages/batches"]) {
        Some(Purpose::Prepare)
    } else if path.contains("/publishers/anthropic/models/")
        && ends(&[":rawPredict", ":streamRawPredict"])
    {
        Some(if path.contains("/count-tokens:") {
            Purpose::Prepare
        } else {
            Purpose::Generate
        })
    } else {
        (path.contains("/model/") && ends(&["/invoke", "/invoke-with-response-stream"]))
            .then_some(Purpose::GenerateShared)
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => message(value, out),
        "tools" => tool(value, out),
        "system" => {
            // Claude Code writes a hash of the body here.
            let text = value.get("text").or(value).raw();
            if text.starts_with("\"x-anthropic-billing-header:") && text.contains("cch=") {
                out.feature(Feature::SelfSigned);
            }
            out.system(value);
        }
        "requests" if value.get("params").kind() == Kind::Object => {
            out.emit(Event::Nested(value.get("params").raw()))
        }
        "anthropic_version" => out.feature(Feature::VendorNamed),
        "context_management" => value.get("edits").elements().for_each(|edit| {
            let kind = edit.get("type").string().unwrap_or_default();
            let clears = kind.starts_with("clear_tool_uses") || kind.starts_with("clear_thinking");
            out.feature(if clears {
                Feature::ClearsResults
            } else {
                Feature::Unbounded
            });
        }),
        "compaction" if value.is_set() => out.feature(Feature::Unbounded),
        "thread" if value.is_set() => out.feature(Feature::ServerState),
        "mcp_servers" | "container" if value.is_set() => out.feature(Feature::ServerTools),
        _ => {}
    }
}

fn tool<'a>(definition: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, schema, strict] = definition.fields(["type", "input_schema", "strict"]);
    match kind.string().as_deref() {
        None | Some("custom") => out.tool(definition, schema, Dialect::flagged(strict, Strict::No)),
        Some(kind)
            if ["bash_", "text_editor_", "computer_", "memory_"]
                .iter()
                .any(|k| kind.starts_with(k)) => {}
        Some(_) => out.feature(Feature::ServerTools),
    }
}

fn message<'a>(message: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [role, content, clear_at] = message.fields(["role", "content", "clear_at"]);
    let transient = clear_at.is_set()
        || content
            .elements()
            .any(|block| block.get("clear_at").is_set());
    out.message(
        if transient {
            Role::Other
        } else {
            Role::of(role)
        },
        message,
    );
    if transient {
        out.feature(Feature::Transient);
    }
    for block in content.one_or_many() {
        let [kind, text] = block.fields(["type", "text"]);
        match &*kind.string().unwrap_or_default() {
            "" => out.text(block),
            "text" => out.text(text),
            "tool_use" => {
                let [id, name, input, caller] = block.fields(["id", "name", "input", "caller"]);
                out.call(id, name, input, caller);
            }
            "tool_result" if !role.is("assistant") => {
                let [id, name, content] = block.fields(["tool_use_id", "name", "content"]);
                out.result(id, name);
                out.result_content(content, "text");
            }
            "thinking" if block.get("signature").raw().len() <= 2 => {
                out.reasoning(block.get("thinking"))
            }
            "thinking" | "redacted_thinking" => out.emit(Event::Sealed),
            other => {
                match other {
                    "compaction" => out.feature(Feature::Compaction),
                    "tool_addition" if block.get("tool").get("definition").is_set() => {
                        tool(block.get("tool").get("definition"), out);
                    }
                    _ => {}
                }
                out.emit(Event::Media);
            }
        }
    }
}
