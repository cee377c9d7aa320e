//! A system text as lengths and hashes, from which its common head and tail with another can be found.

use crate::base::chars;
use crate::base::hash::hash;
use serde::{Deserialize, Serialize};

const BLOCK: usize = 32;
/// How far from each end blocks are hashed.
const MAX_BLOCKS: usize = 8192;

#[derive(Serialize, Deserialize)]
pub(super) struct SystemDigest {
    length: usize,
    head: Vec<u32>,
    tail: Vec<u32>,
}

fn hashes<'t>(blocks: impl Iterator<Item = &'t [u8]>) -> impl Iterator<Item = u32> {
    blocks.take(MAX_BLOCKS).map(|block| hash(0, block) as u32)
}

impl SystemDigest {
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let head = hashes(bytes.chunks_exact(BLOCK)).collect();
        let tail = hashes(bytes.rchunks_exact(BLOCK)).collect();
        Self {
            length: text.len(),
            head,
            tail,
        }
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of::<u32>() * (self.head.capacity() + self.tail.capacity())
    }

    /// How many bytes of this text `new` no longer has, and what it has in their place.
    pub fn compare<'t>(&self, new: &'t str) -> (usize, &'t str) {
        let bytes = new.as_bytes();
        let shared = |old: &[u32], new: &mut dyn Iterator<Item = u32>| {
            BLOCK
                * old
                    .iter()
                    .zip(new)
                    .take_while(|(old, new)| *old == new)
                    .count()
        };
        let head = chars::boundary_before(
            new,
            shared(&self.head, &mut hashes(bytes.chunks_exact(BLOCK))),
        );
        let tail = shared(&self.tail, &mut hashes(bytes.rchunks_exact(BLOCK)))
            .min(self.length.min(new.len()) - head);
        let end = chars::boundary_after(new, new.len() - tail);
        (self.length - head - (new.len() - end), &new[head..end])
    }
}

#[test]
fn a_clock_in_the_middle_costs_only_the_middle() {
    let text = |clock: &str| format!("{}{clock}{}", "北".repeat(500), "京".repeat(500));
    let new = text("10:00 on Monday");
    let (removed, added) = SystemDigest::of(&text("9:59")).compare(&new);
    assert!(added.contains("10:00 on Monday") && added.len() < 15 + 2 * (BLOCK + 2));
    assert_eq!(removed + 11, added.len());
    assert_eq!(
        SystemDigest::of(&"a".repeat(640)).compare(&"a".repeat(320)),
        (320, "")
    );
}
