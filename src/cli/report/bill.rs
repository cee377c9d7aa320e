//! Adds up the bill, by what each part of it was paid for.

use super::prices::{Charge, Prices, Rates};
use crate::cache::Miss;
use crate::response::BilledTokens;
use indicatif::HumanCount;

#[derive(Default)]
pub struct Bill {
    pub prices: Prices,
    /// As the responses state it.
    pub usage: BilledTokens,
    /// The requests without a stated usage, whose prompts stand in the bill by our own count.
    pub estimated_requests: u64,
    reads: Charge,
    after_a_pause: Charge,
    after_a_change: Charge,
    other_input: Charge,
    output: Charge,
    /// What it would cost more to keep for an hour all that was written for five minutes.
    pub surcharge_for_an_hour: Charge,
}

/// What was paid for the tokens that missed the cache. They are among the written ones, where there are such.
pub fn paid_for_lost(rates: &Rates, billed: &BilledTokens, lost: u64) -> Charge {
    let written = lost.min(billed.cache_write);
    rates.written(billed) * written as f64 + rates.input * (lost - written).min(billed.input) as f64
}

impl Bill {
    pub fn new(prices: Prices) -> Self {
        Self {
            prices,
            ..Self::default()
        }
    }

    pub fn add(&mut self, rates: &Rates, billed: BilledTokens, miss: Option<(Miss, u64)>) {
        self.usage = [self.usage, billed].into_iter().sum();
        self.reads += rates.read * billed.cache_read as f64;
        self.output += rates.output * billed.output as f64;
        let paid_again = paid_for_lost(rates, &billed, miss.map_or(0, |(_, lost)| lost));
        self.other_input += paid_for_lost(rates, &billed, u64::MAX) - paid_again;
        *match miss {
            Some((Miss::Expired, _)) => &mut self.after_a_pause,
            Some((Miss::Changed | Miss::Unexplained, _)) => &mut self.after_a_change,
            _ => &mut self.other_input,
        } += paid_again;
        let for_minutes = billed.cache_write - billed.cache_write_for_an_hour;
        self.surcharge_for_an_hour += (rates.write_for_an_hour - rates.write) * for_minutes as f64;
    }

    pub fn add_estimate(&mut self, rates: &Rates, prompt: u64) {
        self.estimated_requests += 1;
        self.other_input += rates.input * prompt as f64;
    }

    /// Each part's key in the JSON, its name, and its cost.
    pub fn parts(&self) -> [(&'static str, &'static str, Charge); 5] {
        [
            ("reads", "reads from the cache", self.reads),
            ("after_pause", "writes after a pause", self.after_a_pause),
            ("after_change", "writes after a change", self.after_a_change),
            ("other_input", "other input", self.other_input),
            ("output", "output", self.output),
        ]
    }

    pub fn total(&self) -> Charge {
        self.parts().into_iter().map(|(_, _, cost)| cost).sum()
    }

    /// Shares go by money only if every model has a price.
    pub fn goes_by_money(&self) -> bool {
        self.prices.unlisted.is_empty() && self.total().dollars > 0.0
    }

    pub fn share(&self, cost: Charge) -> f64 {
        if self.goes_by_money() {
            cost.dollars / self.total().dollars
        } else {
            cost.weight / self.total().weight.max(1.0)
        }
    }

    pub fn dollars(&self, cost: Charge) -> Option<f64> {
        self.prices.has_money().then_some(cost.dollars)
    }

    pub fn percent(&self, cost: Charge) -> String {
        format!("{:.1}%", 100.0 * self.share(cost))
    }

    /// Such as ` ($1,204.50)`, or nothing without prices.
    pub fn money(&self, cost: Charge) -> String {
        self.dollars(cost).map_or(String::new(), |dollars| {
            let cents = (dollars.abs() * 100.0).round() as u64;
            let sign = if dollars < 0.0 && cents > 0 { "-" } else { "" };
            format!(" ({sign}${}.{:02})", HumanCount(cents / 100), cents % 100)
        })
    }
}
