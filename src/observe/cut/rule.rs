//! From a request's shape and the server's count to a verdict.

use super::anchor::{Anchor, Cost, Match, Trend};
use super::shape::Shape;
use super::step::{Step, generous};
use super::verdict::{Bound, Evidence, Outcome, Verdict};
use crate::doubt::Doubt;
use crate::wire::Server;

/// What a chat template may add or drop between two requests, in tokens.
const SLACK: u64 = 32;
/// Ollama's default windows are powers of two from this one.
const LEAST_WINDOW: u64 = 2048;
/// The same, in the versions whose cut leaves half of the window.
const LEAST_HALVED_WINDOW: u64 = 4096;
/// How many of the prompt's first tokens such a cut keeps.
const KEPT_TOKENS: [u64; 2] = [4, 5];

/// What the user has said about the server.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated {
    pub server: Server,
    pub window: Option<u64>,
}

/// What earlier exchanges have shown of a model.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ModelHistory {
    pub largest_prompt: u64,
    pub window: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Background {
    pub stated: Stated,
    pub model: ModelHistory,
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
pub(super) fn about(shape: &Shape, outcome: Outcome, stated: Stated) -> Verdict {
    Verdict {
        held: shape.own_floor,
        window: shape.window.or(stated.window),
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
    let Background { stated, model } = background;
    let mut verdict = about(shape, Outcome::Clear, stated);
    if processed == 0 {
        verdict.outcome = Outcome::Unknown(Doubt::NoUsage);
        return (verdict, Trend::default());
    }
    verdict.processed = Some(processed);
    if !shape.is_bounded {
        verdict.outcome = Outcome::Unknown(Doubt::NoBound);
        return (verdict, Trend::default());
    }

    let is_ollama = [stated.server, shape.format.api().server].contains(&Server::Ollama);
    let likely_window = match verdict.window {
        None if is_ollama => processed
            .max(model.largest_prompt)
            .max(LEAST_WINDOW)
            .checked_next_power_of_two(),
        window => window,
    };
    let step = earlier.and_then(|earlier| Step::since(earlier, shape));
    let mut expected = 0;
    if let Some(step) = &step {
        verdict.held = verdict.held.max(step.bound);
        expected = step.expected(likely_window);
    }
    let left_by_cut = match verdict.window {
        Some(window) => (fills(processed, window) || halves(processed, window)).then_some(window),
        None if is_ollama => default_window_cut_to(processed, model),
        None => None,
    };
    let cut_at = left_by_cut.filter(|&window| may_pass_alone(window, shape, step.as_ref()));

    let with_slack = processed.saturating_add(SLACK);
    if with_slack < verdict.held {
        let is_own_text = verdict.held == shape.own_floor;
        verdict.outcome = Outcome::Cut(if is_own_text {
            Bound::OwnText
        } else {
            Bound::Anchor
        });
    } else if with_slack < expected {
        verdict.outcome = Outcome::Suspected(Evidence::UnderPrediction);
        verdict.expected = Some(expected);
    } else if cut_at.is_some() {
        verdict.outcome = Outcome::Suspected(Evidence::WindowFigure);
    }
    let inferred_window = model.window.filter(|&window| window >= processed);
    verdict.window = verdict.window.or(cut_at).or(inferred_window);

    let was_clear = verdict.outcome == Outcome::Clear;
    let trend = Trend {
        expected: if was_clear {
            processed
        } else {
            expected.max(verdict.held).max(processed)
        },
        was_clear,
        cost: step.map_or(Cost::default(), |step| {
            step.cost(was_clear.then_some(processed))
        }),
    };
    (verdict, trend)
}

/// Ollama's token cut leaves all of the window or one less.
fn fills(processed: u64, window: u64) -> bool {
    processed == window || Some(processed) == window.checked_sub(1)
}

/// From version 0.30.11, it leaves half of the window and two or three tokens more.
fn halves(processed: u64, window: u64) -> bool {
    KEPT_TOKENS
        .iter()
        .any(|&kept| processed == window - window.saturating_sub(kept) / 2)
}

/// The one of Ollama's default windows whose token cut leaves this count.
fn default_window_cut_to(processed: u64, model: ModelHistory) -> Option<u64> {
    let window = processed.checked_next_power_of_two()?;
    let is_filled = window >= LEAST_WINDOW && fills(processed, window);
    let is_halved = window >= LEAST_HALVED_WINDOW && halves(processed, window);
    (window >= model.largest_prompt && (is_filled || is_halved)).then_some(window)
}

/// Whether the prompt may be over the window without its earlier messages. Ollama cuts tokens only
/// after it has dropped those.
fn may_pass_alone(window: u64, shape: &Shape, step: Option<&Step>) -> bool {
    let before_last = shape.prefixes.iter().rev().nth(1);
    let earlier_messages = before_last.map_or(0, |prefix| prefix.floor);
    let whole = shape.whole();
    let by_bytes = generous(shape.other_bytes + whole.bytes, whole.wide);
    step.and_then(Step::most).unwrap_or(by_bytes) > window + earlier_messages
}
