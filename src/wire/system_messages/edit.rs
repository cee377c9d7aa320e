//! The edits that move a conversation's system messages. Each text that they take is written as in JSON.

use super::conversation::{
    Conversation, SystemMessage, TextHolder, is_result_block, is_text_block,
};
use crate::json::{Kind, Splice, Value};

const BLANK_LINE: &str = r"\n\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Start,
    End,
}

pub(crate) struct ConversationEditor<'c, 't, 'a> {
    conversation: &'c Conversation<'t, 'a>,
    splice: Splice<'a>,
    removed: Vec<Value<'t, 'a>>,
}

impl<'c, 't, 'a> ConversationEditor<'c, 't, 'a> {
    /// `body` is what the conversation was read from.
    pub fn new(conversation: &'c Conversation<'t, 'a>, body: &'a str) -> Self {
        Self {
            conversation,
            splice: Splice::new(body),
            removed: Vec::new(),
        }
    }

    /// One text, with a blank line between those that are not empty.
    pub fn join<'x>(texts: impl IntoIterator<Item = &'x str>) -> String {
        let texts: Vec<&str> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        texts.join(BLANK_LINE)
    }

    pub fn remove(&mut self, message: &SystemMessage<'t, 'a>) {
        self.removed.push(message.value);
    }

    pub fn rename_to_system(&mut self, message: &SystemMessage) {
        let role = message.value.member("role");
        self.splice.replace(role.raw(), r#""system""#);
    }

    pub fn replace_by_user_message(&mut self, message: &SystemMessage, text: &str) {
        let kind = match self.conversation.api.has_typed_items {
            true => r#""type":"message","#,
            false => "",
        };
        let user = format!(r#"{{{kind}"role":"user","content":"{text}"}}"#);
        self.splice.replace(message.value.raw(), &user);
    }

    /// Adds to the holder's first or last text, with a blank line between. No byte of that changes.
    pub fn add_text(&mut self, holder: TextHolder, side: Side, text: &str) {
        let content = holder.object.member(holder.key);
        if content.exists() {
            self.add_to_content(content, side, text);
        } else {
            let member = format!(r#""{}":"{text}""#, holder.key);
            self.splice.add_member(holder.object.raw(), &member);
        }
    }

    fn add_to_content(&mut self, content: Value, side: Side, text: &str) {
        if content.kind() == Kind::Array {
            return self.add_to_blocks(content, side, text);
        }
        let own = content.literal().unwrap_or_default().0;
        match side {
            _ if own.is_empty() => self.splice.replace(content.raw(), &format!(r#""{text}""#)),
            Side::Start => self.splice.replace(&own[..0], &[text, BLANK_LINE].concat()),
            Side::End => self
                .splice
                .replace(&own[own.len()..], &[BLANK_LINE, text].concat()),
        }
    }

    fn add_to_blocks(&mut self, blocks: Value, side: Side, text: &str) {
        let mut with_text = blocks
            .elements()
            .filter(|&block| is_text_block(block) || is_result_block(block));
        let nearest = match side {
            Side::Start => with_text.next(),
            Side::End => with_text.last(),
        };
        if let Some(object) = nearest {
            let key = if is_text_block(object) {
                "text"
            } else {
                "content"
            };
            return self.add_text(TextHolder { object, key }, side, text);
        }
        let kind = self.conversation.api.text_type.unwrap_or_default();
        let block = format!(r#"{{"type":"{kind}","text":"{text}"}}"#);
        let raw = blocks.raw();
        match side {
            _ if blocks.elements().next().is_none() => self.splice.replace(&raw[1..1], &block),
            Side::Start => self.splice.replace(&raw[1..1], &format!("{block},")),
            Side::End => self
                .splice
                .replace(&raw[raw.len() - 1..][..0], &format!(",{block}")),
        }
    }

    /// Makes the opening one `system` message: the field if there is one, and else the first message. `text` is that of
    /// the opening's messages. It drops the billing line too.
    pub fn join_opening(&mut self, text: &str) {
        let Conversation {
            api,
            list,
            field,
            opening,
            ..
        } = self.conversation;
        let quoted = format!(r#""{text}""#);
        let mut messages = opening.iter();
        if self.conversation.has_only_billing_lines() {
            self.splice.replace(field.raw(), &quoted);
        } else if field.exists() {
            self.drop_billing_line();
            if !text.is_empty() {
                self.add_to_content(*field, Side::End, text);
            }
        } else if let Some(key) = api.field.filter(|_| api.needs_field) {
            self.splice
                .add_member_before(*list, &format!(r#""{key}":{quoted}"#));
        } else if let Some(first) = messages.next() {
            self.rename_to_system(first);
            match first.value.member("content") {
                content if content.exists() => self.splice.replace(content.raw(), &quoted),
                _ => self
                    .splice
                    .add_member(first.value.raw(), &format!(r#""content":{quoted}"#)),
            }
        }
        self.removed.extend(messages.map(|message| message.value));
    }

    pub fn drop_billing_line(&mut self) {
        if self.conversation.has_only_billing_lines() {
            return self.remove_field();
        }
        let Conversation {
            field,
            billing_lines,
            ..
        } = self.conversation;
        let lines: Vec<Value> = field.elements().take(*billing_lines).collect();
        self.splice.remove_elements(*field, &lines);
    }

    /// With any billing line in it.
    pub fn remove_field(&mut self) {
        if self.conversation.field.exists() {
            self.splice.remove_member(self.conversation.field);
        }
    }

    pub fn finish(mut self) -> Splice<'a> {
        self.removed.sort_unstable_by_key(|message| message.id());
        self.splice
            .remove_elements(self.conversation.list, &self.removed);
        self.splice
    }
}
