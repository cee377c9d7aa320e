//! All that a rule may know of a schema besides its text: the profile, the tool and the dialect.

use crate::settings::profile::ProfileSpec;
use crate::settings::rules::Rules;
use crate::wire::Dialect;

/// What the rules know besides the schema.
#[derive(Clone, Copy)]
pub(crate) struct ToolContext<'a> {
    pub rules: Rules,
    pub max_description_chars: usize,
    pub dialect: Dialect,
    pub name: &'a str,
    pub description: &'a str,
}

impl<'a> ToolContext<'a> {
    pub fn new(spec: &ProfileSpec, name: &'a str, description: &'a str) -> Self {
        Self {
            rules: spec.rules,
            max_description_chars: spec.max_description_chars,
            dialect: Dialect::default(),
            name,
            description,
        }
    }
}
