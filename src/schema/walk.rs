//! Finds the subschemas, by keyword. Keys of name maps are names; values of other keywords are data.

use super::references::References;
use crate::json::{Kind, Value};
use crate::reason::Reason;
use std::cell::OnceCell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Root,
    Property,
    Definition,
    Other,
}

/// A subschema that is an object.
#[derive(Clone, Copy)]
pub(super) struct Node<'t, 'a> {
    pub value: Value<'t, 'a>,
    pub place: Place,
}

pub(super) struct Schema<'t, 'a> {
    pub root: Value<'t, 'a>,
    /// In text order, and so in the order of their ids.
    pub nodes: Vec<Node<'t, 'a>>,
    /// The objects that map names to subschemas, each with the place that its entries have.
    pub name_maps: Vec<Node<'t, 'a>>,
    references: OnceCell<References<'t, 'a>>,
}

impl<'t, 'a> Schema<'t, 'a> {
    pub fn read(root: Value<'t, 'a>) -> Result<Self, Reason> {
        let mut schema = Self { root, nodes: Vec::new(), name_maps: Vec::new(), references: OnceCell::new() };
        schema.walk(root, Place::Root, &mut Vec::new())?;
        Ok(schema)
    }

    pub fn references(&self) -> &References<'t, 'a> {
        self.references.get_or_init(|| References::find(self))
    }

    pub fn node(&self, id: usize) -> Option<Node<'t, 'a>> {
        self.nodes.binary_search_by_key(&id, |node| node.value.id()).ok().map(|index| self.nodes[index])
    }

    pub fn definition_maps(&self) -> impl Iterator<Item = Value<'t, 'a>> {
        self.name_maps.iter().filter(|map| map.place == Place::Definition).map(|map| map.value)
    }

    fn walk(
        &mut self,
        value: Value<'t, 'a>,
        place: Place,
        keys: &mut Vec<std::borrow::Cow<'a, str>>,
    ) -> Result<(), Reason> {
        if value.kind() != Kind::Object {
            return Ok(());
        }
        // Dropping one of two equal keywords could change which of them counts.
        keys.clear();
        keys.extend(value.members().map(|(key, _)| key.decode_lossy()));
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Reason::Malformed);
        }
        self.nodes.push(Node { value, place });
        for (key, member) in
            value.members().filter(|(_, member)| matches!(member.kind(), Kind::Object | Kind::Array))
        {
            let entries = match &*key.decode_lossy() {
                "properties" => Place::Property,
                "$defs" | "definitions" => Place::Definition,
                "patternProperties" | "dependentSchemas" | "dependencies" => Place::Other,
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "allOf"
                | "anyOf"
                | "oneOf"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contentSchema" => {
                    member.one_or_many().try_for_each(|inner| self.walk(inner, Place::Other, keys))?;
                    continue;
                }
                _ => continue,
            };
            if member.kind() == Kind::Object {
                self.name_maps.push(Node { value: member, place: entries });
                member.values().try_for_each(|entry| self.walk(entry, entries, keys))?;
            }
        }
        Ok(())
    }
}

/// Keywords that say nothing about which values are accepted.
pub(super) fn is_annotation(keyword: &str) -> bool {
    matches!(
        keyword,
        "description"
            | "title"
            | "default"
            | "examples"
            | "$comment"
            | "deprecated"
            | "readOnly"
            | "writeOnly"
    )
}
