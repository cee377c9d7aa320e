//! Bedrock Converse.

use super::api::{Api, Purpose, ResponseApi, Sign, StreamEnd};
use super::caching::{CacheApi, MINUTE, Section, is_claude};
use super::errors::ErrorApi;
use super::event::{Dialect, Event, Feature, Out, Role, Strict};
use super::server::Server;
use crate::json::{Kind, Value};
use serde_json::json;

pub(super) static API: Api = Api {
    route: |path| match path.rsplit_once('/')? {
        (model, "converse" | "converse-stream") if model.contains("/model/") => {
            Some(Purpose::Generate)
        }
        (model, "count-tokens") if model.contains("/model/") => Some(Purpose::Prepare),
        _ => None,
    },
    sign,
    read,
    harmless: &[
        "messages",
        "system",
        "inferenceConfig",
        "additionalModelResponseFieldPaths",
        "performanceConfig",
        "requestMetadata",
        "serviceTier",
    ],
    wrapper: None,
    has_open_templates: false,
    server: Server::Generic,
    hides_usage: false,
    response: ResponseApi {
        needles: &["inputTokens", "InputTokens"],
        size_parts: &[
            &["inputTokens"],
            &["cacheReadInputTokens"],
            &["cacheWriteInputTokens"],
        ],
        cached: &[&["cacheReadInputTokens"]],
        written: &[&["cacheWriteInputTokens"]],
        reply_parts: &[&["outputTokens"]],
        end: StreamEnd::MetadataFrame,
        ..ResponseApi::USUAL
    },
    errors: &ERRORS,
    cache: &CACHE,
};

static CACHE: CacheApi = CacheApi {
    fields: &[
        ("toolConfig", Section::Tools),
        ("toolConfig.toolChoice", Section::Option),
        ("system", Section::System),
        ("messages", Section::History),
        ("additionalModelRequestFields", Section::Option),
    ],
    tool_lists: &["tools"],
    needs_markers: is_claude,
    min_tokens: [512, 4096],
    lifetime: MINUTE.saturating_mul(5),
    omits_zero: true,
    ..CacheApi::USUAL
};

static ERRORS: ErrorApi = ErrorApi {
    too_long: |prompt, window| {
        format!(
            "Input is too long for requested model: it resulted in {prompt} tokens, over the limit of {window}."
        )
    },
    body: |_, message| json!({"message": message}),
    event: exception_frame,
    header: Some(|kind| {
        let name = match kind.status() {
            403 => "AccessDeniedException",
            404 => "ResourceNotFoundException",
            408 | 504 => "ModelTimeoutException",
            500.. => "ServiceUnavailableException",
            _ => "ValidationException",
        };
        ("x-amzn-errortype", name)
    }),
    refuses_in_stream: false,
};

/// Two lengths and their checksum, the headers, the payload, and a checksum of all that.
fn exception_frame(payload: serde_json::Value) -> Vec<u8> {
    /// Each is its name's length, its name, 7 for a string, its value's length in two bytes, and its value.
    const HEADERS: &[u8] = b"\x0d:message-type\x07\0\x09exception\
        \x0f:exception-type\x07\0\x13validationException\
        \x0d:content-type\x07\0\x10application/json";
    const NUMBER_BYTES: usize = 4 * size_of::<u32>();

    let with_checksum = |mut bytes: Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        bytes.extend(checksum.sum().to_be_bytes());
        bytes
    };
    let payload = payload.to_string();
    let lengths = [NUMBER_BYTES + HEADERS.len() + payload.len(), HEADERS.len()];
    let prelude = with_checksum(lengths.map(|length| (length as u32).to_be_bytes()).concat());
    with_checksum([&prelude, HEADERS, payload.as_bytes()].concat())
}

fn sign(key: &str, value: Value) -> Sign {
    let is_result = |block: Value| block.get("toolResult").exists();
    match key {
        "inferenceConfig" => Sign::Certain,
        "toolConfig" if value.get("tools").exists() => Sign::Certain,
        "input" if value.get("converse").exists() => Sign::Certain,
        "messages" if value.get("content").any_element(is_result) => Sign::Certain,
        _ => Sign::None,
    }
}

fn read<'a>(key: &str, value: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    match key {
        "messages" => message(value, out),
        "system" => out.system(value),
        "toolConfig" => value.get("tools").each_element(|tool| {
            let [definition, system_tool] = tool.fields(["toolSpec", "systemTool"]);
            if definition.is_set() {
                let [schema, strict] = definition.fields(["inputSchema", "strict"]);
                out.tool(
                    definition,
                    schema.get("json"),
                    Dialect::flagged(strict, Strict::No),
                );
            } else if system_tool.is_set() {
                out.feature(Feature::ServerTools);
            }
        }),
        "additionalModelRequestFields" if value.get("context_management").is_set() => {
            out.feature(Feature::Unbounded)
        }
        "promptVariables" if value.is_set() => out.feature(Feature::ServerState),
        "input" if value.get("converse").kind() == Kind::Object => {
            out.emit(Event::Nested(value.get("converse").raw()))
        }
        _ => {}
    }
}

fn message<'a>(message: Value<'_, 'a>, out: &mut Out<'_, 'a>) {
    let [role, content] = message.fields(["role", "content"]);
    out.message(Role::of(role), message);
    content.each_element(|block| {
        let [text, call, result, reasoning, cache_point] = block.fields([
            "text",
            "toolUse",
            "toolResult",
            "reasoningContent",
            "cachePoint",
        ]);
        if call.is_set() {
            let [id, name, input, caller] = call.fields(["toolUseId", "name", "input", "caller"]);
            out.call(id, name, input, caller);
        } else if result.is_set() && !role.is("assistant") {
            let [id, name, content] = result.fields(["toolUseId", "name", "content"]);
            out.result(id, name);
            content.each_element(|block| match block.fields(["json", "text"]) {
                [json, _] if json.is_set() => out.emit(Event::ResultData(json.raw())),
                [_, text] => out.result_text(text),
            });
        } else if reasoning.is_set() {
            out.emit(Event::SignedThinking(reasoning.raw()));
        } else if !cache_point.is_set() {
            out.text(text);
        }
    });
}
