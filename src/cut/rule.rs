//! From a request's shape and the server's figure to a verdict.

use super::anchor::{Anchor, Cost, Match, Trend};
use super::shape::Shape;
use super::verdict::{Bound, Doubt, Evidence, Outcome, Verdict};
use crate::wire::Format;

/// What a chat template may add or drop between two requests, in tokens.
const SLACK: u64 = 32;

/// What is known of the server and the model.
#[derive(Clone, Copy, Default)]
pub(super) struct Background {
    pub is_ollama: bool,
    pub stated_window: Option<u64>,
    pub inferred_window: Option<u64>,
    pub largest_prompt: u64,
}

/// Judges one request by the whole prompt's size as the server stated it, and by the anchor that the
/// conversation's previous request left. Returns the anchor for the next one too.
///
/// ```
/// use promptpress::cut::{Bound, Outcome, Shape, judge};
/// use promptpress::{Format, Route};
///
/// let shape = |body: &str| Shape::read(&Route::new(Format::OpenAiChat), body.as_bytes()).unwrap();
/// let first = shape(r#"{"messages":[{"role":"user","content":"Hi"}]}"#);
/// let second = shape(r#"{"messages":[{"role":"user","content":"Hi"},{"role":"user","content":"More"}]}"#);
///
/// let (_, anchor) = judge(&first, None, 900);
/// let (verdict, _) = judge(&second, Some(&anchor), 700);
/// assert_eq!(verdict.outcome, Outcome::Cut(Bound::Anchor));
/// ```
pub fn judge(shape: &Shape, anchor: Option<&Anchor>, processed: u64) -> (Verdict, Anchor) {
    let earlier = anchor.and_then(|anchor| anchor.find(shape));
    let (verdict, trend) = decide(shape, earlier.as_ref(), processed, Background::default());
    let anchor = Anchor::new(shape, &verdict, trend);
    (verdict, anchor)
}

/// A verdict with all that the request alone tells.
pub(super) fn about(shape: &Shape, outcome: Outcome, background: Background) -> Verdict {
    Verdict {
        held: shape.own_floor,
        window: shape.window.or(background.stated_window),
        format: Some(shape.format),
        model: shape.model.clone(),
        ..Verdict::new(outcome)
    }
}

pub(super) fn decide(
    shape: &Shape,
    earlier: Option<&Match>,
    processed: u64,
    background: Background,
) -> (Verdict, Trend) {
    let mut verdict = Verdict {
        processed: (processed > 0).then_some(processed),
        ..about(shape, Outcome::Clear, background)
    };
    if processed == 0 || !shape.is_bounded {
        verdict.outcome = Outcome::Unknown(if processed == 0 {
            Doubt::NoUsage
        } else {
            Doubt::NoBound
        });
        return (verdict, Trend::default());
    }
    let step = earlier.and_then(|earlier| Step::since(earlier, shape));
    verdict.held = shape
        .own_floor
        .max(step.as_ref().map_or(0, |step| step.bound));
    let is_ollama = background.is_ollama || shape.format == Format::Ollama;
    let usual_window = processed
        .max(background.largest_prompt)
        .max(2048)
        .checked_next_power_of_two();
    let likely_window = verdict.window.or(usual_window.filter(|_| is_ollama));
    let expected = step.as_ref().map_or(0, |step| step.expected(likely_window));
    let cut_at = window_figure(processed, verdict.window, background)
        .filter(|_| is_ollama || verdict.window.is_some());
    // Ollama cuts tokens only after it has dropped every earlier message.
    let cut_at = cut_at.filter(|window| {
        let earlier_messages = shape
            .prefixes
            .iter()
            .rev()
            .nth(1)
            .map_or(0, |prefix| prefix.floor);
        let most = generous(shape.other_bytes + shape.whole().bytes, shape.whole().wide);
        step.as_ref().and_then(Step::most).unwrap_or(most) > window + earlier_messages
    });

    if processed.saturating_add(SLACK) < verdict.held {
        verdict.outcome = Outcome::Cut(if verdict.held == shape.own_floor {
            Bound::OwnText
        } else {
            Bound::Anchor
        });
    } else if processed.saturating_add(SLACK) < expected {
        (verdict.outcome, verdict.expected) = (
            Outcome::Suspected(Evidence::UnderPrediction),
            Some(expected),
        );
    } else if cut_at.is_some() {
        verdict.outcome = Outcome::Suspected(Evidence::WindowFigure);
    }
    verdict.window = verdict.window.or(cut_at).or(background
        .inferred_window
        .filter(|&window| window >= processed));

    let was_clear = verdict.outcome == Outcome::Clear;
    let cost = step.map_or(Cost::default(), |step| {
        step.cost(was_clear.then_some(processed))
    });
    let expected = if was_clear {
        processed
    } else {
        expected.max(verdict.held).max(processed)
    };
    (
        verdict,
        Trend {
            expected,
            was_clear,
            cost,
        },
    )
}

/// More tokens than a text of this size is likely to have.
fn generous(bytes: u64, wide: u64) -> u64 {
    (bytes + wide) / 2
}

/// The window, if the figure is one that Ollama's token cut leaves of it: all of it, one less, or, from
/// version 0.30.11, half of it and two or three more.
fn window_figure(processed: u64, stated: Option<u64>, background: Background) -> Option<u64> {
    let fills = |window: u64| processed == window || processed == window - 1;
    let halves = |window: u64| {
        [4, 5]
            .iter()
            .any(|kept| processed == window - window.saturating_sub(*kept) / 2)
    };
    if let Some(window) = stated {
        return (window > 0 && (fills(window) || halves(window))).then_some(window);
    }
    // Ollama's defaults are powers of two from 2048, and from 4096 in the versions that halve.
    let window = processed
        .checked_next_power_of_two()
        .filter(|&window| window >= background.largest_prompt)?;
    ((window >= 2048 && fills(window)) || (window >= 4096 && halves(window))).then_some(window)
}

/// The way from an earlier request to this one.
struct Step {
    bound: u64,
    /// Set if this request only adds messages to the earlier one.
    trend: Option<Trend>,
    /// The most that the server may have dropped for reasons other than length.
    dropped: u64,
    floor: u64,
    bytes: u64,
    weight: u64,
    wide: u64,
    same_script: bool,
    /// Nothing went, and all that came is text of known size.
    is_plain: bool,
}

impl Step {
    fn since(earlier: &Match, shape: &Shape) -> Option<Self> {
        let (dropped, system_floor) = earlier.changes(shape)?;
        let (then, now) = (earlier.prefix, shape.whole());
        let floor = now.floor - then.floor + system_floor;
        Some(Self {
            bound: earlier
                .mark
                .tokens
                .saturating_sub(dropped)
                .saturating_add(floor),
            trend: earlier.mark.trend,
            dropped,
            floor,
            bytes: now.bytes - then.bytes,
            weight: now.weight - then.weight,
            wide: now.wide - then.wide,
            same_script: now.script_changes == then.script_changes,
            is_plain: now.opaque == then.opaque && earlier.system.is_none(),
        })
    }

    /// A cautious estimate of the size.
    ///
    /// What text has cost in this conversation predicts better than the floor, but misleads when the kind of
    /// text changes. So it counts only with a margin, and only where the text stays in one script other than
    /// Latin, or where it says that this step has crossed the window.
    fn expected(&self, window: Option<u64>) -> u64 {
        let Some(Trend { expected, cost, .. }) = self.trend else {
            return 0;
        };
        let start = expected.saturating_sub(self.dropped);
        let at_rate = |amount: u64, known: u32| {
            amount.saturating_mul(cost.tokens.into()) / u64::from(known.max(1))
        };
        let predicted = at_rate(self.bytes, cost.bytes).min(at_rate(self.weight, cost.weight));
        let tenths = if !self.same_script || cost.bytes < 500 {
            0
        } else if window.is_some_and(|window| start.saturating_add(predicted) > window) {
            8
        } else if 2 * self.wide > self.bytes {
            7
        } else {
            0
        };
        start.saturating_add(self.floor.max(predicted / 10 * tenths))
    }

    /// A generous estimate of the size.
    fn most(&self) -> Option<u64> {
        let trend = self
            .trend
            .filter(|trend| trend.was_clear && self.is_plain)?;
        Some(
            trend
                .expected
                .saturating_add(generous(self.bytes, self.wide)),
        )
    }

    /// The conversation's cost, with this step's if its figure is an uncut one.
    fn cost(&self, uncut: Option<u64>) -> Cost {
        let Some(trend) = self.trend.filter(|_| self.same_script) else {
            return Cost::default();
        };
        let with_step = |processed: u64| {
            let add = |sum: u32, amount: u64| sum.checked_add(amount.try_into().ok()?);
            Some(Cost {
                tokens: add(
                    trend.cost.tokens,
                    processed.saturating_sub(trend.expected).min(self.bytes),
                )?,
                bytes: add(trend.cost.bytes, self.bytes)?,
                weight: add(trend.cost.weight, self.weight)?,
            })
        };
        uncut
            .filter(|_| trend.was_clear && self.is_plain)
            .and_then(with_step)
            .unwrap_or(trend.cost)
    }
}
