//! The starts of a request, which requests of other conversations may have too.

use super::layout::{PrefixEnd, PromptLayout};
use crate::base::hash::mix;
use crate::wire::{self, Role};

/// How many of a request's first messages, and of their first blocks, may be shared with another conversation.
const MAX_SHARED_MESSAGES: usize = 4;
const MAX_SHARED_BLOCKS: usize = 8;

/// Each start's key and end, from the shortest.
pub(super) fn starts(layout: &PromptLayout, body: &[u8]) -> Vec<(u64, PrefixEnd)> {
    let history_start = layout.history_start();
    let mut key = mix(layout.upstream, layout.model);
    let mut bytes = 0;
    let mut starts = Vec::new();
    for (position, item) in layout
        .items()
        .enumerate()
        .take(history_start + MAX_SHARED_MESSAGES)
    {
        if position == history_start {
            key = layout
                .options
                .iter()
                .fold(key, |key, option| mix(key, option.hash));
        }
        // A document and a question about it may be two blocks of one message.
        if item.blocks.count > 1 && item.role != Role::Assistant {
            let most = MAX_SHARED_BLOCKS.min(usize::from(item.blocks.count) - 1);
            let mut block_key = key;
            let mut end = PrefixEnd {
                position,
                blocks: 0,
                bytes,
            };
            for (hash, block_bytes) in wire::first_blocks(&body[item.span()], most) {
                block_key = mix(block_key, hash);
                end.blocks += 1;
                end.bytes += block_bytes as u64;
                starts.push((block_key, end));
            }
        }
        key = mix(key, item.hash);
        bytes += u64::from(item.bytes);
        if position + 1 >= layout.tools.len() {
            starts.push((key, PrefixEnd::after(position, bytes)));
        }
    }
    starts
}
