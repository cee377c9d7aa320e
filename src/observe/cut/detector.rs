use super::floor::Floor;
use super::forecast::Forecast;
use super::rule::{self, Background, Stated};
use super::shape::Shape;
use super::shape_reader::ShapeReader;
use super::store::Store;
use super::verdict::{Outcome, Verdict};
use crate::doubt::Doubt;
use crate::notice::Notice;
use crate::observe::cache::Conversations;
use crate::reason::Reason;
use crate::response::{Ending, Usage};
use crate::settings::{self, Settings};
use crate::wire::{Route, Server};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// Ollama is no router, so it does not matter which model its responses name.
const SERVED_BY_OLLAMA: u64 = 0;

/// Judges exchanges, and keeps the anchors of their conversations. Clones share them, also between
/// threads.
#[derive(Clone)]
pub struct Detector {
    state: Arc<DetectorState>,
    floor: Option<Arc<dyn Floor>>,
}

struct DetectorState {
    settings: Settings,
    is_disabled: bool,
    store: Store,
    /// Set if the cache is watched.
    conversations: Option<Conversations>,
    /// One bit for each notice that has been given.
    noticed: AtomicU32,
}

impl Detector {
    /// A detector that has seen nothing yet.
    pub fn new(settings: Settings) -> Self {
        let state = DetectorState {
            store: Store::new(settings.anchor_bytes()),
            conversations: (settings.watch_cache == Some(true))
                .then(|| Conversations::new(settings.anchor_bytes())),
            noticed: AtomicU32::new(0),
            is_disabled: settings::is_switched_off(),
            settings,
        };
        Self {
            state: Arc::new(state),
            floor: None,
        }
    }

    /// Uses a floor of your own instead of the built-in one. It must hold for every model that is
    /// asked.
    #[must_use]
    pub fn with_floor(self, floor: impl Floor + 'static) -> Self {
        Self {
            floor: Some(Arc::new(floor)),
            ..self
        }
    }

    /// A detector that has seen nothing yet, and shares this one's floor.
    #[cfg(feature = "cli")]
    pub(crate) fn renewed(&self, settings: Settings) -> Self {
        Self {
            floor: self.floor.clone(),
            ..Self::new(settings)
        }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// Reads a request's shape with this detector's floor.
    pub fn shape(&self, route: &Route, body: &[u8]) -> Result<Shape, Reason> {
        if body.len() > self.settings().body_limit() {
            return Err(Reason::TooLarge);
        }
        self.shape_reader().read(route, body)
    }

    /// Whether `PROMPTPRESS_DISABLE` was set when it was built. It judges all the same.
    pub(crate) fn is_disabled(&self) -> bool {
        self.state.is_disabled
    }

    pub(crate) fn conversations(&self) -> Option<&Conversations> {
        self.state.conversations.as_ref()
    }

    pub(crate) fn shape_reader(&self) -> ShapeReader {
        ShapeReader::new(self.floor.clone())
    }

    /// The size of a request that is about to go to Ollama.
    pub(crate) fn forecast(&self, shape: &Shape) -> Forecast {
        Forecast::new(
            shape,
            self.state.store.find(shape, SERVED_BY_OLLAMA).as_ref(),
        )
    }

    /// Judges one exchange, and keeps its anchor.
    pub(crate) fn judge(
        &self,
        shape: Result<&Shape, Doubt>,
        ending: Ending,
        stated: Stated,
    ) -> Verdict {
        let unjudged = |outcome| match shape {
            Ok(shape) => rule::about(shape, outcome, stated),
            Err(_) => Verdict::new(outcome),
        };
        match (ending, shape) {
            (Ending::Overflow { prompt, window }, _) => {
                let verdict = unjudged(Outcome::Overflow);
                Verdict {
                    expected: prompt,
                    window: window.or(verdict.window),
                    ..verdict
                }
            }
            (Ending::NoUserMessage, Ok(shape)) if shape.has_user_text => {
                unjudged(Outcome::Overflow)
            }
            (Ending::NoUserMessage, _) => unjudged(Outcome::Unknown(Doubt::ServerError)),
            (Ending::Usage(usage), Err(doubt)) => Verdict {
                processed: Some(usage.processed),
                ..unjudged(Outcome::Unknown(doubt))
            },
            (_, Err(doubt)) | (Ending::Unknown(doubt), _) => unjudged(Outcome::Unknown(doubt)),
            (Ending::Usage(usage), Ok(shape)) => self.judge_usage(shape, usage, stated),
        }
    }

    fn judge_usage(&self, shape: &Shape, usage: Usage, mut stated: Stated) -> Verdict {
        let store = &self.state.store;
        if usage.is_ollama {
            stated.server = Server::Ollama;
        }
        let background = Background {
            stated,
            model: store.recall(shape),
        };
        let refusal = rule::about(shape, Outcome::Overflow, stated);
        // LM Studio answers 200 with no text to a prompt that it can't take.
        if usage.is_empty
            && refusal
                .window
                .is_some_and(|window| usage.processed > window)
        {
            let size = Some(usage.processed);
            return Verdict {
                processed: size,
                expected: size,
                ..refusal
            };
        }
        let is_ollama = rule::is_ollama(shape, stated);
        let counts_thinking = is_ollama && shape.has_format && (shape.thinks || usage.has_thinking);
        // Neither count can be compared with another request's size.
        if usage.is_sum || counts_thinking {
            return rule::decide(shape, None, usage.processed, background).0;
        }
        let served = if is_ollama {
            SERVED_BY_OLLAMA
        } else {
            usage.served
        };
        let earlier = store.find(shape, served);
        let (verdict, lesson) = rule::decide(shape, earlier.as_ref(), usage.processed, background);
        store.remember(shape, served, &verdict, lesson, background.model);
        verdict
    }

    /// Whether this is the first time that the notice applies.
    pub(crate) fn is_new(&self, notice: Notice) -> bool {
        let bit = 1 << notice as u32;
        self.state.noticed.fetch_or(bit, Ordering::Relaxed) & bit == 0
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self::new(Settings::new())
    }
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detector")
            .field("settings", self.settings())
            .finish_non_exhaustive()
    }
}
