//! Tells a cut from a request's shape and the prompt size that the response states.

mod anchor;
mod bounds;
mod evidence;
mod figure;
mod floor;
mod forecast;
mod judging;
mod omission;
mod rule;
mod shape;
mod shape_reader;
mod step;
mod store;
mod system;
mod text;
#[cfg(feature = "tokenizer")]
mod tokenizer;
mod verdict;
mod windows;

pub use anchor::Anchor;
pub use floor::{Floor, floor};
pub(crate) use forecast::Forecast;
pub(crate) use judging::{CutJudge, Finality};
pub(crate) use rule::Stated;
pub use rule::judge;
pub use shape::Shape;
pub(crate) use shape_reader::ShapeReader;
#[cfg(feature = "tokenizer")]
pub use tokenizer::TokenizerFloor;
pub use verdict::{Bound, CutError, Evidence, Outcome, Part, Verdict};
