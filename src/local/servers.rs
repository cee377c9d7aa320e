//! What the requests of one layer remember of local servers: what each of them is, their models and chat
//! templates, and a lock for each file of weights.

use super::load_queue::LoadQueue;
use super::lock::ModelLock;
use crate::base::bounded::insert_bounded;
use crate::base::hash::{HashMap, HashSet};
use crate::wire::{ModelInfo, ModelList, ServerKind, TestChat};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Past this many servers, models, templates or removals, those that are idle are forgotten.
const MAX_ENTRIES: usize = 1024;

#[derive(Default)]
pub(crate) struct KnownServers(Mutex<Entries>);

/// A server's URL, and a model's digest, weights or name.
type ModelKey = (String, String);

#[derive(Default)]
struct Entries {
    /// What each server has last shown itself to be. An Ollama that lists its models needs no entry.
    kinds: HashMap<String, ServerKind>,
    lists: HashMap<String, Arc<ModelList>>,
    infos: HashMap<ModelKey, Arc<ModelInfo>>,
    models: HashMap<ModelKey, Arc<ModelLock>>,
    load_queues: HashMap<String, Arc<LoadQueue>>,
    removals: HashSet<ModelKey>,
    templates: HashMap<(String, u64), TemplateFacts>,
}

/// What a server has shown of one chat template.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TemplateFacts {
    /// Whether it shows each of these whole.
    pub shows: HashMap<TestChat, bool>,
    /// The server runs the model when it is asked only to render.
    pub runs_model: bool,
}

impl KnownServers {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn kind_of(&self, server: &str) -> ServerKind {
        let kind = self.entries().kinds.get(server).copied();
        kind.unwrap_or(ServerKind::Unidentified)
    }

    pub(super) fn record_kind(&self, server: &str, kind: ServerKind) {
        let kinds = &mut self.entries().kinds;
        insert_bounded(kinds, MAX_ENTRIES, server.to_owned(), kind);
    }

    /// For an address at which an Ollama has answered.
    pub(super) fn forget_llama_server(&self, server: &str) {
        let kinds = &mut self.entries().kinds;
        if kinds.get(server) == Some(&ServerKind::LlamaServer) {
            kinds.remove(server);
        }
    }

    pub(super) fn last_list(&self, server: &str) -> Option<Arc<ModelList>> {
        self.entries().lists.get(server).cloned()
    }

    /// `None` if the server has not answered as Ollama does.
    pub(super) fn record_list(&self, server: &str, list: Option<Arc<ModelList>>) {
        let lists = &mut self.entries().lists;
        match list {
            Some(list) => insert_bounded(lists, MAX_ENTRIES, server.to_owned(), list),
            None => _ = lists.remove(server),
        }
    }

    pub(super) fn info(&self, server: &str, digest: &str) -> Option<Arc<ModelInfo>> {
        let key = (server.to_owned(), digest.to_owned());
        self.entries().infos.get(&key).cloned()
    }

    pub(super) fn record_info(&self, server: &str, digest: &str, info: &Arc<ModelInfo>) {
        let key = (server.to_owned(), digest.to_owned());
        insert_bounded(
            &mut self.entries().infos,
            MAX_ENTRIES,
            key,
            Arc::clone(info),
        );
    }

    pub(super) fn template(&self, server: &str, key: u64) -> TemplateFacts {
        let templates = &self.entries().templates;
        templates
            .get(&(server.to_owned(), key))
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn record_template(&self, server: &str, key: u64, facts: &TemplateFacts) {
        let templates = &mut self.entries().templates;
        insert_bounded(
            templates,
            MAX_ENTRIES,
            (server.to_owned(), key),
            facts.clone(),
        );
    }

    pub(super) fn lock_of(&self, server: &str, weights: &str) -> Arc<ModelLock> {
        let Entries {
            models,
            load_queues,
            ..
        } = &mut *self.entries();
        if models.len() >= MAX_ENTRIES {
            models.retain(|_, lock| Arc::strong_count(lock) > 1);
            load_queues.retain(|_, queue| Arc::strong_count(queue) > 1);
        }
        let new_lock = || {
            let queue = load_queues.entry(server.to_owned()).or_default();
            Arc::new(ModelLock::new(Arc::clone(queue)))
        };
        let key = (server.to_owned(), weights.to_owned());
        Arc::clone(models.entry(key).or_insert_with(new_lock))
    }

    /// A server that refuses to remove a model is not asked with each request.
    pub(super) fn is_first_removal(&self, server: &str, name: &str) -> bool {
        let removals = &mut self.entries().removals;
        if removals.len() >= MAX_ENTRIES {
            removals.clear();
        }
        removals.insert((server.to_owned(), name.to_owned()))
    }
}

/// What one WebAssembly instance leaves to the next. The lists and infos are left out, since each takes one call.
#[cfg(promptpress_wasm)]
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedServers {
    kinds: HashMap<String, ServerKind>,
    models: Vec<(ModelKey, super::lock::ModelFacts)>,
    templates: HashMap<(String, u64), TemplateFacts>,
}

#[cfg(promptpress_wasm)]
impl KnownServers {
    /// Forgets what it gives.
    pub fn save(&self) -> SavedServers {
        let entries = std::mem::take(&mut *self.entries());
        let models = entries.models.into_iter();
        SavedServers {
            kinds: entries.kinds,
            models: models
                .map(|(key, lock)| (key, lock.replace_facts(Default::default())))
                .collect(),
            templates: entries.templates,
        }
    }

    pub fn restore(&self, saved: SavedServers) {
        self.entries().kinds = saved.kinds;
        self.entries().templates = saved.templates;
        for ((server, weights), facts) in saved.models {
            self.lock_of(&server, &weights).replace_facts(facts);
        }
    }
}

impl std::fmt::Debug for KnownServers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("KnownServers").finish_non_exhaustive()
    }
}

/// Goes with a request to a server that could not be asked, and records what its response shows.
pub(crate) struct FingerprintRecorder {
    servers: Arc<KnownServers>,
    server: String,
    /// The server has answered our question, and as neither Ollama nor llama-server does.
    may_be_other: bool,
}

impl FingerprintRecorder {
    pub(super) fn new(servers: &Arc<KnownServers>, server: &str, may_be_other: bool) -> Self {
        Self {
            servers: Arc::clone(servers),
            server: server.to_owned(),
            may_be_other,
        }
    }

    /// `shown` is `Other` for a response that has neither server's fingerprint.
    pub fn record(self, shown: ServerKind) {
        if shown.is_known() || self.may_be_other {
            self.servers.record_kind(&self.server, shown);
        }
    }
}
