//! Has another thread read and rewrite a large body, so that the task's own is not held up.

use crate::exchange::{Admission, Exchange};
use bytes::Bytes;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

type Spawn = dyn Fn(Box<dyn FnOnce() + Send>) + Send + Sync;

#[derive(Clone)]
pub(super) struct Offload {
    pub least_bytes: usize,
    pub spawn: Arc<Spawn>,
}

#[derive(Default)]
struct JobState {
    outcome: Option<Exchange>,
    is_over: bool,
    waker: Option<Waker>,
}

/// One side of a job.
#[derive(Clone, Default)]
pub(super) struct Job(Arc<Mutex<JobState>>);

/// The other side. It ends the job as it is dropped, whether it has run or not.
struct Worker(Job);

impl Drop for Worker {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.is_over = true;
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Job {
    pub fn start(offload: &Offload, admission: Arc<Admission>, body: Bytes) -> Self {
        let job = Self::default();
        let worker = Worker(job.clone());
        (offload.spawn)(Box::new(move || {
            let is_wanted = Arc::strong_count(&worker.0.0) > 1;
            let outcome = is_wanted.then(|| Exchange::read(&admission, &body));
            worker.0.lock().outcome = outcome;
        }));
        job
    }

    fn lock(&self) -> MutexGuard<'_, JobState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the job was dropped and never ran.
    pub fn poll(&self, waker: &Waker) -> Poll<Option<Exchange>> {
        let mut state = self.lock();
        if state.is_over {
            return Poll::Ready(state.outcome.take());
        }
        state.waker = Some(waker.clone());
        Poll::Pending
    }
}
