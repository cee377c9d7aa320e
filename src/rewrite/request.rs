//! Finds the edits to a whole request.

use super::call_judge::CallJudge;
use super::reading::Reading;
use super::report::Report;
use super::results::{self, CallFacts, REFERENCE_RULES, ResultContext};
use super::rewriter::Rewriter;
use super::schema::{self, ToolContext};
use super::sources::Sources;
use crate::base::platform;
use crate::base::reason::Reason;
use crate::json::{Spelling, Splice, Tape};
use crate::settings::profile::ProfileSpec;
use crate::wire::{self, Dialect, Feature, Purpose, Route, Strict, Tool};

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
    /// The edits that the rules make, and the request's first signed thinking. After an error, the report means nothing.
    ///
    /// A result may refer to an earlier one only if the server `keeps_history`.
    pub(crate) fn edits<'a>(
        &self,
        route: &Route,
        body: &'a [u8],
        targets: Targets,
        keeps_history: bool,
        report: &mut Report,
    ) -> Result<(Splice<'a>, Option<&'a str>), Reason> {
        let text = wire::text(body)?;
        let mut editor = RequestEditor {
            rewriter: self,
            spec: self.spec,
            route,
            targets,
            keeps_history,
            splice: Splice::new(text),
            tape: Tape::default(),
            report,
        };
        let reading = editor.read(text)?;
        if route.purpose == Purpose::GenerateShared && !reading.has(Feature::VendorNamed) {
            return Err(Reason::UnknownRoute);
        }
        editor.request(&reading)?;
        let mut models = Vec::from_iter(reading.model);
        for request in &reading.nested {
            let inner = editor.read(request)?;
            editor.request(&inner)?;
            models.extend(inner.model);
        }
        models.dedup();
        match models[..] {
            [] => {}
            [model] => editor.report.model = Some(wire::model_name(model)),
            _ => editor.report.model = None,
        }
        Ok((editor.splice, reading.first_signed_thinking))
    }
}

struct RequestEditor<'e, 'a> {
    rewriter: &'e Rewriter,
    /// For the model of the request that was read last.
    spec: ProfileSpec,
    route: &'e Route,
    targets: Targets,
    keeps_history: bool,
    splice: Splice<'a>,
    tape: Tape,
    report: &'e mut Report,
}

/// What is kept from one result of a request to the next.
struct History<'h, 'a> {
    reading: &'h Reading<'a>,
    calls: CallJudge<'h, 'a>,
    sources: Option<Sources<'a>>,
}

impl<'a> RequestEditor<'_, 'a> {
    /// Reads one request, and picks the rules for its model.
    fn read(&mut self, request: &'a str) -> Result<Reading<'a>, Reason> {
        // Only `classic` edits the strings of structured results, and the model may be named last.
        let takes_fields = self.rewriter.may_edit_fields;
        let mut reading = Reading::of(self.route.format(), request, takes_fields, self.report)?;
        let model = reading
            .model
            .map(wire::model_name)
            .or_else(|| self.route.model());
        self.spec = model
            .and_then(|model| self.rewriter.settings().model_spec(&model))
            .unwrap_or(self.rewriter.spec);
        if takes_fields && self.spec.keeps_facts {
            reading.leave_fields();
        }
        Ok(reading)
    }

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
        let model = reading.model.map(wire::model_name).unwrap_or_default();
        let single_type =
            Dialect::takes_one_type(&model) || Dialect::takes_one_type(&self.route.upstream);
        for &(mut tool) in &reading.tools {
            tool.dialect.single_type |= single_type;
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
        let rules = self.spec.rules;
        let prefilter = results::prefilter_for(rules);
        self.splice.expect_edits(reading.texts.len());
        let mut history = History {
            reading,
            calls: CallJudge::new(reading),
            sources: None,
        };
        if rules.has_any(REFERENCE_RULES) && self.keeps_history {
            history.sources = Sources::of(reading);
        }
        for (index, &result) in reading.texts.iter().enumerate() {
            if reading.texts_in_full_view == Some(index) {
                history.sources = None;
            }
            let text = reading.text(result);
            platform::may_yield(text.0.len());
            let is_clean = prefilter.is_some_and(|prefilter| prefilter.rules_out(text));
            let after = if is_clean {
                None
            } else {
                self.result(index, &mut history)
                    .unwrap_or_else(|reason| self.pass_over(reason))
            };
            self.report.results.add(text.0.len(), after);
        }
        if reading.fields.count > 0 {
            self.report.results.add_unchanged(reading.fields);
            self.report
                .pass_over(Reason::Structured, reading.fields.count);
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
        self.rewriter.admit_tool(&name)?;
        let context = ToolContext {
            dialect: tool.dialect,
            ..ToolContext::new(&self.spec, &name, &description)
        };
        let changes = schema::minify(tool.schema, context, &mut self.tape)?;
        if changes.description.is_none() && changes.schema.is_none() {
            return Ok(None);
        }
        let mut description_bytes = literal.0.len();
        if let Some(new) = changes.description {
            description_bytes = self
                .splice
                .replace_text(literal, &new, Spelling::of(literal));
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
        index: usize,
        history: &mut History<'_, 'a>,
    ) -> Result<Option<usize>, Reason> {
        let reading = history.reading;
        let result = reading.texts[index];
        let literal = reading.text(result);
        let call = reading.call(result);
        let name = reading.tool_name(result).decode_lossy();
        let admitted = self
            .admit_result(index, &name, history)
            .and_then(|facts| Ok((facts, literal.decode().ok_or(Reason::Malformed)?)));
        let (facts, mut text) = admitted.inspect_err(|_| {
            if let Some(sources) = &mut history.sources {
                sources.pass(result, literal);
            }
        })?;

        let sources = history.sources.as_ref();
        let mut context = ResultContext {
            spec: &self.spec,
            call: facts,
            is_declared: reading.is_declared(&name, index),
            earlier: sources.and_then(|sources| sources.earlier_for(result, call)),
        };
        let mut outcome = results::compact(&mut text, context);
        if outcome == Ok(true)
            && sources.is_some_and(|sources| sources.repeats_reference(result, call, &text))
        {
            text = literal.decode_lossy();
            context.earlier = None;
            outcome = results::compact(&mut text, context);
        }
        let size = outcome.map(|changed| {
            changed.then(|| {
                self.splice
                    .replace_text(literal, &text, Spelling::of(literal))
            })
        });
        let is_last = index + 1 == reading.texts.len();
        if let Some(sources) = &mut history.sources
            && !is_last
        {
            let may_be_source = facts.is_none_or(|facts| !facts.reads_file());
            sources.add(result, call, may_be_source.then_some(&name), text);
        }
        size
    }

    /// What the result's call does with files, if that is guarded; or why the result is left alone.
    fn admit_result(
        &self,
        index: usize,
        tool: &str,
        history: &mut History<'_, 'a>,
    ) -> Result<Option<CallFacts>, Reason> {
        let rewriter = self.rewriter;
        rewriter.admit_tool(tool)?;
        let result = history.reading.texts[index];
        let call = history.reading.call(result);
        if result.is_for_code || call.is_some_and(|call| call.by_code) {
            return Err(Reason::ReadByCode);
        }
        if !rewriter.guards(&self.spec, tool) {
            return Ok(None);
        }
        if call.is_none_or(|call| call.is_missing) && !rewriter.settings().compact_unknown_calls {
            return Err(Reason::UnknownCall);
        }
        history.calls.admit(index, &self.spec).map(Some)
    }
}
