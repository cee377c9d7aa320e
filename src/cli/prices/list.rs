//! A price list in LiteLLM's format.

use super::names;
use crate::cli::values::read_number;
use crate::wire::PriceClass;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const INPUT: &str = "input_cost_per_token";
const READ: &str = "cache_read_input_token_cost";
const WRITE: &str = "cache_creation_input_token_cost";
/// Anthropic's lasts an hour, and OpenAI's twelve.
const LONG_WRITES: [&str; 2] = [
    "cache_creation_input_token_cost_above_1hr",
    "cache_creation_input_token_cost_above_12hr",
];
const OUTPUT: &str = "output_cost_per_token";
/// As a multiple of plain input, where the list does not say.
const USUAL_LONG_WRITE: f64 = 2.0;

/// For plain input, a read, a write, a long write and output.
type Dollars = [f64; 5];

pub struct ModelPrices {
    /// Each holds for prompts over its number of tokens. The lowest comes first.
    tiers: Vec<(u64, Dollars)>,
    /// What each of these multiplies the prices by.
    fast: f64,
    us_only: f64,
    priority: f64,
    flex: f64,
    batch: f64,
}

impl ModelPrices {
    pub fn dollars(&self, prompt: u64, class: PriceClass) -> Dollars {
        let reached = self.tiers.iter().rfind(|(least, _)| prompt > *least);
        let (_, dollars) = reached.unwrap_or(&self.tiers[0]);
        let factors = [
            (class.is_fast, self.fast),
            (class.is_us_only, self.us_only),
            (class.is_priority, self.priority),
            (class.is_flex, self.flex),
            (class.is_batch, self.batch),
        ];
        let applied = factors.into_iter().filter(|(applies, _)| *applies);
        let factor: f64 = applied.map(|(_, factor)| factor).product();
        dollars.map(|price| price * factor)
    }

    fn input(&self) -> f64 {
        self.tiers[0].1[0]
    }

    /// `None` for a model that is paid by the image or the second.
    fn read(entry: &Value) -> Result<Option<Self>> {
        let tiers = match entry["tiered_pricing"].as_array() {
            Some(ranges) if entry[INPUT].is_null() => tiers_in_ranges(ranges)?,
            _ => tiers_in_keys(entry)?,
        };
        let Some(&(_, [input, ..])) = tiers.first() else {
            return Ok(None);
        };
        let factor = |key| read_number(&entry["provider_specific_entry"][key]).unwrap_or(1.0);
        let ratio = |ending: &str| -> Result<f64> {
            let special = price(entry, &format!("{INPUT}_{ending}"))?;
            let special = special.filter(|_| input > 0.0);
            Ok(special.map_or(1.0, |special| special / input))
        };
        Ok(Some(Self {
            tiers,
            fast: factor("fast"),
            us_only: factor("us"),
            priority: ratio("priority")?,
            flex: ratio("flex")?,
            batch: ratio("batches")?,
        }))
    }
}

fn price(entry: &Value, key: &str) -> Result<Option<f64>> {
    if entry[key].is_null() {
        return Ok(None);
    }
    match read_number(&entry[key]) {
        Some(price) if price.is_finite() && price >= 0.0 => Ok(Some(price)),
        _ => bail!("`{key}` must be a number of dollars, 0 or more"),
    }
}

/// A key with this `ending` goes before one without.
fn dollars_in(entry: &Value, ending: &str) -> Result<Dollars> {
    let stated = |key: &str| -> Result<Option<f64>> {
        Ok(price(entry, &format!("{key}{ending}"))?.or(price(entry, key)?))
    };
    let input = stated(INPUT)?.unwrap_or(0.0);
    let long_write = stated(LONG_WRITES[0])?.or(stated(LONG_WRITES[1])?);
    Ok([
        input,
        stated(READ)?.unwrap_or(input),
        stated(WRITE)?.unwrap_or(input),
        long_write.unwrap_or(input * USUAL_LONG_WRITE),
        stated(OUTPUT)?.unwrap_or(0.0),
    ])
}

/// From keys such as `input_cost_per_token_above_200k_tokens`.
fn tiers_in_keys(entry: &Value) -> Result<Vec<(u64, Dollars)>> {
    let Some(members) = entry.as_object().filter(|_| !entry[INPUT].is_null()) else {
        return Ok(Vec::new());
    };
    let thousands_in = |key: &String| -> Option<u32> {
        let rest = key.strip_prefix(INPUT)?.strip_prefix("_above_")?;
        rest.strip_suffix("k_tokens")?.parse().ok()
    };
    let starts: BTreeSet<u32> = members.keys().filter_map(thousands_in).chain([0]).collect();
    let tier = |thousands: u32| {
        let dollars = dollars_in(entry, &format!("_above_{thousands}k_tokens"))?;
        Ok((u64::from(thousands) * 1000, dollars))
    };
    starts.into_iter().map(tier).collect()
}

fn tiers_in_ranges(ranges: &[Value]) -> Result<Vec<(u64, Dollars)>> {
    let mut tiers = BTreeMap::new();
    for range in ranges.iter().filter(|range| !range[INPUT].is_null()) {
        let start = read_number(&range["range"][0]).unwrap_or(0.0);
        tiers.insert(start as u64, dollars_in(range, "")?);
    }
    Ok(tiers.into_iter().collect())
}

pub struct PriceList {
    models: HashMap<String, ModelPrices>,
    /// For each plain name, the key that stands for it.
    keys: HashMap<String, String>,
}

impl PriceList {
    pub fn read(list: &Value) -> Result<Self> {
        let mut models = HashMap::new();
        for (model, entry) in list.as_object().into_iter().flatten() {
            let prices =
                ModelPrices::read(entry).with_context(|| format!("the model {model:?}"))?;
            models.extend(prices.map(|prices| (model.clone(), prices)));
        }
        ensure!(
            !models.is_empty(),
            "no model has `{INPUT}`, as in LiteLLM's model_prices_and_context_window.json"
        );
        let mut sellers: HashMap<String, Vec<&String>> = HashMap::new();
        for key in models.keys() {
            sellers.entry(names::plain(key)).or_default().push(key);
        }
        // The maker's own entry has the plain name. Without that, one seller's price is as likely as another's.
        let choose = |(plain, mut keys): (String, Vec<&String>)| {
            keys.sort_by(|&a, &b| {
                models[a]
                    .input()
                    .total_cmp(&models[b].input())
                    .then(a.cmp(b))
            });
            let own = keys.iter().find(|key| **key == &plain);
            let key = own.unwrap_or(&keys[(keys.len() - 1) / 2]).to_string();
            (plain, key)
        };
        let keys = sellers.into_iter().map(choose).collect();
        Ok(Self { models, keys })
    }

    /// By the whole name, or else by the bare one, or else by the plain one.
    pub fn find(&self, model: &str) -> Option<&ModelPrices> {
        let named = [model, names::bare(model)].map(|name| self.models.get(name));
        let by_plain_name = || self.models.get(self.keys.get(&names::plain(model))?);
        named[0].or(named[1]).or_else(by_plain_name)
    }

    pub fn plain_names(&self) -> impl Iterator<Item = &str> {
        self.keys.keys().map(String::as_str)
    }
}
