use crate::rules::Rules;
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
