//! What a request holds, in terms that all formats share.

use super::content_hash::{content_hash, message_content_hash};
use crate::base::reason::Reason;
use crate::json::{Kind, Literal, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub(crate) enum Event<'k, 'a> {
    /// A top-level field, or an element of one. The events that it gives rise to follow.
    Item {
        key: &'k str,
        index: Option<u32>,
        value: Value<'k, 'a>,
    },
    Model(Literal<'a>),
    /// A top-level field, or an element of one, that may change how the prompt is rendered.
    Setting {
        key: &'k str,
        value: Value<'k, 'a>,
    },
    Feature(Feature),
    Tool(Tool<'a>),
    /// A tool that takes free text, as the request has it. It has no schema to minify.
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only `report` reads it")
    )]
    CustomTool {
        name: Literal<'a>,
        raw: &'a str,
    },
    /// System text that stands outside the messages.
    System(Literal<'a>),
    /// Starts a message. The events below belong to the latest one.
    Message {
        role: Role,
        value: Value<'k, 'a>,
    },
    Text(Literal<'a>),
    /// Reasoning in the clear.
    Reasoning(&'a str),
    /// Signed or encrypted reasoning, whose size says nothing about its tokens.
    SignedThinking(&'a str),
    /// An image, a document or anything else whose tokens we can't bound.
    Media,
    /// Text that the server may or may not render.
    Aside(&'a str),
    Call(Call<'a>),
    /// Starts a tool result.
    Result {
        id: Option<Literal<'a>>,
        name: Option<Literal<'a>>,
    },
    ResultText(Literal<'a>),
    /// A string that is a field of a structured result, and so a value and no text.
    ResultField(Literal<'a>),
    /// A block of a result that is a JSON value.
    ResultData(&'a str),
    /// A whole request inside this one, as in a batch.
    Nested(&'a str),
    /// A message, tool or result that could not be read.
    Unread(Reason),
}

impl Event<'_, '_> {
    /// Hashes what reaches the model of a message or a setting. All observers share it.
    pub fn content_hash(self) -> Option<u64> {
        match self {
            Self::Message { role, value } => {
                Some(message_content_hash(value).wrapping_add(role as u64))
            }
            Self::Setting { value, .. } => content_hash(value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    System,
    /// OpenAI's newer name for `System`, which many templates don't know.
    Developer,
    User,
    Assistant,
    Tool,
    /// One that a template may leave out.
    Other,
}

impl Role {
    pub fn of(role: Value) -> Self {
        let written = role.literal().unwrap_or_default();
        let in_other_spelling = || Self::named(&written.decode_lossy().to_ascii_lowercase());
        Self::named(written.0)
            .or_else(in_other_spelling)
            .unwrap_or(Self::Other)
    }

    fn named(name: &str) -> Option<Self> {
        match name {
            "tool" | "function" => Some(Self::Tool),
            "assistant" | "model" => Some(Self::Assistant),
            "user" => Some(Self::User),
            "system" => Some(Self::System),
            "developer" => Some(Self::Developer),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    /// The server adds to the prompt something that it holds.
    ServerState,
    /// That is the conversation so far. The request has only the newest messages.
    HeldHistory,
    /// The request asks not to use the prompt cache.
    CacheOff,
    /// The server may run tools, and sum the prompts of several passes.
    ServerTools,
    /// The server may clear old tool calls and results.
    ClearsResults,
    /// The server may clear old reasoning.
    ClearsReasoning,
    /// The result that follows goes to a program, and not to the model.
    ResultForCode,
    /// The reply must have a format.
    FormattedReply,
    /// It asks for several replies. Each has a window of its own, and the usage is their sum.
    SeveralReplies,
    /// The model is told to think.
    Thinks,
    /// The server may drop or re-render any part of the prompt.
    Unbounded,
    /// The server is to read all the messages and sum them up. It drops none before that.
    AsksForSummary,
    /// The messages before this point are replaced by a summary.
    Compaction,
    /// The message that follows stands for one that the server holds.
    HeldMessage,
    /// The latest message is shown for a while only.
    Transient,
    /// All tools are strict.
    StrictTools,
    /// The body is Anthropic's, on a route that other vendors share.
    VendorNamed,
    /// The request proper stands in a wrapper that is not read.
    Wrapped,
    /// The body holds a hash of itself.
    SelfSigned,
    /// The context window that the request asks for.
    Window(u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub id: Option<Literal<'a>>,
    pub name: Literal<'a>,
    /// A JSON value: an object, or a string that holds JSON or free text.
    pub arguments: &'a str,
    /// Made by code that the model wrote, which gets the result.
    pub by_code: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Tool<'a> {
    pub name: Literal<'a>,
    pub description: Option<Literal<'a>>,
    /// Empty if the tool has none.
    pub schema: &'a str,
    pub dialect: Dialect,
    /// It declares what its results look like.
    pub has_output_schema: bool,
    /// It is added in mid-conversation, and so says nothing about earlier results.
    pub is_in_history: bool,
}

/// What the provider accepts in a schema.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    /// Gemini's OpenAPI subset, which has no type lists and no `$ref`.
    pub openapi: bool,
    /// The model is one whose provider or template takes only one `type`.
    pub single_type: bool,
    pub strict: Strict,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Strict {
    #[default]
    No,
    Yes,
    /// The server turns strict if the schema allows it.
    IfPossible,
}

impl Dialect {
    /// Gemini refuses a list of types, also behind another vendor's API. Gemma's templates show
    /// only its first entry, or fail on it.
    pub fn takes_one_type(model_or_upstream: &str) -> bool {
        const SIGNS: [&str; 4] = ["gemini", "gemma", "learnlm", "generativelanguage."];
        let name = model_or_upstream.to_ascii_lowercase();
        SIGNS.iter().any(|sign| name.contains(sign))
    }

    pub fn flagged(strict: Value, unless_set: Strict) -> Self {
        let strict = match strict.raw() {
            "true" => Strict::Yes,
            "false" => Strict::No,
            _ => unless_set,
        };
        Self {
            strict,
            ..Self::default()
        }
    }
}

/// OpenAI's key, MCP's, which hosts pass on, and Gemini's three.
const OUTPUT_SCHEMA_KEYS: [&str; 5] = [
    "output_schema",
    "outputSchema",
    "response",
    "responseJsonSchema",
    "response_json_schema",
];

fn is_code(caller: Value) -> bool {
    caller.is_set() && !caller.get("type").or(caller).is("direct")
}

/// Where a format's reader sends its events.
pub(crate) struct Out<'e, 'a> {
    each: &'e mut dyn FnMut(Event<'_, 'a>),
    /// Whether the field that is being read holds the conversation.
    pub is_in_history: bool,
}

impl<'e, 'a> Out<'e, 'a> {
    pub fn new(each: &'e mut dyn FnMut(Event<'_, 'a>)) -> Self {
        Self {
            each,
            is_in_history: false,
        }
    }

    pub fn emit(&mut self, event: Event<'_, 'a>) {
        (self.each)(event);
    }

    pub fn feature(&mut self, feature: Feature) {
        self.emit(Event::Feature(feature));
    }

    pub fn held_history(&mut self) {
        self.feature(Feature::ServerState);
        self.feature(Feature::HeldHistory);
    }

    pub fn message(&mut self, role: Role, message: Value<'_, 'a>) {
        self.emit(Event::Message {
            role,
            value: message,
        });
    }

    /// The string as text; anything else as media.
    pub fn text(&mut self, text: Value<'_, 'a>) {
        self.emit(text.literal().map_or(Event::Media, Event::Text));
    }

    pub fn result_text(&mut self, text: Value<'_, 'a>) {
        self.emit(text.literal().map_or(Event::Media, Event::ResultText));
    }

    /// A string, or a block with a `text`, as system text.
    pub fn system(&mut self, block: Value<'_, 'a>) {
        let text = block.get("text").or(block).literal();
        if block.is_set() {
            self.emit(text.map_or(
                Event::Setting {
                    key: "system",
                    value: block,
                },
                Event::System,
            ));
        }
    }

    pub fn reasoning(&mut self, text: Value<'_, 'a>) {
        if text.is_set() {
            self.emit(Event::Reasoning(text.raw()));
        }
    }

    pub fn aside(&mut self, text: Value<'_, 'a>) {
        if text.is_set() {
            self.emit(Event::Aside(text.raw()));
        }
    }

    pub fn call(
        &mut self,
        id: Value<'_, 'a>,
        name: Value<'_, 'a>,
        arguments: Value<'_, 'a>,
        caller: Value,
    ) {
        let by_code = is_code(caller);
        let name = name.literal().unwrap_or_default();
        self.emit(Event::Call(Call {
            id: id.literal(),
            name,
            arguments: arguments.raw(),
            by_code,
        }));
    }

    /// Call it before [`result`](Self::result), with the result's own `caller`.
    pub fn result_caller(&mut self, caller: Value) {
        if is_code(caller) {
            self.feature(Feature::ResultForCode);
        }
    }

    /// An item or block that adds, replaces or removes tools in mid-conversation.
    pub fn change_of_tools(&mut self, value: Value<'_, 'a>) {
        self.emit(Event::Setting {
            key: "tools",
            value,
        });
    }

    pub fn result(&mut self, id: Value<'_, 'a>, name: Value<'_, 'a>) {
        let given = |value: Value<'_, 'a>| value.literal().filter(|text| !text.0.is_empty());
        self.emit(Event::Result {
            id: given(id),
            name: given(name),
        });
    }

    /// A result's content: a string, or blocks of which those of `text_type` hold text.
    pub fn result_content(&mut self, content: Value<'_, 'a>, text_type: &str) {
        match content.kind() {
            Kind::Missing | Kind::Null => {}
            Kind::String => self.result_text(content),
            Kind::Array => content.each_element(|block| match block.fields(["type", "text"]) {
                [kind, text] if kind.is(text_type) => self.result_text(text),
                _ => self.emit(Event::Media),
            }),
            _ => self.emit(Event::Unread(Reason::Malformed)),
        }
    }

    pub fn custom_tool(&mut self, definition: Value<'_, 'a>) {
        let name = definition.get("name").literal().unwrap_or_default();
        self.emit(Event::CustomTool {
            name,
            raw: definition.raw(),
        });
    }

    /// A tool whose `name` and `description` stand in `definition`.
    pub fn tool(&mut self, definition: Value<'_, 'a>, schema: Value<'_, 'a>, dialect: Dialect) {
        let [name, description] = definition.fields(["name", "description"]);
        let has_output_schema = definition
            .fields(OUTPUT_SCHEMA_KEYS)
            .iter()
            .any(|schema| schema.is_set());
        let schema = if schema.is_set() { schema.raw() } else { "" };
        self.emit(match name.literal() {
            Some(name) => Event::Tool(Tool {
                name,
                description: description.literal(),
                schema,
                dialect,
                has_output_schema,
                is_in_history: self.is_in_history,
            }),
            None => Event::Unread(Reason::Malformed),
        });
    }
}
