//! What asking the server leads to: a way to send the request, a refusal, or the response itself.

use crate::base::notice::Notice;
use crate::local::lock::UsageRecorder;
use crate::local::servers::FingerprintRecorder;
use crate::wire::{ErrorKind, ServerKind, SetWindowBy};

pub(crate) enum Next {
    Send(WindowChoice),
    Refuse(Refusal),
    Respond(Embedded),
}

/// How the client's request is to be sent.
#[derive(Default)]
pub(crate) struct WindowChoice {
    pub server: ServerKind,
    /// The server is Ollama, and was asked about this request. Its response may have to be edited.
    pub is_asked_ollama: bool,
    pub fit: Fit,
    /// Hashes the model's digest.
    pub digest: u64,
    pub window: Option<u64>,
    /// `None` if the request gets that window as it is.
    pub set_by: Option<SetWindowBy>,
    /// What to tell the user if the server proves to be Ollama.
    pub notice: Option<Notice>,
    pub fingerprint_recorder: Option<FingerprintRecorder>,
    pub usage_recorder: Option<UsageRecorder>,
}

/// What is known of the prompt before it is sent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Nothing is known, and a cut is only told.
    #[default]
    NotGuarded,
    /// The same, and no field is added either: the request holds no prompt, or the server only copies Ollama's routes.
    LeftAlone,
    /// The model runs in the cloud or on MLX.
    NeverCut,
    /// It fits, or the server will refuse it.
    Proven,
    /// A cut that the response proves must become an error.
    Unproven,
}

/// Ends the questions early: no window can or need be given, so the request goes with this choice.
pub(super) struct SendAsIs(pub WindowChoice);

impl SendAsIs {
    pub fn with(fit: Fit) -> Self {
        Self(WindowChoice {
            fit,
            ..WindowChoice::default()
        })
    }
}

/// An error that the client gets from us, in the server's place.
pub(crate) struct Refusal {
    pub kind: ErrorKind,
    pub detail: String,
    /// The largest window that was to be had, if the server was asked.
    pub window: Option<u64>,
}

impl Refusal {
    /// The prompt has at least `prompt` tokens.
    pub(super) fn too_long(prompt: u64, window: u64, detail: String) -> Self {
        Self {
            kind: ErrorKind::TooLong { prompt, window },
            detail,
            window: Some(window),
        }
    }
}

/// The response to `/v1/embeddings`, written from Ollama's answer on its own route. No document was cut.
pub(crate) struct Embedded {
    pub body: String,
    pub window: Option<u64>,
}
