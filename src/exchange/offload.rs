//! Has another thread read and rewrite a large body, so that the task's own thread is not held up.
//!
//! The host gives a function that spawns a job. We know nothing else of its runtime.

use crate::base::monitor::Monitor;
use std::fmt;
use std::sync::{Arc, Weak};

type Spawn = dyn Fn(Box<dyn FnOnce() + Send>) + Send + Sync;

#[derive(Clone)]
pub(crate) struct Offload {
    pub min_bytes: usize,
    pub spawn: Arc<Spawn>,
}

/// It is empty until the job has ended.
type Slot<T> = Monitor<Option<JobEnd<T>>>;

enum JobEnd<T> {
    Done(T),
    /// The host dropped the job, as a runtime does when it shuts down.
    NeverRan,
}

/// The job's side. It ends the job as it is dropped, whether that has run or not.
struct Worker<T> {
    slot: Weak<Slot<T>>,
    end: JobEnd<T>,
}

impl<T> Worker<T> {
    fn run(mut self, work: impl FnOnce() -> T) {
        let is_awaited = self.slot.strong_count() > 0;
        if is_awaited {
            self.end = JobEnd::Done(work());
        }
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        let end = std::mem::replace(&mut self.end, JobEnd::NeverRan);
        if let Some(slot) = self.slot.upgrade() {
            slot.update(|slot| *slot = Some(end));
        }
    }
}

impl Offload {
    /// If the host drops the job, the work is done on this thread after all.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Clone + Send + 'static,
    ) -> T {
        let slot: Arc<Slot<T>> = Arc::default();
        let worker = Worker {
            slot: Arc::downgrade(&slot),
            end: JobEnd::NeverRan,
        };
        let job = work.clone();
        (self.spawn)(Box::new(move || worker.run(job)));
        match slot.wait_for(Option::take).await {
            JobEnd::Done(outcome) => outcome,
            JobEnd::NeverRan => work(),
        }
    }
}

impl fmt::Debug for Offload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offload").finish_non_exhaustive()
    }
}
