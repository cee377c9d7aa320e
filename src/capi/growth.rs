//! The growing window, on Ollama's own API.

use super::boundary::guard;
use super::exchange::{header_lines, promptpress_exchange};
use super::memory::*;
use super::status::*;
use crate::exchange::{Growth, GrowthStep};
use crate::response::ResponseHead;
use std::mem::MaybeUninit;
use std::task::{Poll, Waker};

/// A step: send the request as it is. Its response is the client's.
pub const PROMPTPRESS_STEP_PASS: u32 = 0;
/// A step: send the request with `out_body` as its body, if there is one, and give the answer.
pub const PROMPTPRESS_STEP_SEND: u32 = 1;
/// A step: POST `out_body` to `out_url`, or GET that if there is no body, with the request's credentials, and
/// give the answer. If the call fails, give none.
pub const PROMPTPRESS_STEP_ASK: u32 = 2;
/// A step: other requests are changing the window. Ask again in some milliseconds.
pub const PROMPTPRESS_STEP_WAIT: u32 = 3;
/// A step: the latest response to the request is the client's.
pub const PROMPTPRESS_STEP_DELIVER: u32 = 4;
/// A step: no window holds the prompt. The client's response is status 400, with `out_body` as JSON.
pub const PROMPTPRESS_STEP_REFUSE: u32 = 5;

/// Gives the next step in sending a request under `PROMPTPRESS_GROWS`. Call it until the step is to pass, deliver
/// or refuse, and then go on with `promptpress_exchange_respond`. If the request can't be sent, end or free the
/// exchange at once, since others may wait for it.
///
/// `body` is the one that `promptpress_exchange_request` gave, and the same in each call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_grow(
    exchange: Option<&mut promptpress_exchange>,
    body: *const u8,
    body_len: usize,
    step: Option<&mut MaybeUninit<u32>>,
    out_url: Option<&mut MaybeUninit<promptpress_buffer>>,
    out_body: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let (out_url, out_body) = (clear(out_url), clear(out_body));
        let step = step
            .ok_or(PROMPTPRESS_NULL_POINTER)?
            .write(PROMPTPRESS_STEP_PASS);
        let (out_url, out_body, exchange) = (
            out_url?,
            out_body?,
            exchange.ok_or(PROMPTPRESS_NULL_POINTER)?,
        );
        // SAFETY: the caller passes a pointer with its length.
        let body = unsafe { bytes(body, body_len) }?;
        if let Some(target) = exchange.growth_target.take() {
            exchange.growth = Growth::begin(target, body);
        }
        let Some(growth) = &mut exchange.growth else {
            return Ok(());
        };
        *step = match growth.poll_step(body, Waker::noop()) {
            Poll::Pending => PROMPTPRESS_STEP_WAIT,
            Poll::Ready(GrowthStep::Pass) => PROMPTPRESS_STEP_PASS,
            Poll::Ready(GrowthStep::Send(body)) => {
                *out_body = promptpress_buffer::new(body);
                PROMPTPRESS_STEP_SEND
            }
            Poll::Ready(GrowthStep::Ask { url, body }) => {
                *out_url = promptpress_buffer::new(Some(url));
                *out_body = promptpress_buffer::new(body);
                PROMPTPRESS_STEP_ASK
            }
            Poll::Ready(GrowthStep::Deliver(delivery)) => {
                if let Some(watch) = &mut exchange.outgoing.watch {
                    watch.note_growth(delivery.window(), None);
                }
                PROMPTPRESS_STEP_DELIVER
            }
            Poll::Ready(GrowthStep::Refuse(refusal, _)) => {
                *out_body = promptpress_buffer::new(Some(refusal.body));
                PROMPTPRESS_STEP_REFUSE
            }
        };
        if matches!(
            *step,
            PROMPTPRESS_STEP_PASS | PROMPTPRESS_STEP_DELIVER | PROMPTPRESS_STEP_REFUSE
        ) {
            exchange.growth = None;
        }
        Ok(())
    })
}

/// Takes the answer to a step: its status, its headers as lines of `Name: value`, and its body. Of a response to
/// the request that has status 200, the body's first line is enough, or none of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_answer(
    exchange: Option<&mut promptpress_exchange>,
    http_status: u16,
    headers: *const u8,
    headers_len: usize,
    body: *const u8,
    body_len: usize,
) -> promptpress_status {
    guard(|| {
        // SAFETY: the caller passes each pointer with its length.
        let (headers, body) = unsafe { (bytes(headers, headers_len)?, bytes(body, body_len)?) };
        let growth = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?.growth.as_mut();
        let growth = growth.ok_or(PROMPTPRESS_INVALID_ARGUMENT)?;
        growth.respond(ResponseHead::new(http_status, header_lines(headers)));
        growth.feed(body);
        Ok(())
    })
}
