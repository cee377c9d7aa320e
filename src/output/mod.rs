//! The rules for tool results.

mod call;
mod dense;
mod file_text;
mod glance;
mod json_lines;
mod noise;
mod shell;

pub(crate) use call::{Access, access};
pub(crate) use dense::{Earlier, REFERENCE_RULES, RULES as DENSE_RULES, Source};
pub(crate) use glance::may_have_noise;

use crate::reason::Reason;
use crate::rules::Rules;
use std::borrow::Cow;

/// Applies the rules, and tells whether the text changed. On an error it has not.
///
/// `guard` is what the call does with files, or `None` if file text is not guarded. `earlier` is what
/// references may point to.
pub(crate) fn compact(
    text: &mut Cow<str>,
    rules: Rules,
    guard: Option<Access>,
    earlier: Option<&Earlier>,
) -> Result<bool, Reason> {
    if rules.has_any(DENSE_RULES) {
        let shorter = dense::compact(text, rules, guard, earlier)?;
        return Ok(shorter.map(|shorter| *text = Cow::Owned(shorter)).is_some());
    }
    if guard > Some(Access::None) {
        return Err(Reason::FileCall);
    }
    noise::remove_noise(text, rules, guard.is_some())
}
