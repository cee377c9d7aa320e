//! Chooses the least repair with which a template shows each system message.

use crate::base::hash::HashMap;
use crate::wire::{Conversation, Item, Place, ServerKind, SystemRole, TestChat};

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

    /// `start` is the chat up to the first user message.
    fn for_later(
        &self,
        start: &TestChat,
        role: SystemRole,
        place: Place,
    ) -> Result<ForLater, TestChat> {
        let shows = |role| self.shows(start.clone().with_later(role, place));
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
        // Some templates take a later message for the opening, if there is none.
        let has_opening =
            opening != ForOpening::Fold && conversation.opening_roles(server).next().is_some();
        let start = TestChat::of_opening(has_opening.then_some(SystemRole::System), has_tools);
        let mut later = Vec::new();
        let mut before = None;
        // Each run holds system messages, and then the one other message that follows them, if any.
        for run in conversation
            .rest
            .split_inclusive(|item| !matches!(item, Item::System(_)))
        {
            let after = run.last();
            let place = place_between(before, after);
            for item in run {
                if let Item::System(message) = item {
                    later.push(evidence.for_later(&start, message.role, place)?);
                }
            }
            before = after;
        }
        Ok(Self { opening, later })
    }
}

/// The place matters. Ollama's older templates show a system message only before a user's, and Mistral's only after one.
fn place_between(before: Option<&Item>, after: Option<&Item>) -> Place {
    match (before, after) {
        (Some(Item::Input(input)), _) if input.has_result() => Place::AfterResult,
        (Some(Item::Input(_)), _) => Place::AfterUser,
        (_, Some(Item::Input(_))) => Place::BetweenTurns,
        _ => Place::AfterReply,
    }
}
