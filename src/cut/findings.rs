//! What asking a server has shown about one exchange. A recording keeps it, since a replay can't ask.

use super::verdict::{Outcome, Verdict};
use crate::base::doubt::Doubt;
use crate::wire::ServerKind;

#[derive(Clone, Copy, Default)]
pub(crate) struct Findings {
    /// The window that we gave the request, or that llama-server told.
    pub window: Option<u64>,
    /// It was shown to fit that.
    pub fits: bool,
    /// `None` where the path and the response tell enough.
    pub server: Option<ServerKind>,
    pub were_messages_checked: bool,
}

impl Findings {
    /// Unless we `guard_window`, a verdict's window on Ollama is stated or inferred, and a replay does that again.
    pub fn of(verdict: &Verdict, guard_window: bool) -> Self {
        let server = match verdict.server {
            ServerKind::LlamaServer => Some(verdict.server),
            ServerKind::Unidentified
                if verdict.outcome == Outcome::Unknown(Doubt::MessagesInDoubt) =>
            {
                Some(verdict.server)
            }
            _ => None,
        };
        Self {
            window: verdict
                .window
                .filter(|_| guard_window || server == Some(ServerKind::LlamaServer)),
            fits: verdict.was_shown_to_fit && guard_window,
            server,
            were_messages_checked: verdict.were_messages_checked,
        }
    }
}
