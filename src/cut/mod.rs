//! Tells when a server cut the prompt in silence.
//!
//! A server's usage figure is exact, but describes the prompt after the cut. So a request was cut when that
//! figure is under a lower bound of what the request held. A [`Detector`] does all of it, without I/O:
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
//! A host that has the figure already, and knows its conversations, can use the parts: [`floor`], [`Shape`],
//! [`Anchor`] and [`judge`].

mod anchor;
mod ask;
mod detector;
mod floor;
mod response;
mod rule;
mod shape;
mod store;
mod system;
#[cfg(feature = "tokenizer")]
mod tokenizer;
mod verdict;

pub use anchor::Anchor;
pub use detector::{Detector, Watch};
pub use floor::{Floor, floor};
pub use rule::judge;
pub use shape::Shape;
#[cfg(feature = "tokenizer")]
pub use tokenizer::TokenizerFloor;
pub use verdict::{Bound, CutError, Doubt, Evidence, Outcome, Verdict};

/// Hashes `bytes` onto an earlier hash. These hashes never leave the process, and a seed of its own keeps
/// clients from making two texts collide.
fn hash(earlier: u64, bytes: &[u8]) -> u64 {
    use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};
    use std::hash::BuildHasher;
    static SECRETS: std::sync::LazyLock<RapidSecrets> = std::sync::LazyLock::new(|| {
        RapidSecrets::seed(std::hash::RandomState::new().hash_one(0u8))
    });
    mix(earlier, rapidhash_v3_seeded(bytes, &SECRETS))
}

fn mix(a: u64, b: u64) -> u64 {
    rapidhash::v3::rapidhash_v3(&((u128::from(a) << 64) | u128::from(b)).to_le_bytes())
}
