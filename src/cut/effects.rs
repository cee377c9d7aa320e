//! What our own doing has gained and cost in one exchange, beside the changes that its report tells.

/// Ollama's window on most machines.
const OLLAMAS_DEFAULT_WINDOW: u64 = 4096;

/// How a figure is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    /// From what a server has stated.
    Measured,
    /// With an assumption of ours.
    Modelled,
}

#[cfg(feature = "metrics")]
impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Modelled => "modelled",
        }
    }
}

/// What would have become of a prompt in the window that it gets without us.
#[derive(Clone, Copy, Default)]
pub(crate) enum Unaided {
    /// It has that window.
    #[default]
    Same,
    /// It has a larger one than this.
    Window(u64),
    /// It has a window that an earlier process grew, so the server's own was never loaded.
    UnseenWindow,
    /// The server has refused it there as too long.
    TooLong,
}

impl Unaided {
    /// Whether a prompt of this size, which the model has read whole, would have been cut.
    pub fn would_be_cut(self, tokens: u64) -> Option<Basis> {
        match self {
            Self::Same => None,
            Self::Window(window) => (tokens > window).then_some(Basis::Measured),
            Self::UnseenWindow => (tokens > OLLAMAS_DEFAULT_WINDOW).then_some(Basis::Modelled),
            Self::TooLong => Some(Basis::Measured),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct WindowEffects {
    pub prevented_cut: Option<Basis>,
    /// The loads of the model that the request would not have made by itself.
    pub reloads: u64,
}
