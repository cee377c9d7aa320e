//! The way from an earlier request of a conversation to this one.

use super::anchor::{Cost, Match, Trend};
use super::shape::{FRAME, Shape};

/// Less text than this says too little about what a conversation's text costs.
const MIN_SAMPLE_BYTES: u32 = 500;
/// Nor does a sample speak for a text of more than this many times its size.
const MAX_TIMES_SAMPLE: u64 = 4;
/// What a template usually adds to a message, in tokens. In small talk that is much of the count.
const TYPICAL_FRAME: u64 = 5;
/// How many tenths of a prediction count, where it says that the step has crossed the window.
const TENTHS_PAST_WINDOW: u64 = 8;
/// The same, where the text stays in one script other than Latin.
const TENTHS_IN_OTHER_SCRIPT: u64 = 7;
/// How many tenths of a prediction the real size hardly passes.
const TENTHS_MAX: u64 = 12;

/// More tokens than a text of this size is likely to have.
pub(super) fn generous(bytes: u64, wide: u64) -> u64 {
    const BYTES_PER_TOKEN: u64 = 2;
    (bytes + wide) / BYTES_PER_TOKEN
}

pub(super) struct Step {
    /// A lower bound of this request's tokens.
    pub bound: u64,
    /// The floor of what came into the system text.
    pub system_floor: u64,
    /// Set if this request only adds messages to the earlier one.
    trend: Option<Trend>,
    /// The most that the server may have dropped for reasons other than length.
    dropped: u64,
    floor: u64,
    messages: u64,
    bytes: u64,
    weight: u64,
    wide: u64,
    same_script: bool,
    /// Nothing went, and all that came is text of known size.
    is_plain: bool,
}

impl Step {
    pub fn since(earlier: &Match, shape: &Shape) -> Option<Self> {
        let (dropped, system_floor) = earlier.changes(shape)?;
        let then = earlier.prefix;
        let now = shape.whole();
        let floor = now.floor - then.floor + system_floor;
        Some(Self {
            bound: earlier
                .checkpoint
                .tokens
                .saturating_sub(dropped)
                .saturating_add(floor),
            system_floor,
            trend: earlier.checkpoint.trend,
            dropped,
            floor,
            messages: now.messages - then.messages,
            bytes: now.bytes - then.bytes,
            weight: now.weight - then.weight,
            wide: now.wide - then.wide,
            same_script: now.script_changes == then.script_changes,
            is_plain: now.opaque == then.opaque && earlier.system.is_none(),
        })
    }

    /// A cautious estimate of the size.
    ///
    /// What text has cost in this conversation predicts better than the floor, but misleads when
    /// the kind of text changes. So only a part of that prediction counts, and not everywhere.
    pub fn expected(&self, window: Option<u64>) -> u64 {
        let Some(Trend { expected, cost, .. }) = self.trend else {
            return 0;
        };
        let start = expected.saturating_sub(self.dropped);
        let predicted = self.predictions(cost).into_iter().min().unwrap_or(0);
        let crosses_window = window.is_some_and(|window| start.saturating_add(predicted) > window);
        let is_mostly_wide = 2 * self.wide > self.bytes;
        let tenths = if !self.is_fair_sample(cost) {
            0
        } else if crosses_window {
            TENTHS_PAST_WINDOW
        } else if is_mostly_wide {
            TENTHS_IN_OTHER_SCRIPT
        } else {
            0
        };
        start.saturating_add(self.floor.max(predicted / 10 * tenths))
    }

    fn text_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.messages * FRAME)
    }

    /// A generous estimate of the size.
    pub fn most(&self) -> Option<u64> {
        let trend = self.exact_trend()?;
        Some(
            trend
                .expected
                .saturating_add(generous(self.bytes, self.wide)),
        )
    }

    /// An estimate that errs high, if the earlier request is known to have been whole.
    pub fn likely_most(&self) -> Option<u64> {
        let Trend { expected, cost, .. } = self.exact_trend().filter(|trend| trend.is_proven)?;
        let mut added = generous(self.bytes, self.wide);
        if self.is_fair_sample(cost) {
            let predicted = self.predictions(cost).into_iter().max().unwrap_or(0);
            added = added
                .min(predicted.saturating_mul(TENTHS_MAX) / 10 + self.messages * TYPICAL_FRAME);
        }
        Some(expected.saturating_add(added))
    }

    /// The tokens that the step adds at the conversation's rates: by its bytes, and by its weight.
    fn predictions(&self, cost: Cost) -> [u64; 2] {
        let at_rate = |amount: u64, known: u32| {
            amount.saturating_mul(cost.tokens.into()) / u64::from(known.max(1))
        };
        [
            at_rate(self.text_bytes(), cost.bytes),
            at_rate(self.weight, cost.weight),
        ]
    }

    fn is_fair_sample(&self, cost: Cost) -> bool {
        self.same_script
            && cost.bytes >= MIN_SAMPLE_BYTES
            && self.text_bytes() <= MAX_TIMES_SAMPLE * u64::from(cost.bytes)
    }

    /// The trend, if the earlier size is exact and the step adds only text to it.
    fn exact_trend(&self) -> Option<Trend> {
        let trend = self.trend?;
        (trend.was_clear && self.is_plain).then_some(trend)
    }

    /// The conversation's cost, with this step's if its count is an uncut one.
    pub fn cost(&self, uncut: Option<u64>) -> Cost {
        match self.trend {
            Some(trend) if self.same_script => uncut
                .and_then(|processed| self.add_cost(processed))
                .unwrap_or(trend.cost),
            _ => Cost::default(),
        }
    }

    fn add_cost(&self, processed: u64) -> Option<Cost> {
        let Trend { expected, cost, .. } = self.exact_trend()?;
        let add = |sum: u32, amount: u64| sum.checked_add(amount.try_into().ok()?);
        let before = expected + self.messages * TYPICAL_FRAME;
        let tokens = processed.saturating_sub(before).min(self.text_bytes());
        Some(Cost {
            tokens: add(cost.tokens, tokens)?,
            bytes: add(cost.bytes, self.text_bytes())?,
            weight: add(cost.weight, self.weight)?,
        })
    }
}
