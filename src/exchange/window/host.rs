//! How the window's procedure has its I/O done: it leaves a step here, and goes on when the face has taken it.

use super::ledger::ServerNote;
use crate::base::notice::Notice;
use crate::wire::{ModelQuery, ServerKind, WindowCarrier};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

pub(crate) enum GrowthStep {
    Ask(ModelQuery),
    Send(WindowChoice),
    /// No window holds the prompt, and this is the largest.
    Refuse {
        prompt: u64,
        window: u64,
        detail: String,
    },
}

/// How the client's request is to be sent.
#[derive(Default)]
pub(crate) struct WindowChoice {
    pub server: ServerKind,
    pub fit: Fit,
    /// Hashes the model's digest.
    pub digest: u64,
    pub window: Option<u64>,
    /// `None` if the request gets that window as it is.
    pub carrier: Option<WindowCarrier>,
    /// What to tell the user if the server proves to be Ollama.
    pub notice: Option<Notice>,
    pub server_note: Option<ServerNote>,
}

/// What is known of the prompt before it is sent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Nothing is to be done about a cut.
    #[default]
    NotGuarded,
    /// The model runs in the cloud or on MLX.
    NeverCut,
    /// It fits, or the server will refuse it.
    Proven,
    /// A cut that the response shows must become an error.
    Unproven,
}

/// The response to a side call. The status is 0 if there was none.
#[derive(Default)]
pub(super) struct Answer {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Answer {
    /// The body of a success.
    pub fn ok(&self) -> Option<&[u8]> {
        (200..300).contains(&self.status).then_some(&self.body)
    }

    /// Whether it may be gone at the next call.
    pub fn is_failure(&self) -> bool {
        const NOT_IMPLEMENTED: u16 = 501;
        matches!(self.status, 0 | 408 | 429 | 500..) && self.status != NOT_IMPLEMENTED
    }
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub step: Option<GrowthStep>,
    pub answer: Answer,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Default)]
pub(super) struct Host(Arc<Mutex<Mailbox>>);

impl Host {
    pub fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn ask(&self, query: ModelQuery) -> Answer {
        self.hand_over(GrowthStep::Ask(query)).await;
        std::mem::take(&mut self.mailbox().answer)
    }

    /// Returns only if the server refuses the prompt as too long.
    pub async fn send(&self, choice: WindowChoice) {
        self.hand_over(GrowthStep::Send(choice)).await;
    }

    pub fn tell(&self, notice: Notice) {
        self.mailbox().notices.push(notice);
    }

    async fn hand_over(&self, step: GrowthStep) {
        self.mailbox().step = Some(step);
        poll_fn(|_| {
            if self.mailbox().step.is_some() {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }
}
