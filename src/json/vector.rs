//! Sixty-four bytes at a time, as bit masks. Bit `i` of a mask stands for byte `i` of the block.
//!
//! Everything is `inline(always)`, so that it is compiled with the features of the back end that calls it.

use fearless_simd::{mask8x64, prelude::*, u8x64, u64x8};

pub(crate) const WIDTH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Block<S: Simd> {
    simd: S,
    bytes: u8x64<S>,
}

impl<S: Simd> Block<S> {
    /// The block that starts at `at`, filled up with `padding` past the end of the text.
    #[inline(always)]
    pub fn load(simd: S, text: &[u8], at: usize, padding: u8) -> Self {
        let rest = text.get(at..).unwrap_or_default();
        let bytes = match rest.first_chunk::<WIDTH>() {
            Some(whole) => u8x64::from_slice(simd, whole),
            None => {
                let mut padded = [padding; WIDTH];
                padded[..rest.len()].copy_from_slice(rest);
                u8x64::from_slice(simd, &padded)
            }
        };
        Self { simd, bytes }
    }

    #[inline(always)]
    fn splat(self, byte: u8) -> u8x64<S> {
        u8x64::splat(self.simd, byte)
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> u64 {
        self.bytes.simd_eq(self.splat(byte)).to_bitmask()
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(self, bytes: [u8; N]) -> u64 {
        let mut found = self.bytes.simd_eq(self.splat(bytes[0]));
        for &byte in &bytes[1..] {
            found |= self.bytes.simd_eq(self.splat(byte));
        }
        found.to_bitmask()
    }

    /// The bytes that are the same in both blocks.
    #[inline(always)]
    pub fn equals(self, other: Self) -> u64 {
        self.bytes.simd_eq(other.bytes).to_bitmask()
    }

    /// The bytes from `low` to `high`, both included.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u64 {
        (self.bytes - self.splat(low))
            .simd_le(self.splat(high - low))
            .to_bitmask()
    }

    /// Sets bit 5 of each byte, which makes letters lower case and brackets braces.
    #[inline(always)]
    pub fn folded(self) -> Self {
        Self {
            bytes: self.bytes | self.splat(0x20),
            ..self
        }
    }

    /// Turns each escaped `n` and `t` into the byte that it stands for.
    #[inline(always)]
    pub fn unescape_whitespace(self, escaped: u64) -> Self {
        let plain = self
            .bytes
            .simd_eq(self.splat(b'n'))
            .select(self.splat(b'\n'), self.bytes);
        let plain = self
            .bytes
            .simd_eq(self.splat(b't'))
            .select(self.splat(b'\t'), plain);
        Self {
            bytes: mask8x64::from_bitmask(self.simd, escaped).select(plain, self.bytes),
            ..self
        }
    }

    /// Writes the bytes of `keep` to the front of `out`, which must have room for a whole block.
    #[inline(always)]
    pub fn write(self, keep: u64, out: &mut [u8]) -> usize {
        let out = &mut out[..WIDTH];
        if keep == u64::MAX {
            self.bytes.store_slice(out);
            return WIDTH;
        }
        // Packs each eight bytes by table, and lets the stores close the gaps. On AVX2 that takes half the
        // time of the library's `compress`, which closes them in registers.
        let groups = keep.to_le_bytes();
        let mut orders = [0; 8];
        for group in 0..8 {
            orders[group] = PACKING[group % 2][usize::from(groups[group])];
        }
        let order: u8x64<S> = u64x8::from_slice(self.simd, &orders).bitcast();
        let packed: [u8; WIDTH] = self
            .simd
            .swizzle_dyn_within_blocks_u8x64(self.bytes, order)
            .into();
        let mut length = 0;
        for group in 0..8 {
            out[length..length + 8].copy_from_slice(&packed[8 * group..8 * group + 8]);
            length += groups[group].count_ones() as usize;
        }
        length
    }
}

/// For the first and the second half of sixteen bytes, and for each set of them to keep: their positions.
static PACKING: [[u64; 256]; 2] = {
    let (mut table, mut entry) = ([[0; 256]; 2], 0);
    while entry < 512 {
        let (mut order, mut left, mut count) = ([0; 8], entry as u8, 0);
        while left != 0 {
            order[count] = left.trailing_zeros() as u8 + if entry < 256 { 0 } else { 8 };
            (left, count) = (left & (left - 1), count + 1);
        }
        table[entry / 256][entry % 256] = u64::from_ne_bytes(order);
        entry += 1;
    }
    table
};

/// The first `count` bytes of a block.
#[inline(always)]
pub(crate) fn first(count: usize) -> u64 {
    if count >= WIDTH {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// Moves a mask on by one byte, across blocks: tells for each byte whether the one before it was set.
#[derive(Clone, Copy, Default)]
pub(crate) struct Follows(u64);

impl Follows {
    /// As if the byte before the text were set.
    pub const START: Self = Self(1);

    #[inline(always)]
    pub fn next(&mut self, mask: u64) -> u64 {
        (mask << 1) | std::mem::replace(&mut self.0, mask >> 63)
    }

    /// The same, as if the bytes of `gaps`, no two of which are neighbours, were not there.
    #[inline(always)]
    pub fn across(&mut self, mask: u64, gaps: u64) -> u64 {
        self.next(mask | (((mask << 1) | self.0) & gaps))
    }
}

/// Finds the bytes that a backslash escapes, across blocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Escapes(Follows);

impl Escapes {
    /// Whether a block with these backslashes has no escaped byte, and leaves none to the next.
    #[inline(always)]
    pub fn are_absent(self, backslashes: u64) -> bool {
        backslashes | self.0.0 == 0
    }

    #[inline(always)]
    pub fn next(&mut self, backslashes: u64) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let free = backslashes & !self.0.0;
        let run_starts = free & !(free << 1);
        // Adding its first bit clears a run. Within a run, every other backslash escapes the next byte.
        let even_runs = free & !free.wrapping_add(run_starts & EVEN);
        self.0
            .next((even_runs & EVEN) | (free & !even_runs & !EVEN))
    }
}

/// Finds the bytes from an opening quote up to, but without, its closing one, across blocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Strings(u64);

impl Strings {
    #[inline(always)]
    pub fn is_open(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn next(&mut self, quotes: u64) -> u64 {
        let mut inside = quotes;
        for shift in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << shift;
        }
        inside ^= self.0;
        self.0 = (inside >> 63).wrapping_neg();
        inside
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn positions(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        at
    })
}

/// Every back end that this CPU can run, not only the one that dispatch picks.
#[cfg(test)]
pub(crate) fn back_ends() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let best = Level::new();
    let mut levels = vec![Some(Level::fallback()), Some(best)];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    levels.extend([
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
    ]);
    levels.retain(Option::is_some);
    levels.into_iter().flatten().collect()
}

/// Seeded texts made of `pieces`, of lengths that cross block edges.
#[cfg(test)]
pub(crate) fn samples(pieces: &'static [&'static str]) -> impl Iterator<Item = String> {
    (0..3000).map(move |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let padding = "x".repeat(rng.usize(..2) * rng.usize(..130));
        let longest = rng.usize(1..200);
        (0..rng.usize(..longest)).fold(padding, |text, _| text + pieces[rng.usize(..pieces.len())])
    })
}
