//! Bytes that cross the boundary.

use super::status::*;
use std::borrow::Cow;
use std::mem::MaybeUninit;

/// Bytes that the library allocated and the caller owns. Release them with `promptpress_buffer_free`.
///
/// `data` is NULL when there is nothing to give; for a rewritten input, that means it is unchanged.
#[repr(C)]
pub struct promptpress_buffer {
    /// The bytes, or NULL.
    pub data: *mut u8,
    /// Their number.
    pub len: usize,
}

/// UTF-8 text that lives as long as the program. Don't free it.
#[repr(C)]
pub struct promptpress_text {
    /// The bytes.
    pub data: *const u8,
    /// Their number.
    pub len: usize,
}

impl From<&'static str> for promptpress_text {
    fn from(text: &'static str) -> Self {
        Self {
            data: text.as_ptr(),
            len: text.len(),
        }
    }
}

impl promptpress_buffer {
    pub(super) fn new(bytes: Option<impl Into<Vec<u8>>>) -> Self {
        let Some(mut bytes) = bytes.map(Into::into) else {
            return Self {
                data: std::ptr::null_mut(),
                len: 0,
            };
        };
        let len = bytes.len();
        // An empty box has a made-up address, which Go's runtime takes for corruption.
        bytes.resize(len.max(1), 0);
        Self {
            data: Box::into_raw(bytes.into_boxed_slice()).cast(),
            len,
        }
    }

    pub(super) fn if_changed(text: Cow<str>) -> Self {
        Self::new(if let Cow::Owned(text) = text {
            Some(text)
        } else {
            None
        })
    }
}

/// Releases a buffer. One whose `data` is NULL is fine.
///
/// The buffer must be as the library gave it, and must not be used or freed again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_buffer_free(buffer: promptpress_buffer) {
    if !buffer.data.is_null() {
        // SAFETY: `promptpress_buffer::new` made this pointer from a box of this length.
        drop(unsafe {
            Box::from_raw(std::ptr::slice_from_raw_parts_mut(
                buffer.data,
                buffer.len.max(1),
            ))
        });
    }
}

/// Sets an output buffer to nothing, so that the caller can free it whatever happens next.
pub(super) fn clear(
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> Result<&mut promptpress_buffer, promptpress_status> {
    out.map(|out| out.write(promptpress_buffer::new(None::<String>)))
        .ok_or(PROMPTPRESS_NULL_POINTER)
}

/// # Safety
/// `data` is null, or points to `len` bytes that don't change during the call.
pub(super) unsafe fn bytes<'a>(
    data: *const u8,
    len: usize,
) -> Result<&'a [u8], promptpress_status> {
    match len {
        // Empty Go and Swift buffers arrive as null.
        0 => Ok(&[]),
        _ if data.is_null() => Err(PROMPTPRESS_NULL_POINTER),
        _ if isize::try_from(len).is_err() => Err(PROMPTPRESS_INVALID_ARGUMENT),
        // SAFETY: the caller's duty, above.
        _ => Ok(unsafe { std::slice::from_raw_parts(data, len) }),
    }
}

/// # Safety
/// As for [`bytes`].
pub(super) unsafe fn utf8<'a>(data: *const u8, len: usize) -> Result<&'a str, promptpress_status> {
    // SAFETY: the same duty, passed on.
    simdutf8::basic::from_utf8(unsafe { bytes(data, len) }?).map_err(|_| PROMPTPRESS_INVALID_UTF8)
}
