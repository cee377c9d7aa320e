//! Pairs each result with its call, looking only at what comes before it.

use crate::base::growth::push_bounded;
use crate::base::hash::{HashMap, hash};
use crate::base::limits::MAX_NAME_BYTES;
use crate::json::Literal;
use crate::wire::Call;
use std::collections::VecDeque;

/// How many calls are searched one by one.
const NEARBY: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct CallRecord<'a> {
    /// Empty if it has none.
    id: Literal<'a>,
    pub name: Literal<'a>,
    pub arguments: &'a str,
    /// Calls that the model made together have the same number, and the next ones one more.
    pub turn: u32,
    pub by_code: bool,
    /// Only the name is known, from a result that gives it.
    pub is_missing: bool,
}

#[derive(Default)]
pub(super) struct Calls<'a> {
    pub all: Vec<CallRecord<'a>>,
    /// Earlier calls may have been followed by one that we could not read.
    first_known: usize,
    /// The calls of the latest turn that have no result yet.
    unanswered: VecDeque<u32>,
    turn: u32,
    turn_is_over: bool,
    /// The latest call for each id's hash. It is built only when an id is not found nearby.
    by_id: HashMap<u64, LatestCall>,
    indexed: usize,
}

#[derive(Clone, Copy)]
struct LatestCall {
    index: u32,
    /// Another call of its turn has the same id.
    is_shared: bool,
}

impl<'a> Calls<'a> {
    pub fn push(&mut self, call: Call<'a>) {
        let id = call.id.unwrap_or_default();
        if call.name.0.len().max(id.0.len()) > MAX_NAME_BYTES {
            return self.forget();
        }
        if std::mem::take(&mut self.turn_is_over) {
            self.unanswered.clear();
            self.turn += 1;
        }
        self.unanswered.push_back(self.all.len() as u32);
        let record = CallRecord {
            id,
            name: call.name,
            arguments: call.arguments,
            turn: self.turn,
            by_code: call.by_code,
            is_missing: false,
        };
        push_bounded(&mut self.all, record);
    }

    pub fn end_turn(&mut self) {
        self.turn_is_over = true;
    }

    pub fn forget(&mut self) {
        self.first_known = self.all.len();
        self.unanswered.clear();
    }

    /// The call that a result belongs to: the first of the latest turn that has its id and no
    /// result yet, or else the nearest with its id. Without ids, the next one of its name.
    pub fn answer(&mut self, id: Option<Literal<'a>>, name: Option<Literal<'a>>) -> Option<u32> {
        let is_readable = name.is_none_or(|name| name.0.len() <= MAX_NAME_BYTES);
        let has_name =
            |call: &CallRecord| is_readable && name.is_none_or(|name| is_same(name, call.name));
        if let Some(id) = id {
            let has_id = |call: &CallRecord| is_same(id, call.id);
            let found = self
                .take_unanswered(|call| has_id(call) && has_name(call))
                .or_else(|| self.take_unanswered(has_id))
                .or_else(|| self.nearest(id));
            if found.is_some() {
                return found;
            }
        }
        let found =
            self.take_unanswered(|call| (id.is_none() || call.id.0.is_empty()) && has_name(call));
        match (found, name) {
            (None, Some(name)) if is_readable => {
                push_bounded(
                    &mut self.all,
                    CallRecord {
                        name,
                        is_missing: true,
                        ..CallRecord::default()
                    },
                );
                Some(self.all.len() as u32 - 1)
            }
            _ => found,
        }
    }

    fn take_unanswered(&mut self, fits: impl Fn(&CallRecord) -> bool) -> Option<u32> {
        let mut nearby = self.unanswered.iter().take(NEARBY);
        let position = nearby.position(|&index| fits(&self.all[index as usize]))?;
        self.unanswered.remove(position)
    }

    /// `None` if the id could mean either of two calls.
    fn nearest(&mut self, id: Literal<'a>) -> Option<u32> {
        let key = |id: Literal| hash(0, id.decode_lossy().as_bytes());
        for (index, call) in (self.indexed as u32..).zip(&self.all[self.indexed..]) {
            if !call.id.0.is_empty() {
                let earlier = self.by_id.get(&key(call.id));
                let is_shared = earlier
                    .is_some_and(|earlier| self.all[earlier.index as usize].turn == call.turn);
                self.by_id
                    .insert(key(call.id), LatestCall { index, is_shared });
            }
        }
        self.indexed = self.all.len();
        let LatestCall { index, is_shared } = *self.by_id.get(&key(id))?;
        let is_sure = !is_shared
            && index as usize >= self.first_known
            && is_same(id, self.all[index as usize].id);
        is_sure.then_some(index)
    }
}

fn is_same(one: Literal, other: Literal) -> bool {
    // An escape takes at most this many bytes for one.
    const MAX_BYTES_PER_BYTE: usize = 6;
    let shorter = one.0.len().min(other.0.len());
    let longer = one.0.len().max(other.0.len());
    one == other
        || (longer <= shorter * MAX_BYTES_PER_BYTE && one.decode_lossy() == other.decode_lossy())
}
