//! Tells the JSON that a client puts around a result from JSON that is the result.

use super::access::{CallFacts, NamedFiles};
use super::class::TextClass;
use crate::json::{Kind, Value};

/// The keys under which clients put a tool's text.
const TEXT_KEYS: [&str; 7] = [
    "text",
    "content",
    "result",
    "output",
    "aggregated_output",
    "stdout",
    "stderr",
];
/// The keys under which they say how a command ended, or how long it has run.
const COMMAND_KEYS: [&str; 5] = [
    "exit_code",
    "exitCode",
    "returncode",
    "return_code",
    "wall_time_seconds",
];
/// Keys that tell nothing but how the call went.
const STATUS_KEYS: [&str; 6] = ["ok", "success", "status", "error", "isError", "truncated"];

/// How sure it is that a client wrote some JSON around a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WrapperKind {
    /// It is a record that has a text among its fields.
    Record,
    /// It holds nothing but texts and a status, as a program's own JSON may too.
    Bare,
    /// It is an MCP envelope, states an exit code, or names the tool beside its result.
    Client,
    /// It is an envelope as Python prints it, which only a log holds too.
    Printed,
}

/// A result after a rule has taken its text out of a wrapper.
pub(crate) struct Opened {
    pub text: String,
    pub wrapper: WrapperKind,
}

impl WrapperKind {
    pub fn of(wrapper: Value) -> Self {
        let [result, metadata, tool, content] =
            wrapper.fields(["result", "metadata", "tool", "content"]);
        let tells_of_command =
            |part: &Value| part.fields(COMMAND_KEYS).iter().any(|value| value.exists());
        let is_bare = |part: Value| {
            part.members()
                .all(|(key, _)| TEXT_KEYS.contains(&key.0) || STATUS_KEYS.contains(&key.0))
        };
        if [wrapper, result, metadata].iter().any(tells_of_command)
            || (tool.exists() && result.exists())
            || content.elements().any(is_text_block)
        {
            Self::Client
        } else if wrapper.kind() == Kind::Object && is_bare(wrapper) && is_bare(result) {
            Self::Bare
        } else {
            Self::Record
        }
    }
}

fn is_text_block(block: Value) -> bool {
    block.get("type").is("text")
}

impl CallFacts {
    /// The strings of `wrapper` that are this call's result itself, and no value of a record.
    pub fn result_fields<'t, 'a>(
        self,
        wrapper: Value<'t, 'a>,
    ) -> impl Iterator<Item = Value<'t, 'a>> {
        let holds_result = match WrapperKind::of(wrapper) {
            WrapperKind::Record => false,
            WrapperKind::Bare => !self.is_printed,
            WrapperKind::Client | WrapperKind::Printed => true,
        };
        let wrapper = if holds_result {
            wrapper
        } else {
            wrapper.missing()
        };
        let blocks = wrapper.get("content").elements();
        [wrapper, wrapper.get("result")]
            .into_iter()
            .chain(blocks.filter(|&block| is_text_block(block)))
            .flat_map(|part| part.fields(TEXT_KEYS))
            .filter(|field| field.kind() == Kind::String)
    }

    /// Whether the wrapper of `result` may go, since it can't be the file, or what the program printed.
    pub fn may_open(self, class: TextClass, result: &str, wrapper: WrapperKind) -> bool {
        // Files and programs indent their lines and end them. A client writes nothing around its wrapper.
        let has_margin = result.trim_ascii().len() < result.len();
        match (class, wrapper) {
            (_, WrapperKind::Record | WrapperKind::Bare) if self.is_printed => false,
            (TextClass::Free | TextClass::Record | TextClass::Declared | TextClass::Page, _) => {
                true
            }
            _ if has_margin => false,
            (TextClass::Output | TextClass::Matches, _) => true,
            (TextClass::View | TextClass::File, WrapperKind::Printed) => !self.is_printed,
            // Some lines of any file may be JSON, but a whole file of source code is not.
            (TextClass::View | TextClass::File, _) => {
                self.is_whole_file && matches!(self.named, NamedFiles::Source | NamedFiles::Table)
            }
        }
    }
}
