//! What a model's tokens cost: by the user's price list, or else by the built-in one.

mod charge;
mod list;
mod names;

pub use charge::{Charge, Rates};

use crate::cli::input;
use crate::cut::Verdict;
use crate::json::JsonError;
use crate::wire::{self, PriceClass, ServerKind};
use anyhow::{Context, Result};
use list::{ModelPrices, PriceList};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// .ci/renew_prices.py writes it.
const TABLE: &str = include_str!("table.json");
/// For a model without a price, as multiples of plain input: that, a read, a write, a long write and output.
const CLAUDES_RATIOS: [f64; 5] = [1.0, 0.1, 1.25, 2.0, 5.0];
const OTHERS_RATIOS: [f64; 5] = [1.0, 0.1, 1.25, 2.0, 6.0];
/// A local model has to read what is not in its cache.
const LOCAL_RATIOS: [f64; 5] = [1.0, 0.0, 1.0, 1.0, 0.0];

pub struct Prices {
    own: Option<PriceList>,
    built_in: PriceList,
    /// When the built-in prices were taken.
    pub date: String,
    /// The built-in models' names, by their family and their version.
    versions: HashMap<String, BTreeMap<Vec<u32>, String>>,
}

/// Whether the model ran on the user's own machine, and so has no price.
pub fn is_local(verdict: &Verdict) -> bool {
    let model = verdict.model.as_deref().unwrap_or_default();
    let is_local_server = match verdict.server {
        _ if verdict.was_shown_to_fit => true,
        // Some gateways to Claude write ids of the kind by which we know Ollama.
        ServerKind::Ollama => !wire::is_claude(model),
        server => server == ServerKind::LlamaServer,
    };
    is_local_server && !wire::is_cloud_model(model)
}

impl Prices {
    /// `file` is the user's list.
    pub fn new(file: Option<&Path>) -> Result<Self> {
        let table: Value = serde_json::from_str(TABLE)?;
        let built_in = PriceList::read(&table)?;
        let mut versions: HashMap<String, BTreeMap<_, _>> = HashMap::new();
        for name in built_in.plain_names() {
            let (family, version) = names::family_and_version(name);
            let family = versions.entry(family).or_default();
            family.insert(version, name.to_owned());
        }
        Ok(Self {
            own: file.map(read_list).transpose()?,
            built_in,
            date: table["about"]["date"].as_str().unwrap_or_default().into(),
            versions,
        })
    }

    pub fn has_own_list(&self) -> bool {
        self.own.is_some()
    }

    fn find(&self, model: &str) -> Option<&ModelPrices> {
        let own = self.own.as_ref().and_then(|list| list.find(model));
        own.or_else(|| self.built_in.find(model))
    }

    /// The latest built-in model of the same family that is older. A new model is often out before its price is listed.
    pub fn forerunner(&self, model: &str) -> Option<&str> {
        let (family, version) = names::family_and_version(&names::plain(model));
        let (_, name) = self.versions.get(&family)?.range(..version).next_back()?;
        Some(name)
    }

    /// For a prompt of this size.
    pub fn rates(&self, model: &str, prompt: u64, class: PriceClass) -> Rates {
        let mut unit = Charge::default();
        let multiples = if let Some(prices) = self.find(model) {
            unit.dollars = 1.0;
            prices.dollars(prompt, class)
        } else if let Some(prices) = self.forerunner(model).and_then(|name| self.find(name)) {
            unit.modelled_dollars = 1.0;
            prices.dollars(prompt, class)
        } else {
            unit.unpriced = 1.0;
            match wire::is_claude(model) {
                true => CLAUDES_RATIOS,
                false => OTHERS_RATIOS,
            }
        };
        Rates::new(unit, multiples)
    }

    /// For an exchange whose prompt has this size.
    pub fn rates_for(&self, verdict: &Verdict, prompt: u64) -> Rates {
        if is_local(verdict) {
            let unit = Charge {
                local: 1.0,
                ..Charge::default()
            };
            return Rates::new(unit, LOCAL_RATIOS);
        }
        let model = verdict.model.as_deref().unwrap_or_default();
        self.rates(model, prompt, verdict.price_class)
    }
}

fn read_list(file: &Path) -> Result<PriceList> {
    let text = input::read_text(file)?;
    let read = || {
        JsonError::check(&text)?;
        PriceList::read(&serde_json::from_str(&text)?)
    };
    read().with_context(|| input::name(file))
}
