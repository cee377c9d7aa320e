use super::memory::{clear, promptpress_buffer, promptpress_text};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// One of the codes below. Later releases may add more; treat an unknown one as a failure.
pub type promptpress_status = i32;

/// Success.
pub const PROMPTPRESS_OK: promptpress_status = 0;
/// A pointer that is needed is NULL.
pub const PROMPTPRESS_NULL_POINTER: promptpress_status = 1;
/// A text is not UTF-8.
pub const PROMPTPRESS_INVALID_UTF8: promptpress_status = 2;
/// The settings are wrong.
pub const PROMPTPRESS_INVALID_SETTINGS: promptpress_status = 3;
/// A schema is not JSON.
pub const PROMPTPRESS_INVALID_JSON: promptpress_status = 4;
/// A flag, code or length is out of range.
pub const PROMPTPRESS_INVALID_ARGUMENT: promptpress_status = 5;
/// The settings say to refuse this request. Don't send it; answer 413.
pub const PROMPTPRESS_REFUSED: promptpress_status = 6;
/// A fault in the library. Use the input unchanged.
pub const PROMPTPRESS_INTERNAL: promptpress_status = 7;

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
        PROMPTPRESS_REFUSED => crate::exchange::REFUSAL,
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
    if let (Ok(error), true) = (clear(error), status != PROMPTPRESS_OK) {
        *error =
            promptpress_buffer::new(Some(detail.unwrap_or_else(|| message(status).to_owned())));
    }
    status
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(guard(|| panic!("on purpose")), PROMPTPRESS_INTERNAL);
}
