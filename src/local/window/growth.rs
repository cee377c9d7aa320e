//! Takes a request from the window in which it starts to one that holds it, or to a refusal.

use super::choice::{Fit, Next, Refusal, SendAsIs, WindowChoice};
use super::fit::{self, Estimate, Fits, Question};
use super::resize::{Obstacle, Resizer, Window};
use super::start::{Start, start};
use super::target::{Stage, Target};
use crate::base::notice::Notice;
use crate::cut::Unaided;
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;
use crate::wire::OllamaPrompt;

pub(super) struct Growth<'io, Io> {
    resizer: Resizer<'io, Io>,
    prompt: OllamaPrompt,
    pub stage: Stage<u64>,
}

/// What is known of the window in which a request stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Untested,
    /// A reply has outrun it, or the client's `num_ctx` is creeping up. A larger one is better, if there is one.
    Cramped,
    /// The prompt does not fit with this much room, or more.
    LacksRoom(u64),
}

impl<'io, Io: SideCalls> Growth<'io, Io> {
    pub fn new(target: Target<'io, Io>, prompt: OllamaPrompt, guard: ChoosingGuard) -> Self {
        Self {
            resizer: Resizer::new(target),
            prompt,
            stage: Stage::Unsent(guard),
        }
    }

    fn target(&self) -> &Target<'io, Io> {
        &self.resizer.target
    }

    /// The first window that holds the prompt, or the next one after Ollama has refused it.
    pub async fn next(&mut self) -> Next {
        let (guard, begun) = match std::mem::take(&mut self.stage) {
            Stage::Unsent(guard) => {
                let begun = self.begin(&guard).await;
                (guard, begun)
            }
            Stage::Sent(guard, tokens) => {
                let guard = guard.choose_again().await;
                let begun = self.begin_again(&guard, tokens).await;
                (guard, begun)
            }
            Stage::Over => return Next::Send(self.target().request.with_unknown_window().0),
        };
        let (window, standing) = match begun {
            Ok(begun) => begun,
            Err(SendAsIs(choice)) => return Next::Send(choice),
        };
        let estimate = Estimate::of(self.target(), &self.prompt, &guard);
        match self.choose(&guard, &estimate, window, standing).await {
            Ok((window, fits)) => Next::Send(self.leave(guard, &estimate, window, fits).await),
            Err(refusal) => Next::Refuse(refusal),
        }
    }

    async fn begin(&mut self, guard: &ChoosingGuard) -> Result<(Window, Standing), SendAsIs> {
        let start = start(self.target(), guard).await;
        let window = self.resizer.window_at(guard, start).await;
        let window = window.ok_or_else(|| self.target().request.with_unknown_window())?;
        let largest_derived = self.target().derived().largest_window();
        let large = self.target().large_window();
        let has_overrun = guard.with_facts(|facts| {
            facts.memory.record_derived(largest_derived, large);
            std::mem::take(&mut facts.has_reply_overrun)
        });
        match has_overrun || matches!(start, Start::Creeping) {
            true => Ok((window, Standing::Cramped)),
            false => Ok((window, Standing::Untested)),
        }
    }

    /// After Ollama has refused the prompt in a window of so many tokens. Another request may have grown that since.
    async fn begin_again(
        &mut self,
        guard: &ChoosingGuard,
        tokens: u64,
    ) -> Result<(Window, Standing), SendAsIs> {
        let (window, standing) = self.begin(guard).await?;
        if window.tokens > tokens {
            return Ok((window, standing));
        }
        let refused = Window { tokens, ..window };
        Ok((refused, Standing::LacksRoom(0)))
    }

    async fn choose(
        &mut self,
        guard: &ChoosingGuard,
        estimate: &Estimate,
        mut window: Window,
        mut standing: Standing,
    ) -> Result<(Window, Fits), Refusal> {
        loop {
            let memory = guard.with_facts(|facts| facts.memory);
            let obstacle = self.resizer.obstacle.as_ref();
            let larger = memory
                .window_after(window.tokens, self.target().large_window())
                .filter(|&larger| !obstacle.is_some_and(|obstacle| obstacle.rules_out(larger)));
            // The last window takes any prompt that it holds, however little is left for the reply.
            let is_last = larger.is_none_or(|larger| memory.was_too_large(larger));
            let room = match is_last {
                true => 0,
                false => fit::room(self.target(), &self.prompt, memory, window.tokens),
            };
            let is_too_small = match standing {
                Standing::Untested => false,
                Standing::Cramped => !is_last,
                Standing::LacksRoom(lacked) => room >= lacked,
            };
            if !is_too_small {
                match self.fits(guard, estimate, &window, room).await {
                    Fits::No => standing = Standing::LacksRoom(room),
                    fits => return Ok((window, fits)),
                }
            }
            let next = match larger {
                Some(larger) => self.resizer.grow_to(guard, larger).await,
                None => match self.resizer.default_above(guard, window.tokens).await {
                    Some(default) => Some(default),
                    None => return Err(self.refusal(window.tokens)),
                },
            };
            if let Some(next) = next {
                window = next;
                standing = Standing::Untested;
            }
        }
    }

    async fn fits(
        &self,
        guard: &ChoosingGuard,
        estimate: &Estimate,
        window: &Window,
        room: u64,
    ) -> Fits {
        // On its own routes, Ollama refuses the request itself if that is too long.
        let tests_itself = room == 0 && self.target().request.route.is_ollamas();
        if tests_itself || estimate.surely_fits(window.tokens, room) {
            return Fits::Yes;
        }
        if !self.resizer.have_loaded(guard, window).await {
            return Fits::Unknown;
        }
        let question = Question {
            target: self.target(),
            guard,
            prompt: &self.prompt,
            model: self.resizer.model_for(window),
            size: window.size(),
            window: window.tokens,
        };
        question.fits(room).await
    }

    async fn leave(
        &mut self,
        guard: ChoosingGuard,
        estimate: &Estimate,
        window: Window,
        fits: Fits,
    ) -> WindowChoice {
        let is_proven = fits == Fits::Yes || self.target().request.route.is_ollamas();
        let (fit, prompt_hash) = match is_proven {
            true => (Fit::Proven, estimate.prompt_hash),
            false => (Fit::Unproven, None),
        };
        self.resizer.have_loaded(&guard, &window).await;
        // A runner that was grown for documents loses its batch to a request that states none.
        guard.with_facts(|facts| facts.grown.batch = None);
        let usage_recorder = guard.usage_recorder(window.tokens, prompt_hash);
        let default = guard.with_facts(|facts| facts.last_default_window);
        let unaided = match self.target().own_window().or(default) {
            _ if window.set_by.is_none() => Unaided::Same,
            Some(tokens) => Unaided::Window(tokens),
            None => Unaided::UnseenWindow,
        };
        let is_stream = self.target().request.fields.asks_for_stream;
        self.stage = Stage::Sent(guard.into_sending(is_stream), window.tokens);
        WindowChoice {
            set_by: window.set_by,
            unaided,
            notice: (!is_proven).then_some(Notice::CannotProbe),
            usage_recorder: Some(usage_recorder),
            ..self.target().choice(fit, Some(window.tokens))
        }
    }

    fn refusal(&self, window: u64) -> Refusal {
        let prompt = self
            .target()
            .request
            .min_tokens
            .max(window.saturating_add(1));
        let obstacle = self.resizer.obstacle.as_ref();
        let cause = obstacle.map(Obstacle::as_cause).unwrap_or_default();
        let detail = format!(
            "the prompt has at least {prompt} tokens, and the window can't grow past {window}{cause}"
        );
        Refusal::too_long(prompt, window, detail)
    }
}
