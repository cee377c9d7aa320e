//! What a token of each kind costs: by its provider's usual ratios, and in money by a price list.

use crate::cli::input;
use crate::cli::values::read_number;
use crate::json::JsonError;
use crate::response::BilledTokens;
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use std::collections::{BTreeSet, HashMap};
use std::ops::{Add, AddAssign, Mul, Sub};
use std::path::Path;

/// The keys of LiteLLM's list, in the order of [`Rates`].
const KEYS: [&str; 5] = [
    "input_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
    "output_cost_per_token",
];
/// In the same order, as multiples of a token of input.
const CLAUDES_RATIOS: [f64; 5] = [1.0, 0.1, 1.25, 2.0, 5.0];
const OTHERS_RATIOS: [f64; 5] = [1.0, 0.1, 1.25, 2.0, 6.0];

#[derive(Clone, Copy, Default)]
pub struct Charge {
    /// In tokens of plain input.
    pub weight: f64,
    /// 0 for a model without a price.
    pub dollars: f64,
}

impl Add for Charge {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            weight: self.weight + other.weight,
            dollars: self.dollars + other.dollars,
        }
    }
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Charge {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Charge {
    type Output = Self;
    fn mul(self, times: f64) -> Self {
        Self {
            weight: self.weight * times,
            dollars: self.dollars * times,
        }
    }
}

impl std::iter::Sum for Charge {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// The cost of one token in one request.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub input: Charge,
    pub read: Charge,
    pub write: Charge,
    pub write_for_an_hour: Charge,
    pub output: Charge,
}

impl Rates {
    /// The mean for the tokens that a request wrote to the cache.
    pub fn written(&self, billed: &BilledTokens) -> Charge {
        let for_an_hour = billed.cache_write_for_an_hour as f64 / billed.cache_write.max(1) as f64;
        self.write * (1.0 - for_an_hour) + self.write_for_an_hour * for_an_hour
    }

    /// The mean for the tokens of a prompt that were not read from the cache.
    pub fn uncached(&self, billed: &BilledTokens) -> Charge {
        let uncached = (billed.input as f64 + billed.cache_write as f64).max(1.0);
        let written = billed.cache_write as f64 / uncached;
        self.input * (1.0 - written) + self.written(billed) * written
    }
}

/// A model's prices in dollars. Each holds for prompts over its number of tokens, and the highest comes first.
type Tiers = Vec<(u64, [f64; 5])>;

#[derive(Default)]
pub struct Prices {
    /// `None` without `--prices`.
    list: Option<HashMap<String, Tiers>>,
    /// The models that were asked for, and that the list lacks.
    pub unlisted: BTreeSet<String>,
    has_listed: bool,
}

impl Prices {
    pub fn read(file: &Path) -> Result<Self> {
        let text = input::read_text(file)?;
        let list = read_list(&text).with_context(|| input::name(file))?;
        Ok(Self {
            list: Some(list),
            ..Self::default()
        })
    }

    pub fn has_money(&self) -> bool {
        self.has_listed
    }

    pub fn rates(&mut self, model: &str, prompt: u64) -> Rates {
        let tiers = self.list.as_ref().map(|list| find(list, model));
        self.has_listed |= matches!(tiers, Some(Some(_)));
        if matches!(tiers, Some(None)) {
            self.unlisted.insert(model.to_owned());
        }
        let mut tiers = tiers.flatten().into_iter().flatten();
        let tier = tiers.find(|(least, _)| prompt > *least || *least == 0);
        let ratios = if model.to_ascii_lowercase().contains("claude") {
            CLAUDES_RATIOS
        } else {
            OTHERS_RATIOS
        };
        let [input, read, write, write_for_an_hour, output] = std::array::from_fn(|kind| Charge {
            weight: ratios[kind],
            dollars: tier.map_or(0.0, |(_, dollars)| dollars[kind]),
        });
        Rates {
            input,
            read,
            write,
            write_for_an_hour,
            output,
        }
    }
}

/// By its whole name, or else without its provider's prefix, or without its date too.
fn find<'l>(list: &'l HashMap<String, Tiers>, model: &str) -> Option<&'l Tiers> {
    let bare = model.rsplit('/').next().unwrap_or(model);
    let is_date =
        |rest: &str| rest.len() >= 6 && rest.bytes().all(|b| b.is_ascii_digit() || b == b'-');
    let undated = bare.rsplit_once("-20").filter(|(_, rest)| is_date(rest));
    [model, bare, undated.map_or(bare, |(name, _)| name)]
        .into_iter()
        .find_map(|name| list.get(name))
}

fn read_list(text: &str) -> Result<HashMap<String, Tiers>> {
    JsonError::check(text)?;
    let whole: Value = serde_json::from_str(text)?;
    let mut list = HashMap::new();
    for (model, entry) in whole.as_object().into_iter().flatten() {
        // The list also has models that are paid by the image or the second.
        if !entry[KEYS[0]].is_null()
            && let Some(entry) = entry.as_object()
        {
            let tiers = read_tiers(entry).with_context(|| format!("the model {model:?}"))?;
            list.insert(model.clone(), tiers);
        }
    }
    ensure!(
        !list.is_empty(),
        "no model has `{}`, as in LiteLLM's model_prices_and_context_window.json",
        KEYS[0]
    );
    Ok(list)
}

fn read_tiers(entry: &Map<String, Value>) -> Result<Tiers> {
    let price = |key: &str| -> Result<Option<f64>> {
        let Some(value) = entry.get(key).filter(|value| !value.is_null()) else {
            return Ok(None);
        };
        match read_number(value) {
            Some(price) if price.is_finite() && price >= 0.0 => Ok(Some(price)),
            _ => bail!("`{key}` must be a number of dollars, 0 or more"),
        }
    };
    let thousands_in = |key: &String| -> Option<u32> {
        let rest = key.strip_prefix(KEYS[0])?.strip_prefix("_above_")?;
        rest.strip_suffix("k_tokens")?.parse().ok()
    };
    let starts: BTreeSet<u32> = entry.keys().filter_map(thousands_in).chain([0]).collect();
    let tier = |thousands: u32| {
        let stated = |kind: usize| -> Result<Option<f64>> {
            let above = price(&format!("{}_above_{thousands}k_tokens", KEYS[kind]))?;
            Ok(above.or(price(KEYS[kind])?))
        };
        let input = stated(0)?.unwrap_or(0.0);
        let read = stated(1)?.unwrap_or(input);
        let write = stated(2)?.unwrap_or(input);
        let for_an_hour = stated(3)?.unwrap_or(input * CLAUDES_RATIOS[3]);
        let dollars = [input, read, write, for_an_hour, stated(4)?.unwrap_or(0.0)];
        Ok((u64::from(thousands) * 1000, dollars))
    };
    starts.into_iter().rev().map(tier).collect()
}
