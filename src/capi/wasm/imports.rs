//! The functions that the host gives to an instance.

use crate::base::platform::{CacheName, Host, Weights};

/// Most cached values fit, and so take one call.
const FIRST_CAPACITY: usize = 128;

// SAFETY: these are the host's signatures. It reads and writes only the bytes that it is given, during the call.
//
// A function with `out` returns a value's length, or -1 if there is none. It writes the value only if that fits.
#[link(wasm_import_module = "promptpress")]
unsafe extern "C" {
    safe fn unix_nanoseconds() -> u64;
    /// Gives the same number to all instances of a process.
    safe fn random_seed() -> u64;
    /// Gives `PROMPTPRESS_DISABLE`, as it was when the host's caller made the rewriter or the detector.
    fn disable_variable(out: *mut u8, capacity: usize) -> isize;
    /// Lets the host do other work.
    safe fn yield_now();
    fn cache_get(
        cache: u32,
        key: *const u8,
        key_len: usize,
        out: *mut u8,
        capacity: usize,
    ) -> isize;
    /// Drops the entries that are least used, until all weigh `max_weight` at most. Returns whether the key was new.
    fn cache_put(
        cache: u32,
        key: *const u8,
        key_len: usize,
        value: *const u8,
        value_len: usize,
        weight: usize,
        max_weight: usize,
    ) -> bool;
}

pub(super) struct Imports;

impl Host for Imports {
    fn unix_nanoseconds(&self) -> u64 {
        unix_nanoseconds()
    }

    fn random_seed(&self) -> u64 {
        random_seed()
    }

    fn disable_variable(&self) -> Option<Vec<u8>> {
        // SAFETY: the pointer comes with its length.
        receive(&|out| unsafe { disable_variable(out.as_mut_ptr(), out.len()) })
    }

    fn yield_now(&self) {
        yield_now();
    }

    fn cache_get(&self, cache: CacheName, key: &[u8]) -> Option<Vec<u8>> {
        // SAFETY: each pointer comes with its length.
        receive(&|out| unsafe {
            cache_get(
                cache as u32,
                key.as_ptr(),
                key.len(),
                out.as_mut_ptr(),
                out.len(),
            )
        })
    }

    fn cache_put(&self, cache: CacheName, key: &[u8], value: &[u8], weights: Weights) -> bool {
        // SAFETY: each pointer comes with its length.
        unsafe {
            cache_put(
                cache as u32,
                key.as_ptr(),
                key.len(),
                value.as_ptr(),
                value.len(),
                weights.entry,
                weights.max,
            )
        }
    }
}

/// Asks until the value fits, since another instance may replace it between two calls.
fn receive(ask: &dyn Fn(&mut [u8]) -> isize) -> Option<Vec<u8>> {
    let mut value = vec![0; FIRST_CAPACITY];
    loop {
        let length = usize::try_from(ask(&mut value)).ok()?;
        let has_fit = length <= value.len();
        value.resize(length, 0);
        if has_fit {
            return Some(value);
        }
    }
}
