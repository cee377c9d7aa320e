//! One file for each rule. `json_whitespace` and `json_in_text` are the work of `json`'s own check.

pub(super) mod envelopes;
pub(super) mod lifted_text;
pub(super) mod nested_json;
pub(super) mod path_prefixes;
pub(super) mod repeated_lines;
pub(super) mod repeated_passages;
pub(super) mod repeated_results;
pub(super) mod tables;
pub(super) mod terminal_colour;
pub(super) mod trailing_blanks;
pub(super) mod unicode_escapes;
