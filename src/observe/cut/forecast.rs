//! How large a prompt is, before the server has said so.

use super::anchor::Match;
use super::floor;
use super::rule::Bounds;
use super::shape::{Prefix, Shape};
use super::step::{Step, generous};

/// More than most models take for an image.
const TOKENS_PER_MEDIUM: u64 = 1500;
/// What a template adds to a message beyond what its bytes account for, and to the whole.
const TOKENS_PER_MESSAGE: u64 = 4;
const TOKENS_PER_PROMPT: u64 = 32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Forecast {
    /// A lower bound, whatever the template leaves out.
    pub least: u64,
    /// An estimate that errs high.
    pub most: u64,
    /// The estimate rests on the count of an earlier turn, which covers the model's own additions.
    pub is_anchored: bool,
}

impl Forecast {
    pub(super) fn new(shape: &Shape, earlier: Option<&Match>) -> Self {
        let step = earlier.and_then(|earlier| Step::since(earlier, shape));
        let (least, _) = Bounds::new(shape, earlier, step.as_ref()).sure();
        let system = floor::measure(&shape.system);
        let tools = generous(shape.other_bytes - system.bytes, 0);
        let fixed = tools + high(system.bytes, system.weight(), system.wide);

        let known = earlier.zip(step.and_then(|step| step.earlier_size()));
        let most = match known {
            Some((earlier, size)) => {
                // The earlier count may lack the system text and the tools.
                let reappears = earlier.mark.is_after_result
                    && !shape.ending.is_result_alone()
                    && !earlier.mark.shown.after_result;
                size + between(earlier.prefix, shape.whole()) + if reappears { fixed } else { 0 }
            }
            None => TOKENS_PER_PROMPT + fixed + between(Prefix::default(), shape.whole()),
        };
        Self {
            least: if shape.is_bounded { least } else { 0 },
            most: most.max(least),
            is_anchored: known.is_some(),
        }
    }
}

fn between(then: Prefix, now: Prefix) -> u64 {
    high(
        now.bytes - then.bytes,
        now.weight - then.weight,
        now.wide - then.wide,
    ) + TOKENS_PER_MESSAGE * (now.messages - then.messages)
        + TOKENS_PER_MEDIUM * u64::from(now.opaque - then.opaque)
}

/// A token for each word, mark and digit, and one for three bytes besides. A byte outside ASCII
/// comes to one token, as under a vocabulary that does not know its script.
fn high(bytes: u64, weight: u64, wide: u64) -> u64 {
    weight + bytes / 3 + wide / 6
}
