//! What Ollama makes of a `compaction` item on `/v1/responses`. It wrote the item itself, as a summary and the messages
//! that it kept, and the client sends it back with each later turn.

use super::writer::{Draft, Writer, call, text};
use crate::json::Tape;

/// Ollama shows the summary as the result of this call. The id ends in twelve digits of a hash.
const CALL_ID: &str = "call_ollama_compaction_0123456789ab";
const SUMMARY_CALL: &str = r#"{"name":"ollama_compaction_summary","arguments":{"version":1}}"#;

/// `payload` is the text of the item's `encrypted_content`, which is plain JSON.
pub(super) fn add_compaction<'a>(writer: &mut Writer<'a>, payload: &'a str) -> Option<()> {
    let mut tape = Tape::default();
    let payload = tape.parse(payload).ok()?;
    if !payload.member("type").is("ollama_compaction") || payload.member("version").raw() != "1" {
        return None;
    }
    writer.add_call(format!(r#"{{"id":"{CALL_ID}","function":{SUMMARY_CALL}}}"#));
    writer.messages.push(Draft {
        call_id: CALL_ID,
        ..Draft::new("tool", text(payload.member("summary")))
    });
    for kept in payload.member("retained").elements() {
        let [role, content, images] = ["role", "content", "images"].map(|key| kept.member(key));
        let calls = kept.member("tool_calls").elements();
        let has_own_part = !text(content).is_empty() || images.is_set();
        if has_own_part || calls.clone().next().is_none() {
            writer.messages.push(Draft {
                call_id: text(kept.member("tool_call_id")),
                images: images.elements().map(text).collect(),
                ..Draft::new(text(role), text(content))
            });
        }
        for made in calls {
            let [name, arguments] =
                ["name", "arguments"].map(|key| made.member("function").member(key));
            writer.add_call(call(text(made.member("id")), text(name), arguments)?);
        }
    }
    Some(())
}
