//! The profiles, as data.

use super::rules::{Rule, Rules};
use crate::base::named::named_enum;

named_enum! {
    /// A named set of rules and limits. Within one release, it gives the same bytes in every process
    /// and language.
    #[derive(Default)]
    Profile {
        /// The same JSON values, words and accepted arguments. Only noise goes.
        #[default]
        Safe = "safe",
        /// Only what carries no fact goes, and there is no notation to decode.
        Lean = "lean",
        /// Every fact stays, in a notation that has an inverse. For models that pass the quiz.
        Dense2 = "dense-2" | "dense",
        /// What existing hosts do. It is lossy, does not guard file text, and never changes.
        Classic = "classic",
    }
}

/// All that decides the bytes which an item is rewritten to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProfileSpec {
    pub rules: Rules,
    /// Whether the result rules hold back where whitespace or a field's value may be a fact.
    pub keeps_facts: bool,
    /// A result that is JSON keeps its keys and types.
    pub keeps_shape: bool,
    pub min_result_bytes: usize,
    pub max_result_bytes: usize,
    /// Where [`Rule::DescriptionCap`] cuts.
    pub max_description_chars: usize,
}

const IN_EVERY_PROFILE: Rules = Rules::NONE.and(&[
    Rule::Comments,
    Rule::BlankDescriptions,
    Rule::SingleTypes,
    Rule::JsonWhitespace,
    Rule::TrailingBlanks,
]);

const SAFE: ProfileSpec = ProfileSpec {
    rules: IN_EVERY_PROFILE.and(&[
        Rule::NeedlessDialect,
        Rule::RepeatedTitles,
        Rule::UnusedDefinitions,
        Rule::DocstringIndentation,
        Rule::RootDescription,
        Rule::FileGuard,
        Rule::JsonInText,
        Rule::UnicodeEscapes,
    ]),
    keeps_facts: true,
    keeps_shape: false,
    min_result_bytes: 0,
    max_result_bytes: 16 << 20,
    max_description_chars: 300,
};

const CLASSIC: ProfileSpec = ProfileSpec {
    rules: IN_EVERY_PROFILE.and(&[
        Rule::AllDialects,
        Rule::AllTitles,
        Rule::Examples,
        Rule::SiblingDescriptions,
        Rule::DescriptionCap,
    ]),
    keeps_facts: false,
    min_result_bytes: 256,
    max_result_bytes: 512 << 10,
    ..SAFE
};

const LEAN: ProfileSpec = ProfileSpec {
    rules: SAFE.rules.and(&[
        Rule::NullDefaults,
        Rule::GutterPadding,
        Rule::TerminalCodes,
        Rule::TextWrappers,
        Rule::LiftedOutput,
    ]),
    ..SAFE
};

const DENSE_2: ProfileSpec = ProfileSpec {
    rules: LEAN.rules.and(&[
        Rule::NullableTypes,
        Rule::SingleUseDefinitions,
        Rule::RestatedNames,
        Rule::RepeatedArgs,
        Rule::Tables,
        Rule::DerivedColumns,
        Rule::Indentation,
        Rule::GroupedLines,
        Rule::LinePrefixes,
        Rule::RepeatedResults,
        Rule::ChangesOnly,
    ]),
    ..SAFE
};

impl Profile {
    pub(crate) const fn spec(self) -> &'static ProfileSpec {
        match self {
            Self::Safe => &SAFE,
            Self::Classic => &CLASSIC,
            Self::Lean => &LEAN,
            Self::Dense2 => &DENSE_2,
        }
    }
}

impl Rule {
    /// Whether the profile has this rule on.
    pub const fn is_in(self, profile: Profile) -> bool {
        profile.spec().rules.has(self)
    }
}
