//! The rules by name, and sets of them.

use crate::base::named::named_enum;

macro_rules! rules {
    ($($(#[$doc:meta])* $variant:ident = $name:literal in $target:ident,)*) => {
        named_enum! {
            /// One rule, which the settings can switch on or off. docs/rules.md shows each at work.
            Rule { $($(#[$doc])* $variant = $name,)* }
        }

        impl Rule {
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
    Comments = "comments" in Schemas,
    /// Drops descriptions of whitespace alone.
    BlankDescriptions = "blank_descriptions" in Schemas,
    /// Writes `["T"]` as `"T"`.
    SingleTypes = "single_types" in Schemas,
    /// Drops `$schema`, unless the dialect changes the meaning.
    NeedlessDialect = "needless_dialect" in Schemas,
    /// Drops a `title` that repeats the name of its property, definition or tool.
    RepeatedTitles = "repeated_titles" in Schemas,
    /// Drops definitions that nothing reaches.
    UnusedDefinitions = "unused_definitions" in Schemas,
    /// Takes docstring indentation and surplus blank lines out of descriptions.
    DocstringIndentation = "docstring_indentation" in Schemas,
    /// Drops a root description that the tool's own contains.
    RootDescription = "root_description" in Schemas,
    /// Drops `default: null`.
    NullDefaults = "null_defaults" in Schemas,
    /// Writes `anyOf` of one type and null as a list of types.
    NullableTypes = "nullable_types" in Schemas,
    /// Writes a definition that is used once in the place of its reference.
    SingleUseDefinitions = "single_use_definitions" in Schemas,
    /// Drops a property's description that only restates its name.
    RestatedNames = "restated_names" in Schemas,
    /// Drops the entries of a description's `Args:` list that their properties repeat.
    RepeatedArgs = "repeated_args" in Schemas,
    /// Drops every `$schema`.
    AllDialects = "all_dialects" in Schemas,
    /// Drops every `title`.
    AllTitles = "all_titles" in Schemas,
    /// Drops `examples`.
    Examples = "examples" in Schemas,
    /// Drops a description that an earlier sibling has too.
    SiblingDescriptions = "sibling_descriptions" in Schemas,
    /// Cuts long descriptions short.
    DescriptionCap = "description_cap" in Schemas,

    /// Leaves file text, diffs and results of unknown calls alone.
    FileGuard = "file_guard" in Results,
    /// Takes the whitespace out of a result that is JSON.
    JsonWhitespace = "json_whitespace" in Results,
    /// Takes the padding off the line ends of any other result.
    TrailingBlanks = "trailing_blanks" in Results,
    /// Takes the whitespace out of JSON that fills whole lines of a text.
    JsonInText = "json_in_text" in Results,
    /// In JSON, writes `\uXXXX` as the character when it is visible and not ASCII.
    UnicodeEscapes = "unicode_escapes" in Results,
    /// Writes like records as columns and rows.
    Tables = "tables" in Results,
    /// Writes a reference in place of a result that repeats an earlier one.
    RepeatedResults = "repeated_results" in Results,
    /// Takes the padding off the line numbers of a file view.
    GutterPadding = "gutter_padding" in Results,
    /// Takes out a terminal's colour and link codes, and those that do nothing.
    TerminalCodes = "terminal_codes" in Results,
    /// Takes the text out of an envelope or a JSON string, also for a file that is no such JSON.
    TextWrappers = "text_wrappers" in Results,
    /// Moves a text out of its JSON wrapper, and goes on with it if it is a command's output.
    LiftedOutput = "lifted_output" in Results,
    /// States once the words that several lines start with.
    LinePrefixes = "line_prefixes" in Results,
    /// States a file's path once above its matches, and a folder's above its files.
    GroupedLines = "grouped_lines" in Results,
    /// Keeps only the lines that differ from earlier results.
    ChangesOnly = "changes_only" in Results,
    /// In a table, states once a field that is a fixed text around other fields.
    DerivedColumns = "derived_columns" in Results,
    /// Writes each level of a tree's indentation as one space.
    Indentation = "indentation" in Results,
}

/// The part of a request that a rule changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Schemas,
    Results,
}

/// A set of rules, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules(u64);

const _: () = assert!(Rule::ALL.len() <= u64::BITS as usize);

impl Rules {
    pub const NONE: Self = Self(0);

    const fn bit(rule: Rule) -> u64 {
        1 << rule as u32
    }

    pub const fn has(self, rule: Rule) -> bool {
        self.0 & Self::bit(rule) != 0
    }

    pub const fn has_any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub const fn with_all(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub const fn only(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    pub const fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    /// These rules and some more.
    pub const fn and(self, more: &[Rule]) -> Self {
        match more {
            [] => self,
            [rule, rest @ ..] => self.with(*rule, true).and(rest),
        }
    }

    pub const fn with(self, rule: Rule, on: bool) -> Self {
        if on {
            Self(self.0 | Self::bit(rule))
        } else {
            Self(self.0 & !Self::bit(rule))
        }
    }
}
