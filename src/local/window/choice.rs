//! What asking the server leads to: a way to send the request, a refusal, or the response itself.

use crate::base::notice::Notice;
use crate::cut::{Outcome, Unaided, Verdict};
use crate::local::lock::UsageRecorder;
use crate::local::request::LocalRequest;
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
    pub unaided: Unaided,
    /// What to tell the user if the server proves to be Ollama.
    pub notice: Option<Notice>,
    pub fingerprint_recorder: Option<FingerprintRecorder>,
    pub usage_recorder: Option<UsageRecorder>,
}

impl WindowChoice {
    /// The response of a server that has not said what it is may still show that.
    pub fn may_be_llama_server(&self) -> bool {
        let is_untold =
            self.server == ServerKind::Unidentified && self.fingerprint_recorder.is_some();
        self.server == ServerKind::LlamaServer || is_untold
    }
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

impl LocalRequest {
    /// Sends it with whatever window it gets. `cause` says why.
    pub(super) fn as_it_is(&self, server: ServerKind, cause: Notice) -> SendAsIs {
        let forbids_cuts = self.forbids_cuts();
        let fit = match forbids_cuts {
            true if self.route.is_ollamas() => Fit::Proven,
            true => Fit::Unproven,
            false => Fit::NotGuarded,
        };
        SendAsIs(WindowChoice {
            server,
            is_asked_ollama: server == ServerKind::Ollama,
            fit,
            notice: forbids_cuts.then_some(cause),
            ..WindowChoice::default()
        })
    }

    /// For an Ollama that does not tell what a window takes.
    pub(super) fn with_unknown_window(&self) -> SendAsIs {
        self.as_it_is(ServerKind::Ollama, Notice::WindowUnknown)
    }

    /// For a server that has not said what it is. `server` is what is known of it all the same.
    pub(super) fn for_untold(&self, server: ServerKind) -> WindowChoice {
        let may_cut = matches!(server, ServerKind::Ollama | ServerKind::Unidentified);
        if may_cut && self.suits_ollama {
            return self.as_it_is(server, Notice::WindowUnknown).0;
        }
        WindowChoice {
            server,
            notice: (self.forbids_cuts() && !self.suits_ollama).then_some(Notice::CannotPreventCut),
            ..WindowChoice::default()
        }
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
    /// A server's own refusal of a long prompt, if it has stated both sizes.
    pub fn reworded(verdict: &Verdict) -> Option<Self> {
        let sizes = verdict.expected.zip(verdict.window);
        let (prompt, window) = sizes.filter(|_| verdict.outcome == Outcome::Overflow)?;
        Some(Self::too_long(prompt, window, verdict.to_string()))
    }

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
    pub unaided: Unaided,
    pub window: Option<u64>,
}
