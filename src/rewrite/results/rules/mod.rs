//! One file for each rule. `json_whitespace` and `json_in_text` are the work of `json`'s own check.

pub(super) mod changes_only;
pub(super) mod derived_columns;
pub(super) mod grouped_lines;
pub(super) mod gutter_padding;
pub(super) mod indentation;
pub(super) mod lifted_output;
pub(super) mod line_prefixes;
pub(super) mod repeated_results;
pub(super) mod tables;
pub(super) mod terminal_codes;
pub(super) mod text_wrappers;
pub(super) mod trailing_blanks;
pub(super) mod unicode_escapes;
