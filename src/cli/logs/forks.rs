//! Counts each of Codex's requests once, though a fork's log may start with a copy of its parent's rows.
//!
//! The copies have new times, so a request is known by its thread and its row's id. Parents are read before their
//! forks, and a thread takes in the requests that it has copied. So a fork of a fork finds them all in its parent.

use crate::base::hash::{hash, mix};
use crate::json::Value;
use std::collections::{HashMap, HashSet};

/// The ancestors that are further off are not followed.
const MAX_ANCESTORS: usize = 64;

/// A thread and the one that it was forked from, each by the hash of its id.
#[derive(Clone, Copy)]
pub struct ForkedThread {
    id: u64,
    parent: Option<u64>,
}

impl ForkedThread {
    /// `None` unless the row is a `session_meta`.
    pub(super) fn read(row: Value) -> Option<Self> {
        let [kind, payload] = row.fields(["type", "payload"]);
        if !kind.is("session_meta") {
            return None;
        }
        let id = |key| Some(hash(0, payload.get(key).string()?.as_bytes()));
        Some(Self {
            id: id("id")?,
            parent: id("forked_from_id"),
        })
    }
}

/// Puts each fork after its ancestors, and otherwise keeps the order.
pub fn sort_parents_first<T>(files: &mut [T], thread_of: impl Fn(&T) -> Option<ForkedThread>) {
    let threads = files.iter().filter_map(&thread_of);
    let parents: HashMap<u64, u64> = threads
        .filter_map(|thread| Some((thread.id, thread.parent?)))
        .collect();
    files.sort_by_cached_key(|file| {
        let parent = thread_of(file).and_then(|thread| thread.parent);
        let ancestors = std::iter::successors(parent, |id| parents.get(id).copied());
        ancestors.take(MAX_ANCESTORS).count()
    });
}

/// What the logs so far have held.
#[derive(Default)]
pub struct CountedRequests {
    read_threads: HashSet<u64>,
    /// Each mixes a thread with a row's id.
    requests: HashSet<u64>,
}

/// The thread of one log, and those whose rows it may have copied.
#[derive(Default)]
pub struct Lineage {
    own: Option<u64>,
    ancestors: Vec<u64>,
}

impl Lineage {
    /// Takes a `session_meta`. The first is the log's own, and a later one was copied from an ancestor.
    pub fn add(&mut self, thread: ForkedThread, counted: &mut CountedRequests) {
        let own = *self.own.get_or_insert(thread.id);
        counted.read_threads.insert(own);
        for id in [thread.id].into_iter().chain(thread.parent) {
            if id != own && !self.ancestors.contains(&id) && self.ancestors.len() < MAX_ANCESTORS {
                self.ancestors.push(id);
            }
        }
    }

    /// Whether the row of this id has been counted before. From now on it has.
    pub fn is_copy(&self, row: u64, counted: &mut CountedRequests) -> bool {
        let Some(own) = self.own else {
            return false;
        };
        let mut is_copy = !counted.requests.insert(mix(own, row));
        for ancestor in &self.ancestors {
            let request = mix(*ancestor, row);
            is_copy |= if counted.read_threads.contains(ancestor) {
                counted.requests.contains(&request)
            } else {
                // Its log is gone, but another fork may have the same copies.
                !counted.requests.insert(request)
            };
        }
        is_copy
    }
}
