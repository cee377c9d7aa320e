//! The fixed limits. They decide output bytes. docs/limits.md lists them.

/// Nesting inside one message, tool or schema. Walks recurse no deeper, which suits small thread stacks.
pub(crate) const MAX_ITEM_DEPTH: usize = 128;
/// Keys and values that are recorded of one schema, or of one result's JSON.
pub(crate) const MAX_ITEM_VALUES: usize = 1 << 20;
/// Nesting of the JSON inside a result's text.
pub(crate) const MAX_RESULT_DEPTH: usize = 512;
/// Bytes of one schema, or of one tool's description.
pub(crate) const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// Tools that are minified in one request.
pub(crate) const MAX_TOOLS: usize = 10_000;
/// Bytes of a call's name or id, which are read again for each of its results.
pub(crate) const MAX_NAME_BYTES: usize = 4096;
/// Rounds after which an item that still changes is left as it was.
pub(crate) const MAX_ROUNDS: usize = 32;
