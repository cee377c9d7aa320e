//! Lets the requests to one file of weights share a window, and change it one at a time.
//!
//! Ollama has one runner for a file of weights, and loads it anew for each other window. So this works like a
//! reader-writer lock. One request at a time asks the server and chooses, under a [`ChoosingGuard`]. Any number may be on
//! their way with the loaded window, each under a [`SendingGuard`]. A request that needs another window waits for those.

use super::counts::RecentCounts;
use super::load_queue::{LoadQueue, LoadTurn};
use super::memory::Memory;
use crate::base::monitor::Monitor;
use crate::wire::{RunnerSize, UnixTime};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

pub(super) struct ModelLock {
    state: Monitor<State>,
    /// The server's, which all its models share.
    load_queue: Arc<LoadQueue>,
}

#[derive(Default)]
struct State {
    facts: ModelFacts,
    is_choosing: bool,
    senders: usize,
}

/// What is known of a file of weights on one server. None of it can get a prompt refused.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ModelFacts {
    /// What was loaded at our last look, or what the latest request is loading.
    pub loaded: Option<Loaded>,
    /// Until when the model would have stayed loaded, by the server's clock. It outlasts a load that fails.
    pub expiry: Option<UnixTime>,
    /// The window that the server gives a model which states none. It holds while the model stays loaded as we left it.
    pub default_window: Option<u64>,
    /// The same as it was last seen. It is only for counting the cuts that were prevented.
    pub last_default_window: Option<u64>,
    /// What we last grew the runner to.
    pub grown: RunnerSize,
    pub memory: Memory,
    pub counts: RecentCounts,
    pub has_reply_overrun: bool,
    pub ignores_probes: bool,
    /// When the server was last seen to unload the model at once, as under `OLLAMA_KEEP_ALIVE=0`.
    pub unloaded_at_once: Option<SystemTime>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Loaded {
    pub window: u64,
    /// The server lists all of it as on the GPU.
    pub is_on_gpu: bool,
}

impl ModelFacts {
    pub fn loaded_window(&self) -> Option<u64> {
        self.loaded.map(|loaded| loaded.window)
    }
}

impl ModelLock {
    pub fn new(load_queue: Arc<LoadQueue>) -> Self {
        Self {
            state: Monitor::default(),
            load_queue,
        }
    }

    /// For a lock that no request holds.
    #[cfg(promptpress_wasm)]
    pub fn replace_facts(&self, facts: ModelFacts) -> ModelFacts {
        self.state
            .with(|state| std::mem::replace(&mut state.facts, facts))
    }

    /// Waits until no other request asks or chooses.
    pub async fn choose(self: &Arc<Self>) -> ChoosingGuard {
        let take = |state: &mut State| {
            if state.is_choosing {
                return None;
            }
            state.is_choosing = true;
            Some(ChoosingGuard {
                lock: Arc::clone(self),
                load_turn: OnceLock::new(),
            })
        };
        self.state.wait_for(take).await
    }
}

/// While it lives, no other request chooses a window for the model.
pub(super) struct ChoosingGuard {
    lock: Arc<ModelLock>,
    /// From the request's first load on.
    load_turn: OnceLock<LoadTurn>,
}

impl ChoosingGuard {
    fn state(&self) -> &Monitor<State> {
        &self.lock.state
    }

    pub fn with_facts<T>(&self, action: impl FnOnce(&mut ModelFacts) -> T) -> T {
        self.state().with(|state| action(&mut state.facts))
    }

    pub fn are_others_sending(&self) -> bool {
        self.state().with(|state| state.senders > 0)
    }

    /// Whether this request has made a load.
    pub fn has_loaded(&self) -> bool {
        self.load_turn.get().is_some()
    }

    /// Call it before a load.
    pub async fn wait_to_load(&self) {
        self.wait_for_senders().await;
        if !self.has_loaded() {
            let _ = self.load_turn.set(self.lock.load_queue.take_turn().await);
        }
    }

    /// Whether a request is on its way to any of the server's models.
    pub fn has_server_senders(&self) -> bool {
        self.lock.load_queue.has_senders()
    }

    pub async fn wait_for_senders(&self) {
        let are_gone = |state: &mut State| (state.senders == 0).then_some(());
        self.state().wait_for(are_gone).await;
    }

    /// For a request that leaves with this window. `prompt_hash` is `None` if its count is not to be kept.
    pub fn usage_recorder(&self, window: u64, prompt_hash: Option<u64>) -> UsageRecorder {
        UsageRecorder {
            lock: Arc::clone(&self.lock),
            window,
            prompt_hash,
        }
    }

    /// The request leaves, and the next one may choose. A stream keeps its turn to load until its response begins, since
    /// only that shows that it has the runner. A plain response begins too late for other models to wait for it.
    pub fn into_sending(mut self, is_stream: bool) -> SendingGuard {
        self.state().with(|state| state.senders += 1);
        self.lock.load_queue.add_sender();
        SendingGuard {
            lock: Arc::clone(&self.lock),
            _load_turn: if is_stream {
                self.load_turn.take()
            } else {
                None
            },
        }
    }
}

impl Drop for ChoosingGuard {
    fn drop(&mut self) {
        self.state().update(|state| state.is_choosing = false);
    }
}

/// While it lives, the model keeps its window.
pub(super) struct SendingGuard {
    lock: Arc<ModelLock>,
    _load_turn: Option<LoadTurn>,
}

impl SendingGuard {
    /// For a request that needs a larger window after all.
    pub async fn choose_again(self) -> ChoosingGuard {
        let lock = Arc::clone(&self.lock);
        drop(self);
        lock.choose().await
    }
}

impl Drop for SendingGuard {
    fn drop(&mut self) {
        self.lock.load_queue.remove_sender();
        self.lock.state.update(|state| state.senders -= 1);
    }
}

/// Goes with a request, and records what its response has counted. It holds up no other request.
pub(crate) struct UsageRecorder {
    lock: Arc<ModelLock>,
    window: u64,
    prompt_hash: Option<u64>,
}

impl UsageRecorder {
    /// `is_whole` says that the verdict found nothing missing from the prompt's count.
    pub fn record(&self, prompt: u64, reply: u64, is_whole: bool) {
        self.lock.state.with(|State { facts, .. }| {
            facts.has_reply_overrun |= prompt.saturating_add(reply) > self.window;
            if is_whole && let Some(hash) = self.prompt_hash {
                facts.counts.record(hash, prompt);
            }
        });
    }
}
