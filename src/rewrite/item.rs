//! One result or one tool at a time.

use super::Rewriter;
use crate::json::{self, JsonError, Tape};
use crate::output::{self, Access, Earlier};
use crate::reason::Reason;
use crate::rules::Rule;
use crate::schema::{self, Changes, Context};
use crate::wire::Dialect;
use std::borrow::Cow;
use std::fmt;

/// Compacts a tool result under the `safe` profile. [`Rewriter::compact`] also takes the call.
///
/// ```
/// assert_eq!(promptpress::compact("{\n  \"id\": 7\n}"), r#"{"id":7}"#);
/// ```
pub fn compact(text: &str) -> Cow<'_, str> {
    Rewriter::default().compact(text, ToolCall::new()).text
}

/// Minifies a schema under the `safe` profile, and writes it as compact JSON.
///
/// ```
/// let schema = r#"{"$comment": "v2", "type": ["string"]}"#;
/// assert_eq!(promptpress::minify_schema(schema)?, r#"{"type":"string"}"#);
/// # Ok::<(), promptpress::JsonError>(())
/// ```
pub fn minify_schema(schema: &str) -> Result<Cow<'_, str>, JsonError> {
    Ok(Rewriter::default().minify_schema(schema)?.schema)
}

/// What is known of the call that gave a result. The more, the better file text is told.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct ToolCall<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> ToolCall<'a> {
    /// A call of which nothing is known.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tool's name.
    pub fn name(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// The arguments, as JSON or as free text.
    pub fn arguments(self, arguments: &'a str) -> Self {
        Self { arguments, ..self }
    }
}

/// A tool result after compaction.
#[derive(Clone)]
#[non_exhaustive]
pub struct Compacted<'a> {
    /// Borrowed if nothing changed.
    pub text: Cow<'a, str>,
    /// Why the rules were not applied, if they weren't.
    pub passed_over: Option<Reason>,
}

/// A tool after minification.
#[derive(Clone)]
#[non_exhaustive]
pub struct Minified<'a> {
    /// The tool's own description. Borrowed if nothing changed.
    pub description: Cow<'a, str>,
    /// Compact JSON. Borrowed if nothing changed.
    pub schema: Cow<'a, str>,
    /// Why the rules were not applied, if they weren't.
    pub passed_over: Option<Reason>,
}

impl Rewriter {
    /// Compacts one tool result, for a host that does so as the result is produced.
    pub fn compact<'a>(&self, text: &'a str, call: ToolCall<'_>) -> Compacted<'a> {
        let mut text = Cow::Borrowed(text);
        let access = || output::access(call.name, || call.arguments.into(), &mut Tape::default());
        let passed_over = self
            .guard(call.name, access)
            .and_then(|guard| self.compact_text(&mut text, guard, None))
            .err();
        Compacted { text, passed_over }
    }

    /// Minifies a schema that belongs to no tool.
    pub fn minify_schema<'a>(&self, schema: &'a str) -> Result<Minified<'a>, JsonError> {
        self.minify_tool("", "", schema)
    }

    /// Minifies a tool's schema and description. The name and description let more rules apply.
    pub fn minify_tool<'a>(
        &self,
        name: &str,
        description: &'a str,
        schema: &'a str,
    ) -> Result<Minified<'a>, JsonError> {
        JsonError::check(schema)?;
        let mut tool = Minified {
            description: description.into(),
            schema: schema.into(),
            passed_over: None,
        };
        match self.tool_changes(
            name,
            description,
            schema,
            Dialect::default(),
            &mut Tape::default(),
        ) {
            Ok(changes) => {
                tool.description = changes.description.map_or(tool.description, Cow::Owned);
                tool.schema = changes.schema.map_or(tool.schema, Cow::Owned);
                tool.schema = json::strip_whitespace(&tool.schema).map_or(tool.schema, Cow::Owned);
            }
            Err(reason) => tool.passed_over = Some(reason),
        }
        Ok(tool)
    }

    fn admit_tool(&self, name: &str) -> Result<(), Reason> {
        if self.disabled {
            Err(Reason::Disabled)
        } else if self.settings.leaves(name) {
            Err(Reason::Excluded)
        } else {
            Ok(())
        }
    }

    pub(super) fn tool_changes(
        &self,
        name: &str,
        description: &str,
        schema: &str,
        dialect: Dialect,
        tape: &mut Tape,
    ) -> Result<Changes, Reason> {
        self.admit_tool(name)?;
        let max_description_chars = self.settings.description_cap();
        schema::minify(
            schema,
            Context {
                rules: self.rules,
                max_description_chars,
                dialect,
                name,
                description,
            },
            tape,
        )
    }

    pub(super) fn is_guarded(&self, tool: &str) -> bool {
        self.rules.has(Rule::FileGuard) && !self.settings.always_compacts(tool)
    }

    /// What the call does with files, or `None` if the guard is off for this tool.
    pub(super) fn guard(
        &self,
        tool: &str,
        access: impl FnOnce() -> Access,
    ) -> Result<Option<Access>, Reason> {
        self.admit_tool(tool)?;
        Ok(self.is_guarded(tool).then(access))
    }

    /// Tells whether the text changed. On an error it has not.
    pub(super) fn compact_text(
        &self,
        text: &mut Cow<str>,
        guard: Option<Access>,
        earlier: Option<&Earlier>,
    ) -> Result<bool, Reason> {
        self.settings.check_result_size(text.len())?;
        output::compact(text, self.rules, guard, earlier)
    }
}

impl fmt::Debug for ToolCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Compacted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compacted")
            .field("bytes", &self.text.len())
            .field("passed_over", &self.passed_over)
            .finish()
    }
}

impl fmt::Debug for Minified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.description.len() + self.schema.len();
        f.debug_struct("Minified")
            .field("bytes", &bytes)
            .field("passed_over", &self.passed_over)
            .finish()
    }
}
