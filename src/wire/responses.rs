//! OpenAI Responses.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, Section};
use super::chat;
use super::errors::{ErrorApi, named_event};
use super::event::{Call, Dialect, Event, Feature, Out, Role, Strict};
use super::server::Server;
use crate::json::{Kind, Literal, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| match path.rsplit_once("/responses")?.1 {
        "" => Some(Purpose::Generate),
        "/input_tokens" | "/compact" => Some(Purpose::Prepare),
        _ => None,
    },
    sign,
    read,
    harmless: &[
        "input",
        "instructions",
        "background",
        "include",
        "max_output_tokens",
        "metadata",
        "prompt_cache_key",
        "prompt_cache_retention",
        "safety_identifier",
        "service_tier",
        "store",
        "stream",
        "stream_options",
        "temperature",
        "top_logprobs",
        "top_p",
        "user",
    ],
    wrapper: None,
    has_open_templates: true,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        wrappers: &["response"],
        needles: &["input_tokens", "\"error\"", "complete", "failed"],
        size_parts: &[&["input_tokens"]],
        cached: &[&["input_tokens_details", "cached_tokens"]],
        written: &[&["input_tokens_details", "cache_write_tokens"]],
        reply_parts: &[&["output_tokens"]],
        end: StreamEnd::EventType(&[
            "response.completed",
            "response.incomplete",
            "response.failed",
        ]),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("instructions", Section::System),
        ("input", Section::History),
        ("prompt_cache_key", Section::Option),
        ("service_tier", Section::Option),
        ("text", Section::Option),
        ("reasoning", Section::Option),
        ("parallel_tool_calls", Section::Option),
        ("tool_choice", Section::ClaudesOption),
    ],
    ..chat::CACHE
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "Your input exceeds the context window of this model: it resulted in {prompt} tokens, over the limit of {window}."
        )
    },
    body: |kind, message| chat::error_body(kind, message, "input"),
    event: last_events,
    header: None,
    refuses_in_stream: true,
};

/// The SDKs raise on the first, and Codex compacts its history on the second.
fn last_events(body: serde_json::Value) -> Vec<u8> {
    let error = &body["error"];
    let code = &error["code"];
    let message = &error["message"];
    let response = json!({"object": "response", "status": "failed", "output": [], "error": {"code": code, "message": message}});
    [
        named_event(json!({"type": "error", "error": error, "code": code, "message": message})),
        named_event(json!({"type": "response.failed", "response": response})),
    ]
    .concat()
}

fn sign(key: &str, value: Value) -> Sign {
    match key {
        "previous_response_id" | "instructions" => Sign::Likely,
        "input" if value.get("role").or(value.get("type")).exists() => Sign::Likely,
        "input" => Sign::Faint,
        _ => Sign::None,
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "instructions" => out.system(value),
        "tools" => tool(value, out),
        "input" if value.kind() == Kind::String => {
            out.message(Role::User, value);
            out.text(value);
        }
        "input" => item(value, out),
        "previous_response_id" | "conversation" if value.is_set() => out.held_history(),
        "prompt" if value.is_set() => out.feature(Feature::ServerState),
        "truncation" if value.is("auto") => out.feature(Feature::Unbounded),
        "context_management" if value.is_set() => out.feature(Feature::Unbounded),
        "text" if value.get("format").is_set() => out.feature(Feature::FormattedReply),
        _ => chat::gateway_field(key, value, out),
    }
}

fn tool<'a>(definition: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, parameters, strict, tools] =
        definition.fields(["type", "parameters", "strict", "tools"]);
    match &*kind.string().unwrap_or_default() {
        "function" => out.tool(
            definition,
            parameters,
            Dialect::flagged(strict, Strict::IfPossible),
        ),
        "namespace" => tools.each_element(|inner| tool(inner, out)),
        "custom" => out.custom_tool(definition),
        "local_shell" | "apply_patch" => {}
        _ => out.feature(Feature::ServerTools),
    }
}

fn item<'a>(item: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, role, content, call_id, name, output] =
        item.fields(["type", "role", "content", "call_id", "name", "output"]);
    let kind_name = kind.string().unwrap_or_default();
    match &*kind_name {
        "" | "message" if role.is_set() => {
            out.message(Role::of(role), item);
            content.each_part(|part| {
                let [kind, text] = part.fields(["type", "text"]);
                out.text(if kind.is("input_text") || kind.is("output_text") {
                    text
                } else {
                    part
                });
            });
        }
        "function_call" | "custom_tool_call" => {
            out.message(Role::Assistant, item);
            let [arguments, input, caller] = item.fields(["arguments", "input", "caller"]);
            out.call(call_id, name, arguments.or(input), caller);
        }
        "shell_call" | "local_shell_call" | "apply_patch_call" => {
            out.message(Role::Assistant, item);
            let name = Literal(if kind_name == "apply_patch_call" {
                "apply_patch"
            } else {
                "shell"
            });
            let arguments = item.get("action").or(item.get("operation")).raw();
            out.emit(Event::Call(Call {
                id: call_id.literal(),
                name,
                arguments,
                by_code: false,
            }));
        }
        "function_call_output"
        | "custom_tool_call_output"
        | "local_shell_call_output"
        | "apply_patch_call_output" => {
            out.message(Role::Tool, item);
            out.result_caller(item.get("caller"));
            let named_by_id = kind_name == "local_shell_call_output";
            out.result(
                if named_by_id {
                    call_id.or(item.get("id"))
                } else {
                    call_id
                },
                name,
            );
            out.result_content(output, "input_text");
        }
        "shell_call_output" => {
            // The server may shorten these texts, so they count for nothing.
            out.message(Role::Other, item);
            out.result_caller(item.get("caller"));
            out.result(call_id, name);
            output.each_element(|run| {
                for stream in run.fields(["stdout", "stderr"]) {
                    out.result_text(stream);
                }
            });
        }
        "reasoning" => {
            out.message(Role::Assistant, item);
            // Without its content, the item stands for reasoning that the server has stored.
            if item.get("encrypted_content").is_set() || !content.any_element(|_| true) {
                out.emit(Event::SignedThinking(item.raw()));
            }
            out.reasoning(item);
        }
        other => {
            match other {
                "compaction" => out.feature(Feature::Compaction),
                "item_reference" | "" => out.feature(Feature::HeldMessage),
                "additional_tools" | "tool_search_output" => {
                    item.get("tools").each_element(|t| tool(t, out))
                }
                "configuration_update" => {
                    out.change_of_tools(item);
                    for changes in item.get("tools").fields(["add", "replace"]) {
                        changes.each_element(|change| tool(change.get("definition"), out));
                    }
                }
                _ => {}
            }
            out.message(Role::Other, item);
            out.emit(Event::Media);
        }
    }
}
