//! The C entry points, in any order, with any bytes and with null pointers. The input is pieces between 0xFE
//! bytes: the settings, the URL, and then calls, each picked by its first byte.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

#[repr(C)]
struct Buffer(*mut u8, usize);
type Handle = *mut c_void;
type Bytes = *const u8;

unsafe extern "C" {
    fn promptpress_buffer_free(buffer: Buffer);
    fn promptpress_compact(text: Bytes, len: usize, out: *mut Buffer) -> i32;
    fn promptpress_rewriter_new(
        json: Bytes,
        len: usize,
        out: *mut Handle,
        error: *mut Buffer,
    ) -> i32;
    fn promptpress_detector_new(
        json: Bytes,
        len: usize,
        out: *mut Handle,
        error: *mut Buffer,
    ) -> i32;
    fn promptpress_rewriter_free(rewriter: Handle);
    fn promptpress_detector_free(detector: Handle);
    fn promptpress_rewriter_compact_with_reason(
        r: Handle,
        text: Bytes,
        a: usize,
        tool: Bytes,
        b: usize,
        arguments: Bytes,
        c: usize,
        out: *mut Buffer,
        reason: *mut Buffer,
    ) -> i32;
    fn promptpress_exchange_step(
        exchange: Handle,
        step: *mut u32,
        url: *mut Buffer,
        out: *mut Buffer,
    ) -> i32;
    fn promptpress_exchange_answer(
        exchange: Handle,
        status: u16,
        headers: Bytes,
        a: usize,
        body: Bytes,
        b: usize,
    ) -> i32;
    fn promptpress_rewriter_minify_tool(
        r: Handle,
        name: Bytes,
        a: usize,
        text: Bytes,
        b: usize,
        schema: Bytes,
        c: usize,
        out_text: *mut Buffer,
        out_schema: *mut Buffer,
        error: *mut Buffer,
    ) -> i32;
    fn promptpress_exchange_new(
        r: Handle,
        d: Handle,
        method: Bytes,
        a: usize,
        url: Bytes,
        b: usize,
        headers: Bytes,
        c: usize,
        scope: Bytes,
        e: usize,
        tag: Bytes,
        f: usize,
        options: u32,
        out: *mut Handle,
    ) -> i32;
    fn promptpress_exchange_free(exchange: Handle);
    fn promptpress_exchange_admits(exchange: Handle, limit: *mut usize) -> bool;
    fn promptpress_exchange_request(
        exchange: Handle,
        body: Bytes,
        len: usize,
        out: *mut Buffer,
    ) -> i32;
    fn promptpress_exchange_skip(exchange: Handle, read_failed: bool) -> i32;
    fn promptpress_exchange_report(exchange: Handle, out: *mut Buffer) -> i32;
    fn promptpress_exchange_state(exchange: Handle) -> u32;
    fn promptpress_exchange_respond(
        exchange: Handle,
        status: u16,
        headers: Bytes,
        len: usize,
    ) -> i32;
    fn promptpress_exchange_feed(
        exchange: Handle,
        chunk: Bytes,
        len: usize,
        out: *mut Buffer,
    ) -> i32;
    fn promptpress_exchange_end(exchange: Handle, how: u32, out: *mut Buffer) -> i32;
    fn promptpress_exchange_verdict(exchange: Handle, out: *mut Buffer) -> i32;
}

// Links the library.
use promptpress as _;

const INTERNAL: i32 = 7;

pub fn check(data: &[u8]) {
    let mut pieces = data.split(|&byte| byte == 0xfe);
    let [settings, url] = [(); 2].map(|()| pieces.next().unwrap_or_default());
    let (mut rewriter, mut detector, mut exchange) = (null_mut(), null_mut(), null_mut());
    // SAFETY: every pointer is null or comes with its slice's length, and each handle and buffer is freed once.
    unsafe {
        promptpress_rewriter_new(settings.as_ptr(), settings.len(), &mut rewriter, null_mut());
        promptpress_detector_new(settings.as_ptr(), settings.len(), &mut detector, null_mut());
        for (&choice, bytes) in pieces.filter_map(<[u8]>::split_first) {
            let (at, len) = (
                if choice > 240 { null() } else { bytes.as_ptr() },
                bytes.len(),
            );
            let mut buffers = [(); 3].map(|()| Buffer(null_mut(), 0));
            let [out, other, error] = buffers.each_mut().map(std::ptr::from_mut);
            let out = if choice > 224 && choice < 240 {
                null_mut()
            } else {
                out
            };
            let status = match choice % 14 {
                0 => {
                    promptpress_exchange_free(exchange);
                    let (post, options) = (b"POST".as_ptr(), u32::from(choice / 52));
                    promptpress_exchange_new(
                        rewriter,
                        detector,
                        post,
                        4,
                        url.as_ptr(),
                        url.len(),
                        at,
                        len,
                        at,
                        len,
                        at,
                        len,
                        options,
                        &mut exchange,
                    )
                }
                1 => promptpress_exchange_request(exchange, at, len, out),
                2 => promptpress_exchange_respond(
                    exchange,
                    200 + u16::from(choice / 100) * 100,
                    at,
                    len,
                ),
                3 => promptpress_exchange_feed(exchange, at, len, out),
                4 => promptpress_exchange_end(exchange, u32::from(choice / 52), out),
                5 => promptpress_exchange_verdict(exchange, out),
                6 => promptpress_exchange_report(exchange, out),
                7 => promptpress_exchange_skip(exchange, choice > 99),
                8 => i32::from(
                    promptpress_exchange_admits(exchange, &mut 0)
                        && promptpress_exchange_state(exchange) == 0,
                ),
                9 => promptpress_compact(at, len, out),
                10 => promptpress_rewriter_compact_with_reason(
                    rewriter,
                    at,
                    len,
                    url.as_ptr(),
                    url.len(),
                    at,
                    len,
                    out,
                    null_mut(),
                ),
                11 => promptpress_exchange_step(exchange, &mut 0, other, out),
                12 => promptpress_exchange_answer(
                    exchange,
                    200 + u16::from(choice / 100) * 200,
                    null(),
                    0,
                    at,
                    len,
                ),
                _ => promptpress_rewriter_minify_tool(
                    rewriter,
                    at,
                    len,
                    url.as_ptr(),
                    url.len(),
                    at,
                    len,
                    other,
                    out,
                    error,
                ),
            };
            assert_ne!(status, INTERNAL);
            buffers
                .into_iter()
                .for_each(|buffer| promptpress_buffer_free(buffer));
        }
        promptpress_rewriter_free(rewriter);
        promptpress_detector_free(detector);
        promptpress_exchange_free(exchange);
    }
}
