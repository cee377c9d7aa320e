//! Rewrites a whole request by splicing.

use super::Rewriter;
use super::reading::{Reading, ResultText};
use super::report::Report;
use super::sources::Sources;
use crate::json::{Literal, Spelling, Splice, Tape};
use crate::output::{self, Access};
use crate::reason::Reason;
use crate::wire::{self, Call, Feature, Format, Purpose, Route, Strict, Tool};
use std::borrow::Cow;
use std::fmt;

/// A request body after rewriting.
#[derive(Clone)]
#[non_exhaustive]
pub struct Rewritten<'a> {
    /// The bytes to send. Borrowed if nothing changed.
    pub body: Cow<'a, [u8]>,
    /// What was done, and what was passed over.
    pub report: Report,
}

impl fmt::Debug for Rewritten<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewritten")
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}

/// Which part of the job to do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub schemas: bool,
    pub results: bool,
    pub dry_run: bool,
}

impl Work {
    pub const ALL: Self = Self {
        schemas: true,
        results: true,
        dry_run: false,
    };
}

impl Rewriter {
    /// Rewrites the tool definitions and tool results of one request. It never fails: a body that can't be
    /// rewritten comes back as it is, with the reason in the report.
    ///
    /// ```
    /// use promptpress::Rewriter;
    ///
    /// let body = br#"{"tools":[{"name":"now","input_schema":{"$comment":"v2","type":"object"}}]}"#;
    /// let rewriter = Rewriter::default();
    /// let route = rewriter.settings().admit("POST", "/v1/messages", []).unwrap();
    /// let rewritten = rewriter.rewrite(&route, body);
    /// assert_eq!(*rewritten.body, *br#"{"tools":[{"name":"now","input_schema":{"type":"object"}}]}"#);
    /// ```
    pub fn rewrite<'a>(&self, route: &Route, body: &'a [u8]) -> Rewritten<'a> {
        self.rewrite_part(route, body, Work::ALL)
    }

    /// Why no body on this route is rewritten, if so.
    pub(crate) fn obstacle(&self, route: &Route) -> Option<Reason> {
        self.disabled.then_some(Reason::Disabled).or(route.sealed())
    }

    /// Whether a request that is passed over for this reason must not be sent.
    pub(crate) fn refuses(&self, reason: Reason) -> bool {
        reason == Reason::TooLarge
            && self.settings.refuse_oversize
            && !self.settings.dry_run
            && !self.disabled
    }

    pub(crate) fn rewrite_part<'a>(
        &self,
        route: &Route,
        body: &'a [u8],
        work: Work,
    ) -> Rewritten<'a> {
        let mut report = Report::new(Some(route));
        report.dry_run = work.dry_run || self.settings.dry_run;
        (report.bytes_before, report.bytes_after) = (body.len(), body.len());
        let blank = report.clone();
        match self.splice(route, body, work, &mut report) {
            Err(reason) => Rewritten {
                body: body.into(),
                report: Report {
                    skipped: Some(reason),
                    ..blank
                },
            },
            Ok(splice) => {
                report.bytes_after = splice.len();
                let new = if report.dry_run {
                    None
                } else {
                    splice.finish()
                };
                report.changed = new.is_some();
                Rewritten {
                    body: new.map_or(body.into(), |new| new.into_bytes().into()),
                    report,
                }
            }
        }
    }

    fn splice<'a>(
        &self,
        route: &Route,
        body: &'a [u8],
        work: Work,
        report: &mut Report,
    ) -> Result<Splice<'a>, Reason> {
        if let Some(reason) = self.obstacle(route) {
            return Err(reason);
        }
        if body.len() > self.settings.body_limit() {
            return Err(Reason::TooLarge);
        }
        let text = wire::text(body)?;
        let reading = Reading::of(route.format(), text, report)?;
        if route.purpose == Purpose::GenerateShared && !reading.has(Feature::VendorNamed) {
            return Err(Reason::UnknownRoute);
        }
        let mut job = Job {
            rewriter: self,
            format: route.format(),
            judged: Vec::new(),
            sources: None,
            work,
            splice: Splice::new(text),
            tape: Tape::default(),
            report,
        };
        job.request(&reading)?;
        for request in &reading.nested {
            let inner = Reading::of(route.format(), request, job.report)?;
            job.request(&inner)?;
        }
        Ok(job.splice)
    }
}

struct Job<'j, 'a> {
    rewriter: &'j Rewriter,
    format: Format,
    /// What each call does with files, once it is known. Any number of texts may belong to one call.
    judged: Vec<Option<Access>>,
    sources: Option<Sources<'a>>,
    work: Work,
    splice: Splice<'a>,
    tape: Tape,
    report: &'j mut Report,
}

impl<'a> Job<'_, 'a> {
    fn request(&mut self, reading: &Reading<'a>) -> Result<(), Reason> {
        let work = self.work;
        if reading.has(Feature::SelfSigned) {
            return Err(Reason::Signed);
        }
        for &(mut tool) in reading.tools.iter().filter(|_| work.schemas) {
            if reading.has(Feature::StrictTools) {
                tool.dialect.strict = Strict::Yes;
            }
            let before = tool.schema.len() + tool.description.map_or(0, |text| text.0.len());
            let after = self
                .tool(tool)
                .unwrap_or_else(|reason| self.pass_over(reason));
            self.report.schemas.add(before, after);
        }
        let refers = self.rewriter.rules.has_any(output::REFERENCE_RULES);
        self.sources = refers
            .then(|| Sources::of(reading, self.format, self.rewriter.settings.server))
            .flatten();
        self.judged = vec![None; reading.calls.all.len()];
        for (index, result) in reading.texts.iter().enumerate().filter(|_| work.results) {
            self.sources
                .take_if(|_| reading.texts_in_full_view == Some(index));
            let call = result.call.map(|index| &reading.calls.all[index as usize]);
            let after = self
                .result(result, call)
                .unwrap_or_else(|reason| self.pass_over(reason));
            self.report.results.add(result.text.0.len(), after);
        }
        Ok(())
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
        let description = changes
            .description
            .map(|new| self.put(literal, Spelling::of(literal, &description), &new));
        let schema = changes.schema.map(|new| {
            let length = new.len();
            self.splice.replace(tool.schema, new);
            length
        });
        let after = description.unwrap_or(literal.0.len()) + schema.unwrap_or(tool.schema.len());
        Ok(description.or(schema).map(|_| after))
    }

    /// Returns the new size, if the text changed.
    fn result(
        &mut self,
        result: &ResultText<'a>,
        call: Option<&Call>,
    ) -> Result<Option<usize>, Reason> {
        let rewriter = self.rewriter;
        let is_dense = rewriter.rules.has_any(output::DENSE_RULES);
        if !is_dense && !output::may_have_noise(result.text) {
            return Ok(None);
        }
        let name = call.map_or(result.name, |call| call.name).decode_lossy();
        let guard = rewriter.guard(&name, || self.access(&name, result.call.zip(call)))?;
        match call {
            Some(call) if call.by_code => return Err(Reason::ReadByCode),
            None if guard.is_some() && !rewriter.settings.compact_unknown_calls => {
                return Err(Reason::UnknownCall);
            }
            // Known without unescaping. Under `dense`, file text can still repeat or be pointed to.
            _ if guard > Some(Access::None) && !is_dense => return Err(Reason::FileCall),
            _ => {}
        }
        let Some(mut text) = result.text.decode() else {
            self.sources
                .iter_mut()
                .for_each(|sources| sources.add(result, &name, "".into()));
            return Err(Reason::Malformed);
        };
        let spelling = Spelling::of(result.text, &text);
        let changed = rewriter.compact_text(
            &mut text,
            guard,
            self.sources.as_ref().map(|sources| &sources.earlier),
        );
        let size = (changed == Ok(true)).then(|| self.put(result.text, spelling, &text));
        if let Some(sources) = &mut self.sources {
            sources.add(result, &name, text);
        }
        changed.map(|_| size)
    }

    fn access(&mut self, name: &str, call: Option<(u32, &Call)>) -> Access {
        let mut judge =
            |arguments| output::access(name, || Literal::unquote(arguments), &mut self.tape);
        match call {
            Some((index, call)) => {
                *self.judged[index as usize].get_or_insert_with(|| judge(call.arguments))
            }
            None => judge(""),
        }
    }

    /// Replaces a string's text, and returns its new size.
    fn put(&mut self, old: Literal<'a>, spelling: Spelling, text: &str) -> usize {
        let new = spelling.escape(text);
        let length = new.len();
        self.splice.replace(old.0, new);
        length
    }
}
