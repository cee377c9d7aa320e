//! What is known of each model's window, and whose turn it is.
//!
//! Ollama reloads a model for each other window. So requests with a new window wait until those
//! with the old one have been taken up, and no request can bring the old one back.

use crate::wire::ModelCard;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

/// How many servers are remembered as not being Ollama.
const MOST_STRANGERS: usize = 1024;

#[derive(Default)]
pub(super) struct Ledger(Mutex<LedgerEntries>);

#[derive(Default)]
struct LedgerEntries {
    models: HashMap<ModelKey, ModelEntry>,
    strangers: HashSet<String>,
    waiting: Vec<Waker>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ModelKey {
    pub server: String,
    pub model: String,
}

#[derive(Default)]
struct ModelEntry {
    windows: ModelWindows,
    /// How many requests are on their way, and what `grown` was when they left.
    running: usize,
    running_at: Option<u64>,
    /// One request asks the server about the model, and the others wait for what it learns.
    is_claimed: bool,
}

#[derive(Clone, Default)]
pub(super) struct ModelWindows {
    pub card: Option<Arc<ModelCard>>,
    /// What a request gets that asks for no window.
    pub usual: Option<u64>,
    /// The least that requests get now.
    pub grown: Option<u64>,
    /// The largest such window that the server has managed to load.
    pub loaded: Option<u64>,
    /// The windows that have a derived model.
    pub derived: Vec<u64>,
}

/// What a request wants to do next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Ask,
    /// Ask while no request runs that could load another window.
    AskAlone,
    Run,
}

/// One request's place. Dropping it gives up its turn.
pub(super) struct Seat {
    ledger: Arc<Ledger>,
    key: ModelKey,
    turn: Option<Turn>,
}

impl Ledger {
    fn lock(&self) -> MutexGuard<'_, LedgerEntries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat {
    pub fn new(ledger: Arc<Ledger>, key: ModelKey) -> Self {
        Self {
            ledger,
            key,
            turn: None,
        }
    }

    /// For the same model, with no turn.
    pub fn another(&self) -> Self {
        Self::new(Arc::clone(&self.ledger), self.key.clone())
    }

    pub fn is_at_stranger(&self) -> bool {
        self.ledger.lock().strangers.contains(&self.key.server)
    }

    pub fn note_stranger(&self) {
        let strangers = &mut self.ledger.lock().strangers;
        if strangers.len() == MOST_STRANGERS {
            strangers.clear();
        }
        strangers.insert(self.key.server.clone());
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut ModelWindows) -> T) -> T {
        change(
            &mut self
                .ledger
                .lock()
                .models
                .entry(self.key.clone())
                .or_default()
                .windows,
        )
    }

    /// Decides and takes the turn for it in one go, so that no other request comes between. `None`
    /// if it must wait; `waker` is then woken when it is worth deciding again.
    pub fn take_turn<T>(
        &mut self,
        waker: &Waker,
        decide: impl FnOnce(&mut ModelWindows) -> (T, Option<Turn>),
    ) -> Option<T> {
        let mut entries = self.ledger.lock();
        let entry = entries.models.entry(self.key.clone()).or_default();
        let had_claim = self.turn.is_some();
        let mut outcome = None;
        if had_claim || !entry.is_claimed {
            let (decision, turn) = decide(&mut entry.windows);
            let may_go = match turn {
                None | Some(Turn::Ask) => true,
                Some(Turn::AskAlone) => entry.running == 0,
                Some(Turn::Run) => entry.running == 0 || entry.running_at == entry.windows.grown,
            };
            entry.is_claimed = matches!(turn, Some(Turn::Ask | Turn::AskAlone));
            self.turn = turn.filter(|_| may_go || entry.is_claimed);
            if self.turn == Some(Turn::Run) {
                entry.running += 1;
                entry.running_at = entry.windows.grown;
            }
            outcome = may_go.then_some(decision);
        }
        let woken = if had_claim && !entry.is_claimed {
            std::mem::take(&mut entries.waiting)
        } else {
            Vec::new()
        };
        if outcome.is_none() && !entries.waiting.iter().any(|known| known.will_wake(waker)) {
            entries.waiting.push(waker.clone());
        }
        drop(entries);
        woken.into_iter().for_each(Waker::wake);
        outcome
    }

    pub fn end_turn(&mut self) {
        let mut entries = self.ledger.lock();
        let Some(entry) = entries.models.get_mut(&self.key) else {
            return;
        };
        match self.turn.take() {
            Some(Turn::Run) => entry.running -= 1,
            Some(Turn::Ask | Turn::AskAlone) => entry.is_claimed = false,
            None => {}
        }
        // Clients choose the names, so only models that the server has are kept.
        let is_known = entry.windows.card.is_some() || entry.windows.loaded.is_some();
        if !is_known && entry.running == 0 && !entry.is_claimed {
            entries.models.remove(&self.key);
        }
        let woken = std::mem::take(&mut entries.waiting);
        drop(entries);
        woken.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.end_turn();
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}
