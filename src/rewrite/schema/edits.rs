//! Edits to values on a tape, and the text that they give. All other bytes stay, whitespace included.

use crate::json::{self, Kind, Literal, Spelling, Value, offset_in};
use std::collections::BTreeMap;

enum Edit {
    Drop,
    Value(String),
    /// Stands for the key too.
    Members(String),
}

#[derive(Default)]
pub(super) struct Edits(BTreeMap<usize, Edit>);

impl Edits {
    /// Drops a member of an object.
    pub fn drop(&mut self, member: Value) {
        if member.exists() {
            self.0.insert(member.id(), Edit::Drop);
        }
    }

    pub fn replace(&mut self, value: Value, json: String) {
        self.0.insert(value.id(), Edit::Value(json));
    }

    /// Puts one or more members, without braces, in the place of a member.
    pub fn replace_member(&mut self, member: Value, members: String) {
        self.0.insert(member.id(), Edit::Members(members));
    }

    /// Gives a string another text.
    pub fn replace_text(&mut self, string: Value, new: &str) {
        let spelling = Spelling::of(string.literal().unwrap_or(Literal("")));
        self.replace(string, json::quote(new, spelling));
    }

    /// The edited text of `root`, or `None` if there is no edit.
    pub fn apply(&self, root: Value) -> Option<String> {
        (!self.0.is_empty()).then(|| {
            let mut out = String::with_capacity(root.raw().len());
            self.write(root, &mut out);
            out
        })
    }

    fn write(&self, value: Value, out: &mut String) {
        let raw = value.raw();
        match self.0.range(value.ids()).next() {
            None => return out.push_str(raw),
            Some((&id, Edit::Value(json))) if id == value.id() => return out.push_str(json),
            Some(_) => {}
        }
        let mut read = 0;
        let mut opening = None;
        let mut wrote_one = false;
        for child in value.values() {
            let start = offset_in(raw, child.raw());
            let head = if value.kind() == Kind::Object {
                offset_in(raw, child.key().0) - 1
            } else {
                start
            };
            // The first child that stays follows the bracket, not a comma.
            let gap = &raw[read..head];
            let first_gap = *opening.get_or_insert(gap);
            read = start + child.raw().len();
            if matches!(self.0.get(&child.id()), Some(Edit::Drop)) {
                continue;
            }
            out.push_str(if wrote_one { gap } else { first_gap });
            wrote_one = true;
            if let Some(Edit::Members(members)) = self.0.get(&child.id()) {
                out.push_str(members);
            } else {
                out.push_str(&raw[head..start]);
                self.write(child, out);
            }
        }
        out.push_str(if wrote_one { &raw[read..] } else { "{}" });
    }
}
