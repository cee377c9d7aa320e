//! Finds the subschemas, by keyword. Keys of name maps are names; values of other keywords are data.

use super::references::References;
use crate::json::{Kind, Literal, Value};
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
    /// The name of the property that this describes, or whose elements it does.
    pub property: Option<Literal<'a>>,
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
        let mut schema = Self {
            root,
            nodes: Vec::new(),
            name_maps: Vec::new(),
            references: OnceCell::new(),
        };
        schema.walk(
            Node {
                value: root,
                place: Place::Root,
                property: None,
            },
            &mut Vec::new(),
        )?;
        Ok(schema)
    }

    pub fn references(&self) -> &References<'t, 'a> {
        self.references.get_or_init(|| References::find(self))
    }

    pub fn node(&self, id: usize) -> Option<Node<'t, 'a>> {
        self.nodes
            .binary_search_by_key(&id, |node| node.value.id())
            .ok()
            .map(|index| self.nodes[index])
    }

    pub fn definition_maps(&self) -> impl Iterator<Item = Value<'t, 'a>> {
        self.name_maps
            .iter()
            .filter(|map| map.place == Place::Definition)
            .map(|map| map.value)
    }

    fn walk(
        &mut self,
        node: Node<'t, 'a>,
        keys: &mut Vec<std::borrow::Cow<'a, str>>,
    ) -> Result<(), Reason> {
        let value = node.value;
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
        self.nodes.push(node);
        for (key, member) in value
            .members()
            .filter(|(_, member)| matches!(member.kind(), Kind::Object | Kind::Array))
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
                    let property = node
                        .property
                        .filter(|_| key.is("items") && member.kind() == Kind::Object);
                    member.one_or_many().try_for_each(|value| {
                        self.walk(
                            Node {
                                value,
                                place: Place::Other,
                                property,
                            },
                            keys,
                        )
                    })?;
                    continue;
                }
                _ => continue,
            };
            if member.kind() == Kind::Object {
                self.name_maps.push(Node {
                    value: member,
                    place: entries,
                    property: None,
                });
                for (name, value) in member.members() {
                    let property = (entries == Place::Property).then_some(name);
                    self.walk(
                        Node {
                            value,
                            place: entries,
                            property,
                        },
                        keys,
                    )?;
                }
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
