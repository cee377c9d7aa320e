//! What outlives an exchange: the memory of earlier requests, and how tokens are counted.

use super::floor::Floor;
use super::judging::CutJudge;
use super::shape::Shape;
use super::shape_reader::ShapeReader;
use crate::base::notice::Notice;
use crate::base::platform::SharedFlags;
use crate::base::reason::Reason;
use crate::cache::Conversations;
use crate::settings::{self, Settings};
use crate::wire::Route;
use std::fmt;
use std::sync::Arc;

/// Judges exchanges, and keeps the anchors of their conversations. Clones share them, also between
/// threads.
#[derive(Clone)]
pub struct Detector {
    state: Arc<DetectorState>,
    floor: Option<Arc<dyn Floor>>,
}

/// What it learns must be kept in the shared types of `base::platform`, or a WebAssembly instance would keep it to itself.
struct DetectorState {
    settings: Settings,
    is_disabled: bool,
    cuts: CutJudge,
    conversations: Conversations,
    /// One for each notice that has been given.
    noticed: SharedFlags,
}

impl Detector {
    /// A detector that has seen nothing yet.
    pub fn new(settings: Settings) -> Self {
        let state = DetectorState {
            cuts: CutJudge::new(settings.anchor_bytes()),
            conversations: Conversations::new(settings.anchor_bytes()),
            noticed: SharedFlags::default(),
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

    pub(crate) fn conversations(&self) -> &Conversations {
        &self.state.conversations
    }

    pub(crate) fn shape_reader(&self) -> ShapeReader {
        ShapeReader::new(self.floor.clone())
    }

    pub(crate) fn cuts(&self) -> &CutJudge {
        &self.state.cuts
    }

    /// Whether this is the first time that the notice applies.
    pub(crate) fn is_new(&self, notice: Notice) -> bool {
        self.state.noticed.set(notice as u32)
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
