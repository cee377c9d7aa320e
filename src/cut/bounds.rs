//! The two lower bounds of a request's size, in tokens: by its own text, and by the anchor that an earlier request left.
//!
//! Some chat templates leave parts out. So each bound has a part that is in doubt, which can't prove a cut.

use super::anchor::{Match, Shown};
use super::omission::InDoubt;
use super::shape::Shape;
use super::step::Step;
use super::verdict::{Bound, Part};

pub(super) struct Bounds {
    own_text: u64,
    anchor: u64,
    own_doubt: InDoubt,
    anchor_doubt: InDoubt,
}

impl Bounds {
    pub fn new(shape: &Shape, earlier: Option<&Match>, step: Option<&Step>) -> Self {
        let shown = earlier.map_or(Shown::default(), |earlier| earlier.checkpoint.shown);
        Self {
            own_text: shape.own_floor,
            anchor: step.map_or(0, |step| step.bound),
            own_doubt: InDoubt::of_own_text(shape, shown),
            anchor_doubt: earlier
                .zip(step)
                .map_or(InDoubt::default(), |(earlier, step)| {
                    InDoubt::of_anchor(shape, earlier, step.system_floor)
                }),
        }
    }

    /// The higher one, if the template shows all.
    pub fn highest(&self) -> (u64, Bound) {
        higher(self.own_text, self.anchor)
    }

    /// The part that a template has most likely left out, if the count is under the highest bound.
    pub fn likely_omitted(&self) -> Option<Part> {
        match self.highest().1 {
            Bound::OwnText => self.own_doubt.largest(),
            _ => self.anchor_doubt.largest(),
        }
    }

    /// The higher one, whatever the template leaves out.
    pub fn sure(&self) -> (u64, Bound) {
        higher(
            self.own_text.saturating_sub(self.own_doubt.tokens()),
            self.anchor.saturating_sub(self.anchor_doubt.tokens()),
        )
    }
}

fn higher(own_text: u64, anchor: u64) -> (u64, Bound) {
    if own_text >= anchor {
        (own_text, Bound::OwnText)
    } else {
        (anchor, Bound::Anchor)
    }
}

impl Shape {
    /// A lower bound of the prompt's size, whatever the template leaves out.
    pub(crate) fn min_tokens(&self) -> u64 {
        match self.is_bounded {
            true => Bounds::new(self, None, None).sure().0,
            false => 0,
        }
    }
}
