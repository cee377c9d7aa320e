//! Amounts of money, and what one token of each kind costs.

use crate::response::BilledTokens;
use indicatif::HumanCount;
use std::ops::{Add, AddAssign, Mul, Sub};

/// What a token of input is taken to cost where nothing tells. It only weighs such a model against the others.
const USUAL_INPUT_DOLLARS: f64 = 3e-6;

/// What some tokens cost. Each model's tokens go into one of the fields.
#[derive(Clone, Copy, Default)]
pub struct Charge {
    /// At the model's own price.
    pub dollars: f64,
    /// At the price of an earlier version of the model.
    pub modelled_dollars: f64,
    /// For a model with neither, in tokens of plain input.
    pub unpriced: f64,
    /// The tokens that a local model had to read.
    pub local: f64,
}

impl Charge {
    /// What shares of a bill go by.
    pub fn weight(self) -> f64 {
        self.dollars + self.modelled_dollars + self.unpriced * USUAL_INPUT_DOLLARS
    }

    pub fn is_local(self) -> bool {
        self.weight() == 0.0 && self.local != 0.0
    }

    /// `None` if none of it has a price of its own.
    pub fn listed_dollars(self) -> Option<f64> {
        let is_nothing = self.weight() == 0.0 && self.local == 0.0;
        (self.dollars != 0.0 || is_nothing).then_some(self.dollars)
    }

    /// Such as `$1,204.50`, `about $3.10` or `over $0.25`. `None` if none of it can be put in dollars.
    pub fn money(self) -> Option<String> {
        let is_modelled = self.modelled_dollars != 0.0;
        if !is_modelled {
            self.listed_dollars()?;
        }
        let sum = self.dollars + self.modelled_dollars;
        let cents = (sum.abs() * 100.0).round() as u64;
        let sign = if sum < 0.0 && cents > 0 { "-" } else { "" };
        let doubt = match is_modelled {
            true => "about ",
            false if self.unpriced > 0.0 => "over ",
            false => "",
        };
        let dollars = HumanCount(cents / 100);
        Some(format!("{doubt}{sign}${dollars}.{:02}", cents % 100))
    }

    /// The money, or why there is none.
    pub fn in_words(self) -> String {
        let lack = if self.is_local() { "local" } else { "no price" };
        self.money().unwrap_or_else(|| lack.to_owned())
    }

    /// The money in brackets after a space, or nothing.
    pub fn money_aside(self) -> String {
        let money = self.money();
        money.map_or(String::new(), |money| format!(" ({money})"))
    }
}

impl Add for Charge {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            dollars: self.dollars + other.dollars,
            modelled_dollars: self.modelled_dollars + other.modelled_dollars,
            unpriced: self.unpriced + other.unpriced,
            local: self.local + other.local,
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
            dollars: self.dollars * times,
            modelled_dollars: self.modelled_dollars * times,
            unpriced: self.unpriced * times,
            local: self.local * times,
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
    /// For an entry that lasts an hour or more.
    pub long_write: Charge,
    pub output: Charge,
}

impl Rates {
    /// `multiples` are of `unit`, in the order of the fields.
    pub(super) fn new(unit: Charge, multiples: [f64; 5]) -> Self {
        let [input, read, write, long_write, output] = multiples.map(|times| unit * times);
        Self {
            input,
            read,
            write,
            long_write,
            output,
        }
    }

    /// The mean for the tokens that a request wrote to the cache.
    pub fn written(&self, billed: &BilledTokens) -> Charge {
        let long = billed.long_cache_write as f64 / billed.cache_write.max(1) as f64;
        self.write * (1.0 - long) + self.long_write * long
    }

    /// The mean for the tokens of a prompt that were not read from the cache.
    pub fn uncached(&self, billed: &BilledTokens) -> Charge {
        let uncached = (billed.input as f64 + billed.cache_write as f64).max(1.0);
        let written = billed.cache_write as f64 / uncached;
        self.input * (1.0 - written) + self.written(billed) * written
    }

    /// The mean for the tokens of a request's history, of which it could have read so many.
    pub fn history(&self, billed: &BilledTokens, readable: u64) -> Charge {
        let read = (billed.cache_read as f64 / readable.max(1) as f64).min(1.0);
        self.read * read + self.uncached(billed) * (1.0 - read)
    }

    pub fn prompt_cost(&self, billed: &BilledTokens) -> Charge {
        self.input * billed.input as f64
            + self.read * billed.cache_read as f64
            + self.written(billed) * billed.cache_write as f64
    }
}
