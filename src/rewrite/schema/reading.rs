//! One reading of a schema, which the rules share.

use super::references::References;
use super::walk::{Outline, Place, Subschema};
use crate::base::reason::Reason;
use crate::json::Value;
use std::cell::OnceCell;

pub(super) struct Schema<'t, 'a> {
    pub root: Value<'t, 'a>,
    outline: Outline<'t, 'a>,
    /// Found when a rule first asks, since few schemas need them.
    references: OnceCell<References<'t, 'a>>,
}

impl<'t, 'a> Schema<'t, 'a> {
    pub fn read(root: Value<'t, 'a>) -> Result<Self, Reason> {
        Ok(Self {
            root,
            outline: Outline::of(root)?,
            references: OnceCell::new(),
        })
    }

    pub fn subschemas(&self) -> &[Subschema<'t, 'a>] {
        &self.outline.subschemas
    }

    pub fn subschema(&self, id: usize) -> Option<Subschema<'t, 'a>> {
        self.outline.find(id)
    }

    /// The objects that map names to subschemas.
    pub fn name_maps(&self) -> impl Iterator<Item = Value<'t, 'a>> {
        self.outline.name_maps.iter().map(|(map, _)| *map)
    }

    pub fn definition_maps(&self) -> impl Iterator<Item = Value<'t, 'a>> {
        let maps = self.outline.name_maps.iter();
        maps.filter(|(_, place)| *place == Place::Definition)
            .map(|(map, _)| *map)
    }

    pub fn references(&self) -> &References<'t, 'a> {
        self.references
            .get_or_init(|| References::find(self.root, &self.outline))
    }
}
