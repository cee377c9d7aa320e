//! Gemini's Interactions API. A conversation is a list of steps, each of which is a message, a call or a result.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, Section};
use super::errors::{ErrorApi, ErrorKind};
use super::event::{Dialect, Event, Feature, Out, Role};
use super::gemini;
use super::server::Server;
use crate::json::{Kind, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| path.ends_with("/interactions").then_some(Purpose::Generate),
    sign,
    read,
    harmless: &[
        "input",
        "system_instruction",
        "generation_config",
        "background",
        "labels",
        "safety_settings",
        "service_tier",
        "store",
        "stream",
        "webhook_config",
    ],
    wrapper: None,
    has_open_templates: false,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        type_key: "event_type",
        wrappers: &["interaction"],
        needles: &["input_tokens", "\"error\"", "interaction.c"],
        size_parts: &[&["total_input_tokens"]],
        first_pass_size: Some(&["initial_input_tokens"]),
        cached: &[&["total_cached_tokens"]],
        reply_parts: &[&["total_output_tokens"], &["total_thought_tokens"]],
        end: StreamEnd::EventType(&["interaction.completed", "interaction.cancelled"]),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("system_instruction", Section::System),
        ("input", Section::History),
        ("cached_content", Section::Option),
    ],
    tool_lists: &[],
    ..gemini::CACHE
};

static ERRORS: ErrorApi = ErrorApi {
    body: |kind: ErrorKind, message| json!({"error": {"code": kind.code(), "message": message}}),
    event: |mut body| {
        body["event_type"] = json!("error");
        format!("event: error\ndata: {body}\n\n").into()
    },
    ..gemini::ERRORS
};

/// The types of what `input` may hold in place of steps.
const CONTENT_TYPES: [&str; 5] = ["text", "image", "audio", "video", "document"];
/// The types of steps that no other format has.
const OWN_STEP_TYPES: [&str; 4] = [
    "user_input",
    "model_output",
    "system_input",
    "function_result",
];

fn has_type(value: Value, types: &[&str]) -> bool {
    let kind = value.get("type");
    types.iter().any(|name| kind.is(name))
}

fn sign(key: &str, value: Value) -> Sign {
    match key {
        "previous_interaction_id" => Sign::Certain,
        "input" if has_type(value, &OWN_STEP_TYPES) || has_type(value, &CONTENT_TYPES) => {
            Sign::Certain
        }
        "system_instruction" | "generation_config" => Sign::Likely,
        _ => Sign::None,
    }
}

/// `continuation_token` gives no feature. Its request repeats an earlier one's input, and must be rewritten alike.
fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "system_instruction" => out.system(value),
        "tools" => tool(value, out),
        "input" if value.kind() == Kind::String || has_type(value, &CONTENT_TYPES) => {
            message(Role::User, value.get("text").or(value), out)
        }
        "input" => step(value, out),
        "generation_config" => gemini::generation_config(value, out),
        "previous_interaction_id" if value.is_set() => out.held_history(),
        "cached_content" if value.is_set() => out.feature(Feature::ServerState),
        "cache_control" if value.get("mode").is("off") => out.feature(Feature::CacheOff),
        // An agent writes its own prompts.
        "agent" => {
            if let Some(agent) = value.literal() {
                out.emit(Event::Model(agent));
                out.feature(Feature::Unbounded);
            }
        }
        _ => {}
    }
}

fn tool<'a>(definition: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, parameters] = definition.fields(["type", "parameters"]);
    if !kind.is("function") {
        return out.feature(Feature::ServerTools);
    }
    let dialect = Dialect {
        single_type: true,
        ..Dialect::default()
    };
    out.tool(definition, parameters, dialect);
}

/// The message is known by its content alone, so a bare `input` is the same as the step that repeats it in the next turn.
fn message<'a>(role: Role, content: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    out.message(role, content);
    content.each_part(|part| {
        let [kind, text] = part.fields(["type", "text"]);
        out.text(if kind.is("text") { text } else { part });
    });
}

fn step<'a>(step: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, content, name, signature] = step.fields(["type", "content", "name", "signature"]);
    match &*kind.string().unwrap_or_default() {
        "user_input" => message(Role::User, content, out),
        "model_output" => message(Role::Assistant, content, out),
        "system_input" => {
            let [added, removed] = step.fields(["added_tools", "removed_tools"]);
            if added.is_set() || removed.is_set() {
                out.change_of_tools(step);
            }
            if !signature.is_set() {
                added.each_element(|definition| tool(definition, out));
            }
            out.message(Role::System, step);
            content.each_part(|part| out.text(part.get("text")));
        }
        "function_call" => {
            out.message(Role::Assistant, step);
            let [id, arguments, caller] = step.fields(["id", "arguments", "caller"]);
            out.call(id, name, arguments, caller);
        }
        "function_result" => {
            out.message(Role::Tool, step);
            out.result(step.get("call_id"), name);
            if !signature.is_set() {
                result(step.get("result"), out);
            }
        }
        "thought" => {
            out.message(Role::Assistant, step);
            out.reasoning(step.get("summary"));
        }
        _ => {
            out.message(Role::Other, step);
            out.emit(Event::Media);
        }
    }
    if signature.is_set() {
        out.emit(Event::SignedThinking(step.raw()));
    }
}

fn result<'a>(result: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match result.kind() {
        Kind::Array => result.each_element(|content| {
            let [kind, text, citations] = content.fields(["type", "text", "annotations"]);
            // A citation points into the text by offset.
            if kind.is("text") && !citations.any_element(|_| true) {
                out.result_text(text);
            } else {
                out.emit(Event::Media);
            }
        }),
        _ => gemini::response_texts(result, out),
    }
}
