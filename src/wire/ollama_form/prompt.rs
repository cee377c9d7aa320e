//! A prompt in Ollama's own form: its JSON, and how large it can be.

use crate::base::hash::hash;

/// A template writes calls and tools in a notation of its own, such as tags. That takes up to this many times the bytes.
const NOTATION_FACTOR: u64 = 2;
/// Go writes each of `<`, `>` and `&` in JSON as an escape of this many bytes.
const ESCAPE_BYTES: u64 = 6;

#[derive(Default)]
pub(crate) struct OllamaPrompt {
    pub(super) messages: Vec<Message>,
    /// The values of `tools` and `think`, as JSON.
    pub(super) tools: Option<String>,
    pub(super) think: Option<String>,
    /// The members of a request to `/api/generate`. `messages` then says the same, or is empty if no chat can.
    pub(super) generate: Option<String>,
    pub images: u64,
    /// As the request states it. It is not positive for no limit.
    pub reply_limit: Option<i64>,
    /// Another version of Ollama may read the request otherwise.
    pub depends_on_version: bool,
}

pub(super) struct Message {
    pub json: String,
    pub role: String,
    /// See [`max_tokens_in_notation`].
    pub max_call_tokens: u64,
}

/// A conversation up to one of its messages.
pub(crate) struct PromptPrefix<'p> {
    /// It covers the tools and `think` too.
    pub hash: u64,
    pub last_role: &'p str,
    /// The most that the messages after it take.
    pub max_later_tokens: u64,
}

/// The most tokens that a template makes of calls or tools with this JSON.
pub(super) fn max_tokens_in_notation(json: &str) -> u64 {
    let escapes = memchr::memchr3_iter(b'<', b'>', b'&', json.as_bytes()).count();
    NOTATION_FACTOR * json.len() as u64 + ESCAPE_BYTES * escapes as u64
}

impl Message {
    /// Its keys and quotes outweigh what a template puts around a message.
    fn max_tokens(&self) -> u64 {
        self.json.len() as u64 + self.max_call_tokens
    }

    fn is_system(&self) -> bool {
        self.role == "system"
    }
}

impl OllamaPrompt {
    /// Such a request only loads or unloads the model.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.generate.is_none()
    }

    /// The size at one token a byte, without the model's own texts. `None` with an image, whose size no text tells.
    pub fn max_tokens(&self) -> Option<u64> {
        let texts = match &self.generate {
            Some(members) => members.len() as u64,
            None => self.messages.iter().map(Message::max_tokens).sum(),
        };
        (self.images == 0).then(|| texts + self.max_tool_tokens())
    }

    fn max_tool_tokens(&self) -> u64 {
        self.tools.as_deref().map_or(0, max_tokens_in_notation)
    }

    /// The most that the tools and the system messages take.
    pub fn max_opening_tokens(&self) -> u64 {
        let system = self.messages.iter().filter(|message| message.is_system());
        self.max_tool_tokens() + system.map(Message::max_tokens).sum::<u64>()
    }

    /// From the first message alone to the whole. `seed` stands for all else that two prompts must share.
    pub fn prefixes(&self, seed: u64) -> impl Iterator<Item = PromptPrefix<'_>> {
        let settings = [&self.tools, &self.think, &self.generate];
        let mut running = settings.into_iter().fold(seed, |earlier, json| {
            hash(earlier, json.as_deref().unwrap_or_default().as_bytes())
        });
        let mut max_later_tokens: u64 = self.messages.iter().map(Message::max_tokens).sum();
        self.messages.iter().map(move |message| {
            running = hash(running, message.json.as_bytes());
            max_later_tokens -= message.max_tokens();
            PromptPrefix {
                hash: running,
                last_role: &message.role,
                max_later_tokens,
            }
        })
    }

    /// The members of a body for `/api/chat`. `inserted` holds messages to put behind the opening system messages.
    pub fn chat_members(&self, inserted: Option<&str>) -> Option<String> {
        if self.messages.is_empty() {
            return None;
        }
        let opening = self.messages.iter().take_while(|first| first.is_system());
        let mut messages: Vec<&str> = self.messages.iter().map(|own| &*own.json).collect();
        if let Some(inserted) = inserted {
            messages.insert(opening.count(), inserted);
        }
        let mut members = format!(r#""messages":[{}]"#, messages.join(","));
        for (key, json) in [("tools", &self.tools), ("think", &self.think)] {
            members.extend(json.iter().map(|json| format!(r#","{key}":{json}"#)));
        }
        Some(members)
    }

    /// The route of Ollama's own that the request ends up on, and the members of its body.
    pub fn path_and_members(&self) -> (&'static str, String) {
        match &self.generate {
            Some(members) => ("/api/generate", members.clone()),
            None => ("/api/chat", self.chat_members(None).unwrap_or_default()),
        }
    }
}
