//! From what is known of a request and its model to the next thing to do.

use super::ledger::{ModelWindows, Turn};
use crate::observe::cut::Forecast;
use crate::wire::Surface;

/// The room for the reply is this share of the prompt, and at least so many tokens.
const PROMPT_PER_ROOM: u64 = 8;
const LEAST_ROOM: u64 = 256;
/// For a model's template and its own system text, much of which is never shown.
const ADDED_BYTES_PER_TOKEN: u64 = 4;

/// What one request needs, and what has been tried for it.
pub(super) struct Need {
    pub surface: Surface,
    pub largest_window: u64,
    pub own_window: Option<u64>,
    /// The server's window, as the user has stated it.
    pub stated_window: Option<u64>,
    pub reply_limit: Option<u64>,
    pub size: Forecast,
    /// The largest window that has proven too small; 0 for the usual one, if that was not known.
    pub too_small: Option<u64>,
    /// No window over this one can be had.
    pub ceiling: Option<u64>,
    /// The server has not told these.
    pub lacks_card: bool,
    pub lacks_usual: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Decision {
    AskForCard,
    AskForUsual,
    Derive(u64),
    Send(Attempt),
    Refuse {
        window: u64,
    },
    /// No window can be given.
    Pass,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Attempt {
    /// The window that the request gets, if that is known.
    pub window: Option<u64>,
    /// That window, if it must be asked for.
    pub grown: Option<u64>,
    /// The window is larger only for other requests' sake.
    pub is_shared: bool,
    /// The next larger window, if there is one.
    pub next: Option<u64>,
    /// Even the estimate that errs high fits.
    pub is_roomy: bool,
}

impl Attempt {
    /// Whether the window explains a count that is too low. Some servers count too little in any window.
    pub fn explains(self, processed: Option<u64>) -> bool {
        let fills_half = processed
            .zip(self.window)
            .is_some_and(|(processed, window)| processed >= window / 2);
        !self.is_roomy || fills_half
    }
}

impl Decision {
    pub fn turn(self) -> Option<Turn> {
        match self {
            Self::AskForCard | Self::Derive(_) => Some(Turn::Ask),
            Self::AskForUsual => Some(Turn::AskAlone),
            Self::Send(_) => Some(Turn::Run),
            Self::Refuse { .. } | Self::Pass => None,
        }
    }
}

impl Need {
    pub fn decide(&self, model: &mut ModelWindows) -> Decision {
        let is_own_api = self.surface == Surface::Own;
        // There the server tells what does not fit, so nothing need be asked until then.
        let may_fit =
            self.too_small.is_none() && self.own_window.is_none_or(|own| self.size.least <= own);
        if is_own_api && may_fit && model.grown.is_none() && model.card.is_none() {
            return Decision::Send(Attempt::default());
        }
        if model.card.is_none() && !self.lacks_card {
            return Decision::AskForCard;
        }
        let card = model.card.clone().unwrap_or_default();
        if !is_own_api && (self.lacks_card || self.lacks_usual || card.is_remote) {
            return Decision::Pass;
        }
        let usual = self
            .own_window
            .or(card.window)
            .or(self.stated_window)
            .or(model.usual);
        if usual.is_none() && !self.lacks_usual {
            return Decision::AskForUsual;
        }

        let trained = card.trained_length.unwrap_or(u64::MAX);
        let usual = usual.unwrap_or(0).min(trained);
        let largest = self
            .largest_window
            .min(trained)
            .min(self.ceiling.unwrap_or(u64::MAX))
            .max(usual);
        let too_small = self.too_small.map_or(0, |window| window.max(usual));
        if self.size.least > largest || too_small >= largest {
            return Decision::Refuse { window: largest };
        }
        let size = match self.surface {
            Surface::Own => self.size.least,
            Surface::V1 if self.size.is_anchored => self.size.most,
            Surface::V1 => self.size.most + card.added_bytes / ADDED_BYTES_PER_TOKEN,
        };
        let needed = if self.too_small.is_none() && (size <= usual || usual == 0) {
            usual
        } else {
            step_for(self.with_room(size).max(too_small + 1), largest)
        };
        if needed > usual {
            model.grown = model.grown.max(Some(needed));
        }
        let window = model.grown.unwrap_or(0).min(largest).max(usual);
        let grown = (window > usual).then_some(window);
        if !is_own_api && grown.is_some() && !model.derived.contains(&window) {
            return Decision::Derive(window);
        }
        Decision::Send(Attempt {
            window: (window > 0).then_some(window),
            grown,
            is_shared: needed < window,
            is_roomy: size <= window,
            next: (window < largest).then(|| step_for(window + 1, largest)),
        })
    }

    fn with_room(&self, prompt: u64) -> u64 {
        let room = LEAST_ROOM.max(prompt / PROMPT_PER_ROOM);
        prompt.saturating_add(room.min(self.reply_limit.unwrap_or(room)))
    }
}

fn step_for(tokens: u64, largest: u64) -> u64 {
    tokens
        .checked_next_power_of_two()
        .unwrap_or(largest)
        .min(largest)
}
