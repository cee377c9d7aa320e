//! Repairs a body's system messages. The same body and evidence give the same bytes.
//!
//! A folded message goes into a neighbour, and becomes a user's turn only where it has none. A turn of its own would make
//! Qwen's templates drop the reasoning before it, and Mistral's refuse two user turns in a row.

use super::plan::{Evidence, ForLater, ForOpening, Plan};
use crate::json::Tape;
use crate::rewrite::Repairs;
use crate::wire::{
    self, Conversation, ConversationEditor, Item, Route, ServerKind, Side, SystemMessage, TestChat,
    TextHolder,
};

#[derive(Default)]
pub(crate) struct Repaired {
    /// `None` if nothing had to change.
    pub body: Option<String>,
    pub repairs: Repairs,
    /// No message is left that the template would spoil.
    pub is_whole: bool,
}

/// Fails with a chat that the server must render first. A body stays as it is, and is not whole, if a message is
/// malformed, if the server holds a part of the conversation, or if it is over a limit.
pub(crate) fn repair(
    route: &Route,
    body: &[u8],
    server: ServerKind,
    evidence: &Evidence,
) -> Result<Repaired, TestChat> {
    let text = wire::text(body).unwrap_or_default();
    let mut tape = Tape::default();
    let Some(conversation) = tape
        .parse(text)
        .ok()
        .and_then(|whole| Conversation::read(route, whole))
    else {
        return Ok(Repaired::default());
    };
    let plan = Plan::choose(&conversation, server, evidence)?;
    let mut repairer = Repairer {
        editor: ConversationEditor::new(&conversation, text),
        repairs: Repairs {
            billing_line: conversation.billing_lines > 0,
            ..Repairs::default()
        },
        is_whole: true,
        input_before: None,
        folded: Vec::new(),
        first_folded: None,
    };
    repairer.repair_opening(&conversation, server, plan.opening);
    let mut later = plan.later.into_iter();
    for item in &conversation.rest {
        match item {
            Item::System(message) => {
                repairer.repair_later(message, later.next().unwrap_or(ForLater::Keep))
            }
            Item::Input(holder) => repairer.keep(Some(*holder)),
            Item::Other => repairer.keep(None),
        }
    }
    repairer.place_folded(None);
    let spliced = repairer.editor.finish().finish();
    Ok(spliced.map_or_else(
        |_| Repaired::default(),
        |body| Repaired {
            body,
            repairs: repairer.repairs,
            is_whole: repairer.is_whole,
        },
    ))
}

struct Repairer<'c, 't, 'a> {
    editor: ConversationEditor<'c, 't, 'a>,
    repairs: Repairs,
    is_whole: bool,
    /// The latest message that stays, if that is a user's or a result.
    input_before: Option<TextHolder<'t, 'a>>,
    /// The texts that have been folded since the latest message that stays, each within its tags.
    folded: Vec<String>,
    /// The first of their messages. It is removed unless it is needed as a user's turn.
    first_folded: Option<&'c SystemMessage<'t, 'a>>,
}

impl<'c, 't, 'a> Repairer<'c, 't, 'a> {
    fn repair_opening(
        &mut self,
        conversation: &'c Conversation<'t, 'a>,
        server: ServerKind,
        repair: ForOpening,
    ) {
        let messages = conversation.opening.iter();
        let texts: Option<Vec<&[&str]>> = messages
            .clone()
            .map(|message| message.texts.as_deref())
            .collect();
        match (repair, texts, &conversation.field_texts) {
            (ForOpening::Join, Some(texts), Some(_)) => {
                self.repairs.joined = conversation.opening_roles(server).count();
                self.editor
                    .join_opening(&ConversationEditor::join(texts.concat()));
            }
            (ForOpening::Fold, Some(texts), Some(field_texts)) => {
                self.editor.remove_field();
                self.add_folded(field_texts);
                for (message, texts) in messages.zip(texts) {
                    self.fold(message, texts);
                }
            }
            _ => {
                self.is_whole = repair == ForOpening::Keep;
                self.editor.drop_billing_line();
            }
        }
    }

    fn repair_later(&mut self, message: &'c SystemMessage<'t, 'a>, repair: ForLater) {
        match (repair, &message.texts) {
            (ForLater::Keep, _) => {}
            (_, None) => self.is_whole = false,
            (ForLater::Rename, Some(_)) => {
                self.repairs.renamed += 1;
                self.editor.rename_to_system(message);
            }
            (ForLater::Fold, Some(texts)) => return self.fold(message, texts),
        }
        self.keep(None);
    }

    /// Takes a message that stays. It is `input` if it is a user's or a result.
    fn keep(&mut self, input: Option<TextHolder<'t, 'a>>) {
        self.place_folded(input);
        self.input_before = input;
    }

    fn fold(&mut self, message: &'c SystemMessage<'t, 'a>, texts: &[&str]) {
        self.repairs.folded += 1;
        self.add_folded(texts);
        match self.first_folded {
            Some(_) => self.editor.remove(message),
            None => self.first_folded = Some(message),
        }
    }

    /// Nothing is escaped, since a model reads these tags and no parser does.
    fn add_folded(&mut self, texts: &[&str]) {
        let text = ConversationEditor::join(texts.iter().copied());
        if !text.is_empty() {
            self.folded
                .push(format!(r"<system-reminder>\n{text}\n</system-reminder>"));
        }
    }

    /// `input_after` is the next message that stays, if that is a user's or a result.
    fn place_folded(&mut self, input_after: Option<TextHolder>) {
        let Some(first) = self.first_folded.take() else {
            return;
        };
        let text = ConversationEditor::join(self.folded.iter().map(String::as_str));
        self.folded.clear();
        match (self.input_before, input_after) {
            _ if text.is_empty() => {}
            (Some(before), _) => self.editor.add_text(before, Side::End, &text),
            (None, Some(after)) => self.editor.add_text(after, Side::Start, &text),
            (None, None) => return self.editor.replace_by_user_message(first, &text),
        }
        self.editor.remove(first);
    }
}
