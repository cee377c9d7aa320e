//! Chooses the least repair with which a template shows each system message.

use crate::wire::{Conversation, Item, Place, ServerKind, SystemRole, TestChat};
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
    /// For each later system message, in order.
    pub later: Vec<ForLater>,
}

impl Evidence {
    /// Fails with a chat that has yet to be tested.
    fn shows(&self, chat: TestChat) -> Result<bool, TestChat> {
        match self {
            Self::Tested(answers) => answers.get(&chat).copied().ok_or(chat),
            Self::Untested => Ok(chat.is_plain()),
        }
    }

    /// A template that spoils a role between two turns is trusted with it nowhere. One that shows it there may still
    /// lose it elsewhere: Ollama's older ones show a system message only with the user's next one.
    fn for_later(
        &self,
        role: SystemRole,
        place: Place,
        has_tools: bool,
    ) -> Result<ForLater, TestChat> {
        let shows = |role| {
            let shows_at = |place| self.shows(TestChat::of_later(role, place, has_tools));
            Ok(shows_at(Place::BetweenTurns)? && shows_at(place)?)
        };
        Ok(if shows(role)? {
            ForLater::Keep
        } else if shows(SystemRole::System)? {
            ForLater::Rename
        } else {
            ForLater::Fold
        })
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
        let mut later = Vec::new();
        let mut is_after_input = false;
        // Each run holds system messages, and then the one other message that follows them, if any.
        for run in conversation
            .rest
            .split_inclusive(|item| !matches!(item, Item::System(_)))
        {
            let is_before_input = matches!(run.last(), Some(Item::Input(_)));
            let place = match (is_after_input, is_before_input) {
                (true, _) => Place::AfterInput,
                (false, true) => Place::BetweenTurns,
                (false, false) => Place::AfterReply,
            };
            for item in run {
                if let Item::System(message) = item {
                    later.push(evidence.for_later(message.role, place, has_tools)?);
                }
            }
            is_after_input = is_before_input;
        }
        Ok(Self { opening, later })
    }
}
