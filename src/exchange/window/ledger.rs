//! What the requests to a model share, and whose turn it is.
//!
//! Ollama loads a model anew for each other window. So one request at a time asks and chooses, and it waits with a
//! new window until those with the old one have been taken up.

use crate::wire::ModelCard;
use std::collections::{HashMap, HashSet};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// Past this many servers, models or removals, those that are idle are forgotten.
const MOST_ENTRIES: usize = 1024;

#[derive(Default)]
pub(crate) struct Ledger(Mutex<LedgerEntries>);

/// A server's URL, and a model's digest or name.
type ModelKey = (String, String);

#[derive(Default)]
struct LedgerEntries {
    /// Of servers that could not be asked: whether their responses bear Ollama's marks.
    marks: HashMap<String, bool>,
    models: HashMap<ModelKey, ModelEntry>,
    removals: HashSet<ModelKey>,
}

#[derive(Default)]
struct ModelEntry {
    notes: ModelNotes,
    is_claimed: bool,
    /// How many requests are on their way.
    running: usize,
    waiting: Vec<Waker>,
}

/// The card goes with the digest. The rest holds only while the server shows the model loaded as we left it.
#[derive(Clone, Default)]
pub(super) struct ModelNotes {
    pub card: Option<Arc<ModelCard>>,
    /// The window that is loaded, or that the latest request is loading.
    pub window: Option<u64>,
    pub servers_window: Option<u64>,
    pub is_pinned: bool,
    pub can_probe: Option<bool>,
}

impl Ledger {
    fn lock(&self) -> MutexGuard<'_, LedgerEntries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn had_marks(&self, server: &str) -> Option<bool> {
        self.lock().marks.get(server).copied()
    }

    /// A server that refuses to remove a model is not asked with each request.
    pub(super) fn is_first_removal(&self, server: &str, name: &str) -> bool {
        let removals = &mut self.lock().removals;
        if removals.len() >= MOST_ENTRIES {
            removals.clear();
        }
        removals.insert((server.to_owned(), name.to_owned()))
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}

/// Takes what a response shows of its server.
pub(crate) struct ServerNote {
    ledger: Arc<Ledger>,
    server: String,
    /// The server has answered our question, and not as Ollama does.
    may_be_other: bool,
}

impl ServerNote {
    pub(super) fn new(ledger: &Arc<Ledger>, server: &str, may_be_other: bool) -> Self {
        Self {
            ledger: Arc::clone(ledger),
            server: server.to_owned(),
            may_be_other,
        }
    }

    pub fn learn(self, has_ollamas_marks: bool) {
        let marks = &mut self.ledger.lock().marks;
        if marks.len() >= MOST_ENTRIES {
            marks.clear();
        }
        if has_ollamas_marks || self.may_be_other {
            marks.insert(self.server, has_ollamas_marks);
        }
    }
}

#[derive(Clone, Copy)]
enum Turn {
    Claiming,
    Running,
}

/// One request's place at a model. Dropping it gives up its turn.
pub(super) struct Seat {
    ledger: Arc<Ledger>,
    key: ModelKey,
    turn: Option<Turn>,
}

impl Seat {
    pub fn new(ledger: &Arc<Ledger>, server: &str, digest: &str) -> Self {
        let models = &mut ledger.lock().models;
        if models.len() >= MOST_ENTRIES {
            models.retain(|_, entry| entry.is_claimed || entry.running > 0);
        }
        Self {
            ledger: Arc::clone(ledger),
            key: (server.to_owned(), digest.to_owned()),
            turn: None,
        }
    }

    fn with_entry<T>(&self, change: impl FnOnce(&mut ModelEntry) -> T) -> T {
        change(
            self.ledger
                .lock()
                .models
                .entry(self.key.clone())
                .or_default(),
        )
    }

    pub fn with_notes<T>(&self, change: impl FnOnce(&mut ModelNotes) -> T) -> T {
        self.with_entry(|entry| change(&mut entry.notes))
    }

    pub fn are_others_running(&self) -> bool {
        self.with_entry(|entry| entry.running > 0)
    }

    async fn wait_until<T>(&self, attempt: impl Fn(&mut ModelEntry) -> Option<T>) -> T {
        poll_fn(|cx| {
            self.with_entry(|entry| {
                let outcome = attempt(entry);
                if outcome.is_none()
                    && !entry
                        .waiting
                        .iter()
                        .any(|known| known.will_wake(cx.waker()))
                {
                    entry.waiting.push(cx.waker().clone());
                }
                outcome.map_or(Poll::Pending, Poll::Ready)
            })
        })
        .await
    }

    /// Waits until no other request asks or chooses.
    pub async fn claim(&mut self) {
        self.end_turn(None);
        self.wait_until(|entry| (!std::mem::replace(&mut entry.is_claimed, true)).then_some(()))
            .await;
        self.turn = Some(Turn::Claiming);
    }

    /// Waits until no request with another window is on its way, and tells whether the window is new.
    pub async fn change_window(&self, window: Option<u64>) -> bool {
        self.wait_until(|entry| {
            let is_new = window.is_none() || entry.notes.window != window;
            (!is_new || entry.running == 0).then(|| {
                entry.notes.window = window;
                is_new
            })
        })
        .await
    }

    /// The request leaves, and the next one may choose.
    pub fn run(&mut self) {
        self.end_turn(Some(Turn::Running));
    }

    fn end_turn(&mut self, next: Option<Turn>) {
        let Some(turn) = std::mem::replace(&mut self.turn, next) else {
            return;
        };
        let waiting = self.with_entry(|entry| {
            match turn {
                Turn::Claiming => entry.is_claimed = false,
                Turn::Running => entry.running -= 1,
            }
            entry.running += usize::from(next.is_some());
            std::mem::take(&mut entry.waiting)
        });
        waiting.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.end_turn(None);
    }
}
