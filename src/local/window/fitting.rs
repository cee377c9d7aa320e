//! Finds the least window that holds a prompt and its reply, and gives it to the request.

use super::choice::{Fit, Refusal, WindowChoice};
use super::discover::{self, FoundModel, Runner};
use super::request::WindowRequest;
use crate::base::notice::Notice;
use crate::local::io::{Answer, SideCalls};
use crate::local::lock::{ChoosingGuard, Probing, SendingGuard};
use crate::response::{self, Ending};
use crate::wire::{ModelList, ModelQuery, Probe, ServerKind, SetWindowBy};
use std::sync::OnceLock;

/// The least window that is given where the server's own can't be known.
const MIN_GIVEN_WINDOW: u64 = 4096;
/// The window of the smallest models for embeddings, and the most that Ollama embeds in one batch.
const MIN_EMBEDDING_WINDOW: u64 = 256;
const EMBEDDING_BATCH: u64 = 2048;
/// What a tokenizer may put around a document.
const TOKENS_AROUND_DOCUMENT: u64 = 4;

enum Stage {
    Unsent(ChoosingGuard),
    /// The request has left with this window.
    Sent(SendingGuard, u64),
    /// It was refused, or has left without a window.
    Over,
}

/// What a probe shows.
enum Probed {
    Fits,
    TooLong,
    /// The server does not tell.
    Unknown,
}

pub(crate) struct Fitting<'io, Io> {
    io: &'io Io,
    request: WindowRequest,
    model: FoundModel,
    runner: Runner,
    /// `None` if no window can be given: the server's own is not known, and it may not or can't grow.
    largest: Option<u64>,
    stage: Stage,
    /// The status with which the server refused to derive a model.
    derive_failure: Option<u16>,
    probe: OnceLock<Probe>,
}

impl<'io, Io: SideCalls> Fitting<'io, Io> {
    pub(super) fn new(
        io: &'io Io,
        request: WindowRequest,
        model: FoundModel,
        mut runner: Runner,
        guard: ChoosingGuard,
    ) -> Self {
        let trained = model.info.trained_length.unwrap_or(u64::MAX);
        runner.default_window = runner
            .default_window
            .map(|default_window| default_window.min(trained));
        let largest = request.limit().max(runner.default_window);
        Self {
            io,
            request,
            model,
            runner,
            largest: largest
                .map(|largest| largest.min(trained))
                .filter(|&largest| largest > 0),
            stage: Stage::Unsent(guard),
            derive_failure: None,
            probe: OnceLock::new(),
        }
    }

    /// The first window that should hold the prompt, or the next one after Ollama has refused it.
    pub(super) async fn next(&mut self) -> Result<WindowChoice, Refusal> {
        let (guard, least) = match (
            std::mem::replace(&mut self.stage, Stage::Over),
            self.largest,
        ) {
            (Stage::Unsent(guard), _) => {
                // A loaded window that is larger is kept, since each change loads the model anew.
                let kept = self
                    .runner
                    .found
                    .filter(|&found| Some(found) <= self.largest);
                (
                    guard,
                    kept.max(self.runner.default_window)
                        .unwrap_or(MIN_GIVEN_WINDOW),
                )
            }
            (Stage::Sent(guard, tried), Some(largest)) if tried < largest => {
                (guard.choose_again().await, step_for(tried + 1, largest))
            }
            (_, largest) => return Err(self.too_long(largest.unwrap_or_default())),
        };
        while let Some(largest) = self.largest {
            let Some((window, fit)) = self.choose(&guard, least.min(largest), largest).await else {
                return Err(self.too_long(largest));
            };
            let set_by = match self.way_to_set(window).await {
                Ok(set_by) => set_by,
                Err(status) => {
                    self.io.warn(Notice::CannotDerive);
                    self.derive_failure = Some(status);
                    let derived = self.model.derived_windows.iter().copied();
                    let smaller = derived.filter(|&derived| derived < window);
                    self.largest = smaller.chain(self.runner.default_window).max();
                    continue;
                }
            };
            self.load_window(&guard, window, set_by.is_some()).await;
            self.stage = Stage::Sent(guard.into_sending(), window);
            return Ok(WindowChoice {
                server: ServerKind::Ollama,
                is_asked_ollama: true,
                fit,
                window: Some(window),
                digest: self.model.listed.digest_hash(),
                set_by,
                ..WindowChoice::default()
            });
        }
        Ok(discover::unasked(&self.request, ServerKind::Ollama))
    }

    fn too_long(&self, window: u64) -> Refusal {
        let prompt = self.request.size.least.max(window.saturating_add(1));
        let mut detail = format!(
            "the prompt has at least {prompt} tokens, and the window can't grow past {window}"
        );
        if let Some(status) = self.derive_failure {
            detail += &format!(", since no larger model could be derived (status {status})");
        }
        Refusal::too_long(prompt, window, detail)
    }

    /// `None` if the prompt does not fit the largest window.
    async fn choose(&self, guard: &ChoosingGuard, least: u64, largest: u64) -> Option<(u64, Fit)> {
        let size = self.request.size;
        let room = self.request.room();
        let most = size.most + self.model.info.added_tokens;
        let refuses_by_itself = self.request.route.is_ollamas();
        if size.least > largest {
            return None;
        }
        let mut window = window_for(size.least + room, least, largest);
        loop {
            // The largest window goes to any prompt that it holds, however little is left for the reply.
            let is_largest = window >= largest;
            let room = if is_largest { 0 } else { room };
            if most + room <= window || (is_largest && refuses_by_itself) {
                return Some((window, Fit::Proven));
            }
            match self.probe(guard, window, room).await {
                Probed::Fits => return Some((window, Fit::Proven)),
                Probed::TooLong if is_largest => return None,
                Probed::TooLong => window = step_for(window + 1, largest),
                Probed::Unknown => {
                    let window = window_for(most + room, window, largest);
                    return Some((
                        window,
                        if most <= window || refuses_by_itself {
                            Fit::Proven
                        } else {
                            Fit::Unproven
                        },
                    ));
                }
            }
        }
    }

    /// Has the server render the prompt in this window, without running the model.
    async fn probe(&self, guard: &ChoosingGuard, window: u64, room: u64) -> Probed {
        let options = &self.runner.options;
        let mut probing = guard.with_facts(|facts| facts.probing);
        if probing != Probing::Unsupported {
            guard.change_window(Some(window)).await;
        }
        // An empty prompt goes first: its sentinel must come back, and it costs next to nothing if the model runs.
        if probing == Probing::Untried {
            let answer = self
                .load_with(guard, Probe::default().query(options, window, 0))
                .await;
            probing = match answer.ok().and_then(|body| Probe::default().fits(body)) {
                Some(true) => Probing::Works,
                _ if answer.is_failure() => Probing::Untried,
                _ => Probing::Unsupported,
            };
        }
        let mut probed = Probed::Unknown;
        if probing == Probing::Works {
            let request = &self.request;
            let probe = self
                .probe
                .get_or_init(|| Probe::read(&request.route, request.text(), &self.model.info));
            let answer = self
                .load_with(guard, probe.query(options, window, room))
                .await;
            match answer.ok().map(|body| probe.fits(body)) {
                Some(Some(true)) => probed = Probed::Fits,
                Some(Some(false)) => probed = Probed::TooLong,
                Some(None) => probing = Probing::Unsupported,
                None if is_overflow(&answer.body) => probed = Probed::TooLong,
                None => {}
            }
        }
        guard.with_facts(|facts| facts.probing = probing);
        if matches!(probed, Probed::Unknown) {
            self.io.warn(Notice::CannotProbe);
        }
        probed
    }

    /// Makes a call that loads the model.
    async fn load_with(&self, guard: &ChoosingGuard, query: ModelQuery) -> Answer {
        let answer = self.io.ask(query).await;
        if answer.is_failure() {
            guard.with_facts(|facts| facts.window = None);
        }
        answer
    }

    /// Fails with the server's status if it takes a model that can't be derived.
    async fn way_to_set(&mut self, window: u64) -> Result<Option<SetWindowBy>, u16> {
        if Some(window) == self.runner.default_window {
            return Ok(None);
        }
        if self.request.route.is_ollamas() {
            return Ok(Some(SetWindowBy::NumCtx(window)));
        }
        // Another request may have derived it while this one waited for its turn.
        if !self.model.derived_windows.contains(&window)
            && let Some(list) = self
                .io
                .ask(ModelQuery::LIST)
                .await
                .ok()
                .and_then(ModelList::read)
        {
            self.model.derived_windows = list.derived_windows(&self.model.listed);
        }
        if !self.model.derived_windows.contains(&window) {
            let answer = self
                .io
                .ask(ModelQuery::derive(&self.model.listed, window))
                .await;
            answer.ok().ok_or(answer.status)?;
            self.model.derived_windows.push(window);
        }
        Ok(Some(SetWindowBy::DerivedModel(
            self.model.listed.derived_name(window),
        )))
    }

    /// Waits until the request may leave with this window.
    async fn load_window(&self, guard: &ChoosingGuard, window: u64, is_grown: bool) {
        let is_new = guard.change_window(Some(window)).await;
        // The request itself would load the model without its pin, and others would share a window that may not load.
        if is_new && (is_grown || self.runner.is_pinned) {
            self.load_with(guard, self.runner.options.load(Some(window)))
                .await;
        }
    }
}

/// The power of two that holds these tokens, or else the largest window.
fn step_for(tokens: u64, largest: u64) -> u64 {
    tokens
        .checked_next_power_of_two()
        .unwrap_or(largest)
        .min(largest)
}

/// The window for these tokens, if it is to be no smaller than `least`.
fn window_for(tokens: u64, least: u64, largest: u64) -> u64 {
    if tokens <= least {
        least
    } else {
        step_for(tokens, largest)
    }
}

/// `/v1/embeddings` can't be told to refuse. So the documents that may be too long go first to the route that can.
pub(super) async fn check_documents(
    io: &impl SideCalls,
    request: &WindowRequest,
    model: FoundModel,
) -> Result<WindowChoice, Refusal> {
    let FoundModel { listed, info, .. } = model;
    let loaded = discover::list_loaded(io)
        .await
        .and_then(|list| list.window_of(&listed));
    let known = [loaded, info.window].into_iter().flatten().min();
    let window = known
        .unwrap_or(MIN_EMBEDDING_WINDOW)
        .min(info.trained_length.unwrap_or(u64::MAX));
    let sure_bytes = window
        .min(EMBEDDING_BATCH)
        .saturating_sub(TOKENS_AROUND_DOCUMENT);
    let mut fit = Fit::Proven;
    if let Some(query) =
        Probe::read(&request.route, request.text(), &info).embedding_query(&listed.name, sure_bytes)
    {
        let answer = io.ask(query).await;
        if answer.ok().is_none() && is_overflow(&answer.body) {
            let window = discover::list_loaded(io)
                .await
                .and_then(|list| list.window_of(&listed))
                .unwrap_or(window);
            let detail = "a document is longer than the model's window. Split it".to_owned();
            return Err(Refusal::too_long(window.saturating_add(1), window, detail));
        } else if answer.ok().is_none() {
            fit = Fit::Unproven;
        }
    }
    Ok(WindowChoice {
        server: ServerKind::Ollama,
        is_asked_ollama: true,
        fit,
        ..WindowChoice::default()
    })
}

fn is_overflow(error: &[u8]) -> bool {
    matches!(
        response::classify(&String::from_utf8_lossy(error)),
        Ending::Overflow { .. }
    )
}
