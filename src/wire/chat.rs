//! OpenAI Chat Completions. Ollama's and Cohere's formats build on its messages and tools.

use super::api::{Api, Purpose, ResponseApi, Sign};
use super::caching::{CacheApi, Section, is_claude};
use super::errors::{ErrorApi, ErrorKind, data_event};
use super::event::{Dialect, Event, Feature, Out, Role, Strict};
use super::reply::count;
use super::server::Server;
use crate::json::Value;
use serde_json::json;

pub(super) static API: Api = Api {
    route,
    sign,
    read,
    harmless: &[
        "messages",
        "frequency_penalty",
        "logit_bias",
        "logprobs",
        "max_completion_tokens",
        "max_tokens",
        "metadata",
        "min_p",
        "presence_penalty",
        "prompt_cache_key",
        "prompt_cache_retention",
        "random_seed",
        "safety_identifier",
        "seed",
        "service_tier",
        "stop",
        "store",
        "stream",
        "stream_options",
        "temperature",
        "top_k",
        "top_logprobs",
        "top_p",
        "usage",
        "user",
    ],
    wrapper: None,
    has_open_templates: true,
    server: Server::Generic,
    hides_usage: true,
    response: ResponseApi {
        members: &["usage", "timings"],
        wrappers: &["x_groq"],
        needles: &["prompt_tokens", "cache_n", "\"error\""],
        size_parts: &[&["prompt_tokens"]],
        cached: &[
            &["prompt_tokens_details", "cached_tokens"],
            &["prompt_cache_hit_tokens"],
            &["cached_tokens"],
            &["cache_read_input_tokens"],
            &["timings", "cache_n"],
        ],
        written: &[
            &["prompt_tokens_details", "cache_write_tokens"],
            &["cache_creation_input_tokens"],
        ],
        reply_parts: &[&["completion_tokens"]],
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

pub(super) static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("functions", Section::Tools),
        ("messages", Section::History),
        ("prompt_cache_key", Section::Option),
        ("cache_salt", Section::Option),
        ("service_tier", Section::Option),
        ("response_format", Section::Option),
        ("verbosity", Section::Option),
        ("reasoning_effort", Section::Option),
        ("parallel_tool_calls", Section::Option),
        ("tool_choice", Section::ClaudesOption),
        ("reasoning", Section::ClaudesOption),
        ("thinking", Section::ClaudesOption),
    ],
    needs_markers: is_claude,
    top_marker: Some("cache_control"),
    min_tokens: [1024, 4096],
    ..CacheApi::USUAL
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "This model's maximum context length is {window} tokens. However, your messages resulted in {prompt} tokens."
        )
    },
    body: |kind, message| error_body(kind, message, "messages"),
    event: data_event,
    header: None,
    refuses_in_stream: false,
};

/// `history` is the field that holds the conversation.
pub(super) fn error_body(kind: ErrorKind, message: &str, history: &str) -> serde_json::Value {
    let (group, param) = match kind {
        ErrorKind::TooLong { .. } => ("invalid_request_error", Some(history)),
        _ => (kind.code(), None),
    };
    json!({"error": {"message": message, "type": group, "param": param, "code": kind.code()}})
}

/// Words in the names of models that search the web by themselves.
const SEARCHING_MODELS: [&str; 4] = [":online", "search", "sonar", "compound"];

fn route(path: &str) -> Option<Purpose> {
    if path.ends_with("/chat/completions") {
        Some(Purpose::Generate)
    } else if path.ends_with("/v1/completions") {
        Some(Purpose::Complete)
    } else {
        path.ends_with("/v1/embeddings").then_some(Purpose::Embed)
    }
}

fn sign(key: &str, value: Value) -> Sign {
    match key {
        "messages" | "functions" => Sign::Common,
        "tools" if value.get("function").exists() => Sign::Common,
        _ => Sign::None,
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => message(Role::of(value.get("role")), value, out),
        "tools" => tool(value, out),
        "functions" => function(value, out),
        "chat_template" | "context_management" if value.is_set() => out.feature(Feature::Unbounded),
        "response_format" if value.is_set() => out.feature(Feature::FormattedReply),
        _ => gateway_field(key, value, out),
    }
}

/// The fields that gateways and servers such as OpenRouter and vLLM add to each API that they offer.
pub(super) fn gateway_field(key: &str, value: Value, out: &mut Out) {
    match key {
        "truncate_prompt_tokens" | "transforms" if value.is_set() => {
            out.feature(Feature::Unbounded)
        }
        "plugins" if value.get("enabled").raw() != "false" => {
            let compresses = value.get("id").is("context-compression");
            out.feature(if compresses {
                Feature::Unbounded
            } else {
                Feature::ServerTools
            });
        }
        "web_search_options" | "search_parameters" | "data_sources" if value.is_set() => {
            out.feature(Feature::ServerTools);
        }
        "model"
            if SEARCHING_MODELS
                .iter()
                .any(|word| value.raw().contains(word)) =>
        {
            out.feature(Feature::ServerTools);
        }
        _ => reply_count(key, value, out),
    }
}

/// The fields that ask for more than one reply.
pub(super) fn reply_count(key: &str, value: Value, out: &mut Out) {
    if matches!(key, "n" | "n_cmpl" | "best_of") && count(value) > Some(1) {
        out.feature(Feature::SeveralReplies);
    }
}

pub(super) fn tool<'a>(tool: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, definition] = tool.fields(["type", "function"]);
    if definition.is_set() {
        function(definition, out);
    } else if kind.is("custom") {
        out.custom_tool(tool.get("custom").or(tool));
    } else if kind.is_set() {
        out.feature(Feature::ServerTools);
    }
}

fn function<'a>(definition: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [parameters, strict] = definition.fields(["parameters", "strict"]);
    out.tool(definition, parameters, Dialect::flagged(strict, Strict::No));
}

pub(super) fn message<'a>(role: Role, message: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    out.message(role, message);
    let [mut content, mut id, mut name] = [message.missing(); 3];
    for (key, value) in message.named_members() {
        match &*key {
            b"role" | b"cache_control" => {}
            b"content" => content = value,
            b"tool_call_id" => id = value,
            b"name" | b"tool_name" => name = value.or(name),
            _ if matches!(value.raw(), "null" | "[]") => {}
            b"tool_calls" => value.each_element(|call| {
                let [id, function, custom, caller] =
                    call.fields(["id", "function", "custom", "caller"]);
                let [name, arguments, input] =
                    function.or(custom).fields(["name", "arguments", "input"]);
                out.call(id, name, arguments.or(input), caller);
                let mut others = call.members().chain(function.members());
                // One gateway puts the signature into the id.
                if has_thought_in(id.raw())
                    || others.any(|(key, value)| is_signature(key.0.as_bytes(), value))
                {
                    out.emit(Event::SignedThinking(call.raw()));
                }
            }),
            b"function_call" => out.call(
                value.missing(),
                value.get("name"),
                value.get("arguments"),
                value.missing(),
            ),
            b"reasoning" | b"reasoning_content" | b"thinking" | b"tool_plan" => {
                out.reasoning(value)
            }
            b"reasoning_details" | b"thinking_blocks" | b"reasoning_opaque" => {
                out.emit(Event::SignedThinking(value.raw()))
            }
            b"caller" => out.result_caller(value),
            key if is_signature(key, value) => out.emit(Event::SignedThinking(value.raw())),
            b"images" | b"audio" => out.emit(Event::Media),
            _ => out.aside(value),
        }
    }
    if role == Role::Tool {
        out.result(id, name);
        out.result_content(content, "text");
    } else {
        out.aside(name);
        content.each_part(|part| content_part(part, out));
    }
}

fn has_thought_in(id: &str) -> bool {
    let id = id.as_bytes();
    memchr::memchr_iter(b'_', id).any(|at| id[at..].starts_with(b"__thought__"))
}

/// Whether a member holds signed thoughts, as Gemini's do under `extra_content`.
fn is_signature(key: &[u8], value: Value) -> bool {
    let is_named = |text: &[u8]| memchr::memmem::find(text, b"ignature").is_some();
    let is_extra = !matches!(
        key,
        b"id" | b"type" | b"function" | b"custom" | b"name" | b"arguments"
    );
    is_extra && value.is_set() && (is_named(key) || is_named(value.raw().as_bytes()))
}

fn content_part<'a>(part: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [kind, text] = part.fields(["type", "text"]);
    if kind.is("thinking") {
        out.reasoning(part);
    } else {
        out.text(if kind.is("text") { text } else { part });
    }
}
