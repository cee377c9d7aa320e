//! The functions that an instance gives to its host, beside those of the header.

use super::imports::Imports;
use crate::base::platform::{HOST, encode};
use crate::capi::exchange::promptpress_exchange;
use crate::capi::memory::{bytes, promptpress_buffer};
use crate::capi::rewriter::promptpress_detector;
use crate::exchange::Watch;
use std::mem::MaybeUninit;

/// Call it before any other function.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_wasm_start() {
    HOST.get_or_init(|| &Imports);
}

/// Makes room for an input. With its length, that is a buffer for `promptpress_buffer_free`.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_wasm_allocate(len: usize) -> *mut u8 {
    promptpress_buffer::new(Some(vec![0; len])).data
}

/// Whether the request may call a local server. Such requests of one detector wait for each other, so they must
/// share an instance.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_wasm_may_ask_server(exchange: &promptpress_exchange) -> bool {
    exchange.exchange.admission().may_ask_server()
}

/// How many of the last bytes that were fed have not been passed on. The host sends those itself after a trap.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_wasm_held_bytes(exchange: &promptpress_exchange) -> usize {
    let watch = exchange.exchange.record.watch.as_ref();
    watch.map_or(0, Watch::held_bytes)
}

/// Gives what the detector has learned of local servers, for the instance that takes over. It must have no exchange.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_wasm_save_servers(
    detector: &promptpress_detector,
    out: &mut MaybeUninit<promptpress_buffer>,
) {
    let saved = encode(&detector.0.servers.save());
    out.write(promptpress_buffer::new(Some(saved)));
}

/// Takes what `promptpress_wasm_save_servers` gave, before the detector's first exchange.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_wasm_restore_servers(
    detector: &promptpress_detector,
    saved: *const u8,
    saved_len: usize,
) {
    // SAFETY: the caller passes a pointer with its length.
    let saved = unsafe { bytes(saved, saved_len) }.unwrap_or_default();
    if let Ok(saved) = postcard::from_bytes(saved) {
        detector.0.servers.restore(saved);
    }
}
