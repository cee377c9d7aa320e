//! A server that has answered as Ollama does: its lists of models, and what it says of each.

use super::io::SideCalls;
use super::lock::ChoosingGuard;
use super::request::LocalRequest;
use super::servers::KnownServers;
use crate::wire::{DerivedName, ListedModel, ModelInfo, ModelList, ModelQuery};
use std::sync::Arc;

pub(super) struct Ollama<'io, Io> {
    pub io: &'io Io,
    pub servers: Arc<KnownServers>,
    pub url: String,
    /// Its models when the request came.
    pub list: Arc<ModelList>,
}

/// A request's model.
pub(super) struct Model {
    pub listed: ListedModel,
    pub info: Arc<ModelInfo>,
}

impl Model {
    /// Where the server names no file, only the model itself is known to share its runner.
    fn weights(&self) -> &str {
        self.info.weights.as_ref().unwrap_or(&self.listed.digest)
    }
}

impl<'io, Io: SideCalls> Ollama<'io, Io> {
    pub fn new(io: &'io Io, request: &LocalRequest, list: &Arc<ModelList>) -> Self {
        Self {
            io,
            servers: Arc::clone(&request.servers),
            url: request.server_url.clone(),
            list: Arc::clone(list),
        }
    }

    /// The list that came last, for this request or another.
    pub fn latest_list(&self) -> Arc<ModelList> {
        let latest = self.servers.last_list(&self.url);
        latest.unwrap_or_else(|| Arc::clone(&self.list))
    }

    pub async fn list_again(&self) {
        let answer = self.io.ask(ModelQuery::LIST).await;
        if let Some(list) = answer.ok().and_then(ModelList::read) {
            self.servers.record_list(&self.url, Some(Arc::new(list)));
        }
    }

    /// Of several variants under one name, it takes the one that runs. `runner` is the request's choice, if any.
    pub async fn find(&self, name: &str, runner: &str) -> Option<ListedModel> {
        let rows = self.list.named(name);
        let first = *rows.first()?;
        if rows.len() == 1 {
            return Some(first.clone());
        }
        if let Some(chosen) = rows
            .iter()
            .find(|row| !runner.is_empty() && row.runner() == runner)
        {
            return Some((*chosen).clone());
        }
        let digests: String = rows.iter().map(|row| &*row.digest).collect();
        let selected = self.info(&digests, &first.name, "").await?.selected?;
        let is_selected = |row: &&ListedModel| row.short_digest() == selected;
        rows.into_iter().find(is_selected).cloned()
    }

    pub async fn describe(&self, listed: ListedModel) -> Option<Model> {
        let info = self.info(&listed.digest, &listed.name, listed.runner());
        let info = info.await?;
        Some(Model { listed, info })
    }

    /// It is asked for once, since `digest` changes with the model.
    async fn info(&self, digest: &str, name: &str, runner: &str) -> Option<Arc<ModelInfo>> {
        if let Some(known) = self.servers.info(&self.url, digest) {
            return Some(known);
        }
        let answer = self.io.ask(ModelQuery::show(name, runner)).await;
        let info = Arc::new(ModelInfo::read(answer.ok()?)?);
        self.servers.record_info(&self.url, digest, &info);
        Some(info)
    }

    /// Waits until no other request chooses a window for these weights.
    pub async fn take_turn(&self, model: &Model) -> ChoosingGuard {
        let lock = self.servers.lock_of(&self.url, model.weights());
        lock.choose().await
    }

    /// Whether the model with this digest has the same weights as `model`. `None` if it is gone, or can't be asked about.
    pub async fn shares_weights(&self, short_digest: u64, model: &Model) -> Option<bool> {
        if short_digest == model.listed.short_digest() {
            return Some(true);
        }
        let other = self.list.with_digest(short_digest)?;
        if other.is_never_cut() {
            return Some(false);
        }
        Some(self.describe(other.clone()).await?.weights() == model.weights())
    }

    /// Among the `loaded` models: the runner of this one's weights. It is listed as the model that started it.
    pub async fn runner_of(&self, model: &Model, loaded: ModelList) -> Option<ListedModel> {
        let mut likely = None;
        for runner in loaded.models {
            if runner.context_length == 0 {
                continue;
            }
            let derived = DerivedName::read(&runner.name);
            let digest = derived.map_or(runner.short_digest(), |derived| derived.base);
            match self.shares_weights(digest, model).await {
                Some(true) => return Some(runner),
                // A runner outlives a model that is removed or made anew.
                None if runner.is_built_like(&model.listed) => likely = Some(runner),
                _ => {}
            }
        }
        likely
    }
}
