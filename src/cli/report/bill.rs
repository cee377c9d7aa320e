//! Adds up the bill, by what each part of it was paid for.

use crate::cache::Miss;
use crate::cli::prices::{Charge, Rates};
use crate::response::BilledTokens;

#[derive(Default)]
pub struct Bill {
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
    /// Returns what the tokens cost.
    pub fn add(
        &mut self,
        rates: &Rates,
        billed: BilledTokens,
        miss: Option<(Miss, u64)>,
    ) -> Charge {
        self.usage = [self.usage, billed].into_iter().sum();
        self.reads += rates.read * billed.cache_read as f64;
        let output = rates.output * billed.output as f64;
        self.output += output;
        let paid_again = paid_for_lost(rates, &billed, miss.map_or(0, |(_, lost)| lost));
        self.other_input += paid_for_lost(rates, &billed, u64::MAX) - paid_again;
        *match miss {
            Some((Miss::Expired, _)) => &mut self.after_a_pause,
            Some((Miss::Changed | Miss::Unexplained, _)) => &mut self.after_a_change,
            _ => &mut self.other_input,
        } += paid_again;
        let for_minutes = billed.cache_write - billed.long_cache_write;
        self.surcharge_for_an_hour += (rates.long_write - rates.write) * for_minutes as f64;
        rates.prompt_cost(&billed) + output
    }

    pub fn add_estimate(&mut self, rates: &Rates, prompt: u64) -> Charge {
        self.estimated_requests += 1;
        let cost = rates.input * prompt as f64;
        self.other_input += cost;
        cost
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

    /// The tokens that local models had to read once more, after a cache miss.
    pub fn read_again_locally(&self) -> f64 {
        (self.after_a_pause + self.after_a_change).local
    }

    /// Of the bill, or where there is none, of the tokens that local models had to read.
    pub fn share(&self, cost: Charge) -> f64 {
        let total = self.total();
        match total.weight() > 0.0 {
            true => cost.weight() / total.weight(),
            false => cost.local / total.local.max(1.0),
        }
    }

    /// `None` if no model that it is about has a price of its own.
    pub fn dollars(&self, cost: Charge) -> Option<f64> {
        self.total().listed_dollars().and(cost.listed_dollars())
    }

    pub fn percent(&self, cost: Charge) -> String {
        format!("{:.1}%", 100.0 * self.share(cost))
    }

    /// Such as ` ($1,204.50)`, or nothing without prices.
    pub fn money_aside(&self, cost: Charge) -> String {
        match self.total().money() {
            Some(_) => cost.money_aside(),
            None => String::new(),
        }
    }

    /// Such as `24.5% of the bill ($15.29)`.
    pub fn part_in_words(&self, cost: Charge) -> String {
        let total = self.total();
        if cost.is_local() || total.is_local() {
            let percent = 100.0 * cost.local / total.local.max(1.0);
            return format!("{percent:.1}% of what the local model read");
        }
        format!(
            "{} of the bill{}",
            self.percent(cost),
            self.money_aside(cost)
        )
    }

    /// In dollars, or as a share if none of the bill has a price.
    pub fn amount(&self, cost: Charge) -> String {
        match self.total().money() {
            Some(_) => cost.in_words(),
            None => self.percent(cost),
        }
    }
}
