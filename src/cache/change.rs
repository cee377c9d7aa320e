//! The first difference between a request and the one before it.

use super::byte_share::ByteShare;
use super::layout::{PromptItem, PromptLayout};
use crate::wire::Section;

/// How many messages after a change are looked for in the earlier request.
const MAX_END_ITEMS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PrefixChange {
    pub place: String,
    pub section: Section,
    pub kind: ChangeKind,
    /// What of the earlier request stands before the change.
    pub kept: ByteShare,
    /// The request only has another end, as when a message is edited. The old end was never to be read.
    pub is_branch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChangeKind {
    Edited,
    Moved,
    Added,
    Removed,
}

impl PrefixChange {
    /// `None` if the request only adds messages.
    pub fn between(earlier: &PromptLayout, now: &PromptLayout) -> Option<Self> {
        let whole_bytes =
            || bytes(&earlier.tools) + bytes(&earlier.system) + bytes(&earlier.history);
        let change = |place, section, kind, kept_bytes| Self {
            place,
            section,
            kind,
            kept: ByteShare {
                part_bytes: kept_bytes,
                whole_bytes: whole_bytes(),
            },
            is_branch: false,
        };
        if earlier.model != now.model {
            return Some(change(
                "model".to_owned(),
                Section::Option,
                ChangeKind::Edited,
                0,
            ));
        }
        for (section, old, new) in [
            (Section::Tools, &earlier.tools, &now.tools),
            (Section::System, &earlier.system, &now.system),
            (Section::Option, &earlier.options, &now.options),
            (Section::History, &earlier.history, &now.history),
        ] {
            let same = old
                .iter()
                .zip(new)
                .take_while(|(old, new)| old.hash == new.hash)
                .count();
            let old_rest = &old[same..];
            let new_rest = &new[same..];
            if old_rest.is_empty() && (new_rest.is_empty() || section == Section::History) {
                continue;
            }
            let kind = kind_of(old_rest, new_rest);
            let old_first = old_rest.first();
            let new_first = new_rest.first();
            let item = if kind == ChangeKind::Removed && section == Section::Option {
                old_first
            } else {
                new_first.or(old_first)
            }?;
            let place = if section == Section::Option {
                item.place.key(now.api()).to_owned()
            } else {
                item.place.write(now.api())
            };
            let has_other_end = new.len() <= old.len()
                && !new_rest
                    .iter()
                    .take(MAX_END_ITEMS)
                    .any(|item| has(old_rest, item));
            let is_instruction = new_first.is_some_and(PromptItem::is_instruction)
                && old_first.is_some_and(PromptItem::is_instruction);
            let before = match section {
                Section::Tools => 0,
                Section::History => bytes(&earlier.tools) + bytes(&earlier.system),
                _ => bytes(&earlier.tools),
            };
            return Some(Self {
                is_branch: section == Section::History && has_other_end,
                ..change(
                    place,
                    if is_instruction {
                        Section::System
                    } else {
                        section
                    },
                    kind,
                    before + bytes(&old[..same]),
                )
            });
        }
        None
    }
}

fn bytes(items: &[PromptItem]) -> u64 {
    items.iter().map(|item| u64::from(item.bytes)).sum()
}

fn has(items: &[PromptItem], item: &PromptItem) -> bool {
    items.iter().any(|other| other.hash == item.hash)
}

/// The two lists differ in their first items.
fn kind_of(old: &[PromptItem], new: &[PromptItem]) -> ChangeKind {
    let old_stays = old.first().is_none_or(|first| has(new, first));
    let new_was_there = new.first().is_none_or(|first| has(old, first));
    match (old_stays, new_was_there) {
        (true, true) => ChangeKind::Moved,
        (true, false) => ChangeKind::Added,
        (false, true) => ChangeKind::Removed,
        (false, false) => ChangeKind::Edited,
    }
}

/// As in `the order of tools changed at tools[1]`.
impl std::fmt::Display for PrefixChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match (self.section, self.kind) {
            (Section::Option | Section::ClaudesOption, _) => {
                return write!(f, "the field {} changed", self.place);
            }
            (Section::System, _) => "the system text changed",
            (Section::Tools, ChangeKind::Edited) => "a tool changed",
            (Section::Tools, ChangeKind::Moved) => "the order of tools changed",
            (Section::Tools, ChangeKind::Added) => "a tool was added",
            (Section::Tools, ChangeKind::Removed) => "a tool was removed",
            (Section::History, ChangeKind::Edited) => "an earlier message changed",
            (Section::History, ChangeKind::Moved) => "the order of messages changed",
            (Section::History, ChangeKind::Added) => "a message was put in",
            (Section::History, ChangeKind::Removed) => "an earlier message was removed",
        };
        write!(f, "{what} at {}", self.place)
    }
}
