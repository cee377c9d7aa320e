//! Adds up the bill by day, project, model and conversation.

use super::outcomes::ChartedTurn;
use crate::cli::messages::one_line;
use crate::cli::prices::Charge;
use crate::cli::words::short_name;
use crate::response::BilledTokens;
use clap::ValueEnum;
use jiff::civil::{Date, DateTime};
use std::collections::{BTreeMap, HashMap};

/// Past this many conversations, the older cheap ones are forgotten, unless all are to be listed.
const MAX_CONVERSATIONS: usize = 20_000;
/// Past this many turns, the cheapest conversations lose their charts.
const MAX_CHARTED_TURNS: usize = 100_000;
const SHORT_ID_CHARS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GroupBy {
    Day,
    Project,
    Model,
    Conversation,
}

impl GroupBy {
    pub fn title(self) -> &'static str {
        match self {
            Self::Day => "Day",
            Self::Project => "Project",
            Self::Model => "Model",
            Self::Conversation => "Conversation",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub requests: u64,
    pub usage: BilledTokens,
    pub cost: Charge,
}

impl Sums {
    fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.usage = [self.usage, more.usage].into_iter().sum();
        self.cost += more.cost;
    }
}

/// Where and when some tokens were billed.
#[derive(Clone, Copy)]
pub struct Origin<'o> {
    pub time: Option<DateTime>,
    pub model: &'o str,
    pub project: Option<&'o str>,
    /// `None` if the server holds the history, so that it is not known.
    pub conversation: Option<u64>,
    /// The agent's own name for the conversation, if it has one.
    pub session: Option<&'o str>,
    /// The file and line.
    pub place: &'o str,
}

pub struct Conversation {
    pub sums: Sums,
    began: Option<DateTime>,
    project: Option<String>,
    session: Option<String>,
    /// Of its first request.
    place: String,
    pub model: String,
    /// `None` if it gets no chart.
    pub turns: Option<Vec<ChartedTurn>>,
    /// Counts all that was added, up to its latest request.
    last_added: u64,
}

impl Conversation {
    /// Such as `2026-05-04 12:30 harbour 5f3a9c01`. A recording's has its file and line.
    pub fn name(&self) -> String {
        let began = self.began.map(|time| time.strftime("%F %R").to_string());
        let project = self
            .project
            .as_deref()
            .map(|path| short_name(folder_name(path)));
        let id = match &self.session {
            Some(session) => session.chars().take(SHORT_ID_CHARS).collect(),
            None => self.place.clone(),
        };
        let parts: Vec<String> = [began, project, Some(id)].into_iter().flatten().collect();
        one_line(&parts.join(" "))
    }

    fn charted_turns(&self) -> usize {
        self.turns.as_ref().map_or(0, Vec::len)
    }
}

/// A path's last part. A log may come from another system.
pub fn folder_name(path: &str) -> &str {
    let mut parts = path.rsplit(['/', '\\']);
    parts.find(|part| !part.is_empty()).unwrap_or(path)
}

/// One row of a table.
pub struct Group {
    /// It is safe to print.
    pub name: String,
    pub sums: Sums,
    pub session: Option<String>,
}

#[derive(Default)]
pub struct Groups {
    pub days: BTreeMap<Option<Date>, Sums>,
    projects: BTreeMap<String, Sums>,
    pub models: BTreeMap<String, Sums>,
    conversations: HashMap<u64, Conversation>,
    with_held_history: Sums,
    pub conversation_count: u64,
    lists_conversations: bool,
    has_charts: bool,
    charted_turns: usize,
    added: u64,
}

fn add_to(groups: &mut BTreeMap<String, Sums>, name: &str, sums: Sums) {
    match groups.get_mut(name) {
        Some(group) => group.add(sums),
        None => _ = groups.insert(name.to_owned(), sums),
    }
}

/// Local models cost nothing, so those go by their tokens.
fn dearest_first(a: &Sums, b: &Sums) -> std::cmp::Ordering {
    let by_money = b.cost.weight().total_cmp(&a.cost.weight());
    by_money.then(b.cost.local.total_cmp(&a.cost.local))
}

impl Groups {
    pub fn new(by: Option<GroupBy>, has_charts: bool) -> Self {
        Self {
            lists_conversations: by == Some(GroupBy::Conversation),
            has_charts,
            ..Self::default()
        }
    }

    /// `turn` is for the conversation's chart.
    pub fn add(&mut self, origin: Origin, sums: Sums, turn: Option<ChartedTurn>) {
        self.added += 1;
        let day = origin.time.map(DateTime::date);
        self.days.entry(day).or_default().add(sums);
        add_to(&mut self.projects, origin.project.unwrap_or_default(), sums);
        add_to(&mut self.models, origin.model, sums);
        let Some(key) = origin.conversation else {
            return self.with_held_history.add(sums);
        };
        let conversation = self.conversations.entry(key).or_insert_with(|| {
            self.conversation_count += 1;
            Conversation {
                sums: Sums::default(),
                began: origin.time,
                project: origin.project.map(String::from),
                session: origin.session.map(String::from),
                place: origin.place.to_owned(),
                model: origin.model.to_owned(),
                turns: self.has_charts.then(Vec::new),
                last_added: 0,
            }
        });
        conversation.sums.add(sums);
        conversation.last_added = self.added;
        conversation.began = conversation.began.into_iter().chain(origin.time).min();
        if let Some((turns, turn)) = conversation.turns.as_mut().zip(turn) {
            // A subagent's file may have come first.
            if turns.is_empty() {
                origin.place.clone_into(&mut conversation.place);
                origin.model.clone_into(&mut conversation.model);
            }
            turns.push(turn);
            self.charted_turns += 1;
        }
        if self.charted_turns > MAX_CHARTED_TURNS {
            self.drop_cheap_charts();
        }
        if self.conversations.len() > MAX_CONVERSATIONS && !self.lists_conversations {
            self.forget_cheap_conversations();
        }
    }

    fn drop_cheap_charts(&mut self) {
        let all = self.conversations.values_mut();
        let mut charted: Vec<_> = all.filter(|one| one.turns.is_some()).collect();
        charted.sort_by(|a, b| dearest_first(&a.sums, &b.sums));
        self.charted_turns = 0;
        for conversation in charted {
            match self.charted_turns + conversation.charted_turns() {
                turns if turns <= MAX_CHARTED_TURNS / 2 => self.charted_turns = turns,
                _ => conversation.turns = None,
            }
        }
    }

    /// Keeps the dearest quarter, and the latest, which may still go on.
    fn forget_cheap_conversations(&mut self) {
        const KEPT: usize = MAX_CONVERSATIONS / 4;
        let mut all: Vec<_> = self.conversations.drain().collect();
        all.sort_by(|(_, a), (_, b)| dearest_first(&a.sums, &b.sums));
        all[KEPT..].sort_by_key(|(_, one)| std::cmp::Reverse(one.last_added));
        self.conversations.extend(all.into_iter().take(2 * KEPT));
        let kept = self.conversations.values();
        self.charted_turns = kept.map(Conversation::charted_turns).sum();
    }

    /// The first and the last day with a request.
    pub fn span(&self) -> Option<(Date, Date)> {
        let days = || self.days.keys().flatten().copied();
        days().next().zip(days().next_back())
    }

    pub fn has_projects(&self) -> bool {
        self.projects.keys().any(|name| !name.is_empty())
    }

    pub fn dearest_conversations(&self) -> Vec<&Conversation> {
        let mut all: Vec<&Conversation> = self.conversations.values().collect();
        all.sort_by(|a, b| dearest_first(&a.sums, &b.sums).then(a.last_added.cmp(&b.last_added)));
        all
    }

    /// Days are in their order, and the others from the dearest down.
    pub fn by(&self, by: GroupBy) -> Vec<Group> {
        let group = |name: String, sums: &Sums| Group {
            name,
            sums: *sums,
            session: None,
        };
        let named = |groups: &BTreeMap<String, Sums>, if_empty: &str| {
            let name = |name: &str| one_line(if name.is_empty() { if_empty } else { name });
            let mut groups =
                Vec::from_iter(groups.iter().map(|(key, sums)| group(name(key), sums)));
            groups.sort_by(|a, b| dearest_first(&a.sums, &b.sums));
            groups
        };
        match by {
            GroupBy::Day => {
                let name =
                    |day: &Option<Date>| day.map_or("(no time)".into(), |day| day.to_string());
                self.days
                    .iter()
                    .map(|(day, sums)| group(name(day), sums))
                    .collect()
            }
            GroupBy::Project => named(&self.projects, "(no project)"),
            GroupBy::Model => named(&self.models, "(no name)"),
            GroupBy::Conversation => {
                let known = self.dearest_conversations().into_iter().map(|one| Group {
                    session: one.session.as_deref().map(one_line),
                    ..group(one.name(), &one.sums)
                });
                let held = &self.with_held_history;
                let unknown =
                    (held.requests > 0).then(|| group("(history held by the server)".into(), held));
                known.chain(unknown).collect()
            }
        }
    }
}
