//! What each call of a request says about its result. A call is judged once, and only if asked about.

use super::reading::Reading;
use super::results::{self, CallFacts, Handles, ToolKind};
use crate::base::reason::Reason;
use crate::json::{Literal, Tape};
use crate::settings::profile::ProfileSpec;

/// How many tools' names are remembered with what they say. Most conversations use fewer.
const KNOWN_TOOLS: usize = 16;

pub(super) struct CallJudge<'j, 'a> {
    reading: &'j Reading<'a>,
    /// For each call. Any number of texts may belong to one.
    facts: Vec<Option<CallFacts>>,
    known_tools: Vec<(Literal<'a>, ToolKind)>,
    tape: Tape,
    /// Those in the first `searched_texts` results.
    handles: Handles,
    searched_texts: usize,
}

impl<'j, 'a> CallJudge<'j, 'a> {
    pub fn new(reading: &'j Reading<'a>) -> Self {
        Self {
            reading,
            facts: vec![None; reading.calls.all.len()],
            known_tools: Vec::new(),
            tape: Tape::default(),
            handles: Handles::default(),
            searched_texts: 0,
        }
    }

    /// The facts for the text with this index, or why no rule may change it. Ask in the texts' order.
    pub fn admit(&mut self, index: usize, spec: &ProfileSpec) -> Result<CallFacts, Reason> {
        // Where the name decides it, the arguments are not read.
        let name = self.reading.tool_name(self.reading.texts[index]);
        results::check_call(spec, self.tool_kind(name).as_file_tool())?;
        let facts = self.facts(index);
        results::check_call(spec, Some(facts))?;
        Ok(facts)
    }

    fn facts(&mut self, index: usize) -> CallFacts {
        let reading = self.reading;
        let result = reading.texts[index];
        let Some((call, number)) = reading.call(result).zip(result.call()) else {
            return CallFacts::default();
        };
        if let Some(facts) = self.facts[number] {
            return facts;
        }
        let arguments = Literal::unquote(call.arguments);
        let mut facts = self.tool_kind(call.name).judge(&arguments, &mut self.tape);
        if facts.may_fetch_back() && Handles::may_be_in(&arguments) {
            self.find_handles_before(index);
            if self.handles.any_is_in(&arguments) {
                facts = facts.as_file_call();
            }
        }
        self.facts[number] = Some(facts);
        facts
    }

    fn find_handles_before(&mut self, end: usize) {
        while self.searched_texts < end {
            let index = self.searched_texts;
            if self.facts(index).reads_file() {
                let text = self.reading.text(self.reading.texts[index]);
                self.handles.add_from(&text.decode_lossy());
            }
            self.searched_texts += 1;
        }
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
