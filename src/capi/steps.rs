//! A request that takes more than one call. The host makes each call that `exchange/run.rs` asks for.

use super::boundary::guard;
use super::exchange::{header_lines, promptpress_exchange};
use super::memory::*;
use super::status::*;
use crate::exchange::{Hold, Step};
use crate::response::ResponseHead;
use std::mem::MaybeUninit;
use std::task::{Poll, Waker};

/// A step: send the request as it is. Its response is the client's.
pub const PROMPTPRESS_STEP_PASS: u32 = 0;
/// A step: send the request with `out_body` as its body and without Accept-Encoding, and give the answer.
pub const PROMPTPRESS_STEP_SEND: u32 = 1;
/// A step: call `out_url` by `promptpress_exchange_method`, with `out_body` if there is one and the request's
/// credentials, and give the answer. If the call fails, give none.
pub const PROMPTPRESS_STEP_ASK: u32 = 2;
/// A step: other requests are changing the window. Ask again in some milliseconds.
pub const PROMPTPRESS_STEP_WAIT: u32 = 3;
/// A step: the latest response to the request is the client's.
pub const PROMPTPRESS_STEP_DELIVER: u32 = 4;
/// A step: no window holds the prompt, llama-server has refused it, or it was cut under `fail_on_cut`. The client's response has `promptpress_exchange_refusal_head`, and `out_body`.
pub const PROMPTPRESS_STEP_REFUSE: u32 = 5;
/// A step: the library has written the response from the answers to its own calls. It has status 200, is JSON, and has `out_body`.
pub const PROMPTPRESS_STEP_RESPOND: u32 = 6;

/// A hold: give the answer none of the body.
pub const PROMPTPRESS_HOLD_NOTHING: u32 = 0;
/// A hold: give the answer the body's first line.
pub const PROMPTPRESS_HOLD_FIRST_LINE: u32 = 1;
/// A hold: give the answer the whole body.
pub const PROMPTPRESS_HOLD_WHOLE: u32 = 2;

/// Gives the next step in sending a request under `PROMPTPRESS_GROWS`. Call it until the step is to pass, deliver,
/// refuse or respond, and then go on with `promptpress_exchange_respond` and the whole response. If the request can't be sent, end or free the
/// exchange at once, since others may wait for it.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_step(
    exchange: Option<&mut promptpress_exchange>,
    step: Option<&mut MaybeUninit<u32>>,
    out_url: Option<&mut MaybeUninit<promptpress_buffer>>,
    out_body: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        // Every output is cleared before any failure.
        let url = clear(out_url);
        let body = clear(out_body);
        let step = step
            .ok_or(PROMPTPRESS_NULL_POINTER)?
            .write(PROMPTPRESS_STEP_PASS);
        let out_url = url?;
        let out_body = body?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        if !exchange.is_stepping {
            return Ok(());
        }
        *step = match exchange.exchange.poll_step(Waker::noop()) {
            Poll::Pending => PROMPTPRESS_STEP_WAIT,
            Poll::Ready(Step::Send(attempt)) => {
                *out_body = promptpress_buffer::new(Some(attempt.body));
                PROMPTPRESS_STEP_SEND
            }
            Poll::Ready(Step::Ask(call)) => {
                exchange.method = call.method;
                *out_url = promptpress_buffer::new(Some(call.url));
                *out_body = promptpress_buffer::new(call.body);
                PROMPTPRESS_STEP_ASK
            }
            Poll::Ready(Step::Deliver) => PROMPTPRESS_STEP_DELIVER,
            Poll::Ready(Step::Refuse(refusal)) => {
                let response = exchange.exchange.own_refusal(&refusal);
                *out_body = promptpress_buffer::new(Some(response.body.clone()));
                exchange.refusal = Some(response);
                PROMPTPRESS_STEP_REFUSE
            }
            Poll::Ready(Step::Respond(embedded)) => {
                let response = exchange.exchange.own_success(embedded);
                *out_body = promptpress_buffer::new(Some(response.body));
                PROMPTPRESS_STEP_RESPOND
            }
        };
        exchange.is_stepping = matches!(
            *step,
            PROMPTPRESS_STEP_WAIT | PROMPTPRESS_STEP_SEND | PROMPTPRESS_STEP_ASK
        );
        Ok(())
    })
}

/// After `PROMPTPRESS_STEP_ASK`: the call's HTTP method.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_method(
    exchange: Option<&promptpress_exchange>,
) -> promptpress_text {
    exchange.map_or("GET", |exchange| exchange.method).into()
}

/// After `PROMPTPRESS_STEP_REFUSE`: returns the response's status, and gives its Content-Type. That is 400 and JSON,
/// but for a stream on the Responses API. `content_type` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_refusal_head(
    exchange: Option<&promptpress_exchange>,
    content_type: Option<&mut MaybeUninit<promptpress_text>>,
) -> u16 {
    let refusal = exchange.and_then(|exchange| exchange.refusal.as_ref());
    let header = refusal.and_then(|refusal| refusal.headers.first());
    if let Some(out) = content_type {
        out.write(header.map_or("application/json", |(_, value)| value).into());
    }
    refusal.map_or(0, |refusal| refusal.status)
}

/// Tells from the head of the response to a step how much of its body to read, as a `PROMPTPRESS_HOLD_` code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_hold(
    exchange: Option<&promptpress_exchange>,
    http_status: u16,
    headers: *const u8,
    headers_len: usize,
) -> u32 {
    // SAFETY: the caller passes a pointer with its length.
    let headers = unsafe { bytes(headers, headers_len) }.unwrap_or_default();
    match exchange.map(|exchange| {
        exchange
            .exchange
            .hold(&ResponseHead::new(http_status, header_lines(headers)))
    }) {
        None | Some(Hold::Nothing) => PROMPTPRESS_HOLD_NOTHING,
        Some(Hold::FirstLine) => PROMPTPRESS_HOLD_FIRST_LINE,
        Some(Hold::Whole) => PROMPTPRESS_HOLD_WHOLE,
    }
}

/// Takes the answer to a step: its status, its headers as lines of `Name: value`, and as much of its body as
/// `promptpress_exchange_hold` says. Of a stream that has status 200, none will do.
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
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        if !exchange.is_stepping {
            return Err(PROMPTPRESS_INVALID_ARGUMENT);
        }
        exchange
            .exchange
            .answer(&ResponseHead::new(http_status, header_lines(headers)), body);
        Ok(())
    })
}
