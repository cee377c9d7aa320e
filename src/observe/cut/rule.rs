//! From a request's shape and the server's count to a verdict.

use super::anchor::{Anchor, Cost, Lesson, Match, Shown, Trend};
use super::evidence;
use super::figure::{LEAST_DEFAULT_WINDOW, LEAST_TRAINED_LENGTH, is_left_by_cut, window_cut_to};
use super::omission::InDoubt;
use super::shape::Shape;
use super::step::{Step, generous};
use super::verdict::{Advice, Bound, Evidence, Outcome, Verdict};
use crate::base::doubt::Doubt;
use crate::wire::{Route, ServerKind};

/// What a chat template may add or drop between two requests, in tokens.
const SLACK: u64 = 32;

/// What is known of the server, apart from its count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated {
    pub server: ServerKind,
    pub window: Option<u64>,
    /// The window that a growing one gave to this request. It goes before all others.
    pub given_window: Option<u64>,
    /// The prompt was shown to fit before it was sent, or the server would have refused it.
    pub fits: bool,
    /// Hashes the model's digest, if Ollama was asked for it.
    pub digest: u64,
}

impl Stated {
    /// A response that bears Ollama's marks settles what the server is.
    pub fn with_marks(mut self, has_ollamas_marks: Option<bool>) -> Self {
        if has_ollamas_marks == Some(true) {
            self.server = ServerKind::Ollama;
        }
        self
    }
}

/// The prompt's size as a response states it.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub stated: u64,
    /// Under the lowest reading, for an anchor, and under the highest, for a cut.
    pub least: u64,
    pub most: u64,
    /// The reply's size, where that shares the window.
    pub reply: Option<u64>,
}

impl Count {
    pub fn exact(stated: u64) -> Self {
        Self {
            stated,
            least: stated,
            most: stated,
            reply: None,
        }
    }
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
    let mut background = Background::default();
    background.stated.server = Route::new(shape.format).server_kind(None);
    let (verdict, lesson) = decide(shape, earlier.as_ref(), Count::exact(processed), background);
    (verdict, Anchor::new(shape, lesson))
}

/// A verdict with all that the request alone tells.
pub(super) fn about(shape: &Shape, outcome: Outcome, stated: Stated) -> Verdict {
    Verdict {
        held: shape.own_floor,
        window: stated.given_window.or(shape.window).or(stated.window),
        advice: if shape.is_embedding {
            Advice::SplitDocument
        } else if stated.given_window.is_some() {
            Advice::GrowFurther
        } else {
            Advice::ShortenHistory
        },
        format: Some(shape.format),
        model: shape.model.clone(),
        was_shown_to_fit: stated.fits,
        ..Verdict::new(outcome)
    }
}

/// Lower bounds of a request's size.
pub(super) struct Bounds {
    own_text: u64,
    anchor: u64,
    own_doubt: InDoubt,
    anchor_doubt: InDoubt,
}

impl Bounds {
    pub fn new(shape: &Shape, earlier: Option<&Match>, step: Option<&Step>) -> Self {
        let shown = earlier.map_or(Shown::default(), |earlier| earlier.mark.shown);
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
    fn highest(&self) -> (u64, Bound) {
        higher(self.own_text, self.anchor)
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

pub(super) fn decide(
    shape: &Shape,
    earlier: Option<&Match>,
    count: Count,
    background: Background,
) -> (Verdict, Lesson) {
    let (Background { stated, model }, processed) = (background, count.stated);
    let mut verdict = about(shape, Outcome::Clear, stated);
    if processed == 0 {
        verdict.outcome = Outcome::Unknown(Doubt::NoUsage);
        return (verdict, Lesson::default());
    }
    verdict.processed = Some(processed);
    if !shape.is_bounded {
        verdict.outcome = Outcome::Unknown(Doubt::NoBound);
        return (verdict, Lesson::default());
    }

    let windows = Windows {
        known: verdict.window,
        is_asked_for: shape.window.is_some() && stated.given_window.is_none(),
        is_ollama: stated.server == ServerKind::Ollama,
        model,
    };
    let figure = windows.cut_to(processed, LEAST_TRAINED_LENGTH);
    // A count that fell where no cut can explain it is another model's, under the same name.
    let may_be_cut = !stated.fits
        && (figure.is_some()
            || evidence::may_have_dropped(shape, processed, windows.least(processed)));
    let is_comparable =
        |earlier: &&Match| !windows.is_ollama || may_be_cut || earlier.mark.tokens <= processed;
    let earlier = earlier.filter(is_comparable);
    let step = earlier.and_then(|earlier| Step::since(earlier, shape));
    let step = step.as_ref();
    let bounds = Bounds::new(shape, earlier, step);
    let expected = step.map_or(0, |step| step.expected(windows.likely(processed)));
    let cut_at = windows
        .cut_to(processed, LEAST_DEFAULT_WINDOW)
        .filter(|&window| stated.given_window.is_some() || may_pass_alone(window, shape, step));

    let may_omit = figure.is_none() && (windows.is_ollama || shape.format.api().has_open_templates);
    let (held, highest) = bounds.highest();
    let (proven, bound) = if may_omit {
        bounds.sure()
    } else {
        (held, highest)
    };
    verdict.held = held;
    let with_slack = count.most.saturating_add(SLACK);
    if with_slack < proven {
        verdict.outcome = Outcome::Cut(bound);
        verdict.held = proven;
    } else if with_slack < held {
        verdict.outcome = Outcome::Suspected(Evidence::Omitted);
        verdict.omitted = match highest {
            Bound::OwnText => bounds.own_doubt.largest(),
            _ => bounds.anchor_doubt.largest(),
        };
    } else if stated.fits {
        // Proof goes before suspicion.
    } else if with_slack < expected {
        verdict.outcome = Outcome::Suspected(Evidence::UnderPrediction);
        verdict.expected = Some(expected);
    } else if cut_at.is_some() {
        verdict.outcome = Outcome::Suspected(Evidence::WindowFigure);
    }

    if verdict.is_too_long() && windows.was_clamped(figure, shape) {
        verdict.window = figure;
        verdict.advice = Advice::TrainedLength;
    } else {
        let inferred = model.window.filter(|&window| window >= processed);
        verdict.window = verdict.window.or(cut_at).or(inferred);
    }

    let was_clear = verdict.outcome == Outcome::Clear;
    let is_proven = was_clear
        && (!windows.is_ollama
            || stated.fits
            || evidence::is_whole(shape, step, processed, windows.suspects(processed)));
    let reply_overruns = |prompt: u64| {
        let sizes = count.reply.zip(windows.known);
        sizes.is_some_and(|(reply, window)| processed <= window && prompt + reply > window)
    };
    let shown = earlier.map_or(Shown::default(), |earlier| earlier.mark.shown);
    let lesson = Lesson {
        tokens: Some(if verdict.is_cut() {
            proven
        } else {
            count.least
        }),
        trend: Trend {
            expected: if verdict.is_too_long() {
                expected.max(held).max(processed)
            } else {
                count.least
            },
            was_clear,
            is_proven,
            cost: step.map_or(Cost::default(), |step| {
                step.cost(was_clear.then_some(count.least))
            }),
        },
        shown: if was_clear {
            shown.learn(shape, earlier.filter(|_| step.is_some()), count.least)
        } else {
            shown
        },
    };
    if reply_overruns(count.least) && !verdict.is_cut() {
        (verdict.outcome, verdict.omitted) = (Outcome::Cut(Bound::Reply), None);
    } else if was_clear && (!is_proven || reply_overruns(processed)) {
        verdict.outcome = Outcome::Unknown(Doubt::Unproven);
    }
    (verdict, lesson)
}

/// What is known of the window before the count is looked at.
struct Windows {
    known: Option<u64>,
    /// It is the request's own `num_ctx`, which Ollama lowers in silence to the trained length.
    is_asked_for: bool,
    is_ollama: bool,
    model: ModelHistory,
}

impl Windows {
    fn likely(&self, processed: u64) -> Option<u64> {
        let least = processed
            .max(self.model.largest_prompt)
            .max(LEAST_DEFAULT_WINDOW);
        self.known
            .or(least.checked_next_power_of_two().filter(|_| self.is_ollama))
    }

    /// No window that the request may have had is smaller.
    fn least(&self, processed: u64) -> u64 {
        processed
            .max(self.model.largest_prompt)
            .min(self.known.unwrap_or(u64::MAX))
    }

    /// The window in which a cut would most easily go unseen.
    fn suspects(&self, processed: u64) -> u64 {
        let least = processed
            .max(self.model.largest_prompt)
            .max(LEAST_TRAINED_LENGTH);
        let guess = least.checked_next_power_of_two().unwrap_or(least);
        self.known
            .filter(|&known| known >= processed)
            .unwrap_or(guess)
    }

    /// The window whose token cut leaves this count. One that is guessed is at least `least`.
    fn cut_to(&self, processed: u64, least: u64) -> Option<u64> {
        let guess = window_cut_to(processed, least);
        match self.known {
            Some(window) if is_left_by_cut(processed, window) => Some(window),
            Some(window) => guess.filter(|&trained| self.is_asked_for && trained < window),
            None => guess.filter(|&window| self.is_ollama && window >= self.model.largest_prompt),
        }
    }

    /// Whether a request that was too long had a smaller window than it asked for.
    fn was_clamped(&self, figure: Option<u64>, shape: &Shape) -> bool {
        let whole = shape.whole();
        let would_fit = |asked| {
            whole.opaque == 0 && generous(shape.other_bytes + whole.bytes, whole.wide) < asked
        };
        let asked = self.known.filter(|_| self.is_asked_for);
        asked.is_some_and(|asked| figure.map_or_else(|| would_fit(asked), |window| window < asked))
    }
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
