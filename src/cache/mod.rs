//! Tells why a provider's prompt cache missed.
//!
//! With [`Settings::watch_cache`](crate::Settings::watch_cache), each [`Verdict`](crate::cut::Verdict) has a
//! [`CacheVerdict`]. It compares the request with the one before it in its conversation.
//!
//! ```
//! use promptpress::cut::Detector;
//! use promptpress::{Format, Route, Settings};
//!
//! let detector = Detector::new(Settings::new().watch_cache(true));
//! let ask = |tools: &str, cached: u64| {
//!     let request = format!(r#"{{"tools":{tools},"messages":[{{"role":"user","content":"Hi"}}]}}"#);
//!     let mut watch = detector.begin(&Route::new(Format::OpenAiChat), request.as_bytes());
//!     watch.respond(200, []);
//!     watch.feed(format!(r#"{{"usage":{{"prompt_tokens":20950,"cached_tokens":{cached}}}}}"#).as_bytes());
//!     watch.finish().cache.clone().unwrap()
//! };
//!
//! ask(r#"[{"name":"a"},{"name":"b"}]"#, 20_000);
//! assert_eq!(
//!     ask(r#"[{"name":"b"},{"name":"a"}]"#, 0).to_string(),
//!     "the order of tools changed at tools[0]; 20,950 tokens were not read from the cache"
//! );
//! ```

mod budget;
mod byte_share;
mod change;
mod continuation;
mod conversations;
mod counts;
mod gain;
mod layout;
mod marking;
mod miss;
mod placing;
mod record;
mod starts;
mod verdict;
mod watch;

pub(crate) use conversations::Conversations;
#[cfg(feature = "cli")]
pub(crate) use gain::MarkerGain;
pub(crate) use gain::MarkerUse;
pub(crate) use layout::LayoutReader;
#[cfg(feature = "cli")]
pub(crate) use record::has_expired;
pub use verdict::{CacheVerdict, Miss, PrefixState};
pub(crate) use watch::{CacheWatch, MarkerPlan, Timing};
