//! Finds the subschemas, by keyword. Keys of name maps are names; values of other keywords are data.

use crate::base::reason::Reason;
use crate::json::{Kind, Literal, Value};
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Root,
    Property,
    Definition,
    Other,
}

/// A subschema that is an object.
#[derive(Clone, Copy)]
pub(super) struct Subschema<'t, 'a> {
    pub value: Value<'t, 'a>,
    pub place: Place,
    /// The name of the property that this describes, or whose elements it does.
    pub property: Option<Literal<'a>>,
}

#[derive(Default)]
pub(super) struct Outline<'t, 'a> {
    /// In text order, and so in the order of their ids.
    pub subschemas: Vec<Subschema<'t, 'a>>,
    /// The objects that map names to subschemas, each with the place that its entries have.
    pub name_maps: Vec<(Value<'t, 'a>, Place)>,
    /// Room for sorting one subschema's keywords.
    keywords: Vec<Cow<'a, str>>,
}

/// What a keyword's value is.
enum KeywordValue {
    Data,
    /// One subschema, or a list of them.
    Subschemas,
    NameMap(Place),
}

impl KeywordValue {
    fn of(keyword: &str) -> Self {
        match keyword {
            "properties" => Self::NameMap(Place::Property),
            "$defs" | "definitions" => Self::NameMap(Place::Definition),
            "patternProperties" | "dependentSchemas" | "dependencies" => {
                Self::NameMap(Place::Other)
            }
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
            | "contentSchema" => Self::Subschemas,
            _ => Self::Data,
        }
    }
}

impl<'t, 'a> Outline<'t, 'a> {
    pub fn of(root: Value<'t, 'a>) -> Result<Self, Reason> {
        let mut outline = Self::default();
        outline.walk(root, Place::Root, None)?;
        Ok(outline)
    }

    pub fn find(&self, id: usize) -> Option<Subschema<'t, 'a>> {
        let index = self
            .subschemas
            .binary_search_by_key(&id, |subschema| subschema.value.id());
        Some(self.subschemas[index.ok()?])
    }

    fn walk(
        &mut self,
        value: Value<'t, 'a>,
        place: Place,
        property: Option<Literal<'a>>,
    ) -> Result<(), Reason> {
        if value.kind() != Kind::Object {
            return Ok(());
        }
        // Dropping one of two equal keywords could change which of them counts.
        if self.repeats_keyword(value) {
            return Err(Reason::Malformed);
        }
        self.subschemas.push(Subschema {
            value,
            place,
            property,
        });
        for (keyword, member) in value.members() {
            let is_object = member.kind() == Kind::Object;
            if !is_object && member.kind() != Kind::Array {
                continue;
            }
            match KeywordValue::of(&keyword.decode_lossy()) {
                KeywordValue::Subschemas if is_object && keyword.is("items") => {
                    self.walk(member, Place::Other, property)?
                }
                KeywordValue::Subschemas => {
                    for inner in member.one_or_many() {
                        self.walk(inner, Place::Other, None)?;
                    }
                }
                KeywordValue::NameMap(place) if is_object => {
                    self.name_maps.push((member, place));
                    for (name, inner) in member.members() {
                        self.walk(inner, place, (place == Place::Property).then_some(name))?;
                    }
                }
                KeywordValue::NameMap(_) | KeywordValue::Data => {}
            }
        }
        Ok(())
    }

    fn repeats_keyword(&mut self, subschema: Value<'t, 'a>) -> bool {
        self.keywords.clear();
        self.keywords
            .extend(subschema.members().map(|(key, _)| key.decode_lossy()));
        // Lengths differ more often than not, and cost less to compare.
        self.keywords.sort_unstable_by(|one, other| {
            one.len().cmp(&other.len()).then_with(|| one.cmp(other))
        });
        self.keywords.windows(2).any(|pair| pair[0] == pair[1])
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
