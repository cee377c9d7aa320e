//! The rules, and the profiles that name sets of them.

use crate::named::named_enum;

named_enum! {
    /// A named set of rules and limits. A released profile gives the same bytes in every later release.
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
    Comments = "comments", Schemas in Safe | Dense | Classic;
    /// Drops descriptions of whitespace alone.
    BlankDescriptions = "blank_descriptions", Schemas in Safe | Dense | Classic;
    /// Writes `["T"]` as `"T"`.
    SingleTypes = "single_types", Schemas in Safe | Dense | Classic;
    /// Drops `$schema`, unless the dialect changes the meaning.
    NeedlessDialect = "needless_dialect", Schemas in Safe | Dense;
    /// Drops a `title` that repeats the name of its property, definition or tool.
    RepeatedTitles = "repeated_titles", Schemas in Safe | Dense;
    /// Drops definitions that nothing reaches.
    UnusedDefinitions = "unused_definitions", Schemas in Safe | Dense;
    /// Takes docstring indentation and surplus blank lines out of descriptions.
    DocstringIndentation = "docstring_indentation", Schemas in Safe | Dense;
    /// Drops a root description that the tool's own contains.
    RootDescription = "root_description", Schemas in Safe | Dense;
    /// Drops `default: null`.
    NullDefaults = "null_defaults", Schemas in Dense;
    /// Drops `additionalProperties: true`.
    OpenObjects = "open_objects", Schemas in Dense;
    /// Writes `anyOf` of one type and null as a list of types.
    NullableTypes = "nullable_types", Schemas in Dense;
    /// Writes a definition that is used once in the place of its reference.
    SingleUseDefinitions = "single_use_definitions", Schemas in Dense;
    /// Drops a property's description that only restates its name.
    RestatedNames = "restated_names", Schemas in Dense;
    /// Drops the entries of a description's `Args:` list that their properties repeat.
    RepeatedArgs = "repeated_args", Schemas in Dense;
    /// Takes runs of whitespace out of descriptions, outside code.
    DescriptionSpacing = "description_spacing", Schemas in Dense;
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
    FileGuard = "file_guard", Results in Safe | Dense;
    /// Takes the whitespace out of a result that is JSON.
    JsonWhitespace = "json_whitespace", Results in Safe | Dense | Classic;
    /// Takes spaces and tabs off the line ends of any other result.
    TrailingBlanks = "trailing_blanks", Results in Safe | Dense | Classic;
    /// Takes the whitespace out of JSON that fills whole lines of a text.
    JsonInText = "json_in_text", Results in Safe | Dense;
    /// In JSON, writes `\uXXXX` as the character when it is visible and not ASCII.
    UnicodeEscapes = "unicode_escapes", Results in Safe | Dense;
    /// Takes the text out of an MCP result that holds nothing else.
    Envelopes = "envelopes", Results in Dense;
    /// Takes out terminal colours.
    TerminalColour = "terminal_colour", Results in Dense;
    /// Writes JSON that stands in a JSON string without its escapes.
    NestedJson = "nested_json", Results in Dense;
    /// Writes like records as columns and rows.
    Tables = "tables", Results in Dense;
    /// Moves a text of many lines out of its JSON wrapper.
    LiftedText = "lifted_text", Results in Dense;
    /// Writes a reference in place of a result that repeats an earlier one.
    RepeatedResults = "repeated_results", Results in Dense;
    /// Writes a reference in place of lines that stand in an earlier result.
    RepeatedPassages = "repeated_passages", Results in Dense;
    /// Writes a run of one line as that line and a count.
    RepeatedLines = "repeated_lines", Results in Dense;
    /// States once the path that several lines start with.
    PathPrefixes = "path_prefixes", Results in Dense;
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

    pub const fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    /// This rule, if it is on, and no other.
    pub const fn only(self, rule: Rule) -> Self {
        Self(self.0 & (1 << rule as u32))
    }

    pub const fn with(self, rule: Rule, on: bool) -> Self {
        Self((self.0 & !(1 << rule as u32)) | ((on as u64) << rule as u32))
    }
}
