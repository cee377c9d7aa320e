//! Ollama's lists of models: those that it has, and those that are loaded.

use super::derived::{DerivedName, has_former_name, short_digest};
use super::time::{UnixTime, read_time};
use crate::base::hash::{HashSet, hash};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(crate) struct ModelList {
    pub models: Vec<ListedModel>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ListedModel {
    pub name: String,
    pub digest: String,
    /// The window of a model that is loaded.
    pub context_length: u64,
    expires_at: String,
    size: u64,
    size_vram: u64,
    remote_host: String,
    details: Value,
}

impl ModelList {
    /// `None` if this is no answer of Ollama's. Other servers copy the route, but have no digests.
    pub fn read(answer: &[u8]) -> Option<Self> {
        let list: Self = serde_json::from_slice(answer).ok()?;
        let has_digest = |model: &ListedModel| short_digest(&model.digest).is_some();
        list.models.iter().all(has_digest).then_some(list)
    }

    /// A name has one row for each of its variants, such as one for MLX and one for llama.cpp.
    pub fn named(&self, name: &str) -> Vec<&ListedModel> {
        let name = plain_name(name);
        let has_name = |model: &&ListedModel| plain_name(&model.name) == name;
        self.models.iter().filter(has_name).collect()
    }

    pub fn with_digest(&self, short_digest: u64) -> Option<&ListedModel> {
        let mut models = self.models.iter();
        models.find(|model| model.short_digest() == short_digest)
    }

    /// The derived models, each with its name.
    pub fn derived(&self) -> impl Iterator<Item = (&str, DerivedName)> {
        let names = self.models.iter().map(|model| model.name.as_str());
        names.filter_map(|name| Some((name, DerivedName::read(name)?)))
    }

    /// The derived models that no request will use: their base is gone or made anew, or an earlier release made them.
    pub fn unused_derived(&self) -> Vec<&str> {
        let digests: HashSet<u64> = self.models.iter().map(ListedModel::short_digest).collect();
        let is_unused = |name: &&str| {
            let is_orphan = |derived: DerivedName| !digests.contains(&derived.base);
            has_former_name(name) || DerivedName::read(name).is_some_and(is_orphan)
        };
        let names = self.models.iter().map(|model| model.name.as_str());
        names.filter(is_unused).collect()
    }
}

impl ListedModel {
    pub fn short_digest(&self) -> u64 {
        short_digest(&self.digest).unwrap_or_default()
    }

    pub fn digest_hash(&self) -> u64 {
        hash(0, self.digest.as_bytes())
    }

    /// What runs this variant, such as `mlx`. It is empty where a name has only one.
    pub fn runner(&self) -> &str {
        self.details["runner"].as_str().unwrap_or_default()
    }

    /// When a loaded model will be unloaded, by the server's clock.
    pub fn expiry(&self) -> Option<UnixTime> {
        read_time(&self.expires_at)
    }

    /// Whether all of a loaded model is on the GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.size_vram >= self.size
    }

    /// Whether the two may have the same weights.
    pub fn is_built_like(&self, other: &Self) -> bool {
        let keys = ["family", "parameter_size", "quantization_level"];
        keys.iter()
            .all(|key| self.details[key] == other.details[key])
    }

    /// Whether Ollama passes its requests on to another server.
    pub fn is_remote(&self) -> bool {
        !self.remote_host.is_empty()
    }

    pub fn is_never_cut(&self) -> bool {
        is_never_cut(&self.remote_host, &self.details)
    }
}

/// A model that runs on another server, or on MLX, is never cut here.
pub(super) fn is_never_cut(remote_host: &str, details: &Value) -> bool {
    !remote_host.is_empty() || details["format"] == "safetensors"
}

pub(crate) fn is_cloud_model(name: &str) -> bool {
    let tag = name
        .rsplit_once(':')
        .map_or("", |(_, tag)| tag)
        .to_ascii_lowercase();
    tag == "cloud" || tag.ends_with("-cloud")
}

/// One spelling for all that Ollama takes for the same name.
fn plain_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(":local").unwrap_or(&name);
    let name = name.split_once("://").map_or(name, |(_, rest)| rest);
    let name = name.strip_prefix("registry.ollama.ai/").unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    name.strip_suffix(":latest").unwrap_or(name).to_owned()
}
