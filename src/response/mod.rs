//! Reads the prompt's size from a response of any format and framing, in bounded memory. Only
//! `edit` changes a response.

mod edit;
mod ending;
mod event_stream;
mod events;
mod framing;
mod head;
mod overflow;
mod scanner;
mod skim;
mod thinking;
mod whole_events;

pub(crate) use edit::UsageFilter;
pub(crate) use ending::{Ending, Usage};
pub(crate) use head::ResponseHead;
pub(crate) use scanner::ResponseScanner;
pub(crate) use whole_events::WholeEvents;
