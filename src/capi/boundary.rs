//! Keeps panics on our side, and explains failures.

use super::memory::{clear, promptpress_buffer, promptpress_text};
use super::status::*;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a status means, in English. For `PROMPTPRESS_REFUSED` it is a JSON body for the 413 response.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_status_message(status: promptpress_status) -> promptpress_text {
    message(status).into()
}

fn message(status: promptpress_status) -> &'static str {
    match status {
        PROMPTPRESS_OK => "success",
        PROMPTPRESS_NULL_POINTER => "a pointer that is needed is null",
        PROMPTPRESS_INVALID_UTF8 => "a text is not UTF-8",
        PROMPTPRESS_INVALID_SETTINGS => "the settings are wrong",
        PROMPTPRESS_INVALID_JSON => "the schema is not JSON",
        PROMPTPRESS_INVALID_ARGUMENT => "a flag, code or length is out of range",
        PROMPTPRESS_REFUSED => {
            r#"{"error":{"type":"request_too_large","message":"promptpress: the request body is over max_body_bytes"}}"#
        }
        PROMPTPRESS_INTERNAL => "an internal fault in promptpress",
        _ => "an unknown status",
    }
}

/// Runs a function's body, so that no panic crosses the boundary.
pub(super) fn guard(body: impl FnOnce() -> Result<(), promptpress_status>) -> promptpress_status {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or(Err(PROMPTPRESS_INTERNAL))
        .err()
        .unwrap_or(PROMPTPRESS_OK)
}

/// Like [`guard`], for a body that can say more than its status does. On failure `error` gets the message.
pub(super) fn explain(
    error: Option<&mut MaybeUninit<promptpress_buffer>>,
    body: impl FnOnce(
        &mut dyn FnMut(promptpress_status, String) -> promptpress_status,
    ) -> Result<(), promptpress_status>,
) -> promptpress_status {
    let mut detail = None;
    let status = guard(|| {
        body(&mut |status, text| {
            detail = Some(text);
            status
        })
    });
    if let Ok(error) = clear(error)
        && status != PROMPTPRESS_OK
    {
        *error =
            promptpress_buffer::new(Some(detail.unwrap_or_else(|| message(status).to_owned())));
    }
    status
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(guard(|| panic!("on purpose")), PROMPTPRESS_INTERNAL);
}
