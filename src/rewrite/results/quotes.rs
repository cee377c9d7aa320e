//! Finds the first words of a line that fit only one place in the earlier results.
//!
//! It counts every run of [`RUN_BYTES`] bytes, by its hash. Words with a run that was counted once
//! stand nowhere else. A collision can only make a run seem common, and so a quote longer.

use super::notes::is_reference;
use crate::base::chars;
use crate::simd::scan;

const RUN_BYTES: usize = 16;
const DEFAULT_CHARS: usize = 24;
const MAX_BYTES: usize = 120;
const MIN_SLOTS: usize = 1 << 17;
const SLOTS_PER_BYTE: usize = 2;

#[derive(Default)]
pub(super) struct RunCounts {
    /// For each 64 slots: those that were hit, and those that were hit again.
    slots: Vec<[u64; 2]>,
}

impl RunCounts {
    /// Empties the counts and says so, if they have no room for this many bytes of text.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        let words =
            (bytes * SLOTS_PER_BYTE).max(MIN_SLOTS).next_power_of_two() / u64::BITS as usize;
        let grows = words > self.slots.len();
        if grows {
            self.slots = Vec::new();
            self.slots = vec![[0; 2]; words];
        }
        grows
    }

    /// Our own references quote a place, and are none.
    pub fn add(&mut self, text: &str) {
        let lines =
            scan::lines(text).filter(|line| !line.strip_prefix('[').is_some_and(is_reference));
        let slots = &mut self.slots[..];
        for line in lines {
            for run in runs(line) {
                let (word, bit) = slot(run, slots.len());
                let [hit, again] = &mut slots[word];
                *again |= *hit & bit;
                *hit |= bit;
            }
        }
    }

    /// The start of `text`, within its first line.
    pub fn quote<'t>(&self, text: &'t str) -> Option<&'t str> {
        let start = &text[..chars::boundary_before(text, MAX_BYTES)];
        let start = &start[..start.find(|c| c < ' ' && c != '\t').unwrap_or(start.len())];
        let rare = runs(start).position(|run| {
            let (word, bit) = slot(run, self.slots.len());
            self.slots[word][1] & bit == 0
        })?;
        let default = start
            .char_indices()
            .nth(DEFAULT_CHARS)
            .map_or(start.len(), |(at, _)| at);
        Some(&start[..chars::boundary_after(start, default.max(rare + RUN_BYTES))])
    }
}

/// The word and bit of a run. The hash is fixed, since it decides output bytes.
#[inline]
fn slot(run: &[u8; RUN_BYTES], words: usize) -> (usize, u64) {
    const ODD_FACTORS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xd6e8_feb8_6659_fd93];
    let run = u128::from_le_bytes(*run);
    let first = (run as u64)
        .wrapping_mul(ODD_FACTORS[0])
        .rotate_left(u32::BITS);
    let hash = (first ^ (run >> u64::BITS) as u64).wrapping_mul(ODD_FACTORS[1]);
    // A product's high bits are its best.
    let slot_bits = words.trailing_zeros() + u64::BITS.trailing_zeros();
    let slot = hash >> (u64::BITS - slot_bits);
    (
        (slot / u64::from(u64::BITS)) as usize,
        1 << (slot % u64::from(u64::BITS)),
    )
}

fn runs(text: &str) -> impl Iterator<Item = &[u8; RUN_BYTES]> {
    text.as_bytes()
        .windows(RUN_BYTES)
        .filter_map(<[u8]>::first_chunk)
}
