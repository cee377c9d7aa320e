//! What a report says of the repairs to a request's `system` and `developer` messages.

use crate::base::named::serialize_as_value;
use serde_json::json;
use std::fmt;

/// What was done so that a local model reads each message, under [`fold_messages`](crate::Settings::fold_messages).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repairs {
    /// How many messages at the start became one `system` message.
    pub joined: usize,
    /// How many later `developer` messages became `system` messages.
    pub renamed: usize,
    /// How many messages were moved into a user message or a tool result.
    pub folded: usize,
    /// Whether Claude Code's billing line was dropped.
    pub billing_line: bool,
}

impl Repairs {
    /// Whether nothing was repaired.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each kind of repair, by its stable name.
    pub(crate) fn counts(self) -> [(&'static str, usize); 4] {
        [
            ("joined", self.joined),
            ("renamed", self.renamed),
            ("folded", self.folded),
            ("billing_line", self.billing_line.into()),
        ]
    }

    pub(super) fn add(&mut self, more: Self) {
        self.joined += more.joined;
        self.renamed += more.renamed;
        self.folded += more.folded;
        self.billing_line |= more.billing_line;
    }

    pub(super) fn to_value(self) -> serde_json::Value {
        json!({
            "joined": self.joined,
            "renamed": self.renamed,
            "folded": self.folded,
            "billing_line": self.billing_line,
        })
    }
}

/// As in `joined 2, folded 1, dropped the billing line`.
impl fmt::Display for Repairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [messages @ .., _] = self.counts();
        let made = messages.into_iter().filter(|&(_, count)| count > 0);
        let mut parts: Vec<String> = made
            .map(|(name, count)| format!("{name} {count}"))
            .collect();
        parts.extend(
            self.billing_line
                .then(|| "dropped the billing line".to_owned()),
        );
        f.write_str(&parts.join(", "))
    }
}

serialize_as_value!(Repairs);
