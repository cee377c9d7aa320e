//! Caps the bytes of bodies that are held at once.
//!
//! Bytes count as they come, so a client gains nothing by announcing a large body. When the cap is
//! reached by bodies that are all half read, one of them is let through to its end. So the bodies that
//! are whole stay under the cap, and so do the others.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::Notify;

/// A body of this size never waits, so that large ones don't hold up small ones.
const FREE_BYTES: usize = 64 << 10;

pub struct Budget {
    cap: usize,
    held: Mutex<HeldBytes>,
    freed: Notify,
}

#[derive(Default)]
struct HeldBytes {
    all: usize,
    /// Those of bodies that wait for no more room.
    whole: usize,
    has_leader: bool,
}

/// One body's share. Dropping it gives the room back.
pub struct Claim {
    budget: Arc<Budget>,
    bytes: usize,
    stage: ClaimStage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClaimStage {
    Growing,
    /// The one that is let through.
    Leading,
    Whole,
}

impl Budget {
    pub fn new(cap: usize) -> Arc<Self> {
        Arc::new(Self {
            cap,
            held: Mutex::default(),
            freed: Notify::new(),
        })
    }

    pub fn claim(self: &Arc<Self>) -> Claim {
        Claim {
            budget: Arc::clone(self),
            bytes: 0,
            stage: ClaimStage::Growing,
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.lock().all
    }

    fn lock(&self) -> MutexGuard<'_, HeldBytes> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Claim {
    /// Waits until there is room for more of a request.
    pub async fn grow(&mut self, more: usize) {
        let budget = Arc::clone(&self.budget);
        loop {
            let freed = budget.freed.notified();
            if self.try_grow(more) {
                return;
            }
            freed.await;
        }
    }

    fn try_grow(&mut self, more: usize) -> bool {
        let mut held = self.budget.lock();
        let cap = self.budget.cap;
        let is_free = self.bytes + more <= FREE_BYTES || held.all + more <= cap;
        if !is_free && !held.has_leader {
            held.has_leader = true;
            self.stage = ClaimStage::Leading;
        }
        // A body that is over the cap by itself goes when no other is held.
        let may_lead = self.stage == ClaimStage::Leading
            && (held.whole == 0 || held.whole + self.bytes + more <= cap);
        if is_free || may_lead {
            held.all += more;
            self.bytes += more;
        }
        is_free || may_lead
    }

    /// Says that it will wait for no more room.
    pub fn stop_growing(&mut self) {
        let mut held = self.budget.lock();
        match std::mem::replace(&mut self.stage, ClaimStage::Whole) {
            ClaimStage::Whole => return,
            ClaimStage::Leading => held.has_leader = false,
            ClaimStage::Growing => {}
        }
        // A small body does not hold up the leader either.
        held.whole += counted(self.bytes);
        drop(held);
        self.budget.freed.notify_waiters();
    }

    /// Counts more of a response. That never waits, since its request may hold the room.
    pub fn take(&mut self, more: usize) {
        self.stop_growing();
        let mut held = self.budget.lock();
        held.all += more;
        held.whole += counted(self.bytes + more) - counted(self.bytes);
        self.bytes += more;
    }
}

fn counted(bytes: usize) -> usize {
    if bytes <= FREE_BYTES { 0 } else { bytes }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.stop_growing();
        let mut held = self.budget.lock();
        held.all -= self.bytes;
        held.whole -= counted(self.bytes);
        drop(held);
        self.budget.freed.notify_waiters();
    }
}
