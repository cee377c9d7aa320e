//! From a request's shape and the server's count to a verdict.
//!
//! In this order: a count under a lower bound proves a cut. So does a reply that overran the window. Weaker signs give a
//! suspicion. Otherwise the verdict is `clear`, or `unknown` where that takes evidence and there is none.

use super::anchor::{Anchor, AnchorUpdate, Cost, Match, Shown, Trend};
use super::bounds::Bounds;
use super::evidence;
use super::figure::{MIN_DEFAULT_WINDOW, MIN_TRAINED_LENGTH};
use super::shape::Shape;
use super::step::{Step, generous};
use super::verdict::{Advice, Bound, Evidence, Outcome, Verdict};
use super::windows::{ModelHistory, Windows};
use crate::base::doubt::Doubt;
use crate::wire::{Route, ServerKind};

/// What a chat template may add or drop between two requests, in tokens.
const SLACK: u64 = 32;

/// What is known of the server, apart from its count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated {
    pub server: ServerKind,
    pub window: Option<u64>,
    /// The window that we gave to this request, or that llama-server told. It goes before all others.
    pub given_window: Option<u64>,
    /// The prompt was shown to fit before it was sent, or the server would have refused it.
    pub fits: bool,
    /// Hashes the model's digest, if Ollama was asked for it.
    pub digest: u64,
}

impl Stated {
    fn window_of(self, shape: &Shape) -> Option<u64> {
        self.given_window.or(shape.window).or(self.window)
    }

    /// Whether the server can't have cut the prompt in silence.
    fn rules_out_cut(self) -> bool {
        self.fits || self.server == ServerKind::LlamaServer
    }

    /// A response that has Ollama's fingerprint shows what the server is.
    pub fn with_fingerprint(mut self, has_ollamas_fingerprint: Option<bool>) -> Self {
        if has_ollamas_fingerprint == Some(true) {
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
    let (verdict, update) = decide(shape, earlier.as_ref(), Count::exact(processed), background);
    (verdict, Anchor::new(shape, update))
}

/// A verdict with all that the request alone tells.
pub(super) fn about(shape: &Shape, outcome: Outcome, stated: Stated) -> Verdict {
    Verdict {
        held: shape.own_floor,
        window: stated.window_of(shape),
        advice: if shape.is_embedding {
            Advice::SplitDocument
        } else if stated.server == ServerKind::LlamaServer {
            Advice::RaiseCtxSize
        } else if stated.given_window.is_some() {
            Advice::GrowFurther
        } else {
            Advice::ShortenHistory
        },
        format: Some(shape.format),
        model: shape.model.clone(),
        was_shown_to_fit: stated.fits,
        server: stated.server,
        ..Verdict::new(outcome)
    }
}

/// The verdict, and what the conversation's anchor is to keep of this exchange.
pub(super) fn decide(
    shape: &Shape,
    earlier: Option<&Match>,
    count: Count,
    background: Background,
) -> (Verdict, AnchorUpdate) {
    let unknown = |doubt| about(shape, Outcome::Unknown(doubt), background.stated);
    if count.stated == 0 {
        return (unknown(Doubt::NoUsage), AnchorUpdate::default());
    }
    if !shape.is_bounded {
        let verdict = Verdict {
            processed: Some(count.stated),
            ..unknown(Doubt::NoBound)
        };
        return (verdict, AnchorUpdate::default());
    }
    let case = Case::new(shape, earlier, count, background);
    let cut = case.proven_cut();
    let by_size = case.verdict(cut.or_else(|| case.suspicion()).unwrap_or(Outcome::Clear));
    let update = case.update(&by_size);
    let outcome = cut
        .or_else(|| case.reply_overran())
        .unwrap_or_else(|| match by_size.outcome {
            Outcome::Clear => case.clear_or_unproven(update.trend.is_proven),
            suspicion => suspicion,
        });
    let omitted = if outcome == by_size.outcome {
        by_size.omitted
    } else {
        None
    };
    (
        Verdict {
            outcome,
            omitted,
            ..by_size
        },
        update,
    )
}

/// The facts that one count is judged by.
struct Case<'c> {
    shape: &'c Shape,
    count: Count,
    stated: Stated,
    windows: Windows,
    /// The conversation's earlier request, if its count can be compared, and what has been added since.
    earlier: Option<&'c Match>,
    step: Option<Step>,
    bounds: Bounds,
    /// The size that the earlier requests predict, or 0.
    expected: u64,
    /// The window, if the count is one that Ollama's cut to it leaves.
    figure: Option<u64>,
}

impl<'c> Case<'c> {
    fn new(
        shape: &'c Shape,
        earlier: Option<&'c Match>,
        count: Count,
        background: Background,
    ) -> Self {
        let Background { stated, model } = background;
        let processed = count.stated;
        let windows = Windows {
            known: stated.window_of(shape),
            is_asked_for: shape.window.is_some() && stated.given_window.is_none(),
            is_ollama: stated.server == ServerKind::Ollama,
            model,
        };
        let figure = match stated.server {
            ServerKind::LlamaServer => None,
            _ => windows.cut_to(processed, MIN_TRAINED_LENGTH),
        };
        // A count that fell where no cut can explain it is another model's, under the same name.
        let may_be_cut = !stated.rules_out_cut()
            && (figure.is_some()
                || evidence::may_have_dropped(shape, processed, windows.least(processed)));
        let earlier = earlier.filter(|earlier| {
            !windows.is_ollama || may_be_cut || earlier.checkpoint.tokens <= processed
        });
        let step = earlier.and_then(|earlier| Step::since(earlier, shape));
        Self {
            shape,
            count,
            stated,
            earlier,
            bounds: Bounds::new(shape, earlier, step.as_ref()),
            expected: step
                .as_ref()
                .map_or(0, |step| step.expected(windows.likely(processed))),
            step,
            windows,
            figure,
        }
    }

    /// Whether the count is under this many tokens, under its highest reading.
    fn is_under(&self, tokens: u64) -> bool {
        self.count.most.saturating_add(SLACK) < tokens
    }

    /// The highest bound that no chat template can explain away.
    fn proof(&self) -> (u64, Bound) {
        let has_open_template =
            self.stated.server.is_known() || self.shape.format.api().has_open_templates;
        if has_open_template && self.figure.is_none() {
            self.bounds.sure()
        } else {
            self.bounds.highest()
        }
    }

    fn proven_cut(&self) -> Option<Outcome> {
        let (tokens, bound) = self.proof();
        self.is_under(tokens).then_some(Outcome::Cut(bound))
    }

    fn suspicion(&self) -> Option<Outcome> {
        let evidence = if self.is_under(self.bounds.highest().0) {
            Evidence::Omitted
        } else if self.stated.rules_out_cut() {
            // Proof goes before suspicion.
            return None;
        } else if self.is_under(self.expected) {
            Evidence::UnderPrediction
        } else if self.window_of_cut().is_some() {
            Evidence::WindowFigure
        } else {
            return None;
        };
        Some(Outcome::Suspected(evidence))
    }

    /// The window whose cut leaves this count, if the prompt may have been long enough for that.
    fn window_of_cut(&self) -> Option<u64> {
        let window = self.windows.cut_to(self.count.stated, MIN_DEFAULT_WINDOW)?;
        let is_possible = self.stated.given_window.is_some()
            || may_pass_alone(window, self.shape, self.step.as_ref());
        is_possible.then_some(window)
    }

    /// Whether a prompt of this size and the reply are together over the window.
    fn overruns_with(&self, prompt: u64) -> bool {
        let sizes = self.count.reply.zip(self.windows.known);
        sizes.is_some_and(|(reply, window)| self.count.stated <= window && prompt + reply > window)
    }

    fn reply_overran(&self) -> Option<Outcome> {
        self.overruns_with(self.count.least)
            .then_some(Outcome::Cut(Bound::Reply))
    }

    fn clear_or_unproven(&self, is_proven: bool) -> Outcome {
        if is_proven && !self.overruns_with(self.count.stated) {
            Outcome::Clear
        } else {
            Outcome::Unknown(Doubt::Unproven)
        }
    }

    /// Ollama cuts in silence, so there the lack of a sign is not enough.
    fn is_shown_whole(&self) -> bool {
        let processed = self.count.stated;
        !self.windows.is_ollama
            || self.stated.fits
            || evidence::is_whole(
                self.shape,
                self.step.as_ref(),
                processed,
                self.windows.suspects(processed),
            )
    }

    /// The verdict with the figures that belong to this outcome.
    fn verdict(&self, outcome: Outcome) -> Verdict {
        let mut verdict = Verdict {
            processed: Some(self.count.stated),
            held: self.bounds.highest().0,
            ..about(self.shape, outcome, self.stated)
        };
        match outcome {
            Outcome::Cut(_) => verdict.held = self.proof().0,
            Outcome::Suspected(Evidence::Omitted) => verdict.omitted = self.bounds.likely_omitted(),
            Outcome::Suspected(Evidence::UnderPrediction) => verdict.expected = Some(self.expected),
            _ => {}
        }
        if verdict.is_too_long() && self.windows.was_clamped(self.figure, self.shape) {
            verdict.window = self.figure;
            verdict.advice = Advice::TrainedLength;
        } else {
            let inferred = self
                .windows
                .model
                .window
                .filter(|&window| window >= self.count.stated);
            verdict.window = verdict.window.or(self.window_of_cut()).or(inferred);
        }
        verdict
    }

    /// `by_size` judges the prompt alone: a reply that overruns the window says nothing of the prompt's size.
    fn update(&self, by_size: &Verdict) -> AnchorUpdate {
        let least = self.count.least;
        let was_clear = by_size.outcome == Outcome::Clear;
        let mut shown = self
            .earlier
            .map_or(Shown::default(), |earlier| earlier.checkpoint.shown);
        if was_clear {
            shown = shown.learn(self.shape, self.step.as_ref().and(self.earlier), least);
        }
        AnchorUpdate {
            tokens: Some(if by_size.is_cut() {
                by_size.held
            } else {
                least
            }),
            trend: Trend {
                expected: if by_size.is_too_long() {
                    self.expected
                        .max(self.bounds.highest().0)
                        .max(self.count.stated)
                } else {
                    least
                },
                was_clear,
                is_proven: was_clear && self.is_shown_whole(),
                cost: self.step.as_ref().map_or(Cost::default(), |step| {
                    step.cost(was_clear.then_some(least))
                }),
            },
            shown,
        }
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
