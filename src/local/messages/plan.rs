//! Chooses the least repair with which a template shows each system message.

use crate::wire::{Conversation, Item, ServerKind, SystemRole, TestChat};
use std::collections::HashMap;

/// What is known of a template.
#[derive(Clone)]
pub(crate) enum Evidence {
    /// Whether it has shown each of these whole.
    Tested(HashMap<TestChat, bool>),
    /// Nothing, so it is trusted with only one `system` message at the start.
    Untested,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ForOpening {
    Keep,
    /// It becomes one `system` message.
    Join,
    /// The template shows not even that, so it goes into the first user message.
    Fold,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ForLater {
    Keep,
    /// It becomes a `system` message.
    Rename,
    /// It goes into a user message or a result beside it.
    Fold,
}

pub(super) struct Plan {
    pub opening: ForOpening,
    later_system: ForLater,
    later_developer: ForLater,
}

impl Evidence {
    /// Fails with a chat that has yet to be tested.
    fn shows(&self, chat: TestChat) -> Result<bool, TestChat> {
        match self {
            Self::Tested(answers) => answers.get(&chat).copied().ok_or(chat),
            Self::Untested => Ok(chat.is_plain()),
        }
    }
}

impl Plan {
    /// Fails with a chat that has yet to be tested. Only those are asked for that this conversation needs.
    pub fn choose(
        conversation: &Conversation,
        server: ServerKind,
        evidence: &Evidence,
    ) -> Result<Self, TestChat> {
        let has_tools = conversation.has_tools;
        let own_opening = TestChat::of_opening(conversation.opening_roles(server), has_tools);
        let opening = if own_opening.is_plain() || evidence.shows(own_opening)? {
            ForOpening::Keep
        } else if evidence.shows(TestChat::of_opening([SystemRole::System], has_tools))? {
            ForOpening::Join
        } else {
            ForOpening::Fold
        };
        let for_later = |role| {
            let has_role =
                |item: &Item| matches!(item, Item::System(message) if message.role == role);
            let shows = |role| evidence.shows(TestChat::of_later(role, has_tools));
            Ok(if !conversation.rest.iter().any(has_role) || shows(role)? {
                ForLater::Keep
            } else if shows(SystemRole::System)? {
                ForLater::Rename
            } else {
                ForLater::Fold
            })
        };
        Ok(Self {
            opening,
            later_system: for_later(SystemRole::System)?,
            later_developer: for_later(SystemRole::Developer)?,
        })
    }

    pub fn for_later(&self, role: SystemRole) -> ForLater {
        match role {
            SystemRole::System => self.later_system,
            SystemRole::Developer => self.later_developer,
        }
    }
}
