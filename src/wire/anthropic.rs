//! Anthropic Messages, with token counting, batches, Vertex and Bedrock invoke.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, MINUTE, Section};
use super::chat;
use super::errors::{ErrorApi, named_event};
use super::event::{Dialect, Event, Feature, Out, Role, Strict};
use super::server::Server;
use crate::json::{Kind, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route,
    sign,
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
    wrapper: None,
    has_open_templates: false,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        members: &["usage", "amazon-bedrock-invocationMetrics", "bytes"],
        wrappers: &["message", "delta"],
        needles: &["message_", "input_tokens", "\"error\""],
        size_parts: &[
            &["input_tokens"],
            &["cache_creation_input_tokens"],
            &["cache_read_input_tokens"],
        ],
        spare_size: Some(&["amazon-bedrock-invocationMetrics", "inputTokenCount"]),
        cached: &[&["cache_read_input_tokens"]],
        written: &[&["cache_creation_input_tokens"]],
        reply_parts: &[&["output_tokens"]],
        end: StreamEnd::EventType(&["message_stop"]),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("system", Section::System),
        ("messages", Section::History),
        ("speed", Section::Option),
        ("tool_choice", Section::Option),
        ("thinking", Section::Option),
        ("output_config", Section::Option),
    ],
    needs_markers: |_| true,
    top_marker: Some("cache_control"),
    min_tokens: [512, 4096],
    lifetime: MINUTE.saturating_mul(5),
    ..CacheApi::USUAL
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| format!("prompt is too long: {prompt} tokens > {window} maximum"),
    body: |kind, message| {
        let name = match kind.status() {
            403 => "permission_error",
            404 => "not_found_error",
            408 | 504 => "timeout_error",
            413 => "request_too_large",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": name, "message": message}})
    },
    event: named_event,
    header: None,
    refuses_in_stream: false,
};

/// The `type`s of built-in tools that the client runs, without their dates.
const CLIENT_TOOLS: [&str; 4] = ["bash_", "text_editor_", "computer_", "memory_"];

fn sign(key: &str, value: Value) -> Sign {
    let is_result = |block: Value| block.get("tool_use_id").exists();
    match key {
        "anthropic_version" => Sign::Certain,
        "tools" if value.get("input_schema").exists() => Sign::Certain,
        "messages" if value.get("content").any_element(is_result) => Sign::Certain,
        "requests" if value.get("params").exists() => Sign::Certain,
        "system" if value.get("type").exists() => Sign::Likely,
        _ => Sign::None,
    }
}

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
    } else if path.contains("/model/") && ends(&["/invoke", "/invoke-with-response-stream"]) {
        Some(Purpose::GenerateShared)
    } else {
        None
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
        "context_management" => value.get("edits").each_element(|edit| {
            let kind = edit.get("type").string().unwrap_or_default();
            out.feature(if kind.starts_with("clear_tool_uses") {
                Feature::ClearsResults
            } else if kind.starts_with("clear_thinking") {
                Feature::ClearsReasoning
            } else {
                Feature::Unbounded
            });
        }),
        "compaction" if value.is_set() => out.feature(Feature::AsksForSummary),
        "thread" if value.get("previous_message_id").is_set() => out.held_history(),
        "thread" if value.is_set() => out.feature(Feature::ServerState),
        "mcp_servers" | "container" if value.is_set() => out.feature(Feature::ServerTools),
        _ => chat::gateway_field(key, value, out),
    }
}

fn tool<'a>(definition: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, schema, strict] = definition.fields(["type", "input_schema", "strict"]);
    match kind.string().as_deref() {
        None | Some("custom") => out.tool(definition, schema, Dialect::flagged(strict, Strict::No)),
        Some(kind) if CLIENT_TOOLS.iter().any(|start| kind.starts_with(start)) => {}
        Some(_) => out.feature(Feature::ServerTools),
    }
}

fn is_signed(block: Value) -> bool {
    block.get("signature").raw().len() > r#""""#.len()
}

fn message<'a>(message: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [role, content, clear_at] = message.fields(["role", "content", "clear_at"]);
    let transient =
        clear_at.is_set() || content.any_element(|block| block.get("clear_at").is_set());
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
    content.each_part(|block| {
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
                out.result_caller(block.get("caller"));
                out.result(id, name);
                out.result_content(content, "text");
            }
            "thinking" if !is_signed(block) => out.reasoning(block.get("thinking")),
            "thinking" | "redacted_thinking" => {
                out.emit(Event::SignedThinking(block.raw()));
                out.aside(block.get("thinking"));
            }
            other => {
                match other {
                    "compaction" => out.feature(Feature::Compaction),
                    "tool_removal" => out.change_of_tools(block),
                    "tool_addition" if block.get("tool").get("definition").is_set() => {
                        tool(block.get("tool").get("definition"), out);
                    }
                    _ => {}
                }
                out.emit(Event::Media);
            }
        }
    });
}
