//! One result or one tool at a time.

use super::results::{self, ResultContext, ToolKind};
use super::rewriter::Rewriter;
use super::schema::{self, ToolContext};
use crate::base::reason::Reason;
use crate::json::{self, JsonError, Tape};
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

    /// The arguments, as JSON or as free text. For a call that has none, give `{}`: an empty text means that they are not known.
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
        let outcome = self.admit_tool(call.name).and_then(|()| {
            let judge = || ToolKind::of(call.name).judge(call.arguments, &mut Tape::default());
            let call = self.guards(&self.spec, call.name).then(judge);
            results::compact(
                &mut text,
                ResultContext {
                    call,
                    ..ResultContext::new(&self.spec)
                },
            )
        });
        Compacted {
            text,
            passed_over: outcome.err(),
        }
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
        let context = ToolContext::new(&self.spec, name, description);
        let changes = self
            .admit_tool(name)
            .and_then(|()| schema::minify(schema, context, &mut Tape::default()));
        match changes {
            Ok(changes) => {
                tool.description = changes.description.map_or(tool.description, Cow::Owned);
                tool.schema = changes.schema.map_or(tool.schema, Cow::Owned);
                tool.schema = json::strip_whitespace(&tool.schema).map_or(tool.schema, Cow::Owned);
            }
            Err(reason) => tool.passed_over = Some(reason),
        }
        Ok(tool)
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
