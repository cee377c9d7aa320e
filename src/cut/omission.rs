//! The parts of a request that a chat template may leave out. The count then falls with no cut.

use super::anchor::{Match, Shown};
use super::shape::{Prefix, Shape};
use super::step::generous;
use super::verdict::Part;

/// What a template may say to introduce the tools, in tokens.
const TOOLS_PREAMBLE: u64 = 256;
/// What it may add whatever the messages hold.
const FRAME_TOKENS: u64 = 32;

impl Shown {
    /// Adds what a request with no sign of a cut proves.
    pub fn learn(mut self, shape: &Shape, earlier: Option<&Match>, processed: u64) -> Self {
        let now = shape.whole();
        let (then, before) = match earlier {
            Some(earlier) => (earlier.prefix, earlier.checkpoint.tokens),
            None => (Prefix::default(), shape.other_bytes),
        };
        let is_exact = earlier.is_some_and(|earlier| {
            earlier
                .checkpoint
                .trend
                .is_some_and(|trend| trend.was_clear)
        });
        if let Some(earlier) = earlier {
            self.after_result |=
                is_exact && shape.ending.is_result_alone() && !earlier.checkpoint.is_after_result;
        }
        // The results are shown if the rest can't account for the count.
        let result_bytes = now.result_bytes - then.result_bytes;
        let rest = generous(now.bytes - then.bytes - result_bytes, now.wide - then.wide);
        let is_comparable = (is_exact || earlier.is_none()) && now.opaque == then.opaque;
        self.results |=
            is_comparable && result_bytes > 0 && processed > before + rest + FRAME_TOKENS;
        self
    }
}

/// How many of a bound's tokens each part accounts for.
#[derive(Clone, Copy, Default)]
pub(super) struct InDoubt([u64; Part::ALL.len()]);

impl InDoubt {
    /// In the floor of the request's own text.
    pub fn of_own_text(shape: &Shape, shown: Shown) -> Self {
        let mut doubt = Self::since(Prefix::default(), shape, shown);
        let system = shape.system_floors;
        doubt.add(Part::Developer, system.developer);
        doubt.add(Part::LaterSystem, system.later);
        if shape.ending.has_result() && !shown.after_result {
            doubt.add(Part::SystemAndTools, system.first);
        }
        doubt
    }

    /// In the bound from an earlier request. What that one's count covers is in doubt only where
    /// its place has changed. `new_system` is the floor of what came into the system text.
    pub fn of_anchor(shape: &Shape, earlier: &Match, new_system: u64) -> Self {
        let shown = earlier.checkpoint.shown;
        let mut doubt = Self::since(earlier.prefix, shape, shown);
        let may_hide = shape.ending.has_result() && !shown.after_result;
        let system = shape.system_floors;
        if may_hide {
            doubt.add(Part::SystemAndTools, new_system);
        } else if system.developer > system.later {
            doubt.add(Part::Developer, new_system);
        } else if system.later > 0 {
            doubt.add(Part::LaterSystem, new_system);
        }
        if may_hide && !earlier.checkpoint.is_after_result {
            let tools = if shape.has_tools {
                shape.other_bytes + TOOLS_PREAMBLE
            } else {
                shape.system.len() as u64
            };
            doubt.add(Part::SystemAndTools, tools + earlier.prefix.system_bytes);
        }
        doubt
    }

    /// In the messages after a prefix.
    fn since(then: Prefix, shape: &Shape, shown: Shown) -> Self {
        let now = shape.whole();
        let mut doubt = Self::default();
        doubt.add(Part::Developer, now.developer_floor - then.developer_floor);
        doubt.add(Part::LaterSystem, now.system_floor - then.system_floor);
        if shape.doubts_results && !shown.results {
            doubt.add(Part::ToolResults, now.result_floor - then.result_floor);
        }
        doubt
    }

    fn add(&mut self, part: Part, tokens: u64) {
        self.0[part as usize] += tokens;
    }

    pub fn tokens(self) -> u64 {
        self.0.iter().sum()
    }

    pub fn largest(self) -> Option<Part> {
        Part::ALL
            .iter()
            .copied()
            .max_by_key(|&part| self.0[part as usize])
    }
}
