//! The rules, and the profiles that name sets of them.

use crate::named::named_enum;

named_enum! {
    /// A named set of rules and limits. A released profile gives the same bytes in every later release.
    #[derive(Default)]
    Profile {
        /// The same JSON values, words and accepted arguments. Only noise goes.
        #[default]
        Safe = "safe",
        /// What existing hosts do. It is lossy, and does not guard file text.
        Classic = "classic",
    }
}

macro_rules! rules {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $target:ident in $($profile:ident)|+;)*) => {
        named_enum! {
            /// One rule, which the settings can switch on or off. docs/rules.md shows each at work.
            Rule { $($(#[$doc])* $variant = $name,)* }
        }

        impl Rule {
            /// Whether the profile has this rule on.
            pub const fn is_in(self, profile: Profile) -> bool {
                match self {
                    $(Self::$variant => matches!(profile, $(Profile::$profile)|+),)*
                }
            }

            pub(crate) const fn target(self) -> Target {
                match self {
                    $(Self::$variant => Target::$target,)*
                }
            }
        }
    };
}

rules! {
    /// Drops `$comment`.
    Comments = "comments", Schemas in Safe | Classic;
    /// Drops descriptions of whitespace alone.
    BlankDescriptions = "blank_descriptions", Schemas in Safe | Classic;
    /// Writes `["T"]` as `"T"`.
    SingleTypes = "single_types", Schemas in Safe | Classic;
    /// Drops `$schema`, unless the dialect changes the meaning.
    NeedlessDialect = "needless_dialect", Schemas in Safe;
    /// Drops a `title` that repeats the name of its property, definition or tool.
    RepeatedTitles = "repeated_titles", Schemas in Safe;
    /// Drops definitions that nothing reaches.
    UnusedDefinitions = "unused_definitions", Schemas in Safe;
    /// Takes docstring indentation and surplus blank lines out of descriptions.
    DocstringIndentation = "docstring_indentation", Schemas in Safe;
    /// Drops a root description that the tool's own contains.
    RootDescription = "root_description", Schemas in Safe;
    /// Drops every `$schema`.
    AllDialects = "all_dialects", Schemas in Classic;
    /// Drops every `title`.
    AllTitles = "all_titles", Schemas in Classic;
    /// Drops `examples`.
    Examples = "examples", Schemas in Classic;
    /// Drops a description that an earlier sibling has too.
    SiblingDescriptions = "sibling_descriptions", Schemas in Classic;
    /// Cuts long descriptions short.
    DescriptionCap = "description_cap", Schemas in Classic;

    /// Leaves file text, diffs and results of unknown calls alone.
    FileGuard = "file_guard", Results in Safe;
    /// Takes the whitespace out of a result that is JSON.
    JsonWhitespace = "json_whitespace", Results in Safe | Classic;
    /// Takes spaces and tabs off the line ends of any other result.
    TrailingBlanks = "trailing_blanks", Results in Safe | Classic;
    /// Takes the whitespace out of JSON that fills whole lines of a text.
    JsonInText = "json_in_text", Results in Safe;
    /// In JSON, writes `\uXXXX` as the character when it is visible and not ASCII.
    UnicodeEscapes = "unicode_escapes", Results in Safe;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Schemas,
    Results,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules(u64);

impl Rules {
    pub const fn of(rules: &[Rule]) -> Self {
        match rules {
            [] => Self(0),
            [rule, rest @ ..] => Self((1 << *rule as u32) | Self::of(rest).0),
        }
    }

    pub const fn has(self, rule: Rule) -> bool {
        self.0 & (1 << rule as u32) != 0
    }

    pub const fn has_any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub const fn with(self, rule: Rule, on: bool) -> Self {
        Self((self.0 & !(1 << rule as u32)) | ((on as u64) << rule as u32))
    }
}
