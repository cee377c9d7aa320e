//! How `run.rs` gets its calls made, without doing I/O itself.
//!
//! It leaves a step in a mailbox, and returns `Pending`. The driver takes the step out, makes the call, puts the
//! outcome in, and polls again.

use super::admission::Admission;
use super::prepared::{Attempt, Prepared};
use super::record::Record;
use super::reply::Reply;
use crate::base::notice::Notice;
use crate::local::{Answer, Embedded, Refusal, SideCalls};
use crate::rewrite::Resend;
use crate::wire::ModelQuery;
use bytes::Bytes;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

/// What the driver is to do next. After `Ask` and `Send`, it reads as much of the response as `Exchange::hold` says,
/// and gives that to `Exchange::answer`.
pub(crate) enum Step {
    Ask(SideCall),
    Send(Attempt),
    /// The latest response is the client's. All of it goes through the watch.
    Deliver,
    /// The client gets the error that `Exchange::own_refusal` makes of this. That goes through the watch too.
    Refuse(Refusal),
    /// The same for a success, which `Exchange::own_success` makes.
    Respond(Embedded),
}

/// A request of ours, to be sent with the client's credentials. If it fails, it gets no answer.
pub(crate) struct SideCall {
    pub method: &'static str,
    pub url: String,
    pub body: Option<String>,
    /// It is not known what the server is, and it may never answer.
    pub may_time_out: bool,
}

#[derive(Default)]
pub(super) struct Mailbox {
    // For the driver.
    pub step: Option<Step>,
    /// The driver's own, which it lends for the time of a poll.
    pub record: Box<Record>,
    /// A body has been prepared, and the caller has not had its report.
    pub has_new_report: bool,
    pub notices: Vec<Notice>,
    pub reloads: u64,

    // From the driver.
    /// The client's body, if the driver has prepared it already.
    pub prepared: Option<Prepared>,
    pub answer: Answer,
    pub reply: Reply,
}

/// The procedure and its driver each hold a clone.
#[derive(Clone)]
pub(super) struct Io {
    pub admission: Arc<Admission>,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Io {
    pub fn new(admission: &Arc<Admission>) -> Self {
        Self {
            admission: Arc::clone(admission),
            mailbox: Arc::default(),
        }
    }

    pub fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn prepare(&self, client_body: &Bytes, resend: Option<Resend>) -> Prepared {
        if let Some(prepared) = self.mailbox().prepared.take() {
            return prepared;
        }
        // What was read of a refused body goes first, so that two readings are never in memory at once.
        self.mailbox().record.watch = None;
        let admission = Arc::clone(&self.admission);
        let body = client_body.clone();
        let work = move || Prepared::new(&admission, &body, resend);
        let prepared = self.work_on(client_body, work).await;
        self.publish(&prepared);
        self.mailbox().has_new_report = true;
        prepared
    }

    /// Works on another thread if the layer offloads bodies of this size.
    pub async fn work_on<T: Send + 'static>(
        &self,
        body: &Bytes,
        work: impl FnOnce() -> T + Clone + Send + 'static,
    ) -> T {
        match &self.admission.offload {
            Some(offload) if body.len() >= offload.min_bytes => offload.run(work).await,
            _ => work(),
        }
    }

    /// Has the report and the verdict describe the request as it now is, should no attempt follow.
    pub fn publish(&self, request: &Prepared) {
        self.mailbox().record = request.record();
    }

    pub async fn send(&self, attempt: Attempt) -> Reply {
        self.hand_over(Step::Send(attempt)).await;
        std::mem::take(&mut self.mailbox().reply)
    }

    /// It needs no waker: the driver polls again of itself when it has made the call.
    async fn hand_over(&self, step: Step) {
        self.mailbox().step = Some(step);
        poll_fn(|_| match self.mailbox().step {
            Some(_) => Poll::Pending,
            None => Poll::Ready(()),
        })
        .await;
    }
}

impl SideCalls for Io {
    async fn ask(&self, query: ModelQuery) -> Answer {
        let server = self.admission.server_url.as_ref();
        let call = SideCall {
            method: query.method,
            url: [server.map_or("", |server| &server.url), &query.path].concat(),
            body: query.body,
            may_time_out: query.may_time_out,
        };
        self.hand_over(Step::Ask(call)).await;
        std::mem::take(&mut self.mailbox().answer)
    }

    fn warn(&self, notice: Notice) {
        self.mailbox().notices.push(notice);
    }

    fn record_reload(&self) {
        self.mailbox().reloads += 1;
    }
}
