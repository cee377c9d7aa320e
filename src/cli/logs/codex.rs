//! Codex's log: items of the Responses API, and the usage of each request.
//!
//! Two kinds of row state the usage. An event `token_count` has it with the thread's running total. Newer versions also
//! write a `token_usage_record`, and only that for a compaction's request. A request counts once, by its first row.

use super::conversation::{Agent, LoggedConversation, LoggedTurn, Session, count, time_of};
use super::forks::{CountedRequests, ForkedThread, Lineage};
use crate::base::hash::hash;
use crate::json::Value;
use crate::response::BilledTokens;
use crate::wire::PriceClass;
use std::rc::Rc;
use std::time::SystemTime;

const COUNTS: [&str; 4] = [
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
];

/// In the order of `COUNTS`.
type TokenCounts = [u64; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum UsageRowKind {
    TokenCount,
    Record,
}

/// What one row says of a request.
struct UsageRow {
    kind: UsageRowKind,
    counts: TokenCounts,
    /// The same in each copy of the row.
    id: Option<u64>,
}

pub struct CodexLog {
    conversation: LoggedConversation,
    /// Those that have ended. They wait here until a model is named.
    ended: Vec<LoggedConversation>,
    model: Option<String>,
    lineage: Lineage,
    total: TokenCounts,
    /// The latest request's row, until the row of the other kind has come.
    unpaired: Option<UsageRow>,
    /// The model has made a call, and the count of that request is still to come.
    awaits_count: bool,
    /// When it made that call. The count may come only after the result.
    call_time: Option<SystemTime>,
    session: Rc<Session>,
}

impl Default for CodexLog {
    fn default() -> Self {
        Self {
            conversation: LoggedConversation::new(Agent::Codex, false),
            ended: Vec::new(),
            model: None,
            lineage: Lineage::default(),
            total: [0; 4],
            unpaired: None,
            awaits_count: false,
            call_time: None,
            session: Rc::default(),
        }
    }
}

impl CodexLog {
    /// Returns the conversations that are complete with this row.
    pub fn read_row(
        &mut self,
        row: Value,
        place: &str,
        counted: &mut CountedRequests,
    ) -> Vec<LoggedConversation> {
        let [kind, payload] = row.fields(["type", "payload"]);
        if let Some(thread) = ForkedThread::read(row) {
            self.lineage.add(thread, counted);
            // A later one was copied from an ancestor.
            if self.session.id.is_none() {
                let [id, project] = payload
                    .fields(["id", "cwd"])
                    .map(|text| text.string().map(String::from));
                self.session = Rc::new(Session { id, project });
            }
        } else if kind.is("turn_context") {
            self.call_time = None;
            if let Some(model) = payload.get("model").string() {
                self.name_model(&model);
            }
        } else if kind.is("response_item") {
            self.read_item(row);
        } else if let Some(usage) = self.read_usage(kind, payload) {
            self.add_request(usage, row, place, counted);
        }
        if kind.is("compacted") || self.conversation.is_full() {
            self.ended.push(self.conversation.take());
        }
        match self.model {
            Some(_) => std::mem::take(&mut self.ended),
            None => Vec::new(),
        }
    }

    pub fn end(mut self) -> Vec<LoggedConversation> {
        self.ended.push(self.conversation);
        self.ended
    }

    /// A resumed log has counts before its first `turn_context`. They are that model's.
    fn name_model(&mut self, model: &str) {
        if self.model.is_none() {
            let conversations = self.ended.iter_mut().chain([&mut self.conversation]);
            let turns = conversations.flat_map(|conversation| &mut conversation.turns);
            for turn in turns.filter(|turn| turn.model.is_empty()) {
                turn.model = model.to_owned();
            }
        }
        self.model = Some(model.to_owned());
    }

    fn read_item(&mut self, row: Value) {
        let item = row.get("payload");
        let [kind, call, output] = item.fields(["type", "call_id", "output"]);
        if kind.is("function_call") || kind.is("custom_tool_call") {
            self.awaits_count = true;
            self.call_time = time_of(row);
            self.conversation.add_to_history(item.raw());
        } else if (kind.is("function_call_output") || kind.is("custom_tool_call_output"))
            && call.exists()
        {
            // The count of the request that made the call may stand before its result or after it.
            let first_turn = self.conversation.turns.len() + usize::from(self.awaits_count);
            let output = self
                .conversation
                .record_result(output, first_turn, time_of(row));
            self.conversation.add_to_history(&format!(
                r#"{{"type":{},"call_id":{},"output":{output}}}"#,
                kind.raw(),
                call.raw()
            ));
        }
    }

    fn read_usage(&mut self, kind: Value, payload: Value) -> Option<UsageRow> {
        if kind.is("token_usage_record") {
            read_record(payload)
        } else if kind.is("event_msg") && payload.get("type").is("token_count") {
            self.read_token_count(payload.get("info"))
        } else {
            None
        }
    }

    /// `None` for one that only repeats the total.
    fn read_token_count(&mut self, info: Value) -> Option<UsageRow> {
        let [total, last] = info
            .fields(["total_token_usage", "last_token_usage"])
            .map(counts_in);
        let before = self.total;
        if total == Some(before) {
            return None;
        }
        self.total = total.unwrap_or(before);
        let growth = total.map(|total| [0, 1, 2, 3].map(|at| total[at].saturating_sub(before[at])));
        Some(UsageRow {
            kind: UsageRowKind::TokenCount,
            counts: last.or(growth)?,
            id: total.map(|total| hash_counts(0, total)),
        })
    }

    fn add_request(
        &mut self,
        usage: UsageRow,
        row: Value,
        place: &str,
        counted: &mut CountedRequests,
    ) {
        let [input, cached, written, output] = usage.counts;
        if input + output == 0 {
            return;
        }
        // The second row of a request is noted too, since a fork may have copied only that one.
        let is_copy = usage.id.is_some_and(|id| self.lineage.is_copy(id, counted));
        let first_row = self.unpaired.take();
        if first_row.is_some_and(|first| first.kind != usage.kind && first.counts == usage.counts) {
            return;
        }
        self.unpaired = Some(usage);
        self.awaits_count = false;
        let own_model = row.get("payload").get("model").string().map(String::from);
        let cache_read = cached.min(input);
        let cache_write = written.min(input - cache_read);
        self.conversation.turns.push(LoggedTurn {
            place: place.to_owned(),
            model: own_model.or_else(|| self.model.clone()).unwrap_or_default(),
            time: self.call_time.take().or_else(|| time_of(row)),
            session: Rc::clone(&self.session),
            price_class: PriceClass::default(),
            billed: BilledTokens {
                input: input - cache_read - cache_write,
                cache_read,
                cache_write,
                long_cache_write: 0,
                output,
            },
            is_sum: false,
            is_copy,
        });
    }
}

fn read_record(record: Value) -> Option<UsageRow> {
    let [response, usage, total] = record.fields(["response_id", "usage", "thread_token_usage"]);
    let counts = counts_in(usage)?;
    // A relay may give all responses one id.
    let response = response.string().map(|id| hash(0, id.as_bytes()));
    let id = response.map(|id| hash_counts(id, counts_in(total).unwrap_or(counts)));
    Some(UsageRow {
        kind: UsageRowKind::Record,
        counts,
        id,
    })
}

fn counts_in(usage: Value) -> Option<TokenCounts> {
    usage.is_set().then(|| usage.fields(COUNTS).map(count))
}

fn hash_counts(seed: u64, counts: TokenCounts) -> u64 {
    hash(seed, counts.map(u64::to_le_bytes).as_flattened())
}
