//! Lets one request at a time load a model on a server.
//!
//! Where memory holds only one model, a load of another unloads it. Two requests that took turns with their calls would
//! each load their model again for every call. Ollama loads one model at a time anyway.

use crate::base::monitor::Monitor;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct LoadQueue(Monitor<State>);

#[derive(Default)]
struct State {
    is_taken: bool,
    /// Requests that have left for any of the server's models, and have no response yet.
    senders: usize,
}

impl LoadQueue {
    pub async fn take_turn(self: &Arc<Self>) -> LoadTurn {
        let take = |state: &mut State| {
            let was_taken = std::mem::replace(&mut state.is_taken, true);
            (!was_taken).then(|| LoadTurn(Arc::clone(self)))
        };
        self.0.wait_for(take).await
    }

    pub fn has_senders(&self) -> bool {
        self.0.with(|state| state.senders > 0)
    }

    pub fn add_sender(&self) {
        self.0.with(|state| state.senders += 1);
    }

    pub fn remove_sender(&self) {
        self.0.with(|state| state.senders -= 1);
    }
}

/// While it lives, no other request loads a model on the server.
pub(super) struct LoadTurn(Arc<LoadQueue>);

impl Drop for LoadTurn {
    fn drop(&mut self) {
        self.0.0.update(|state| state.is_taken = false);
    }
}
