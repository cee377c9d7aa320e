//! Runs the schema rules.
//!
//! A rule marks edits on one reading of the schema. The edits are spliced in, and the result is
//! read again until nothing changes, which makes any set of rules idempotent. The lossy rules then
//! run once.

use super::context::ToolContext;
use super::edits::Edits;
use super::reading::Schema;
use super::{annotations, definitions, dialect, inline, lossy, parameter_list, prose, structure};
use crate::base::limits::{MAX_ROUNDS, MAX_SCHEMA_BYTES};
use crate::base::reason::Reason;
use crate::json::{Kind, Tape};
use crate::settings::rules::Rule;

/// The parts of a tool that changed.
#[derive(Default)]
pub(crate) struct ToolChanges {
    pub description: Option<String>,
    pub schema: Option<String>,
}

type Family = fn(&Schema, &ToolContext, &mut Edits);

/// In each round, the first stage that finds something to do is applied. The families of one stage never edit
/// the same value.
const STAGES: &[&[Family]] = &[
    &[
        annotations::tidy,
        definitions::prune,
        dialect::drop_if_needless,
        structure::drop_null_defaults,
    ],
    &[structure::merge_nullable],
    &[inline::inline],
];

/// `schema` is well-formed JSON, or empty for a tool that has none.
pub(crate) fn minify(
    schema: &str,
    context: ToolContext,
    tape: &mut Tape,
) -> Result<ToolChanges, Reason> {
    if schema.len().max(context.description.len()) > MAX_SCHEMA_BYTES {
        return Err(Reason::TooLarge);
    }
    let schema = if schema.is_empty() { "true" } else { schema };
    let original = context.description;
    let mut changes = ToolChanges {
        description: prose::tidy(original, context.rules),
        schema: None,
    };
    for _ in 0..MAX_ROUNDS {
        let description = changes.description.as_deref().unwrap_or(original);
        let now = ToolContext {
            description,
            ..context
        };
        let root = tape.parse(changes.schema.as_deref().unwrap_or(schema))?;
        if !matches!(root.kind(), Kind::Object | Kind::Bool) {
            return Err(Reason::Malformed);
        }
        let read = Schema::read(root)?;
        if let Some(next) = STAGES.iter().find_map(|stage| run(stage, &read, &now)) {
            changes.schema = Some(next);
            continue;
        }
        if context.rules.has(Rule::RepeatedArgs)
            && let Some(shorter) = parameter_list::prune(description, root)
        {
            changes.description = prose::tidy(&shorter, context.rules).or(Some(shorter));
            continue;
        }
        if let Some(last) = run(&[lossy::shorten_descriptions], &read, &now) {
            changes.schema = Some(last);
        }
        if context.rules.has(Rule::DescriptionCap)
            && let Some(capped) = lossy::cap(description, context.max_description_chars)
        {
            changes.description = Some(capped);
        }
        return Ok(changes);
    }
    Err(Reason::TooDeep)
}

fn run(stage: &[Family], schema: &Schema, context: &ToolContext) -> Option<String> {
    let mut edits = Edits::default();
    stage
        .iter()
        .for_each(|family| family(schema, context, &mut edits));
    edits.apply(schema.root)
}
