//! Looks at the runner of a model's weights, and loads it with another window.

use super::io::{Answer, SideCalls};
use super::lock::{ChoosingGuard, Loaded};
use super::ollama::{Model, Ollama};
use crate::base::platform;
use crate::wire::{self, ListedModel, ModelList, ModelQuery, RunnerOptions, RunnerSize, UnixTime};
use std::time::{Duration, UNIX_EPOCH};

/// On a server that unloads a model at once, our load asks for this long, so that the request finds the model loaded.
const SHORT_KEEP_ALIVE_SECONDS: i64 = 5;
/// After this long it is tried again whether the server still does that.
const SHORT_KEEP_ALIVE_PERIOD: Duration = Duration::from_secs(600);
/// Two times that are no further apart count as the same.
const SAME_TIME_SECONDS: i64 = 1;
/// A model that is kept for ever expires in some 290 years. Any time over 30 years is taken for that.
const MIN_FOR_EVER_SECONDS: i64 = 1_000_000_000;
const FOR_EVER: i64 = -1;
/// Ollama's status when a runner does not start. A busy server or a gateway gives others.
const LOAD_FAILED: u16 = 500;

pub(super) struct Runner<'a, 'io, Io> {
    pub ollama: &'a Ollama<'io, Io>,
    pub model: &'a Model,
    pub options: &'a RunnerOptions,
    pub guard: &'a ChoosingGuard,
}

pub(super) enum LoadError {
    /// In Ollama's words.
    Failed(String),
    /// The call failed in a way that says nothing of the window.
    Unanswered,
}

/// `/api/ps` did not answer.
struct NoList;

impl<Io: SideCalls> Runner<'_, '_, Io> {
    async fn listed(&self) -> Result<Option<ListedModel>, NoList> {
        let answer = self.ollama.io.ask(ModelQuery::LIST_LOADED).await;
        let list = answer.ok().and_then(ModelList::read).ok_or(NoList)?;
        Ok(self.ollama.runner_of(self.model, list).await)
    }

    fn as_loaded(&self, listed: &ListedModel) -> Loaded {
        let trained_length = self.model.info.trained_length.unwrap_or(u64::MAX);
        Loaded {
            window: listed.context_length.min(trained_length),
            is_on_gpu: listed.is_on_gpu(),
        }
    }

    /// Asks what is loaded. If the server does not tell, it is taken to be as we left it.
    pub async fn look(&self) {
        // While other requests are on their way, the server's list lags behind them.
        if self.guard.are_others_sending() {
            return;
        }
        let Ok(listed) = self.listed().await else {
            return;
        };
        let loaded = listed.as_ref().map(|listed| self.as_loaded(listed));
        self.guard.with_facts(|facts| {
            // The server may have restarted with another default.
            if loaded.is_none_or(|loaded| Some(loaded.window) != facts.loaded_window()) {
                facts.default_window = None;
            }
            facts.loaded = loaded;
            facts.expiry = listed.and_then(|listed| listed.expiry());
        });
    }

    /// After a [`load`](Self::load) that the server's list has not confirmed. The request will load this window itself.
    pub fn assume_loaded(&self, window: u64) {
        self.guard.with_facts(|facts| {
            if facts.loaded_window() != Some(window) {
                facts.loaded = Some(Loaded {
                    window,
                    is_on_gpu: false,
                });
            }
        });
    }

    /// Loads the model, and keeps it for as long as it would have stayed. Gives what the server then lists, if anything.
    pub async fn load(&self, size: RunnerSize) -> Result<Option<Loaded>, LoadError> {
        let is_second_load = self.guard.has_loaded();
        self.guard.wait_to_load().await;
        let was_loaded = self.guard.with_facts(|facts| facts.loaded.take().is_some());
        if is_second_load || (was_loaded && size.window.is_some()) {
            self.ollama.io.record_reload();
        }
        let mut is_first_try = true;
        loop {
            let since = self.guard.with_facts(|facts| facts.unloaded_at_once);
            let elapsed = since.and_then(|since| platform::now().duration_since(since).ok());
            let is_short = elapsed.is_some_and(|elapsed| elapsed < SHORT_KEEP_ALIVE_PERIOD);
            let answer = self
                .ask_to_load(size, is_short.then_some(SHORT_KEEP_ALIVE_SECONDS))
                .await;
            let now = match answer.ok() {
                Some(body) => wire::time_of_load(body),
                None if answer.status == LOAD_FAILED => {
                    return Err(LoadError::Failed(wire::error_text(&answer.body)));
                }
                None => return Err(LoadError::Unanswered),
            };
            let Ok(listed) = self.listed().await else {
                return Ok(None);
            };
            let expiry = listed.as_ref().and_then(ListedModel::expiry);
            let has_expired = expiry
                .zip(now)
                .is_some_and(|(end, now)| !is_later(end, now));
            if (listed.is_none() || has_expired) && !is_short {
                // An earlier request's `keep_alive: 0`, or a request to another model, may have unloaded it.
                let has_other_cause = was_loaded || self.guard.has_server_senders();
                if !(is_first_try && has_other_cause) {
                    self.guard
                        .with_facts(|facts| facts.unloaded_at_once = Some(platform::now()));
                }
                is_first_try = false;
                continue;
            }
            let loaded = listed.map(|listed| self.as_loaded(&listed));
            let old_expiry = self.guard.with_facts(|facts| {
                facts.loaded = loaded;
                facts.expiry
            });
            if let Some((old, new)) = old_expiry.zip(expiry)
                && is_later(old, new)
            {
                self.keep_until(old, now, size).await;
            }
            return Ok(loaded);
        }
    }

    async fn ask_to_load(&self, size: RunnerSize, keep_alive: Option<i64>) -> Answer {
        let query = self.options.load(&self.model.listed.name, size, keep_alive);
        self.ollama.io.ask(query).await
    }

    /// `now` is the server's time, if it has told that.
    async fn keep_until(&self, expiry: UnixTime, now: Option<UnixTime>, size: RunnerSize) {
        let Some(now) = now.or_else(our_time) else {
            return;
        };
        let seconds = match expiry - now {
            ..=0 => return,
            MIN_FOR_EVER_SECONDS.. => FOR_EVER,
            seconds => seconds,
        };
        self.ask_to_load(size, Some(seconds)).await;
    }
}

fn is_later(time: UnixTime, other: UnixTime) -> bool {
    time - other > SAME_TIME_SECONDS
}

/// `None` where there is no clock.
fn our_time() -> Option<UnixTime> {
    let since_epoch = platform::now().duration_since(UNIX_EPOCH).ok()?;
    (!since_epoch.is_zero()).then_some(since_epoch.as_secs() as UnixTime)
}
