//! The codes that the functions return.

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
