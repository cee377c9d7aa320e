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
mod splitter;
mod thinking;

pub(crate) use edit::ResponseEditor;
pub(crate) use ending::{BilledTokens, Ending, Rejection, Usage};
pub(crate) use head::ResponseHead;
pub(crate) use overflow::classify;
pub(crate) use scanner::ResponseScanner;
