//! The references in a schema, and what they point to.

use super::walk::{Outline, Place};
use crate::base::hash::HashMap;
use crate::json::{Kind, Value};
use std::borrow::Cow;

pub(super) struct Reference<'t, 'a> {
    /// The object or array that holds the string.
    pub holder: Value<'t, 'a>,
    /// Whether the string is the value of `$ref`, rather than one that only looks like a pointer.
    pub is_ref: bool,
    /// The id of the innermost definition that it stands in, or of the root.
    pub owner: usize,
    /// The ids from below the root down to the target.
    pub path: Vec<usize>,
}

pub(super) struct References<'t, 'a> {
    pub all: Vec<Reference<'t, 'a>>,
    /// Every `$ref` is a pointer into this schema, and nothing changes what pointers start from.
    pub complete: bool,
}

impl<'t, 'a> References<'t, 'a> {
    pub fn find(root: Value<'t, 'a>, outline: &Outline<'t, 'a>) -> Self {
        let moves_base = outline.subschemas.iter().any(|subschema| {
            let [id, old_id, dynamic, recursive] =
                subschema
                    .value
                    .fields(["$id", "id", "$dynamicRef", "$recursiveRef"]);
            let has_own_base =
                subschema.place != Place::Root && id.or(old_id).kind() == Kind::String;
            has_own_base || dynamic.exists() || recursive.exists()
        });
        let found = Self {
            all: Vec::new(),
            complete: !moves_base,
        };
        let mut search = ReferenceSearch {
            root,
            outline,
            members: HashMap::default(),
            found,
        };
        search.scan(root, root.id());
        search.found
    }
}

struct ReferenceSearch<'s, 't, 'a> {
    root: Value<'t, 'a>,
    outline: &'s Outline<'t, 'a>,
    /// The children of each container that a pointer has passed, by name, so that the time stays linear.
    members: HashMap<usize, HashMap<Cow<'a, str>, Value<'t, 'a>>>,
    found: References<'t, 'a>,
}

impl<'t, 'a> ReferenceSearch<'_, 't, 'a> {
    fn scan(&mut self, holder: Value<'t, 'a>, owner: usize) {
        for value in holder.values() {
            let Some(literal) = value.literal() else {
                let is_definition = self
                    .outline
                    .find(value.id())
                    .is_some_and(|subschema| subschema.place == Place::Definition);
                self.scan(value, if is_definition { value.id() } else { owner });
                continue;
            };
            let is_ref = holder.kind() == Kind::Object && value.key().is("$ref");
            if !is_ref && !literal.0.starts_with(['#', '\\']) {
                continue;
            }
            match self.resolve(&literal.decode_lossy()) {
                Some(path) => self.found.all.push(Reference {
                    holder,
                    is_ref,
                    owner,
                    path,
                }),
                None => self.found.complete &= !is_ref,
            }
        }
    }

    fn resolve(&mut self, reference: &str) -> Option<Vec<usize>> {
        let pointer = percent_decode(reference.strip_prefix('#')?)?;
        if pointer.is_empty() {
            return Some(Vec::new());
        }
        let mut at = self.root;
        let steps = pointer.strip_prefix('/')?.split('/').map(|step| {
            let children = self.members.entry(at.id()).or_insert_with(|| {
                let elements = at
                    .elements()
                    .enumerate()
                    .map(|(index, value)| (index.to_string().into(), value));
                at.members()
                    .map(|(key, value)| (key.decode_lossy(), value))
                    .chain(elements)
                    .collect()
            });
            at = *children.get(&*step.replace("~1", "/").replace("~0", "~"))?;
            Some(at.id())
        });
        steps.collect()
    }
}

fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
        bytes.extend_from_slice(&piece.as_bytes()[2..]);
    }
    String::from_utf8(bytes).ok()
}
