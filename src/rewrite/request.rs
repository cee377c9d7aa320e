//! Finds the edits to a whole request.

use super::reading::{Reading, ResultText};
use super::report::Report;
use super::rewriter::Rewriter;
use super::sources::Sources;
use crate::json::{Literal, Spelling, Splice, Tape};
use crate::reason::Reason;
use crate::results::{self, Access, QuickChecks, REFERENCE_RULES, ToolKind};
use crate::wire::{self, Feature, Format, Purpose, Route, Strict, Tool};

/// How many tools' names are remembered with what they say. Most conversations use fewer.
const KNOWN_TOOLS: usize = 16;

/// Which parts of a request are rewritten.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Targets {
    pub schemas: bool,
    pub results: bool,
}

impl Targets {
    pub const ALL: Self = Self {
        schemas: true,
        results: true,
    };
    pub const SCHEMAS: Self = Self {
        results: false,
        ..Self::ALL
    };
    pub const RESULTS: Self = Self {
        schemas: false,
        ..Self::ALL
    };
}

impl Rewriter {
    /// The edits that the rules make. After an error, the report means nothing.
    pub(crate) fn edits<'a>(
        &self,
        route: &Route,
        body: &'a [u8],
        targets: Targets,
        report: &mut Report,
    ) -> Result<Splice<'a>, Reason> {
        let text = wire::text(body)?;
        let reading = Reading::of(route.format(), text, report)?;
        if route.purpose == Purpose::GenerateShared && !reading.has(Feature::VendorNamed) {
            return Err(Reason::UnknownRoute);
        }
        let mut editor = RequestEditor {
            rewriter: self,
            format: route.format(),
            targets,
            splice: Splice::new(text),
            tape: Tape::default(),
            known_tools: Vec::new(),
            report,
        };
        editor.request(&reading)?;
        let mut models = Vec::from_iter(reading.model);
        for request in &reading.nested {
            let inner = Reading::of(route.format(), request, editor.report)?;
            editor.request(&inner)?;
            models.extend(inner.model);
        }
        models.dedup();
        match models[..] {
            [] => {}
            [model] => editor.report.model = Some(wire::model_name(model)),
            _ => editor.report.model = None,
        }
        Ok(editor.splice)
    }
}

struct RequestEditor<'e, 'a> {
    rewriter: &'e Rewriter,
    format: Format,
    targets: Targets,
    splice: Splice<'a>,
    tape: Tape,
    known_tools: Vec<(Literal<'a>, ToolKind)>,
    report: &'e mut Report,
}

/// What is kept from one result of a request to the next.
struct History<'h, 'a> {
    reading: &'h Reading<'a>,
    /// What each call does with files, once it is known. Any number of texts may belong to a call.
    accesses: Vec<Option<Access>>,
    sources: Option<Sources<'a>>,
}

impl<'a> RequestEditor<'_, 'a> {
    fn request(&mut self, reading: &Reading<'a>) -> Result<(), Reason> {
        if reading.has(Feature::SelfSigned) {
            return Err(Reason::Signed);
        }
        if self.targets.schemas {
            self.tools(reading);
        }
        if self.targets.results {
            self.results(reading);
        }
        Ok(())
    }

    fn tools(&mut self, reading: &Reading<'a>) {
        for &(mut tool) in &reading.tools {
            if reading.has(Feature::StrictTools) {
                tool.dialect.strict = Strict::Yes;
            }
            let before = tool.schema.len() + tool.description.map_or(0, |text| text.0.len());
            let after = self
                .tool(tool)
                .unwrap_or_else(|reason| self.pass_over(reason));
            self.report.schemas.add(before, after);
        }
    }

    fn results(&mut self, reading: &Reading<'a>) {
        let rules = self.rewriter.spec.rules;
        let quick_checks = QuickChecks::of(rules);
        let mut history = History {
            reading,
            accesses: vec![None; reading.calls.all.len()],
            sources: None,
        };
        if rules.has_any(REFERENCE_RULES) {
            history.sources = Sources::of(reading, self.format, self.rewriter.settings().server);
        }
        for (index, result) in reading.texts.iter().enumerate() {
            if reading.texts_in_full_view == Some(index) {
                history.sources = None;
            }
            let is_clean = quick_checks
                .as_ref()
                .is_some_and(|checks| checks.clear(result.text));
            let after = if is_clean {
                None
            } else {
                self.result(result, &mut history)
                    .unwrap_or_else(|reason| self.pass_over(reason))
            };
            self.report.results.add(result.text.0.len(), after);
        }
    }

    fn pass_over(&mut self, reason: Reason) -> Option<usize> {
        self.report.pass_over(reason, 1);
        None
    }

    /// Returns the new size, if the tool changed.
    fn tool(&mut self, tool: Tool<'a>) -> Result<Option<usize>, Reason> {
        let literal = tool.description.unwrap_or_default();
        let description = literal.decode().ok_or(Reason::Malformed)?;
        let name = tool.name.decode_lossy();
        let changes = self.rewriter.tool_changes(
            &name,
            &description,
            tool.schema,
            tool.dialect,
            &mut self.tape,
        )?;
        if changes.description.is_none() && changes.schema.is_none() {
            return Ok(None);
        }
        let mut description_bytes = literal.0.len();
        if let Some(new) = changes.description {
            description_bytes =
                self.splice
                    .replace_text(literal, &new, Spelling::of(literal, &description));
        }
        let mut schema_bytes = tool.schema.len();
        if let Some(new) = changes.schema {
            schema_bytes = new.len();
            self.splice.replace(tool.schema, &new);
        }
        Ok(Some(description_bytes + schema_bytes))
    }

    /// Returns the new size, if the text changed.
    fn result(
        &mut self,
        result: &ResultText<'a>,
        history: &mut History<'_, 'a>,
    ) -> Result<Option<usize>, Reason> {
        let rewriter = self.rewriter;
        let name = history.reading.tool_name(result).decode_lossy();
        rewriter.admit_tool(&name)?;
        let is_guarded = rewriter.guards(&name);
        match result.call {
            Some(call) if history.reading.calls.all[call as usize].by_code => {
                return Err(Reason::ReadByCode);
            }
            None if is_guarded && !rewriter.settings().compact_unknown_calls => {
                return Err(Reason::UnknownCall);
            }
            _ => {}
        }
        let access = is_guarded.then(|| self.access(result, history));
        results::check_access(&rewriter.spec, access)?;

        let Some(mut text) = result.text.decode() else {
            if let Some(sources) = &mut history.sources {
                sources.add(result, &name, "".into());
            }
            return Err(Reason::Malformed);
        };
        let spelling = Spelling::of(result.text, &text);
        let earlier = history.sources.as_ref().map(|sources| &sources.earlier);
        let outcome = results::compact(&mut text, &rewriter.spec, access, earlier);
        let size = outcome
            .map(|changed| changed.then(|| self.splice.replace_text(result.text, &text, spelling)));
        if let Some(sources) = &mut history.sources {
            sources.add(result, &name, text);
        }
        size
    }

    fn access(&mut self, result: &ResultText<'a>, history: &mut History<'_, 'a>) -> Access {
        let kind = self.tool_kind(history.reading.tool_name(result));
        let Some(call) = result.call.map(|call| call as usize) else {
            return kind.access(|| "".into(), &mut self.tape);
        };
        let arguments = history.reading.calls.all[call].arguments;
        *history.accesses[call]
            .get_or_insert_with(|| kind.access(|| Literal::unquote(arguments), &mut self.tape))
    }

    fn tool_kind(&mut self, name: Literal<'a>) -> ToolKind {
        if let Some((_, kind)) = self.known_tools.iter().find(|(known, _)| *known == name) {
            return *kind;
        }
        let kind = ToolKind::of(&name.decode_lossy());
        if self.known_tools.len() < KNOWN_TOOLS {
            self.known_tools.push((name, kind));
        }
        kind
    }
}
