//! What users are told of one exchange: its outcome, its figures, and what to change.

use super::effects::WindowEffects;
use crate::base::doubt::Doubt;
use crate::base::named::{named_enum, serialize_as_value};
use crate::base::notice::Notice;
use crate::cache::CacheVerdict;
use crate::response::BilledTokens;
use crate::wire::{ErrorKind, Format, PriceClass, Server, ServerKind};
use serde_json::json;
use std::fmt;

named_enum! {
    /// Which lower bound proved a cut.
    Bound {
        /// The floor of the request's own text.
        OwnText = "own_text",
        /// The size of an earlier request.
        Anchor = "anchor",
        /// The prompt and its reply are together over the window, so the reply pushed the prompt out.
        Reply = "reply",
    }
}

named_enum! {
    /// Why a cut is likely.
    Evidence {
        /// The figure is one that Ollama's cut leaves: the window, one less, or just over half of it.
        WindowFigure = "window_figure",
        /// The figure is far under what the conversation's earlier requests predict.
        UnderPrediction = "under_prediction",
        /// The figure is too low, but the model's chat template may have left out a [`Part`]. A shorter
        /// history would not cure that.
        Omitted = "omitted",
    }
}

named_enum! {
    /// A part of a request that some chat templates leave out.
    Part {
        /// Messages with the role `developer`.
        Developer = "developer",
        /// System messages, and their parts, after the first.
        LaterSystem = "later_system",
        /// The system text and the tools, when the last message is a tool result.
        SystemAndTools = "system_and_tools",
        /// Tool results, in a request that declares no tools.
        ToolResults = "tool_results",
    }
}

const FOLD_MESSAGES: &str = "Set fold_messages (--fold-messages) to auto for Ollama and llama-server, or to always for other servers";

impl Part {
    /// What the model missed, and the cure.
    fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Developer => ("the developer message", FOLD_MESSAGES),
            Self::LaterSystem => ("a system message or part after the first", FOLD_MESSAGES),
            Self::SystemAndTools => (
                "the system text or the tools, after a tool result",
                "Follow the result with a user message, or use a template that always shows them",
            ),
            Self::ToolResults => (
                "the tool messages",
                "Send them as user messages, or use a model that takes tools",
            ),
        }
    }
}

/// What helps against a prompt that is too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advice {
    ShortenHistory,
    SplitDocument,
    GrowFurther,
    /// The window is all that the model can have.
    TrainedLength,
    /// For llama-server.
    RaiseCtxSize,
}

/// What became of the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The server processed less than the request held. This is proven, given that it renders the text.
    Cut(Bound),
    /// A cut is likely.
    Suspected(Evidence),
    /// The server refused the prompt as too long.
    Overflow,
    /// There is no sign of a cut. Before Ollama, there is evidence that there was none.
    Clear,
    /// There is no telling.
    Unknown(Doubt),
}

impl Outcome {
    /// The stable name: `cut`, `suspected`, `overflow`, `clear` or `unknown`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cut(_) => "cut",
            Self::Suspected(_) => "suspected",
            Self::Overflow => "overflow",
            Self::Clear => "clear",
            Self::Unknown(_) => "unknown",
        }
    }

    /// The stable name of the bound, the evidence or the doubt.
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Cut(bound) => Some(bound.name()),
            Self::Suspected(evidence) => Some(evidence.name()),
            Self::Unknown(doubt) => Some(doubt.name()),
            Self::Overflow | Self::Clear => None,
        }
    }
}

/// The judgement on one exchange. Sizes are tokens. It holds no prompt text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// What became of the prompt.
    pub outcome: Outcome,
    /// The whole prompt's size as the response states it, cached tokens included.
    pub processed: Option<u64>,
    /// A lower bound of what the request held.
    pub held: u64,
    /// The prompt's size as predicted, for `suspected`, or as the server stated it, for `overflow`.
    pub expected: Option<u64>,
    /// The context window, if it was stated or could be inferred. Otherwise a cut shows that `processed` fits.
    pub window: Option<u64>,
    /// The request's format, if it is known.
    pub format: Option<Format>,
    /// The model that the request names.
    pub model: Option<String>,
    /// The caller's own tag for the request.
    pub tag: Option<String>,
    /// The part that was most likely left out, for the evidence `omitted`.
    pub omitted: Option<Part>,
    /// What this exchange is the first to show.
    pub notices: Vec<Notice>,
    /// What became of the request in the prompt cache, with [`watch_cache`](crate::Settings::watch_cache).
    pub cache: Option<CacheVerdict>,
    pub(crate) advice: Advice,
    /// The prompt was shown to fit before it was sent.
    pub(crate) was_shown_to_fit: bool,
    pub(crate) server: ServerKind,
    /// Its system messages were in doubt, and were shown or made to reach the model.
    pub(crate) were_messages_checked: bool,
    pub(crate) billed: BilledTokens,
    pub(crate) price_class: PriceClass,
    pub(crate) window_effects: WindowEffects,
}

impl Verdict {
    pub(crate) fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            processed: None,
            held: 0,
            expected: None,
            window: None,
            format: None,
            model: None,
            tag: None,
            omitted: None,
            cache: None,
            notices: Vec::new(),
            advice: Advice::ShortenHistory,
            was_shown_to_fit: false,
            were_messages_checked: false,
            server: ServerKind::Other,
            billed: BilledTokens::default(),
            price_class: PriceClass::default(),
            window_effects: WindowEffects::default(),
        }
    }

    /// Whether a cut is proven.
    pub fn is_cut(&self) -> bool {
        matches!(self.outcome, Outcome::Cut(_))
    }

    /// Whether the history should be shortened: the prompt was cut, probably cut, or refused as too long.
    pub fn is_too_long(&self) -> bool {
        match self.outcome {
            Outcome::Cut(_) | Outcome::Overflow => true,
            Outcome::Suspected(evidence) => evidence != Evidence::Omitted,
            Outcome::Clear | Outcome::Unknown(_) => false,
        }
    }

    /// A cut as the refusal that another server would have given.
    pub(crate) fn as_error(&self) -> ErrorKind {
        let window = self.window.or(self.processed).unwrap_or(0);
        ErrorKind::TooLong {
            prompt: self.held.max(window.saturating_add(1)),
            window,
        }
    }

    /// The verdict as one line of JSON: `verdict` and `reason` from the outcome, the other fields as above,
    /// and `message`, which is what `Display` writes. `omitted` and `cache` are there only if set, and `notice`, with
    /// the notices' messages, only if there are some.
    pub fn to_json(&self) -> String {
        self.to_value().to_string()
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        let mut verdict = json!({
            "verdict": self.outcome.name(),
            "reason": self.outcome.reason(),
            "processed": self.processed,
            "held": self.held,
            "expected": self.expected,
            "window": self.window,
            "format": self.format.map(Format::name),
            "model": self.model,
            "tag": self.tag,
            "message": self.to_string(),
        });
        if let Some(part) = self.omitted {
            verdict["omitted"] = part.name().into();
        }
        if let Some(cache) = &self.cache {
            verdict["cache"] = cache.to_value();
        }
        if !self.notices.is_empty() {
            let messages: Vec<_> = self.notices.iter().map(|notice| notice.message()).collect();
            verdict["notice"] = messages.join(". ").into();
        }
        verdict
    }
}

/// What happened and, if the prompt was too long, what to change.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let processed = self.processed.unwrap_or(0);
        let held = self.held;
        if let Some((part, cure)) = self.omitted.map(Part::explanation) {
            return write!(
                f,
                "the model probably never saw {part}: the server processed {processed} tokens of at least {held}, \
                 and some chat templates leave that out. {cure}"
            );
        }
        match self.outcome {
            Outcome::Clear => return f.write_str("no sign of a cut"),
            Outcome::Unknown(Doubt::MessagesInDoubt) => {
                return f.write_str("no sign of a cut, but no telling whether the chat template kept every system and developer message");
            }
            Outcome::Unknown(doubt) => {
                return write!(f, "no telling whether the prompt was cut ({doubt})");
            }
            Outcome::Cut(Bound::Reply) => write!(
                f,
                "the reply pushed the start of the prompt, of {processed} tokens, out of the window"
            )?,
            Outcome::Cut(_) => write!(
                f,
                "the server cut the prompt: it processed {processed} tokens of at least {held}"
            )?,
            Outcome::Suspected(evidence) => {
                write!(
                    f,
                    "the server probably cut the prompt: it processed {processed} tokens ({evidence})"
                )?;
            }
            Outcome::Overflow => f.write_str("the server refused the prompt as too long")?,
        }
        if let Some(window) = self.window {
            write!(f, "; the window is {window}")?;
        }
        let takes_num_ctx = self
            .format
            .is_some_and(|format| format.api().server == Server::Ollama);
        f.write_str(match self.advice {
            Advice::SplitDocument => ". Split long documents before you embed them",
            Advice::GrowFurther => ". Shorten the history, or raise grow_window if the model is trained for more",
            Advice::TrainedLength => ". Shorten the history: Ollama lowers num_ctx to the model's trained length",
            Advice::RaiseCtxSize => {
                ". Shorten the history, or start llama-server with a larger --ctx-size or a smaller --parallel"
            }
            Advice::ShortenHistory if takes_num_ctx => {
                ". Shorten the history, or raise options.num_ctx or the server's OLLAMA_CONTEXT_LENGTH"
            }
            Advice::ShortenHistory => {
                ". Shorten the history or raise the server's window; on Ollama use grow_window or set \
                 OLLAMA_CONTEXT_LENGTH, since num_ctx works only on its own API"
            }
        })
    }
}

/// A proven cut, as an error. [`FailOnCutLayer`](crate::layer::FailOnCutLayer) gives it.
#[derive(Clone, Debug)]
pub struct CutError(pub(crate) Verdict);

impl CutError {
    /// The verdict that proved the cut.
    pub fn verdict(&self) -> &Verdict {
        &self.0
    }

    /// Finds a `CutError` in `error` or among its sources, where clients such as reqwest put it.
    pub fn find<'e>(error: &'e (dyn std::error::Error + 'static)) -> Option<&'e Self> {
        std::iter::successors(Some(error), |error| error.source())
            .find_map(|error| error.downcast_ref())
    }
}

impl fmt::Display for CutError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for CutError {}

serialize_as_value!(Verdict);
