//! JSON as spans of the original text. Nothing here builds a value or writes one out again.

mod error;
mod grammar;
mod items;
mod literal;
mod order;
mod scalars;
mod spelling;
mod splice;
mod tape;
mod tokens;
mod value;
mod whitespace;

pub use error::JsonError;
pub(crate) use grammar::{Fault, is_json, value_end};
pub(crate) use items::{BodyItem, read_fields};
pub(crate) use literal::{Literal, hex4, unicode_escape};
pub(crate) use scalars::{Scalar, each_scalar, number};
pub(crate) use spelling::{Spelling, quote};
pub(crate) use splice::{Patch, Splice, offset_in};
pub(crate) use tape::Tape;
pub(crate) use value::{Kind, Value};
pub(crate) use whitespace::{Checked, check_and_strip, is_space, strip_whitespace};

#[cfg(test)]
mod tests;
