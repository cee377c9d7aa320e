//! What a count says of whether Ollama dropped messages.
//!
//! It drops them from the front, and only while the rest is over the window. So the count, with the last message
//! that went, is over the window, and the count is short by all that went.

use super::figure::is_left_by_cut;
use super::shape::{Prefix, Shape};
use super::step::{Step, generous};

/// No template puts fewer tokens around a message.
const MIN_FRAME: u64 = 3;

/// Each message that may be dropped, as the totals before and after it.
fn droppable(shape: &Shape) -> impl Iterator<Item = (&Prefix, &Prefix)> {
    let pairs = shape.prefixes.iter().zip(shape.prefixes.iter().skip(1));
    pairs.take(shape.prefixes.len().saturating_sub(2))
}

/// Whether dropping messages can leave this count, in a window of at least this size.
pub(super) fn may_have_dropped(shape: &Shape, processed: u64, window: u64) -> bool {
    droppable(shape).any(|(before, after)| {
        after.opaque != before.opaque
            || processed + after.bytes.saturating_sub(before.bytes) > window
    })
}

/// Whether the count agrees only with a prompt that is whole.
pub(super) fn is_whole(shape: &Shape, step: Option<&Step>, processed: u64, window: u64) -> bool {
    let whole = shape.whole();
    let has_media = whole.opaque > whole.signed_thinking;
    if !has_media && shape.other_bytes + whole.bytes <= window {
        return true;
    }
    if is_left_by_cut(processed, window) {
        return false;
    }
    let may_be_last_to_go = |(before, after): &(&Prefix, &Prefix)| {
        let size = generous(
            after.bytes.saturating_sub(before.bytes),
            after.wide.saturating_sub(before.wide),
        );
        after.opaque - after.signed_thinking != before.opaque - before.signed_thinking
            || processed + size > window
    };
    let Some((before, gone)) = droppable(shape).find(may_be_last_to_go) else {
        return true;
    };
    // Of a very long conversation, the first messages are known only together.
    let gone = if gone.messages == before.messages + 1 {
        gone
    } else {
        before
    };
    let min_gone =
        gone.floor - gone.system_floor - gone.developer_floor + MIN_FRAME * gone.messages;
    step.and_then(Step::likely_most)
        .is_some_and(|most| processed + min_gone > most)
}
