//! Lets the requests to one model share a window, and change it one at a time.
//!
//! Ollama loads a model anew for each other window. So this works like a reader-writer lock that is keyed by the
//! window. One request at a time asks the server and chooses, under a [`ChoosingGuard`]. Any number may be on their way
//! with the same window, each under a [`SendingGuard`]. A request that needs another window waits for those.

use crate::base::monitor::Monitor;
use crate::wire::ModelInfo;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct ModelLock(Monitor<State>);

#[derive(Default)]
struct State {
    facts: ModelFacts,
    is_choosing: bool,
    senders: usize,
}

/// What is known of a model. Its info goes with its digest. The rest holds only while the server shows it loaded as we
/// left it.
#[derive(Clone, Default)]
pub(super) struct ModelFacts {
    pub info: Option<Arc<ModelInfo>>,
    /// The window that is loaded, or that the latest request is loading.
    pub window: Option<u64>,
    pub servers_window: Option<u64>,
    pub is_pinned: bool,
    pub probing: Probing,
}

/// Whether the server answers a probe for this model.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Probing {
    #[default]
    Untried,
    Works,
    Unsupported,
}

impl ModelLock {
    /// Waits until no other request asks or chooses.
    pub async fn choose(self: &Arc<Self>) -> ChoosingGuard {
        let take = |state: &mut State| {
            if state.is_choosing {
                return None;
            }
            state.is_choosing = true;
            Some(ChoosingGuard(Arc::clone(self)))
        };
        self.0.wait_for(take).await
    }
}

/// While it lives, no other request chooses a window for the model.
pub(super) struct ChoosingGuard(Arc<ModelLock>);

impl ChoosingGuard {
    fn state(&self) -> &Monitor<State> {
        &self.0.0
    }

    pub fn with_facts<T>(&self, action: impl FnOnce(&mut ModelFacts) -> T) -> T {
        self.state().with(|state| action(&mut state.facts))
    }

    pub fn are_others_sending(&self) -> bool {
        self.state().with(|state| state.senders > 0)
    }

    /// Waits until no request with another window is on its way, and tells whether the window is new.
    /// `None` is the server's own, while its size is not known.
    pub async fn change_window(&self, window: Option<u64>) -> bool {
        let change = |state: &mut State| {
            let is_new = window.is_none() || state.facts.window != window;
            if is_new && state.senders > 0 {
                return None;
            }
            state.facts.window = window;
            Some(is_new)
        };
        self.state().wait_for(change).await
    }

    /// The request leaves, and the next one may choose.
    pub fn into_sending(self) -> SendingGuard {
        self.state().with(|state| state.senders += 1);
        SendingGuard(Arc::clone(&self.0))
    }
}

impl Drop for ChoosingGuard {
    fn drop(&mut self) {
        self.state().update(|state| state.is_choosing = false);
    }
}

/// While it lives, the model keeps its window.
pub(super) struct SendingGuard(Arc<ModelLock>);

impl SendingGuard {
    /// For a request that needs a larger window after all.
    pub async fn choose_again(self) -> ChoosingGuard {
        let lock = Arc::clone(&self.0);
        drop(self);
        lock.choose().await
    }
}

impl Drop for SendingGuard {
    fn drop(&mut self) {
        self.0.0.update(|state| state.senders -= 1);
    }
}
