//! How Ollama reads `/v1/messages`.

use super::prompt::OllamaPrompt;
use super::version::OllamaVersion;
use super::writer::{Draft, Writer, call, text, think_for};
use crate::json::Value;

const SEARCH_DESCRIPTION: &str = "Search the web for current information. Use this to find up-to-date information about any topic.";
const QUERY_DESCRIPTION: &str = "The search query to look up on the web";

pub(super) fn read(body: Value, version: OllamaVersion, can_think: bool) -> Option<OllamaPrompt> {
    let mut writer = Writer::new(version);
    let system = texts_and_images("system", body.member("system"))?;
    if !system.content.is_empty() {
        writer.messages.push(system);
    }
    for message in body.member("messages").elements() {
        add_message(&mut writer, message)?;
    }
    for tool in body.member("tools").elements() {
        let [kind, name, description, schema] =
            ["type", "name", "description", "input_schema"].map(|key| tool.member(key));
        if text(kind).starts_with("web_search") {
            writer.add_search_tool(SEARCH_DESCRIPTION, QUERY_DESCRIPTION);
        } else {
            writer.add_tool("function", text(name), text(description), schema.raw());
        }
    }
    writer.think = match text(body.member("thinking").member("type")) {
        "enabled" => Some("true"),
        "disabled" => Some("false"),
        _ => think_for(body.member("output_config").member("effort")),
    };
    Some(writer.finish(body.member("max_tokens"), can_think))
}

/// Each result becomes a message of its own, and all else one more.
fn add_message<'a>(writer: &mut Writer<'a>, message: Value<'_, 'a>) -> Option<()> {
    let content = message.member("content");
    let mut own = texts_and_images(text(message.member("role")), content)?;
    let mut results = Vec::new();
    for block in content.elements() {
        let call_id = text(block.member("tool_use_id"));
        match text(block.member("type")) {
            "thinking" => own.thinking = text(block.member("thinking")),
            "tool_use" | "server_tool_use" => {
                let [id, name, input] = ["id", "name", "input"].map(|key| block.member(key));
                own.calls.push(call(text(id), text(name), input)?);
            }
            "tool_result" => results.push(Draft {
                call_id,
                ..texts_and_images("tool", block.member("content"))?
            }),
            "web_search_tool_result" => results.push(Draft {
                call_id,
                ..Draft::new("tool", &pages_found(block.member("content")))
            }),
            _ => {}
        }
    }
    if own.role.eq_ignore_ascii_case("user") {
        writer.messages.append(&mut results);
    }
    let has_text = !own.content.is_empty() || !own.thinking.is_empty();
    if has_text || !own.images.is_empty() || !own.calls.is_empty() {
        writer.messages.push(own);
    }
    writer.messages.append(&mut results);
    Some(())
}

/// From a string or a list of blocks. Ollama passes over blocks that it does not know.
fn texts_and_images<'a>(role: &'a str, content: Value<'_, 'a>) -> Option<Draft<'a>> {
    let mut draft = Draft::new(role, text(content));
    for block in content.elements() {
        match text(block.member("type")) {
            "text" => draft.content += text(block.member("text")),
            "image" => draft
                .images
                .push(block.member("source").member("data").literal()?.0),
            _ => {}
        }
    }
    Some(draft)
}

fn pages_found(content: Value) -> String {
    let line = |page: Value| {
        let [title, url] = ["title", "url"].map(|key| page.member(key));
        format!(r"- {}: {}\n", text(title), text(url))
    };
    text(content).to_owned() + &content.elements().map(line).collect::<String>()
}
