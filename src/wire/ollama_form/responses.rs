//! How Ollama reads `/v1/responses`.

use super::compaction::add_compaction;
use super::prompt::OllamaPrompt;
use super::version::OllamaVersion;
use super::writer::{Draft, MAX_REPEATED_NAME_BYTES, Writer, call, image_in, text, think_for};
use crate::json::{self, Literal, Spelling, Value};

const SEARCH_DESCRIPTION: &str = "Search the web for current information.";
const QUERY_DESCRIPTION: &str = "The search query.";

pub(super) fn read(body: Value, version: OllamaVersion, can_think: bool) -> Option<OllamaPrompt> {
    let input = body.member("input");
    // Ollama refuses a request with more than one.
    let compaction = input
        .elements()
        .find(|item| item.member("type").is("compaction"));
    let payload = compaction.and_then(|item| item.member("encrypted_content").string());
    let mut payload = payload.as_deref();
    let mut writer = Writer::new(version);
    for (role, string) in [("system", body.member("instructions")), ("user", input)] {
        if !text(string).is_empty() {
            writer.messages.push(Draft::new(role, text(string)));
        }
    }
    // Reasoning goes with the assistant's next message or call.
    let mut thinking = "";
    let mut items = input.elements().peekable();
    while let Some(item) = items.next() {
        match text(item.member("type")) {
            "reasoning" => thinking = text(item.member("encrypted_content")),
            "web_search_call" => {}
            "compaction" => add_compaction(&mut writer, payload.take()?)?,
            kind => {
                add_item(&mut writer, kind, item)?;
                if items
                    .peek()
                    .is_some_and(|next| next.member("type").is("function_call_output"))
                {
                    join_text_to_calls(&mut writer);
                }
                let last = writer.messages.last_mut()?;
                if last.role == "assistant" && !thinking.is_empty() {
                    last.thinking = std::mem::take(&mut thinking);
                }
            }
        }
    }
    if !thinking.is_empty() {
        writer.messages.push(Draft {
            thinking,
            ..Draft::new("assistant", "")
        });
    }
    for tool in body.member("tools").elements() {
        add_tool(&mut writer, "", tool)?;
    }
    writer.think = think_for(body.member("reasoning").member("effort"));
    Some(writer.finish(body.member("max_output_tokens"), can_think))
}

fn add_item<'a>(writer: &mut Writer<'a>, kind: &str, item: Value<'_, 'a>) -> Option<()> {
    let call_id = text(item.member("call_id"));
    let message = match kind {
        "" | "message" => {
            texts_and_images(item.member("role").literal()?.0, item.member("content"))?
        }
        "function_call" => return add_call(writer, text(item.member("name")), item),
        "tool_search_call" => return add_call(writer, "tool_search", item),
        "function_call_output" => Draft {
            call_id,
            ..texts_and_images("tool", item.member("output"))?
        },
        "tool_search_output" => Draft {
            call_id,
            tool_name: "tool_search",
            ..Draft::new("tool", &tools_found(item.member("tools"))?)
        },
        "agent_message" => {
            let mut message = texts_and_images("user", item.member("content"))?;
            let [from, to] = ["author", "recipient"]
                .map(|key| item.member(key))
                .map(text);
            if !from.is_empty() || !to.is_empty() {
                let heading = format!(r#"Agent message from \"{from}\" to \"{to}\":\n"#);
                message.content.insert_str(0, &heading);
            }
            message
        }
        _ => return None,
    };
    writer.messages.push(message);
    Some(())
}

/// Before a result: the assistant's text after its calls goes into their message.
fn join_text_to_calls(writer: &mut Writer) {
    let follows_calls = matches!(
        &writer.messages[..],
        [.., earlier, last] if !earlier.calls.is_empty() && last.role == "assistant" && last.calls.is_empty()
    );
    if follows_calls
        && writer.is_at_least(OllamaVersion::WEB_SEARCH)
        && let Some(last) = writer.messages.pop()
        && let Some(earlier) = writer.messages.last_mut()
    {
        if !earlier.content.is_empty() && !last.content.is_empty() {
            earlier.content += r"\n";
        }
        earlier.content += &last.content;
    }
}

/// The text of a search's result: the tools as Go writes JSON, with each namespace's members in its place.
fn tools_found(tools: Value) -> Option<String> {
    let mut found: Vec<serde_json::Value> = Vec::new();
    for tool in tools.elements() {
        if !tool.member("type").is("namespace") {
            found.push(serde_json::from_str(tool.raw()).ok()?);
            continue;
        }
        let prefix = prefix_of(tool)?;
        for member in tool.member("tools").elements() {
            let mut fields: serde_json::Map<_, _> = serde_json::from_str(member.raw()).ok()?;
            fields.insert(
                "name".into(),
                [&prefix, text(member.member("name"))].concat().into(),
            );
            found.push(fields.into());
        }
    }
    let as_go_writes = serde_json::Value::from(found)
        .to_string()
        .replace('<', r"\u003c")
        .replace('>', r"\u003e")
        .replace('&', r"\u0026");
    let quoted = json::quote(&as_go_writes, Spelling::default());
    Some(Literal::within_quotes(&quoted)?.0.to_owned())
}

/// What stands before the name of each of a namespace's members.
fn prefix_of(namespace: Value) -> Option<String> {
    let name = text(namespace.member("name"));
    (name.len() <= MAX_REPEATED_NAME_BYTES).then(|| format!("{name}."))
}

fn add_call(writer: &mut Writer, name: &str, item: Value) -> Option<()> {
    let name = match text(item.member("namespace")) {
        namespace if !namespace.is_empty() && writer.is_at_least(OllamaVersion::TOOL_SEARCH) => {
            format!("{namespace}.{name}")
        }
        _ => name.to_owned(),
    };
    writer.add_call(call(
        text(item.member("call_id")),
        &name,
        item.member("arguments"),
    )?);
    Some(())
}

fn texts_and_images<'a>(role: &'a str, content: Value<'_, 'a>) -> Option<Draft<'a>> {
    let mut draft = Draft::new(role, text(content));
    for part in content.elements() {
        let url = part.member("image_url");
        match text(part.member("type")) {
            "input_text" | "output_text" => draft.content += text(part.member("text")),
            "encrypted_content" => draft.content += text(part.member("encrypted_content")),
            "input_image" if text(url).is_empty() => {}
            "input_image" => draft.images.push(image_in(url)?),
            _ => return None,
        }
    }
    Some(draft)
}

/// `prefix` is empty, but for a namespace's member. A version that does not know a kind of tool shows it as any other.
fn add_tool(writer: &mut Writer, prefix: &str, tool: Value) -> Option<()> {
    let [kind, name, description, schema] =
        ["type", "name", "description", "parameters"].map(|key| tool.member(key));
    // Ollama sorts a schema's keys on this route.
    let schema = if schema.is_set() {
        let sorted: serde_json::Value = serde_json::from_str(schema.raw()).ok()?;
        sorted.to_string()
    } else {
        String::new()
    };
    match text(kind) {
        "web_search" if writer.is_at_least(OllamaVersion::WEB_SEARCH) => {
            writer.add_search_tool(SEARCH_DESCRIPTION, QUERY_DESCRIPTION);
        }
        "tool_search" if writer.is_at_least(OllamaVersion::TOOL_SEARCH) => {
            writer.add_tool("function", "tool_search", text(description), &schema);
        }
        "namespace" if !prefix.is_empty() => return None,
        "namespace" if writer.is_at_least(OllamaVersion::NAMESPACES) => {
            let prefix = prefix_of(tool)?;
            for member in tool.member("tools").elements() {
                add_tool(writer, &prefix, member)?;
            }
        }
        kind => {
            let name = [prefix, text(name)].concat();
            writer.add_tool(kind, &name, text(description), &schema);
        }
    }
    Some(())
}
