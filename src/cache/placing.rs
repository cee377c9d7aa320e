//! Finds places for markers, at the ends of the prefixes that were chosen.

use super::layout::{PrefixEnd, PromptLayout};
use crate::wire::{BLOCKS_LOOKED_BACK, MAX_MARKERS, Marker};

/// How far before a position a place for its marker is looked for.
const MAX_STEPS_BACK: usize = 64;

/// Adds the markers to the layout too.
pub(super) struct Placer<'p> {
    pub layout: &'p mut PromptLayout,
    pub body: &'p [u8],
    pub markers: Vec<Marker>,
}

impl Placer<'_> {
    /// Puts a marker at the last place that takes one, from `end` back to the position `first`. Returns that place,
    /// also if it has a marker of ours already.
    pub fn place(&mut self, end: PrefixEnd, first: usize) -> Option<PrefixEnd> {
        let style = self.layout.marker_style?;
        for position in (first..=end.position).rev().take(MAX_STEPS_BACK) {
            let place = if position == end.position {
                end
            } else {
                self.layout.end_after(position)
            };
            let has_room = self.layout.terms.markers() < MAX_MARKERS;
            let (item, section) = self.layout.item_mut(position)?;
            let Some(marker) = style.place(self.body, item.span(), section, place.blocks) else {
                continue;
            };
            if self.markers.contains(&marker) {
                return Some(place);
            }
            if !has_room {
                return None;
            }
            item.blocks.short_markers += 1;
            self.layout.terms.short_markers += 1;
            self.markers.push(marker);
            return Some(place);
        }
        None
    }

    /// Marks where the earlier request's last marker stood, if the next one is too far on to find it. The two requests
    /// share so many items.
    pub fn bridge(&mut self, earlier: &PromptLayout, shared_items: usize) {
        let Some(message) = earlier.last_marked() else {
            return;
        };
        let position = self.layout.history_start() + message;
        let is_too_far = self.layout.blocks_to_marker(message) >= Some(BLOCKS_LOOKED_BACK);
        if is_too_far && position < shared_items && self.layout.terms.long_markers == 0 {
            self.place(self.layout.end_after(position), position);
        }
    }
}
