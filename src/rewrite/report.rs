//! What users are told of one rewritten request. It holds sizes and reasons, and no text.

use super::repairs::Repairs;
use crate::base::named::{named_enum, serialize_as_value};
use crate::base::reason::Reason;
use crate::wire::{Format, Route};
use serde_json::json;
use std::borrow::Cow;
use std::fmt;

/// A request body after rewriting.
#[derive(Clone)]
#[non_exhaustive]
pub struct Rewritten<'a> {
    /// The bytes to send. Borrowed if nothing changed.
    pub body: Cow<'a, [u8]>,
    /// What was done, and what was passed over.
    pub report: Report,
    /// Hashes the conversation's first signed thinking, which no rule changes.
    pub(crate) first_signature: Option<u64>,
}

impl fmt::Debug for Rewritten<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewritten")
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}

/// What was done to one request. It holds no prompt text.
///
/// Sizes are bytes of the request body. In a dry run, the sizes after are what they would have been.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The request's format, if its route is known.
    pub format: Option<Format>,
    /// The model that the body or the URL names. Of a batch, only if its entries name the same one.
    pub model: Option<String>,
    /// The caller's own tag for the request.
    pub tag: Option<String>,
    /// Whether this was a dry run.
    pub dry_run: bool,
    /// Whether the bytes that go on differ from those that came.
    pub changed: bool,
    /// Why the whole request was passed over, if it was.
    pub skipped: Option<Reason>,
    /// The size of the body; zero if it was not read.
    pub bytes_before: usize,
    /// The size of the body that goes on.
    pub bytes_after: usize,
    /// The tools' schemas and descriptions.
    pub schemas: Tally,
    /// The texts of the tool results.
    pub results: Tally,
    /// How many items were passed over, by reason. A result that is plainly clean is not counted here.
    pub passed_over: Vec<(Reason, usize)>,
    /// How many cache markers were added, under [`mark_cache`](crate::Settings::mark_cache).
    pub markers_added: usize,
    /// What was done to its `system` and `developer` messages.
    pub repaired: Repairs,
    /// Why this is the request's second body, if the server refused the first.
    pub resent: Option<Resend>,
}

named_enum! {
    /// Why a request went once more.
    Resend {
        /// Its signed thinking is bound to the unchanged conversation, so the client's own body went.
        BoundThinking = "bound_thinking",
        /// It was refused with our cache markers, so it went without them.
        MarkersRefused = "markers_refused",
    }
}

/// What was done to a body after the rules, and its size before and after that.
#[derive(Clone, Copy)]
pub(crate) struct Amendment {
    pub before: usize,
    pub after: usize,
    pub markers: usize,
    pub repairs: Repairs,
}

/// The figures for one kind of item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many there are.
    pub count: usize,
    /// How many of them the rules change.
    pub changed: usize,
    /// Their size as they came.
    pub bytes_before: usize,
    /// Their size after the rules.
    pub bytes_after: usize,
}

impl Tally {
    /// The bytes saved.
    pub fn saved(&self) -> usize {
        self.bytes_before.saturating_sub(self.bytes_after)
    }

    pub(super) fn add(&mut self, before: usize, after: Option<usize>) {
        self.count += 1;
        self.changed += usize::from(after.is_some());
        self.bytes_before += before;
        self.bytes_after += after.unwrap_or(before);
    }

    pub(super) fn add_unchanged(&mut self, more: Self) {
        self.count += more.count;
        self.bytes_before += more.bytes_before;
        self.bytes_after += more.bytes_before;
    }

    /// Adds what a later rewriter did to the same items.
    fn then(&mut self, later: Self) {
        if self.count == 0 {
            *self = later;
        } else {
            self.changed = self.changed.max(later.changed);
            self.bytes_after = self.bytes_after.saturating_sub(later.saved());
        }
    }

    pub(crate) fn to_value(self) -> serde_json::Value {
        json!({
            "count": self.count,
            "changed": self.changed,
            "bytes_before": self.bytes_before,
            "bytes_after": self.bytes_after,
        })
    }
}

impl Report {
    pub(crate) fn new(route: Option<&Route>) -> Self {
        Self {
            format: route.map(Route::format),
            model: route.and_then(Route::model),
            ..Self::default()
        }
    }

    pub(super) fn pass_over(&mut self, reason: Reason, items: usize) {
        match self
            .passed_over
            .iter_mut()
            .find(|(known, _)| *known == reason)
        {
            Some((_, count)) => *count += items,
            None => self.passed_over.push((reason, items)),
        }
    }

    /// The report for a request that goes on as it came, after all.
    pub(crate) fn undone(self, reason: Reason) -> Self {
        let Self {
            format,
            model,
            tag,
            dry_run,
            bytes_before,
            ..
        } = self;
        Self {
            format,
            model,
            tag,
            dry_run,
            bytes_before,
            bytes_after: bytes_before,
            skipped: Some(reason),
            ..Self::default()
        }
    }

    pub(crate) fn add_amendment(&mut self, amendment: Amendment) {
        self.changed = true;
        self.markers_added += amendment.markers;
        self.repaired.add(amendment.repairs);
        self.bytes_after = (self.bytes_after + amendment.after).saturating_sub(amendment.before);
    }

    /// Adds the report of a rewriter that got this one's output.
    pub(crate) fn then(&mut self, later: Self) {
        if self.skipped.is_some() && later.skipped.is_none() {
            *self = later;
            return;
        }
        self.changed |= later.changed;
        self.markers_added += later.markers_added;
        self.repaired.add(later.repaired);
        self.resent = self.resent.or(later.resent);
        self.bytes_after =
            (self.bytes_after + later.bytes_after).saturating_sub(later.bytes_before);
        self.schemas.then(later.schemas);
        self.results.then(later.results);
        for (reason, items) in later.passed_over {
            self.pass_over(reason, items);
        }
    }

    /// The report as one line of JSON, with the field names above. `passed_over` and `repaired` are objects.
    pub fn to_json(&self) -> String {
        self.to_value().to_string()
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        let passed_over: serde_json::Map<_, _> = self
            .passed_over
            .iter()
            .map(|(reason, count)| (reason.to_string(), json!(count)))
            .collect();
        json!({
            "format": self.format.map(Format::name),
            "model": self.model,
            "tag": self.tag,
            "dry_run": self.dry_run,
            "changed": self.changed,
            "skipped": self.skipped.map(Reason::name),
            "bytes_before": self.bytes_before,
            "bytes_after": self.bytes_after,
            "schemas": self.schemas.to_value(),
            "results": self.results.to_value(),
            "passed_over": passed_over,
            "markers_added": self.markers_added,
            "repaired": self.repaired.to_value(),
            "resent": self.resent,
        })
    }
}

serialize_as_value!(Report, Tally);
