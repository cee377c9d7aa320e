//! What promptpress has gained for the user, and what that has cost. The log, `run` and `report` say it in the same words.

use super::prices::{Charge, Rates};
use super::words::counted;
use crate::cache::{MarkerGain, MarkerUse};
use crate::cut::{Basis, Verdict, WindowEffects};
use crate::rewrite::Report;

/// What was done for one request that its bodies don't show. A recording keeps it.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub window: WindowEffects,
    pub was_repaired: bool,
    pub was_resent: bool,
    /// It was ours to choose its cache markers, even if we chose none.
    pub marks_cache: bool,
}

impl Effects {
    pub fn of(report: Option<&Report>, verdict: Option<&Verdict>) -> Self {
        let cache = verdict.and_then(|verdict| verdict.cache.as_ref());
        Self {
            window: verdict
                .map(|verdict| verdict.window_effects)
                .unwrap_or_default(),
            was_repaired: report.is_some_and(|report| !report.repaired.is_empty()),
            was_resent: report.is_some_and(|report| report.resent.is_some()),
            marks_cache: cache.is_some_and(|cache| cache.marker_use != MarkerUse::NotOurs),
        }
    }
}

#[derive(Default)]
pub struct Gains {
    pub measured_cuts: u64,
    pub modelled_cuts: u64,
    pub repaired_requests: u64,
    pub reloads: u64,
    pub resent_requests: u64,
    /// What reads through our markers have saved, and what their writes have cost more than plain input.
    read_saving: Charge,
    write_surcharge: Charge,
    input_bill: Charge,
}

impl Gains {
    pub fn add_effects(&mut self, effects: Effects) {
        let cut = effects.window.prevented_cut;
        self.measured_cuts += u64::from(cut == Some(Basis::Measured));
        self.modelled_cuts += u64::from(cut == Some(Basis::Modelled));
        self.repaired_requests += u64::from(effects.was_repaired);
        self.reloads = self.reloads.saturating_add(effects.window.reloads);
        self.resent_requests += u64::from(effects.was_resent);
    }

    pub fn add_bill(&mut self, verdict: &Verdict, rates: &Rates) {
        let gain = verdict.cache.as_ref().map(|cache| cache.marker_gain);
        let MarkerGain { read, written } = gain.unwrap_or_default();
        self.read_saving += (rates.input - rates.read) * read as f64;
        self.write_surcharge += (rates.write - rates.input) * written as f64;
        self.input_bill += rates.prompt_cost(&verdict.billed);
    }

    /// After their writes.
    pub fn saved_by_markers(&self) -> Charge {
        self.read_saving - self.write_surcharge
    }

    /// Of the input bill as it would have been without our markers.
    fn share(&self, cost: Charge) -> f64 {
        let unmarked = (self.input_bill + self.saved_by_markers()).weight();
        if unmarked > 0.0 {
            cost.weight() / unmarked
        } else {
            0.0
        }
    }

    /// It is below 0 if the markers have cost more than they saved.
    pub fn marker_share(&self) -> f64 {
        self.share(self.saved_by_markers())
    }

    /// Such as `68.9% of the input bill ($1.20)`.
    fn of_input_bill(&self, cost: Charge) -> String {
        let percent = 100.0 * self.share(cost);
        format!("{percent:.1}% of the input bill{}", cost.money_aside())
    }

    /// A line for the gain and one for the cost. `tokens` says what the rules have saved, if they have.
    pub fn lines(&self, tokens: Option<String>) -> [String; 2] {
        let counts = |count: u64, noun: &str, what: &str| {
            (count > 0).then(|| format!("{} {what}", counted(count, noun)))
        };
        let saved = self.saved_by_markers();
        let gained = [
            counts(self.measured_cuts, "cut", "prevented (measured)"),
            counts(
                self.modelled_cuts,
                "cut",
                "prevented (modelled, with Ollama's default window)",
            ),
            counts(
                self.repaired_requests,
                "request",
                "with system messages repaired (measured)",
            ),
            (saved.weight() > 0.0).then(|| {
                format!(
                    "{} saved by cache markers, after their writes (modelled)",
                    self.of_input_bill(saved)
                )
            }),
            tokens,
        ];
        let (loss, what) = match saved.weight() > 0.0 {
            true => (
                self.write_surcharge,
                "for those writes, which is already taken off",
            ),
            false => (
                saved * -1.0,
                "for cache writes that reads have not paid back",
            ),
        };
        let cost = [
            counts(self.reloads, "more load", "of the model (measured)"),
            counts(self.resent_requests, "request", "sent twice (measured)"),
            (loss.weight() > 0.0)
                .then(|| format!("{} {what} (modelled)", self.of_input_bill(loss))),
        ];
        [
            sentence("Gained", gained, "nothing"),
            sentence("Cost", cost, "nothing that was counted"),
        ]
    }
}

fn sentence(title: &str, parts: impl IntoIterator<Item = Option<String>>, if_none: &str) -> String {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    match parts[..] {
        [] => format!("{title}: {if_none}."),
        _ => format!("{title}: {}.", parts.join("; ")),
    }
}
