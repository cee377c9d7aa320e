//! One request, from its body to the response that the client gets.

use super::delivery::Delivery;
use super::grower::GrowthTarget;
use super::ledger::{ModelKey, Seat};
use super::need::{Attempt, Decision, Need};
use crate::base::notice::Notice;
use crate::exchange::policy::Watching;
use crate::exchange::watch::Watch;
use crate::observe::cut::{Outcome, Verdict};
use crate::response::ResponseHead;
use crate::wire::{
    self, ErrorKind, ModelCard, ModelQuery, Namesake, OwnResponse, Surface, WindowFields,
};
use std::sync::Arc;
use std::task::{Poll, Waker};

/// A longer answer is not waited for.
const MOST_ANSWER_BYTES: usize = 64 << 20;
/// More than doubling from the least window to the largest takes.
const MOST_SENDS: u32 = 32;
const NOT_FOUND: u16 = 404;

/// What the host is to do next. After `Ask` and `Send` it gives the response to
/// [`Growth::respond`] and [`Growth::feed`], and asks for the next step.
pub(crate) enum GrowthStep {
    /// Send a request of ours to this URL, with the client's credentials.
    Ask { url: String, body: Option<String> },
    /// Send the client's request, with this body if there is one.
    Send(Option<String>),
    /// Send the client's request as it is. Its response is the client's.
    Pass,
    /// The latest response is the client's.
    Deliver(Box<Delivery>),
    /// No window holds the prompt, and this is the largest.
    Refuse(OwnResponse, u64),
}

pub(crate) struct Growth {
    target: GrowthTarget,
    model: String,
    asks_for_stream: bool,
    need: Need,
    seat: Seat,
    sent: Option<Sent>,
    answer: Answer,
    sends: u32,
    /// Why no larger model could be made.
    obstacle: Option<String>,
    notice: Option<Notice>,
}

/// What the next answer is to.
enum Sent {
    Card,
    Load,
    ListLoaded,
    Namesake(u64),
    Derive(u64),
    Request(Attempt, Box<Watch>),
}

#[derive(Default)]
struct Answer {
    /// `None` if the call failed.
    head: Option<ResponseHead>,
    bytes: Vec<u8>,
    wanted: Wanted,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Wanted {
    #[default]
    All,
    /// On Ollama's own API, a refusal may be a stream's first line.
    FirstLine,
    NoMore,
}

impl Answer {
    fn status(&self) -> u16 {
        self.head.as_ref().map_or(0, |head| head.status)
    }

    fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }
}

impl Growth {
    /// `None` for a body that is to go on as it is.
    pub fn begin(target: GrowthTarget, body: &[u8]) -> Option<Self> {
        let detector = &target.detector;
        let shape = detector.shape(&target.route, body).ok()?;
        let fields = WindowFields::read(wire::text(body).ok()?, target.surface)?;
        let key = ModelKey {
            server: target.server.clone(),
            model: wire::full_name(&fields.model).to_ascii_lowercase(),
        };
        Some(Self {
            need: Need {
                surface: target.surface,
                largest_window: target.largest_window,
                own_window: fields.own_window,
                stated_window: target.stated_window,
                reply_limit: fields.reply_limit,
                size: detector.cuts().forecast(&shape),
                too_small: None,
                ceiling: None,
                lacks_card: false,
                lacks_usual: false,
            },
            seat: Seat::new(Arc::clone(&target.ledger), key),
            model: fields.model,
            asks_for_stream: fields.asks_for_stream,
            target,
            sent: None,
            answer: Answer::default(),
            sends: 0,
            obstacle: None,
            notice: None,
        })
    }

    /// `body` is the one that it began with. It is pending while other requests change the window.
    pub fn poll_step(&mut self, body: &[u8], waker: &Waker) -> Poll<GrowthStep> {
        let answer = std::mem::take(&mut self.answer);
        if let Some(step) = self.sent.take().and_then(|sent| self.learn(sent, answer)) {
            return Poll::Ready(step);
        }
        if self.target.surface == Surface::V1 && self.seat.is_at_stranger() {
            return Poll::Ready(self.pass(Some(Notice::WindowUnknown)));
        }
        let decision = self.seat.take_turn(waker, |model| {
            let decision = self.need.decide(model);
            (decision, decision.turn())
        });
        let Some(decision) = decision else {
            return Poll::Pending;
        };
        Poll::Ready(match decision {
            Decision::AskForCard => self.ask(Sent::Card, ModelQuery::show(&self.model)),
            Decision::AskForUsual => self.ask(Sent::Load, ModelQuery::load(&self.model)),
            Decision::Derive(window) => {
                let name = wire::derived_name(&self.model, window);
                self.ask(Sent::Namesake(window), ModelQuery::show(&name))
            }
            Decision::Send(attempt) => self.send(attempt, body),
            Decision::Refuse { window } => self.refuse(window),
            Decision::Pass => self.pass(None),
        })
    }

    /// Takes the head of the response to an `Ask` or a `Send`. If the call failed, leave it out.
    pub fn respond(&mut self, head: ResponseHead) {
        if let Some(Sent::Request(_, watch)) = &mut self.sent {
            watch.begin_response(&head);
            self.answer.wanted = match self.target.surface {
                _ if !head.is_stream || head.status != 200 => Wanted::All,
                Surface::Own => Wanted::FirstLine,
                Surface::V1 => Wanted::NoMore,
            };
        }
        self.answer.head = Some(head);
    }

    /// Whether to feed the response's next chunk, if it has one, before the next step.
    pub fn wants_more(&self) -> bool {
        self.answer.wanted != Wanted::NoMore
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        let answer = &mut self.answer;
        match &mut self.sent {
            Some(Sent::Request(_, watch)) => answer.bytes.extend_from_slice(&watch.feed(chunk)),
            _ => answer.bytes.extend_from_slice(chunk),
        }
        let has_line = answer.wanted == Wanted::FirstLine && chunk.contains(&b'\n');
        if has_line || answer.bytes.len() > MOST_ANSWER_BYTES {
            answer.wanted = Wanted::NoMore;
        }
    }

    /// What the user has yet to hear about the latest step.
    pub fn take_notice(&mut self) -> Option<Notice> {
        let detector = &self.target.detector;
        self.notice.take().filter(|&notice| detector.is_new(notice))
    }

    fn ask(&mut self, sent: Sent, query: ModelQuery) -> GrowthStep {
        self.sent = Some(sent);
        GrowthStep::Ask {
            url: format!("{}{}", self.target.server, query.path),
            body: query.body,
        }
    }

    fn pass(&mut self, notice: Option<Notice>) -> GrowthStep {
        self.notice = self.notice.or(notice);
        self.seat.end_turn();
        GrowthStep::Pass
    }

    fn send(&mut self, attempt: Attempt, body: &[u8]) -> GrowthStep {
        let surface = self.target.surface;
        let watching = Watching::for_growth(self.target.detector.clone(), attempt.window);
        let mut watch = Watch::begin(&watching, &self.target.route, body, None);
        let amended = watch
            .take_body()
            .and_then(|body| String::from_utf8(body).ok());
        let text = amended.as_deref().or(wire::text(body).ok());
        let fields = text.and_then(|text| WindowFields::read(text, surface));
        let edited = fields.and_then(|fields| match surface {
            Surface::Own => fields.with_window(attempt.grown),
            Surface::V1 => fields.with_model(&wire::derived_name(&self.model, attempt.grown?)),
        });
        self.sends += 1;
        self.sent = Some(Sent::Request(attempt, Box::new(watch)));
        GrowthStep::Send(edited.or(amended))
    }

    fn refuse(&self, window: u64) -> GrowthStep {
        let prompt = self.need.size.least.max(window.saturating_add(1));
        let kind = ErrorKind::TooLong { prompt, window };
        let mut detail = format!(
            "the prompt has at least {prompt} tokens, and the window can't grow past its limit of {window}"
        );
        if let Some(obstacle) = &self.obstacle {
            detail += &format!(", since no larger model could be derived: {obstacle}");
        }
        let errors = self.target.route.errors();
        GrowthStep::Refuse(
            if self.asks_for_stream {
                errors.response_to_stream(kind, &detail)
            } else {
                errors.response(kind, &detail)
            },
            window,
        )
    }

    /// Takes in an answer. `None` if the next step is to be decided anew.
    fn learn(&mut self, sent: Sent, answer: Answer) -> Option<GrowthStep> {
        match sent {
            Sent::Card => self.learn_card(&answer),
            Sent::Load => return Some(self.ask(Sent::ListLoaded, ModelQuery::list_loaded())),
            Sent::ListLoaded => match wire::loaded_window(&answer.bytes, &self.model) {
                Some(window) => self.seat.update(|model| model.usual = Some(window)),
                None => {
                    self.need.lacks_usual = true;
                    self.notice =
                        (self.target.surface == Surface::V1).then_some(Notice::WindowUnknown);
                }
            },
            Sent::Namesake(window) => return self.learn_namesake(window, &answer),
            Sent::Derive(window) => match wire::error_text(&answer.bytes) {
                None if answer.is_success() => self.seat.update(|model| model.derived.push(window)),
                error => self.give_up_deriving(
                    window,
                    error.unwrap_or(format!("status {}", answer.status())),
                ),
            },
            Sent::Request(attempt, watch) => return self.learn_response(attempt, *watch, answer),
        }
        None
    }

    fn learn_card(&mut self, answer: &Answer) {
        if let Some(card) = ModelCard::read(&answer.bytes).filter(|_| answer.is_success()) {
            return self.seat.update(|model| model.card = Some(Arc::new(card)));
        }
        self.need.lacks_card = true;
        let lacks_model = answer.status() == NOT_FOUND
            && wire::error_text(&answer.bytes).is_some_and(|error| error.starts_with("model"));
        if self.target.surface == Surface::Own || lacks_model {
            return;
        }
        self.notice = Some(Notice::WindowUnknown);
        // Another failure may pass, or be this client's alone.
        if matches!(answer.status(), 200 | NOT_FOUND | 405 | 501) {
            self.seat.note_stranger();
        }
    }

    fn learn_namesake(&mut self, window: u64, answer: &Answer) -> Option<GrowthStep> {
        let own_card = self
            .seat
            .update(|model| model.card.clone())
            .unwrap_or_default();
        let card = ModelCard::read(&answer.bytes).filter(|_| answer.is_success());
        match card.map(|card| card.as_namesake(&self.model, &own_card, window)) {
            Some(Namesake::Derived) => self.seat.update(|model| model.derived.push(window)),
            Some(Namesake::Foreign) => {
                let name = wire::derived_name(&self.model, window);
                self.give_up_deriving(window, format!("another model has the name {name}"));
            }
            None if answer.status() != NOT_FOUND => {
                self.give_up_deriving(window, format!("status {}", answer.status()))
            }
            None | Some(Namesake::Outdated) => {
                return Some(self.ask(
                    Sent::Derive(window),
                    ModelQuery::derive(&self.model, window),
                ));
            }
        }
        None
    }

    /// The request gets the largest model that there is already.
    fn give_up_deriving(&mut self, window: u64, obstacle: String) {
        let largest = self.seat.update(|model| {
            model.grown = model.loaded;
            model
                .derived
                .iter()
                .copied()
                .filter(|&smaller| smaller < window)
                .max()
        });
        self.need.ceiling = Some(largest.unwrap_or(0));
        self.obstacle = Some(obstacle);
        self.notice = Some(Notice::CannotDerive);
    }

    fn learn_response(
        &mut self,
        attempt: Attempt,
        mut watch: Watch,
        answer: Answer,
    ) -> Option<GrowthStep> {
        if answer.wanted == Wanted::All {
            watch.finish();
        }
        let goes_again = match watch.verdict() {
            Some(verdict) if self.was_too_small(attempt, verdict) => {
                self.need.too_small = self.need.too_small.max(Some(attempt.window.unwrap_or(0)));
                let stated = verdict
                    .expected
                    .filter(|_| verdict.outcome == Outcome::Overflow);
                self.need.size.least = self.need.size.least.max(stated.unwrap_or(0));
                self.note_loaded(attempt);
                true
            }
            _ if answer.is_success() => {
                self.note_loaded(attempt);
                false
            }
            _ => self.note_failure(attempt, answer.status()),
        };
        self.seat.end_turn();
        if goes_again && self.sends < MOST_SENDS {
            return None;
        }
        let mut delivery = Delivery::new(watch, answer.bytes, attempt);
        if self.target.surface == Surface::V1 {
            if let Some(window) = attempt.grown {
                delivery.rename(&wire::derived_name(&self.model, window), &self.model);
            }
            if let Some(head) = answer.head.filter(|_| answer.wanted != Wanted::All) {
                delivery.guard(&head, self.target.route.errors(), self.seat.another());
            }
        }
        Some(GrowthStep::Deliver(Box::new(delivery)))
    }

    /// A suspicion is reason enough to try a larger window, but not to refuse.
    fn was_too_small(&self, attempt: Attempt, verdict: &Verdict) -> bool {
        if verdict.outcome == Outcome::Overflow {
            return true;
        }
        let is_explained = attempt.explains(verdict.processed);
        let is_worth_a_try = attempt.next.is_some() && (is_explained || self.sends == 1);
        self.target.surface == Surface::V1
            && verdict.is_too_long()
            && (is_worth_a_try || (is_explained && verdict.is_cut()))
    }

    fn note_loaded(&self, attempt: Attempt) {
        self.seat
            .update(|model| model.loaded = model.loaded.max(attempt.grown));
    }

    /// Takes back a window that has not loaded, and tells whether to send the request again.
    fn note_failure(&self, attempt: Attempt, status: u16) -> bool {
        let Some(window) = attempt.grown else {
            return false;
        };
        self.seat.update(|model| {
            let was_removed = status == NOT_FOUND && self.target.surface == Surface::V1;
            if was_removed {
                model.derived.retain(|&known| known != window);
                return self.sends == 1;
            }
            let is_new = model.loaded < Some(window);
            if is_new && model.grown == Some(window) {
                model.grown = model.loaded;
            }
            is_new && attempt.is_shared && status >= 500
        })
    }
}
