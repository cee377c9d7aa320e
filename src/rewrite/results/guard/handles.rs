//! Some hosts and compressors leave part of a file out, and give a handle to fetch it by. What a call
//! fetches by such a handle is file text.

use crate::base::hash::FastHashSet;
use rapidhash::v3::rapidhash_v3;

const MIN_BYTES: usize = 5;
/// Shorter numbers are lines, ports and time-outs.
const MIN_DIGITS_ALONE: usize = 6;
/// A call that fetches by a handle says little else.
const MAX_ARGUMENT_BYTES: usize = 512;

/// The words in the results of file calls that may be handles.
#[derive(Default)]
pub(crate) struct Handles {
    /// By a hash that is fixed, since it decides output bytes. A collision only holds a result back.
    known: FastHashSet<u32>,
}

impl Handles {
    /// Whether it is worth reading the earlier results for a call with these arguments.
    pub fn may_be_in(arguments: &str) -> bool {
        arguments.len() <= MAX_ARGUMENT_BYTES && candidates(arguments).next().is_some()
    }

    pub fn add_from(&mut self, file_result: &str) {
        self.known.extend(candidates(file_result));
    }

    pub fn any_is_in(&self, arguments: &str) -> bool {
        candidates(arguments).any(|handle| self.known.contains(&handle))
    }
}

/// Hashes, ids and counters such as `out_7` all have a digit.
fn candidates(text: &str) -> impl Iterator<Item = u32> {
    let may_be_handle = |word: &&[u8]| {
        let digits = || word.iter().filter(|byte| byte.is_ascii_digit()).count();
        word.len() >= MIN_BYTES
            && digits() > 0
            && (word.len() >= MIN_DIGITS_ALONE || digits() < word.len())
    };
    text.as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'-'))
        .filter(may_be_handle)
        .map(|word| rapidhash_v3(word) as u32)
}
