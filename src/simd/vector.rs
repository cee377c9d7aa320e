//! Sixty-four bytes at a time, as bit masks. Bit `i` of a mask stands for byte `i` of the block.
//!
//! The examples here and in the kernels draw a mask under its text, so with its lowest bit on the
//! left. A shift by `<< 1` then moves it one byte to the right, and a sum carries to the right too.
//!
//! Everything is `inline(always)`, so that it is compiled with the features of the back end that
//! calls it.

use fearless_simd::{i8x64, mask8x64, prelude::*, u8x16, u8x64, u64x2, u64x8};

pub(crate) const WIDTH: usize = 64;
const LAST_BIT: usize = WIDTH - 1;
/// Bytes are packed in groups of this many, which have one byte of a mask.
const GROUP: usize = 8;
/// Makes a letter lower case, and a bracket a brace.
pub(crate) const FOLD_BIT: u8 = 0x20;

#[derive(Clone, Copy)]
pub(crate) struct Block<S: Simd> {
    pub simd: S,
    bytes: u8x64<S>,
}

impl<S: Simd> Block<S> {
    /// The block that starts at `at`, filled up with `padding` past the end of the text.
    #[inline(always)]
    pub fn load(simd: S, text: &[u8], at: usize, padding: u8) -> Self {
        let bytes = match text.get(at..at + WIDTH) {
            Some(whole) => u8x64::from_slice(simd, whole),
            None => u8x64::from_slice(simd, &last_block(text, at, padding)),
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

    #[inline(always)]
    pub fn non_ascii(self) -> u64 {
        let signed: i8x64<S> = self.bytes.bitcast();
        signed.simd_lt(i8x64::splat(self.simd, 0)).to_bitmask()
    }

    /// JSON's whitespace. Its four bytes differ in their low halves, so a table can give for each
    /// byte the only one of them that it might be.
    #[inline(always)]
    pub fn whitespace(self) -> u64 {
        const BY_LOW_HALF: [u8; 16] = *b" \0\0\0\0\0\0\0\0\t\n\0\0\r\0\0";
        self.in_table(BY_LOW_HALF)
    }

    /// The bytes that stand in `table` at the place of their low half.
    #[inline(always)]
    fn in_table(self, table: [u8; 16]) -> u64 {
        let table = u8x64::block_splat(u8x16::from_slice(self.simd, &table));
        let found = self
            .simd
            .swizzle_dyn_within_blocks_u8x64(table, self.bytes & self.splat(0x0f));
        found.simd_eq(self.bytes).to_bitmask()
    }

    /// Sets [`FOLD_BIT`] in each byte.
    #[inline(always)]
    pub fn folded(self) -> Self {
        Self {
            bytes: self.bytes | self.splat(FOLD_BIT),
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

    /// Turns each line break and tab into the letter of its escape.
    #[inline(always)]
    pub fn whitespace_as_letters(self) -> Self {
        let mut bytes = self.bytes;
        for (plain, letter) in [(b'\n', b'n'), (b'\t', b't')] {
            let found = self.bytes.simd_eq(self.splat(plain));
            bytes = found.select(self.splat(letter), bytes);
        }
        Self { bytes, ..self }
    }

    /// Appends the block to `out`, which must have room for two, with a backslash before each
    /// byte of `escaped`.
    ///
    /// ```text
    /// group    "id": 7,
    /// escaped  1..1....
    /// spread   \"id\": 7,??????
    /// ```
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn append_escaped(self, escaped: u64, out: &mut Vec<u8>) {
        const BACKSLASHES: u64 = u64::from_ne_bytes([b'\\'; GROUP]);
        let room = &mut out.spare_capacity_mut()[..2 * WIDTH];
        let groups: u64x8<S> = self.bytes.bitcast();
        let mut length = 0;
        for (&group, marks) in groups.as_slice().iter().zip(escaped.to_le_bytes()) {
            let source: u8x16<S> = u64x2::from_slice(self.simd, &[group, BACKSLASHES]).bitcast();
            let order = u8x16::from_slice(self.simd, &SPREADING[usize::from(marks)]);
            let spread = self.simd.swizzle_dyn_within_blocks_u8x16(source, order);
            fill(&mut room[length..][..2 * GROUP], spread.as_slice());
            length += GROUP + marks.count_ones() as usize;
        }
        // SAFETY: each group was written whole, from where the one before it ends.
        unsafe { out.set_len(out.len() + length) };
    }

    /// Appends the bytes of `keep` to `out`, which must have room for a whole block.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn append(self, keep: u64, out: &mut Vec<u8>) {
        let room = &mut out.spare_capacity_mut()[..WIDTH];
        if keep == u64::MAX {
            fill(room, self.bytes.as_slice());
        } else {
            self.pack(keep, |at, bytes| {
                fill(&mut room[at..][..bytes.len()], bytes)
            });
        }
        // SAFETY: each branch has written at least the kept bytes, without a gap. Filling the room
        // with zeros first would cost a tenth of the kernels' time.
        unsafe { out.set_len(out.len() + keep.count_ones() as usize) };
    }

    /// Gives the bytes of `keep` to `write`, in pieces, each with its place in the room of a block.
    /// What a piece has after its kept bytes is filler, and the next piece starts there.
    #[inline(always)]
    pub fn pack(self, keep: u64, mut write: impl FnMut(usize, &[u8])) {
        if self.has_compress_instruction() {
            return write(0, &self.compressed(keep));
        }
        let mut length = 0;
        let packed = self.packed_in_groups(keep);
        for (group, kept) in packed.as_chunks::<GROUP>().0.iter().zip(keep.to_le_bytes()) {
            write(length, group);
            length += kept.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn has_compress_instruction(self) -> bool {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        return self.simd.level().as_avx512().is_some();
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        return false;
    }

    /// The bytes of `keep`, moved to the front.
    #[inline(always)]
    pub fn compressed(self, keep: u64) -> [u8; WIDTH] {
        self.simd
            .compress_u8x64(self.bytes, mask8x64::from_bitmask(self.simd, keep))
            .into()
    }

    /// The bytes of `keep`, moved to the front of their groups. The stores then close the gaps,
    /// which on AVX2 takes half the time of closing them in registers.
    ///
    /// ```text
    /// text    {  "id": 7,   "a
    /// keep    1..11111.11...11
    /// packed  {"id":??7,"a????
    /// ```
    #[inline(always)]
    fn packed_in_groups(self, keep: u64) -> [u8; WIDTH] {
        let groups = keep.to_le_bytes();
        let mut orders = [0; WIDTH / GROUP];
        for (index, order) in orders.iter_mut().enumerate() {
            *order = PACKING[index % 2][usize::from(groups[index])];
        }
        let order: u8x64<S> = u64x8::from_slice(self.simd, &orders).bitcast();
        self.simd
            .swizzle_dyn_within_blocks_u8x64(self.bytes, order)
            .into()
    }
}

/// Out of line, so that a kernel's loop need not save its registers for the copy.
#[cold]
#[inline(never)]
fn last_block(text: &[u8], at: usize, padding: u8) -> [u8; WIDTH] {
    let rest = text.get(at..).unwrap_or_default();
    let mut padded = [padding; WIDTH];
    padded[..rest.len()].copy_from_slice(rest);
    padded
}

/// A shuffle works on two groups at a time. For the first and the second, and for each set of its
/// bytes to keep: their positions.
static PACKING: [[u64; 256]; 2] = [packing_from(0), packing_from(GROUP as u8)];

const fn packing_from(start: u8) -> [u64; 256] {
    let mut table = [0; 256];
    let mut kept = 0;
    while kept < table.len() {
        let mut order = [0; GROUP];
        let mut left = kept;
        let mut count = 0;
        while left != 0 {
            order[count] = start + left.trailing_zeros() as u8;
            left &= left - 1;
            count += 1;
        }
        table[kept] = u64::from_ne_bytes(order);
        kept += 1;
    }
    table
}

/// For each set of a group's bytes: the group's positions, with the position after the group put
/// before each of the set.
static SPREADING: [[u8; 2 * GROUP]; 256] = {
    let mut table = [[GROUP as u8; 2 * GROUP]; 256];
    let mut marks = 0;
    while marks < table.len() {
        let mut position = 0;
        let mut inserted = 0;
        while position < GROUP {
            inserted += (marks >> position) & 1;
            table[marks][position + inserted] = position as u8;
            position += 1;
        }
        marks += 1;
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
        (mask << 1) | std::mem::replace(&mut self.0, mask >> LAST_BIT)
    }

    /// The same, as if the bytes of `gaps`, no two of which are neighbours, were not there.
    ///
    /// ```text
    /// text    a \"b
    /// mask    .1...
    /// gaps    ..1..
    /// result  ..11.
    /// ```
    #[inline(always)]
    pub fn across(&mut self, mask: u64, gaps: u64) -> u64 {
        self.next(mask | (((mask << 1) | self.0) & gaps))
    }
}

/// Finds the byte that follows each of some marks, past any spaces and across blocks. A bit that is
/// added to a run of spaces carries to the byte after it.
///
/// ```text
/// text        [  1, 2
/// marks       1...1..
/// marks << 1  .1...1.
/// spaces      .11..1.
/// their sum   ...1..1
/// ```
#[derive(Clone, Copy, Default)]
pub(crate) struct NextPast(u64);

impl NextPast {
    /// As if a mark stood before the text.
    pub const START: Self = Self(1);

    #[inline(always)]
    pub fn next(&mut self, marks: u64, spaces: u64) -> u64 {
        // No byte is both, so this adds the marks twice, which moves them on by one.
        let sum = u128::from(marks | spaces) + u128::from(marks) + u128::from(self.0);
        self.0 = (sum >> WIDTH) as u64;
        sum as u64 & !spaces
    }
}

/// Finds the bytes that a backslash escapes, across blocks.
///
/// Within a run of backslashes, every other one escapes the next byte. So the escaping ones are
/// those at even places if the run starts at an even place, and else those at odd places.
///
/// ```text
/// text        a\\\"b\n
/// run_starts  .1....1.
/// even_runs   ......1.
/// escaping    .1.1..1.
/// result      ..1.1..1
/// ```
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
        // The last block may have ended with an escaping backslash.
        let free = backslashes & !self.0.0;
        let run_starts = free & !(free << 1);
        // Adding its first bit clears a run.
        let even_runs = free & !free.wrapping_add(run_starts & EVEN);
        let odd_runs = free & !even_runs;
        let escaping = (even_runs & EVEN) | (odd_runs & !EVEN);
        self.0.next(escaping)
    }
}

/// Finds the bytes from an opening quote up to, but without, its closing one, across blocks. Those
/// are the bytes with an odd number of quotes up to them.
///
/// ```text
/// text    ["a b",1]
/// quotes  .1...1...
/// result  .1111....
/// ```
#[derive(Clone, Copy, Default)]
pub(crate) struct Strings(u64);

impl Strings {
    #[inline(always)]
    pub fn is_open(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, quotes: u64) -> u64 {
        let inside = odd_so_far(simd, quotes) ^ self.0;
        self.0 = (inside >> LAST_BIT).wrapping_neg();
        inside
    }
}

/// The bits with an odd number of set ones up to them.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn odd_so_far<S: Simd>(simd: S, mut mask: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return times_all_ones(avx512, mask);
    }
    for shift in [1, 2, 4, 8, 16, 32] {
        mask ^= mask << shift;
    }
    mask
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// A product without carries does all the shifts at once.
    #[inline(always)]
    fn times_all_ones(_avx512: Avx512, mask: u64) -> u64 {
        use std::arch::x86_64::*;
        let product = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(mask as i64), _mm_set1_epi8(-1));
        _mm_cvtsi128_si64(product) as u64
    }
);

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn positions(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        at
    })
}

/// `room` is as long as `bytes`. The compiler makes one store of it.
#[inline(always)]
fn fill(room: &mut [std::mem::MaybeUninit<u8>], bytes: &[u8]) {
    for (slot, &byte) in room.iter_mut().zip(bytes) {
        slot.write(byte);
    }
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
