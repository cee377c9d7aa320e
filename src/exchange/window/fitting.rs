//! Finds the least window that holds a prompt and its reply, and gives it to the request.

use super::host::{Answer, Fit, GrowthStep, Host, WindowChoice};
use super::request::WindowRequest;
use super::survey::{self, FoundModel, Runner};
use crate::base::notice::Notice;
use crate::response::{self, Ending};
use crate::wire::{ModelList, ModelQuery, Probe, ServerKind, WindowCarrier};
use std::sync::OnceLock;

/// The least window that is given where the server's own can't be known.
const LEAST_GIVEN_WINDOW: u64 = 4096;
/// The window of the smallest models for embeddings, and the most that Ollama embeds in one batch.
const LEAST_EMBEDDING_WINDOW: u64 = 256;
const EMBEDDING_BATCH: u64 = 2048;
/// What a tokenizer may put around a document.
const TOKENS_AROUND_DOCUMENT: u64 = 4;

struct Fitting<'f> {
    host: &'f Host,
    request: &'f WindowRequest,
    model: FoundModel,
    runner: Runner,
    largest: u64,
    probe: OnceLock<Probe>,
}

pub(super) async fn fit(
    host: &Host,
    request: &WindowRequest,
    model: FoundModel,
    mut runner: Runner,
) -> Result<GrowthStep, WindowChoice> {
    let trained = model.card.trained_length.unwrap_or(u64::MAX);
    runner.usual = runner.usual.map(|usual| usual.min(trained));
    let largest = request.limit().max(runner.usual).unwrap_or(0).min(trained);
    // A loaded window that is larger is kept, since each change loads the model anew.
    let kept = runner.found.filter(|&found| found <= largest);
    let mut least = kept.max(runner.usual).unwrap_or(LEAST_GIVEN_WINDOW);
    let mut fitting = Fitting {
        host,
        request,
        model,
        runner,
        largest,
        probe: OnceLock::new(),
    };
    let mut obstacle = String::new();
    loop {
        if fitting.largest == 0 {
            return Err(survey::unasked(request, ServerKind::Ollama));
        }
        let Some((window, fit)) = fitting.choose(least.min(fitting.largest)).await else {
            break;
        };
        let carrier = match fitting.carrier(window).await {
            Ok(carrier) => carrier,
            Err(status) => {
                host.tell(Notice::CannotDerive);
                obstacle = format!(", since no larger model could be derived (status {status})");
                let smaller = fitting
                    .model
                    .derived_windows
                    .iter()
                    .copied()
                    .filter(|&derived| derived < window);
                fitting.largest = smaller.chain(fitting.runner.usual).max().unwrap_or(0);
                continue;
            }
        };
        fitting.take_off(window, carrier.is_some()).await;
        host.send(WindowChoice {
            server: ServerKind::Ollama,
            fit,
            window: Some(window),
            digest: fitting.model.listed.digest_hash(),
            carrier,
            ..WindowChoice::default()
        })
        .await;
        if window >= fitting.largest {
            break;
        }
        fitting.model.seat.claim().await;
        least = fitting.step_for(window + 1);
    }
    let window = fitting.largest;
    let prompt = request.size.least.max(window.saturating_add(1));
    let detail = format!(
        "the prompt has at least {prompt} tokens, and the window can't grow past {window}{obstacle}"
    );
    Ok(GrowthStep::Refuse {
        prompt,
        window,
        detail,
    })
}

impl Fitting<'_> {
    fn step_for(&self, tokens: u64) -> u64 {
        tokens
            .checked_next_power_of_two()
            .unwrap_or(self.largest)
            .min(self.largest)
    }

    /// The window for these tokens, if it is to be no smaller than `least`.
    fn window_for(&self, tokens: u64, least: u64) -> u64 {
        if tokens <= least {
            least
        } else {
            self.step_for(tokens)
        }
    }

    /// `None` if the prompt does not fit the largest window.
    async fn choose(&self, least: u64) -> Option<(u64, Fit)> {
        let (size, room) = (self.request.size, self.request.room());
        let (most, refuses_by_itself) = (
            size.most + self.model.card.added_tokens,
            self.request.route.is_ollamas(),
        );
        if size.least > self.largest {
            return None;
        }
        let mut window = self.window_for(size.least + room, least);
        loop {
            // The largest window goes to any prompt that it holds, however little is left for the reply.
            let is_largest = window >= self.largest;
            let room = if is_largest { 0 } else { room };
            if most + room <= window || (is_largest && refuses_by_itself) {
                return Some((window, Fit::Proven));
            }
            match self.fits(window, room).await {
                Some(true) => return Some((window, Fit::Proven)),
                Some(false) if is_largest => return None,
                Some(false) => window = self.step_for(window + 1),
                None => {
                    let window = self.window_for(most + room, window);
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

    /// `None` if the server does not tell.
    async fn fits(&self, window: u64, room: u64) -> Option<bool> {
        let (seat, options) = (&self.model.seat, &self.runner.options);
        let mut can_probe = seat.with_notes(|notes| notes.can_probe);
        if can_probe != Some(false) {
            seat.change_window(Some(window)).await;
        }
        // An empty prompt goes first: its mark must come back, and it costs next to nothing if the model runs.
        if can_probe.is_none() {
            let answer = self
                .load_with(Probe::default().query(options, window, 0))
                .await;
            let shows_mark = answer.ok().and_then(|body| Probe::default().fits(body)) == Some(true);
            can_probe = (!answer.is_failure()).then_some(shows_mark);
        }
        let mut fits = None;
        if can_probe == Some(true) {
            let request = self.request;
            let probe = self
                .probe
                .get_or_init(|| Probe::read(&request.route, request.text(), &self.model.card));
            let answer = self.load_with(probe.query(options, window, room)).await;
            fits = match answer.ok() {
                Some(body) => probe.fits(body),
                None => is_overflow(&answer.body).then_some(false),
            };
            can_probe = Some(fits.is_some() || answer.ok().is_none());
        }
        seat.with_notes(|notes| notes.can_probe = can_probe);
        if fits.is_none() {
            self.host.tell(Notice::CannotProbe);
        }
        fits
    }

    /// Makes a call that loads the model.
    async fn load_with(&self, query: ModelQuery) -> Answer {
        let answer = self.host.ask(query).await;
        if answer.is_failure() {
            self.model.seat.with_notes(|notes| notes.window = None);
        }
        answer
    }

    /// Fails with the server's status if it takes a model that can't be derived.
    async fn carrier(&mut self, window: u64) -> Result<Option<WindowCarrier>, u16> {
        if Some(window) == self.runner.usual {
            return Ok(None);
        }
        if self.request.route.is_ollamas() {
            return Ok(Some(WindowCarrier::NumCtx(window)));
        }
        // Another request may have derived it while this one waited for its turn.
        if !self.model.derived_windows.contains(&window)
            && let Some(list) = self
                .host
                .ask(ModelQuery::LIST)
                .await
                .ok()
                .and_then(ModelList::read)
        {
            self.model.derived_windows = list.derived_windows(&self.model.listed);
        }
        if !self.model.derived_windows.contains(&window) {
            let answer = self
                .host
                .ask(ModelQuery::derive(&self.model.listed, window))
                .await;
            answer.ok().ok_or(answer.status)?;
            self.model.derived_windows.push(window);
        }
        Ok(Some(WindowCarrier::DerivedModel(
            self.model.listed.derived_name(window),
        )))
    }

    /// Waits until the request may leave with this window.
    async fn take_off(&mut self, window: u64, is_grown: bool) {
        let is_new = self.model.seat.change_window(Some(window)).await;
        // The request itself would load the model without its pin, and others would share a window that may not load.
        if is_new && (is_grown || self.runner.is_pinned) {
            self.load_with(self.runner.options.load(Some(window))).await;
        }
        self.model.seat.run();
    }
}

/// `/v1/embeddings` can't be told to refuse. So the documents that may be too long go first to the route that can.
pub(super) async fn check_documents(
    host: &Host,
    request: &WindowRequest,
    model: FoundModel,
) -> GrowthStep {
    let FoundModel {
        listed, card, seat, ..
    } = model;
    drop(seat);
    let loaded = survey::list_loaded(host)
        .await
        .and_then(|list| list.window_of(&listed));
    let known = [loaded, card.window].into_iter().flatten().min();
    let window = known
        .unwrap_or(LEAST_EMBEDDING_WINDOW)
        .min(card.trained_length.unwrap_or(u64::MAX));
    let sure_bytes = window
        .min(EMBEDDING_BATCH)
        .saturating_sub(TOKENS_AROUND_DOCUMENT);
    let mut fit = Fit::Proven;
    if let Some(query) =
        Probe::read(&request.route, request.text(), &card).embedding_query(&listed.name, sure_bytes)
    {
        let answer = host.ask(query).await;
        if answer.ok().is_none() && is_overflow(&answer.body) {
            let window = survey::list_loaded(host)
                .await
                .and_then(|list| list.window_of(&listed))
                .unwrap_or(window);
            let detail = "a document is longer than the model's window. Split it".to_owned();
            return GrowthStep::Refuse {
                prompt: window.saturating_add(1),
                window,
                detail,
            };
        } else if answer.ok().is_none() {
            fit = Fit::Unproven;
        }
    }
    GrowthStep::Send(WindowChoice {
        server: ServerKind::Ollama,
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
