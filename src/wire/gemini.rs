//! Gemini `generateContent`. Every key may be in camel case or in snake case.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, Section};
use super::errors::{ErrorApi, data_event};
use super::event::{Dialect, Event, Feature, Out, Role};
use super::reply::count;
use super::server::Server;
use crate::json::{self, Kind, Scalar, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| match path.rsplit([':', '/']).next()? {
        "generateContent" | "streamGenerateContent" => Some(Purpose::Generate),
        "countTokens" | "cachedContents" => Some(Purpose::Prepare),
        _ => None,
    },
    sign,
    read,
    harmless: &[
        "contents",
        "systemInstruction",
        "system_instruction",
        "generationConfig",
        "generation_config",
        "safetySettings",
        "safety_settings",
        "labels",
    ],
    // Code Assist's, whose paths end like the plain API's.
    wrapper: Some("request"),
    has_open_templates: false,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        members: &["usageMetadata", "finishReason", "modelVersion"],
        wrappers: &["response", "candidates"],
        needles: &["promptTokenCount", "finishReason", "\"error\""],
        usage: &["usageMetadata"],
        size_parts: &[&["promptTokenCount"]],
        cached: &[&["cachedContentTokenCount"]],
        reply_parts: &[&["candidatesTokenCount"], &["thoughtsTokenCount"]],
        end: StreamEnd::SizeBeside("finishReason"),
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

pub(super) static CACHE: CacheApi = CacheApi {
    fields: &[
        ("tools", Section::Tools),
        ("systemInstruction", Section::System),
        ("system_instruction", Section::System),
        ("contents", Section::History),
        ("cachedContent", Section::Option),
        ("cached_content", Section::Option),
    ],
    tool_lists: &["functionDeclarations", "function_declarations"],
    min_tokens: [2048, 4096],
    omits_zero: true,
    ..CacheApi::USUAL
};

pub(super) static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "The input token count ({prompt}) exceeds the maximum number of tokens allowed ({window})."
        )
    },
    body: |kind, message| {
        let status = match kind.status() {
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            408 | 504 => "DEADLINE_EXCEEDED",
            500.. => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": kind.status(), "message": message, "status": status}})
    },
    event: data_event,
    header: None,
    refuses_in_stream: false,
};

fn sign(key: &str, value: Value) -> Sign {
    match key {
        "contents" | "generateContentRequest" | "generate_content_request" => Sign::Certain,
        "request" if value.get("contents").exists() => Sign::Certain,
        _ => Sign::None,
    }
}

/// The fields of `generationConfig` that only steer sampling.
const SAMPLING: [&str; 10] = [
    "temperature",
    "topP",
    "top_p",
    "topK",
    "top_k",
    "seed",
    "maxOutputTokens",
    "max_output_tokens",
    "stopSequences",
    "stop_sequences",
];

fn either<'t, 'a>(object: Value<'t, 'a>, camel: &str, snake: &str) -> Value<'t, 'a> {
    let [camel, snake] = object.fields([camel, snake]);
    camel.or(snake)
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "contents" => content(value, out),
        "tools" => tools(value, out),
        "systemInstruction" | "system_instruction" => {
            value
                .get("parts")
                .or(value)
                .each_part(|part| out.system(part));
        }
        "generationConfig" | "generation_config" => generation_config(value, out),
        "cachedContent" | "cached_content" if value.is_set() => out.feature(Feature::ServerState),
        "generateContentRequest" | "generate_content_request" if value.kind() == Kind::Object => {
            out.emit(Event::Nested(value.raw()));
        }
        _ => {}
    }
}

pub(super) fn generation_config<'a>(config: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    if count(either(config, "candidateCount", "candidate_count")) > Some(1) {
        out.feature(Feature::SeveralReplies);
    }
    for (key, value) in config
        .members()
        .filter(|(key, _)| !SAMPLING.contains(&key.0))
    {
        out.emit(Event::Setting { key: key.0, value });
    }
}

fn tools<'a>(group: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    for (key, declarations) in group.members().filter(|(_, value)| value.is_set()) {
        if !key.is("functionDeclarations") && !key.is("function_declarations") {
            out.feature(Feature::ServerTools);
            continue;
        }
        declarations.each_part(|declaration| {
            let json_schema = either(
                declaration,
                "parametersJsonSchema",
                "parameters_json_schema",
            );
            let dialect = Dialect {
                openapi: !json_schema.is_set(),
                ..Dialect::default()
            };
            out.tool(
                declaration,
                json_schema.or(declaration.get("parameters")),
                dialect,
            );
        });
    }
}

fn content<'a>(content: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [role, parts] = content.fields(["role", "parts"]);
    out.message(
        if role.is("model") {
            Role::Assistant
        } else {
            Role::User
        },
        content,
    );
    parts.each_part(|part| {
        let signed = either(part, "thoughtSignature", "thought_signature").is_set();
        if signed {
            out.emit(Event::SignedThinking(part.raw()));
        }
        let call = either(part, "functionCall", "function_call");
        let result = either(part, "functionResponse", "function_response");
        if call.is_set() {
            let [id, name, arguments, caller] = call.fields(["id", "name", "args", "caller"]);
            out.call(id, name, arguments, caller);
        } else if result.is_set() {
            let [id, name, response, media] = result.fields(["id", "name", "response", "parts"]);
            out.result(id, name);
            if signed || media.is_set() {
                out.emit(Event::Media);
            }
            if !signed {
                response_texts(response, out);
            }
        } else if part.get("thought").raw() == "true" {
            out.reasoning(part.get("text"));
        } else {
            out.text(part.get("text"));
        }
    });
}

/// A response is an object. It may only wrap the tool's text, or be the tool's own data.
pub(super) fn response_texts<'a>(response: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let is_wrapper = is_wrapper(response);
    // `$ref` names a media part.
    json::each_scalar(response.raw(), "$ref", |scalar| {
        out.emit(match scalar {
            Scalar::Key(key) => Event::Aside(key.0),
            Scalar::Word("null") => return,
            Scalar::Word(word) => Event::Aside(word),
            Scalar::Text(text) if is_wrapper => Event::ResultText(text),
            Scalar::Text(text) => Event::ResultField(text),
        });
    });
}

/// Whether the response is one string, alone or under a key that clients use for any tool's text.
fn is_wrapper(response: Value) -> bool {
    const TEXT_KEYS: [&str; 6] = ["output", "result", "content", "text", "response", "error"];
    let mut members = response.members();
    match (members.next(), members.next()) {
        (Some((key, value)), None) => {
            value.kind() == Kind::String && TEXT_KEYS.iter().any(|word| key.is(word))
        }
        _ => response.kind() == Kind::String,
    }
}
