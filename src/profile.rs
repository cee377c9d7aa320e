//! The profiles, as data. A released one is frozen: an improvement is a new rule or a new profile.

use crate::named::named_enum;
use crate::rules::{Rule, Rules};

named_enum! {
    /// A named set of rules and limits. A released profile gives the same bytes in every later
    /// release.
    #[derive(Default)]
    Profile {
        /// The same JSON values, words and accepted arguments. Only noise goes.
        #[default]
        Safe = "safe",
        /// Every fact stays, in a shorter layout.
        Dense = "dense",
        /// What existing hosts do. It is lossy, and does not guard file text.
        Classic = "classic",
    }
}

/// All that decides the bytes which an item is rewritten to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProfileSpec {
    pub rules: Rules,
    /// The guard that [`Rule::FileGuard`] switches on.
    pub guard: Guard,
    /// Whether the result rules hold back where whitespace or a field's value may be a fact.
    pub keeps_facts: bool,
    pub min_result_bytes: usize,
    pub max_result_bytes: usize,
    /// Where [`Rule::DescriptionCap`] cuts.
    pub max_description_chars: usize,
}

/// A way to tell file text from other results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    /// Holds back every result that might have file text in it.
    Wide,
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
    guard: Guard::Wide,
    keeps_facts: true,
    min_result_bytes: 0,
    max_result_bytes: 16 << 20,
    max_description_chars: 300,
};

const DENSE: ProfileSpec = ProfileSpec {
    rules: SAFE.rules.and(&[
        Rule::NullDefaults,
        Rule::OpenObjects,
        Rule::NullableTypes,
        Rule::SingleUseDefinitions,
        Rule::RestatedNames,
        Rule::RepeatedArgs,
        Rule::DescriptionSpacing,
        Rule::Envelopes,
        Rule::TerminalColour,
        Rule::NestedJson,
        Rule::Tables,
        Rule::LiftedText,
        Rule::RepeatedResults,
        Rule::RepeatedPassages,
        Rule::RepeatedLines,
        Rule::PathPrefixes,
    ]),
    ..SAFE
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

impl Profile {
    pub(crate) const fn spec(self) -> &'static ProfileSpec {
        match self {
            Self::Safe => &SAFE,
            Self::Dense => &DENSE,
            Self::Classic => &CLASSIC,
        }
    }
}

impl Rule {
    /// Whether the profile has this rule on.
    pub const fn is_in(self, profile: Profile) -> bool {
        profile.spec().rules.has(self)
    }
}
