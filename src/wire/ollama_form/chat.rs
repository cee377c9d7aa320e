//! How Ollama reads `/v1/chat/completions`.

use super::prompt::OllamaPrompt;
use super::version::OllamaVersion;
use super::writer::{Draft, MAX_REPEATED_NAME_BYTES, Writer, call, image_in, text, think_for};
use crate::base::hash::HashMap;
use crate::json::{Kind, Value};

pub(super) fn read(body: Value, version: OllamaVersion, can_think: bool) -> Option<OllamaPrompt> {
    let mut writer = Writer::new(version);
    let messages = body.member("messages").elements();
    let calls = messages
        .clone()
        .flat_map(|message| message.member("tool_calls").elements());
    let names_by_id = calls
        .map(|call| {
            (
                text(call.member("id")),
                text(call.member("function").member("name")),
            )
        })
        .collect();
    for message in messages {
        add_message(&mut writer, message, &names_by_id)?;
    }
    let tools = body.member("tools").elements();
    writer.tools = tools.map(|tool| tool.raw().to_owned()).collect();
    let effort = body.member("reasoning").member("effort");
    writer.think = think_for(effort.or(body.member("reasoning_effort")));
    // Ollama ignores `max_completion_tokens`.
    Some(writer.finish(body.member("max_tokens"), can_think))
}

fn add_message<'a>(
    writer: &mut Writer<'a>,
    message: Value<'_, 'a>,
    names_by_id: &HashMap<&'a str, &'a str>,
) -> Option<()> {
    let content = message.member("content");
    let role = text(message.member("role"));
    let call_id = text(message.member("tool_call_id"));
    let is_result = role.eq_ignore_ascii_case("tool");
    let tool_name = match text(message.member("name")) {
        _ if !is_result => "",
        "" => names_by_id.get(call_id).copied().unwrap_or_default(),
        name => name,
    };
    let names = [role, tool_name, call_id];
    if names
        .iter()
        .any(|name| name.len() > MAX_REPEATED_NAME_BYTES)
    {
        return None;
    }
    let calls = message.member("tool_calls").elements().map(|made| {
        let [name, arguments] =
            ["name", "arguments"].map(|key| made.member("function").member(key));
        call(text(made.member("id")), text(name), arguments)
    });
    let whole = Draft {
        thinking: text(message.member("reasoning")),
        calls: calls.collect::<Option<_>>()?,
        tool_name,
        call_id,
        ..Draft::new(role, text(content))
    };
    if content.kind() != Kind::Array {
        writer.messages.push(whole);
        return Some(());
    }

    // Each part becomes a message.
    let parts = content.elements().map(|part| read_part(role, part));
    let mut parts: Vec<Draft> = parts.collect::<Option<_>>()?;
    if is_result && writer.is_at_least(OllamaVersion::JOINED_RESULTS) {
        if parts.iter().all(|part| part.images.is_empty()) {
            let texts: String = parts.iter().map(|part| &*part.content).collect();
            parts = vec![Draft::new(role, &texts)];
        }
        for part in &mut parts {
            part.tool_name = tool_name;
            part.call_id = call_id;
        }
    }
    writer.messages.extend(parts);
    if let Some(last) = writer.messages.last_mut()
        && !whole.calls.is_empty()
    {
        last.calls = whole.calls;
        last.thinking = whole.thinking;
    }
    Some(())
}

fn read_part<'a>(role: &'a str, part: Value<'_, 'a>) -> Option<Draft<'a>> {
    let url = part.member("image_url");
    let image = match text(part.member("type")) {
        "text" => return Some(Draft::new(role, text(part.member("text")))),
        "image_url" => image_in(url.member("url").or(url))?,
        // Ollama passes sound on as it does images.
        "input_audio" => text(part.member("input_audio").member("data")),
        _ => return None,
    };
    Some(Draft {
        images: vec![image],
        ..Draft::new(role, "")
    })
}
