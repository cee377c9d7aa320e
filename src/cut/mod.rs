//! Tells when a server cut the prompt in silence.
//!
//! A response states how many tokens the prompt had. That count is exact, but describes the prompt
//! after the cut. So a request was cut when the count is under a lower bound of what the request
//! held. A [`Detector`] does all of it, without I/O:
//!
//! ```
//! use promptpress::cut::Detector;
//! use promptpress::{Format, Route};
//!
//! let request = format!(r#"{{"model":"m","prompt":"{}"}}"#, "one more word ".repeat(2000));
//! let mut watch = Detector::default().begin(&Route::new(Format::Ollama), request.as_bytes());
//! watch.respond(200, []);
//! watch.feed(br#"{"done":true,"prompt_eval_count":4096}"#);
//!
//! let verdict = watch.finish();
//! assert!(verdict.is_cut());
//! assert_eq!(verdict.window, Some(4096));
//! ```
//!
//! A host that has the count already, and knows its conversations, can use the parts: [`floor`],
//! [`Shape`], [`Anchor`] and [`judge`].

mod anchor;
mod bounds;
mod detector;
mod effects;
mod evidence;
mod figure;
#[cfg(feature = "cli")]
mod findings;
mod floor;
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
pub use detector::Detector;
#[cfg(feature = "cli")]
pub(crate) use effects::Basis;
pub(crate) use effects::{Unaided, WindowEffects};
#[cfg(feature = "cli")]
pub(crate) use findings::Findings;
pub use floor::{Floor, floor};
pub(crate) use judging::Finality;
pub(crate) use rule::Stated;
pub use rule::judge;
pub use shape::Shape;
#[cfg(feature = "tokenizer")]
pub use tokenizer::TokenizerFloor;
pub use verdict::{Bound, CutError, Evidence, Outcome, Part, Verdict};

// Users look for these here.
pub use crate::base::doubt::Doubt;
pub use crate::base::notice::Notice;
pub use crate::exchange::Watch;
