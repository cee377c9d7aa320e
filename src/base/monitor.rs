//! A value behind a lock, on which tasks can wait: a mutex with a condition variable, for `async` code without a
//! runtime.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub(crate) struct Monitor<T>(Mutex<Guarded<T>>);

#[derive(Default)]
struct Guarded<T> {
    value: T,
    waiting: Vec<Waker>,
}

impl<T> Monitor<T> {
    fn lock(&self) -> MutexGuard<'_, Guarded<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a look, or a change that no task waits for.
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.lock().value)
    }

    /// Changes the value, and has the waiting tasks try again.
    pub fn update(&self, change: impl FnOnce(&mut T)) {
        let mut guarded = self.lock();
        change(&mut guarded.value);
        let waiting = std::mem::take(&mut guarded.waiting);
        drop(guarded);
        waiting.into_iter().for_each(Waker::wake);
    }

    /// If `attempt` gives `None`, the next update wakes the task.
    pub fn poll<R>(&self, waker: &Waker, attempt: impl FnOnce(&mut T) -> Option<R>) -> Poll<R> {
        let mut guarded = self.lock();
        if let Some(outcome) = attempt(&mut guarded.value) {
            return Poll::Ready(outcome);
        }
        if !guarded.waiting.iter().any(|known| known.will_wake(waker)) {
            guarded.waiting.push(waker.clone());
        }
        Poll::Pending
    }

    /// Tries now and after each update, until `attempt` gives something.
    pub async fn wait_for<R>(&self, attempt: impl Fn(&mut T) -> Option<R>) -> R {
        poll_fn(|cx| self.poll(cx.waker(), &attempt)).await
    }
}
