//! Claude Code's log: a row for each message of the user, and for each block of a reply.

use super::conversation::{Agent, LoggedConversation, LoggedTurn, Session, count, time_of};
use crate::base::hash::hash;
use crate::json::Value;
use crate::response::BilledTokens;
use crate::wire::PriceClass;
use std::collections::HashMap;
use std::rc::Rc;

/// Past this many threads or rows in one file, the open conversations are ended.
const MAX_THREADS: usize = 256;
const MAX_ROWS: usize = 1 << 18;

/// The output tokens that each reply has been counted with. A resumed conversation copies old replies.
///
/// A reply is known by its id and its prompt's counts, since a relay may give all replies one id.
#[derive(Default)]
pub struct CountedReplies(HashMap<u64, u64>);

/// The reply whose rows are being read.
struct OpenReply {
    id: u64,
    /// Only Anthropic states it.
    request: Option<String>,
    turn: LoggedTurn,
    /// The passes that `usage` does not count, with their models.
    other_passes: Vec<(String, BilledTokens)>,
    /// A row of the user's has come since it began.
    is_answered: bool,
}

/// The main conversation, or a subagent's.
struct Thread {
    conversation: LoggedConversation,
    reply: Option<OpenReply>,
}

#[derive(Default)]
pub struct ClaudeCodeLog {
    /// By the hash of a subagent's first `uuid`; the main conversation's is `None`.
    threads: Vec<(Option<u64>, Thread)>,
    /// Older versions mix their subagents' rows into one file. This is the thread of each such `uuid`.
    thread_of_row: HashMap<u64, u64>,
    /// As newer versions log them.
    tools: String,
    session: Rc<Session>,
}

impl ClaudeCodeLog {
    /// Returns the conversations that this row ends.
    pub fn read_row(
        &mut self,
        row: Value,
        place: &str,
        counted: &mut CountedReplies,
    ) -> Vec<LoggedConversation> {
        let [kind, subtype, message, shape] = row.fields(["type", "subtype", "message", "shape"]);
        if kind.is("api-request-shape") {
            self.read_tools(shape.get("tools"));
            return Vec::new();
        }
        let mut ended = Vec::new();
        if self.threads.len() > MAX_THREADS || self.thread_of_row.len() > MAX_ROWS {
            let session = Rc::clone(&self.session);
            ended = std::mem::take(self).end(counted);
            self.session = session;
        }
        self.read_session(row);
        let index = self.thread_index(row);
        let thread = &mut self.threads[index].1;
        if subtype.is("compact_boundary")
            || row.get("isCompactSummary").raw() == "true"
            || thread.conversation.is_full()
        {
            ended.push(thread.end(&self.tools, counted));
        }
        if kind.is("assistant") {
            if let Some(reply) = OpenReply::read(row, place, &self.session) {
                thread.add_reply(reply, counted);
            }
            thread.read_calls(message.get("content"));
        } else if kind.is("user") {
            thread.read_results(row);
        }
        ended
    }

    pub fn end(mut self, counted: &mut CountedReplies) -> Vec<LoggedConversation> {
        let threads = self.threads.iter_mut();
        threads
            .map(|(_, thread)| thread.end(&self.tools, counted))
            .collect()
    }

    /// The folder changes when the agent runs `cd`, so only a session's first counts.
    fn read_session(&mut self, row: Value) {
        let [id, folder] = row.fields(["sessionId", "cwd"]).map(Value::string);
        let is_new = id.is_some() && id.as_deref() != self.session.id.as_deref();
        if is_new || (self.session.project.is_none() && folder.is_some()) {
            self.session = Rc::new(Session {
                id: id.map(String::from).or_else(|| self.session.id.clone()),
                project: folder.map(String::from),
            });
        }
    }

    /// A request without tools is a small one on the side, such as for a title.
    fn read_tools(&mut self, tools: Value) {
        let is_sent = |tool: &Value| tool.get("defer_loading").raw() != "true";
        let sent: Vec<&str> = tools.elements().filter(is_sent).map(Value::raw).collect();
        if !sent.is_empty() {
            self.tools = sent.join(",");
        }
    }

    fn thread_index(&mut self, row: Value) -> usize {
        let id = |key| Some(hash(0, row.get(key).string()?.as_bytes()));
        let is_subagent = row.get("isSidechain").raw() == "true";
        let name = is_subagent.then(|| {
            let of_parent = id("parentUuid").and_then(|parent| self.thread_of_row.get(&parent));
            let name = of_parent.copied().or(id("uuid")).unwrap_or(0);
            self.thread_of_row.extend(id("uuid").zip(Some(name)));
            name
        });
        let known = self.threads.iter().position(|(other, _)| *other == name);
        known.unwrap_or_else(|| {
            let thread = Thread {
                conversation: LoggedConversation::new(Agent::ClaudeCode, is_subagent),
                reply: None,
            };
            self.threads.push((name, thread));
            self.threads.len() - 1
        })
    }
}

impl Thread {
    fn add_reply(&mut self, new: OpenReply, counted: &mut CountedReplies) {
        match &mut self.reply {
            Some(open) if open.goes_on_in(&new) => open.update(new),
            _ => {
                self.close_reply(counted);
                self.reply = Some(new);
            }
        }
    }

    fn read_calls(&mut self, content: Value) {
        let calls = content.elements();
        for call in calls.filter(|block| block.get("type").is("tool_use")) {
            let message = format!(r#"{{"role":"assistant","content":[{}]}}"#, call.raw());
            self.conversation.add_to_history(&message);
        }
    }

    fn read_results(&mut self, row: Value) {
        if let Some(reply) = &mut self.reply {
            reply.is_answered = true;
        }
        let first_turn = self.conversation.turns.len() + usize::from(self.reply.is_some());
        for block in row.get("message").get("content").elements() {
            let [kind, call, result, is_error] =
                block.fields(["type", "tool_use_id", "content", "is_error"]);
            if kind.is("tool_result") && call.exists() {
                let result = self
                    .conversation
                    .record_result(result, first_turn, time_of(row));
                self.conversation.add_to_history(&format!(
                    r#"{{"role":"user","content":[{{"type":"tool_result","tool_use_id":{},"is_error":{},"content":{result}}}]}}"#,
                    call.raw(),
                    is_error.raw() == "true",
                ));
            }
        }
    }

    fn close_reply(&mut self, counted: &mut CountedReplies) {
        let Some(mut reply) = self.reply.take() else {
            return;
        };
        let billed = reply.turn.billed;
        let prompt = [billed.input, billed.cache_read, billed.cache_write];
        let key = hash(reply.id, prompt.map(u64::to_le_bytes).as_flattened());
        match counted.0.get_mut(&key) {
            None => {
                counted.0.insert(key, billed.output);
                let passes = reply.other_passes.drain(..);
                self.conversation
                    .extras
                    .extend(passes.map(|(model, billed)| LoggedTurn {
                        model,
                        billed,
                        ..reply.turn.clone()
                    }));
            }
            Some(output) => {
                reply.turn.is_copy = true;
                // What was counted had been copied before the reply was complete.
                if billed.output > *output {
                    let rest = BilledTokens {
                        output: billed.output - std::mem::replace(output, billed.output),
                        ..BilledTokens::default()
                    };
                    self.conversation.extras.push(LoggedTurn {
                        billed: rest,
                        ..reply.turn.clone()
                    });
                }
            }
        }
        self.conversation.turns.push(reply.turn);
    }

    fn end(&mut self, tools: &str, counted: &mut CountedReplies) -> LoggedConversation {
        self.close_reply(counted);
        self.conversation.tools = tools.to_owned();
        self.conversation.take()
    }
}

impl OpenReply {
    /// `None` for a row that nothing was billed for, such as an error's.
    fn read(row: Value, place: &str, session: &Rc<Session>) -> Option<Self> {
        let [id, model, usage] = row.get("message").fields(["id", "model", "usage"]);
        let billed = Some(billed_in(usage)).filter(|billed| *billed != BilledTokens::default())?;
        let id = [id, row.get("requestId"), row.get("uuid")]
            .into_iter()
            .find_map(Value::string);
        let passes = usage.get("iterations").elements();
        let is_counted =
            |pass: &Value| pass.get("type").is("message") || !pass.get("type").is_set();
        let name = |model: Value| model.string().unwrap_or_default().into_owned();
        Some(Self {
            id: hash(0, id.as_deref().unwrap_or(place).as_bytes()),
            request: row.get("requestId").string().map(Into::into),
            turn: LoggedTurn {
                place: place.to_owned(),
                model: name(model),
                time: time_of(row),
                session: Rc::clone(session),
                billed,
                price_class: PriceClass::default().with(usage),
                is_sum: passes.clone().count() > 1,
                is_copy: false,
            },
            other_passes: passes
                .filter(|pass| !is_counted(pass))
                .map(|pass| (name(pass.get("model").or(model)), billed_in(pass)))
                .collect(),
            is_answered: false,
        })
    }

    /// A result may stand between two blocks of one reply. A relay may state the prompt only in the last.
    fn goes_on_in(&self, next: &Self) -> bool {
        let prompts = [self, next].map(|reply| reply.turn.billed.prompt());
        let is_same_prompt = prompts[0] == prompts[1] || prompts.contains(&0);
        let is_same_request = self.request.is_some() && self.request == next.request;
        self.id == next.id && (is_same_request || is_same_prompt || !self.is_answered)
    }

    /// The counts grow from row to row.
    fn update(&mut self, next: Self) {
        let old = self.turn.billed;
        let new = next.turn.billed;
        if (new.prompt() > 0, new.output) >= (old.prompt() > 0, old.output) {
            self.turn.billed = new;
            self.turn.price_class = next.turn.price_class;
            self.turn.is_sum = next.turn.is_sum;
        }
        self.turn.billed.output = old.output.max(new.output);
        if next.other_passes.len() >= self.other_passes.len() {
            self.other_passes = next.other_passes;
        }
    }
}

fn billed_in(usage: Value) -> BilledTokens {
    let [input, cache_read, written, output] = usage
        .fields([
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        ])
        .map(count);
    let [for_minutes, for_an_hour] = usage
        .get("cache_creation")
        .fields(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"])
        .map(count);
    let cache_write = match written {
        0 => for_minutes + for_an_hour,
        written => written,
    };
    BilledTokens {
        input,
        cache_read,
        cache_write,
        long_cache_write: for_an_hour.min(cache_write),
        output,
    }
}
