//! Tells from a result as it stands in the request, still escaped, that no rule can change it.
//!
//! Most results are clean, and this finds that out without unescaping them or judging their calls.
//! It may say "maybe" of a clean result, never "no" of another.

mod layout;
mod noise;

use crate::json::Literal;
use fearless_simd::Level;

/// What is looked for. Each includes the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prefilter {
    Noise,
    /// Wrappers, terminal codes, padded line numbers and any JSON.
    Layout,
}

impl Prefilter {
    /// Whether the result has nothing of what is looked for.
    pub fn rules_out(self, text: Literal) -> bool {
        self.rules_out_with(Level::new(), text.0.as_bytes())
    }

    fn rules_out_with(self, level: Level, raw: &[u8]) -> bool {
        let may_have_layout = self == Self::Layout && layout::may_be_in(level, raw);
        !may_have_layout && !noise::may_be_in(level, raw)
    }
}

#[cfg(test)]
impl Prefilter {
    /// Whether any change is ruled out. It checks each back end against the rules themselves.
    fn checked(self, raw: &str) -> bool {
        use crate::rewrite::results::{ResultContext, compact};
        use crate::settings::profile::Profile;

        let profile = match self {
            Self::Noise => Profile::Safe,
            Self::Layout => Profile::Lean,
        };
        let mut text = Literal(raw).decode().unwrap();
        let changes = compact(&mut text, ResultContext::new(profile.spec())).unwrap();
        let is_ruled_out = self.rules_out_with(Level::fallback(), raw.as_bytes());
        assert!(!(is_ruled_out && changes), "{raw}");
        for level in crate::simd::vector::back_ends() {
            assert_eq!(
                self.rules_out_with(level, raw.as_bytes()),
                is_ruled_out,
                "{raw}"
            );
        }
        is_ruled_out
    }
}
