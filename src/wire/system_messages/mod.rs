//! A request's `system` and `developer` messages: where they stand, and the edits that move them.
//!
//! "System message" means either role here. The *opening* is those that stand before any other message, with the field
//! `instructions` or `system` first. All others are *later* ones.

mod api;
mod conversation;
mod edit;
mod outline;
mod test_chat;

pub(crate) use conversation::{Conversation, Item, SystemMessage, SystemRole, TextHolder};
pub(crate) use edit::{ConversationEditor, Side};
pub(crate) use outline::SystemOutline;
pub(crate) use test_chat::{Place, TestChat};
