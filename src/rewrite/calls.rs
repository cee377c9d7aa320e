//! Pairs each result with its call, looking only at what comes before it.

use crate::json::Literal;
use crate::limits::MAX_NAME_BYTES;
use crate::wire::Call;
use std::borrow::Cow;
use std::collections::HashMap;

/// How many calls are searched one by one.
const NEARBY: usize = 16;

#[derive(Default)]
pub(super) struct Calls<'a> {
    pub all: Vec<Call<'a>>,
    /// Earlier calls may have been followed by one that we could not read.
    first_known: usize,
    /// The calls of the latest turn that have no result yet.
    unanswered: std::collections::VecDeque<usize>,
    turn_is_over: bool,
    /// Built only when an id is not found nearby.
    by_id: HashMap<Cow<'a, str>, usize>,
    indexed: usize,
}

impl<'a> Calls<'a> {
    pub fn push(&mut self, call: Call<'a>) {
        if call.name.0.len().max(call.id.unwrap_or_default().0.len()) > MAX_NAME_BYTES {
            return self.forget();
        }
        if std::mem::take(&mut self.turn_is_over) {
            self.unanswered.clear();
        }
        self.unanswered.push_back(self.all.len());
        self.all.push(call);
    }

    pub fn end_turn(&mut self) {
        self.turn_is_over = true;
    }

    pub fn forget(&mut self) {
        self.first_known = self.all.len();
        self.unanswered.clear();
    }

    /// The nearest earlier call with this id. Without ids, the next unanswered call of this name.
    pub fn answer(&mut self, id: Option<Literal<'a>>, name: Option<Literal<'a>>) -> Option<usize> {
        let by_id = id
            .and_then(|id| self.with_id(id))
            .filter(|&index| index >= self.first_known);
        let is_answered = |&index: &usize| match by_id {
            Some(found) => index == found,
            None => may_answer(id, name, &self.all[index]),
        };
        match self.unanswered.iter().take(NEARBY).position(is_answered) {
            Some(position) => self.unanswered.remove(position),
            None => by_id,
        }
    }

    fn with_id(&mut self, id: Literal<'a>) -> Option<usize> {
        let id = id.decode_lossy();
        let has_id = |call: &Call| {
            call.id
                .is_some_and(|own| own.0 == id || own.decode_lossy() == id)
        };
        if let Some(back) = self.all.iter().rev().take(NEARBY).position(has_id) {
            return Some(self.all.len() - 1 - back);
        }
        let fresh = self.all.iter().enumerate().skip(self.indexed);
        self.by_id
            .extend(fresh.filter_map(|(index, call)| Some((call.id?.decode_lossy(), index))));
        self.indexed = self.all.len();
        self.by_id.get(&id).copied()
    }
}

/// Whether a result whose id matches no call can belong to this one.
fn may_answer(id: Option<Literal>, name: Option<Literal>, call: &Call) -> bool {
    let lacks_id = id.is_none() || call.id.is_none_or(|id| id.0.is_empty());
    let is_its_name = |name: Literal| {
        name.0.len() <= MAX_NAME_BYTES && name.decode_lossy() == call.name.decode_lossy()
    };
    lacks_id && name.is_none_or(is_its_name)
}
