//! Names the texts of a request for references, and knows when there may be any.

use super::calls::CallRecord;
use super::reading::{Reading, ResultText};
use super::results::{self, Earlier, Source};
use crate::base::hash::{HashMap, hash};
use crate::json::Literal;
use crate::wire::Feature;
use std::borrow::Cow;

/// With any of these, the model may not see all of the history. A reference could then point to
/// nothing, and its count of calls would be off.
const HIDING_FEATURES: [Feature; 3] = [
    Feature::Unbounded,
    Feature::ClearsResults,
    Feature::ServerState,
];

pub(super) struct Sources<'a> {
    earlier: Earlier<'a>,
    calls: Vec<CallCounts>,
    /// The latest turn in which a call of this name and these arguments got a reference.
    referred_calls: HashMap<u64, u32>,
    /// The same for each tool and whole reference.
    referred_notes: HashMap<u64, u32>,
}

struct CallCounts {
    /// Among the calls of its tool, from 1.
    number: u32,
    texts: u32,
    /// Hashes its name and arguments.
    hash: u64,
    /// Before it, its turn has a call that the last turn did not have. So things may have changed.
    follows_new_call: bool,
}

impl<'a> Sources<'a> {
    /// `None` if there may be no references.
    pub fn of(reading: &Reading<'a>) -> Option<Self> {
        if HIDING_FEATURES.iter().any(|&feature| reading.has(feature)) {
            return None;
        }
        let mut numbers = HashMap::default();
        let mut last_made: HashMap<u64, u32> = HashMap::default();
        let mut new_in_turn = None;
        let calls = reading.calls.all.iter().map(|call| {
            let name = hash(0, call.name.decode_lossy().as_bytes());
            let number = numbers.entry(name).or_insert(0);
            *number += u32::from(!call.by_code && !call.is_missing);
            let hash = hash(name, call.arguments.as_bytes());
            let follows_new_call = new_in_turn == Some(call.turn);
            if !call.is_missing
                && last_made
                    .insert(hash, call.turn)
                    .is_none_or(|turn| turn + 1 < call.turn)
            {
                new_in_turn = Some(call.turn);
            }
            CallCounts {
                number: *number,
                texts: 0,
                hash,
                follows_new_call,
            }
        });
        Some(Self {
            earlier: Earlier::default(),
            calls: calls.collect(),
            referred_calls: HashMap::default(),
            referred_notes: HashMap::default(),
        })
    }

    /// What this text may point to. A model that repeats a call right after a reference has not
    /// understood it, and gets the text.
    pub fn earlier_for(
        &self,
        result: ResultText,
        call: Option<&CallRecord>,
    ) -> Option<&Earlier<'a>> {
        let is_repeat = self.may_repeat(result, call).is_some_and(|(call, counts)| {
            is_last_turn(self.referred_calls.get(&counts.hash), call)
        });
        (!is_repeat).then_some(&self.earlier)
    }

    /// Whether the tool's last turn got this very reference, by other arguments.
    pub fn repeats_reference(
        &self,
        result: ResultText,
        call: Option<&CallRecord>,
        sent: &str,
    ) -> bool {
        let was_sent =
            |(call, _)| is_last_turn(self.referred_notes.get(&record_key(call, sent)), call);
        results::is_whole_reference(sent) && self.may_repeat(result, call).is_some_and(was_sent)
    }

    fn may_repeat<'c>(
        &self,
        result: ResultText,
        call: Option<&'c CallRecord<'c>>,
    ) -> Option<(&'c CallRecord<'c>, &CallCounts)> {
        let counts = &self.calls[result.call()?];
        if counts.follows_new_call {
            None
        } else {
            Some((call?, counts))
        }
    }

    /// Remembers a text as it is sent. Without its tool's name, no reference points to it.
    pub fn add(
        &mut self,
        result: ResultText,
        call: Option<&CallRecord>,
        tool: Option<&str>,
        sent: Cow<'a, str>,
    ) {
        let Some((call, index)) = call.zip(result.call()).filter(|(call, _)| !call.is_missing)
        else {
            return self.earlier.add(None, sent);
        };
        let counts = &mut self.calls[index];
        counts.texts += 1;
        if results::has_reference(&sent) {
            self.referred_calls.insert(counts.hash, call.turn);
        }
        if results::is_whole_reference(&sent) {
            self.referred_notes
                .insert(record_key(call, &sent), call.turn);
        }
        let is_part = result.is_part || counts.texts > 1;
        let source = tool.map(|tool| Source {
            tool,
            call: counts.number,
            part: is_part.then_some(counts.texts),
        });
        self.earlier.add(source, sent);
    }

    /// Notes a text that goes on as it is, and that no reference may point to.
    pub fn pass(&mut self, result: ResultText, text: Literal<'a>) {
        if let Some(index) = result.call() {
            self.calls[index].texts += 1;
        }
        self.earlier.add_unread(text);
    }
}

fn is_last_turn(turn: Option<&u32>, call: &CallRecord) -> bool {
    turn.is_some_and(|turn| turn + 1 == call.turn)
}

fn record_key(call: &CallRecord, note: &str) -> u64 {
    hash(hash(0, call.name.0.as_bytes()), note.as_bytes())
}
