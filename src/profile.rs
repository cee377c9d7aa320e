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
        /// Every fact stays, in a shorter layout. [`Dense2`](Self::Dense2) supersedes it.
        Dense = "dense",
        /// What existing hosts do. It is lossy, and does not guard file text.
        Classic = "classic",
        /// Only what carries no fact goes, and there is no notation to decode. For any model.
        Lean = "lean",
        /// Every fact stays, in a notation that has an inverse. For models that pass the quiz.
        Dense2 = "dense-2",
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
    /// A result that is JSON keeps its keys and types.
    pub keeps_shape: bool,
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
    /// Holds back a rule only where it could change a byte that an edit would quote.
    Narrow,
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
    keeps_shape: false,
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

const LEAN: ProfileSpec = ProfileSpec {
    rules: SAFE.rules.and(&[
        Rule::NullDefaults,
        Rule::DescriptionSpacing,
        Rule::GutterPadding,
        Rule::TerminalCodes,
        Rule::TextWrappers,
        Rule::LiftedOutput,
        Rule::JsonInStrings,
        Rule::LabelledJson,
        Rule::LongRules,
        Rule::AsciiEscapes,
    ]),
    guard: Guard::Narrow,
    ..SAFE
};

const DENSE_2: ProfileSpec = ProfileSpec {
    rules: LEAN.rules.with_all(DENSE.rules).and(&[
        Rule::LinePrefixes,
        Rule::GroupedLines,
        Rule::ChangesOnly,
        Rule::InnerRepeats,
        Rule::DerivedColumns,
        Rule::PythonValues,
        Rule::Indentation,
        Rule::ColumnPadding,
    ]),
    ..LEAN
};

impl Profile {
    pub(crate) const fn spec(self) -> &'static ProfileSpec {
        match self {
            Self::Safe => &SAFE,
            Self::Dense => &DENSE,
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
