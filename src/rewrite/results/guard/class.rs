//! Puts a result into the class that decides which rules may change it.

use super::access::{Access, CallFacts, NamedFiles, Numbering};
use super::file_text::{is_file_text_throughout, starts_as_view};
use crate::base::chars;
use crate::base::reason::Reason;
use crate::json::{self, Checked};

/// What editor tools write above a file's numbered lines, and how near the top.
const VIEW_HEADING: &str = "result of running `cat -n`";
const MAX_HEADING_BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextClass {
    /// A service's answer, or a listing.
    Free,
    /// JSON from a call that fetches a page or a note. Its strings may be written back.
    Record,
    /// JSON that an output schema describes.
    Declared,
    /// What a program printed that may be the user's own.
    Output,
    /// Paths, each maybe with a line of its file.
    Matches,
    /// A fetched page or note that is not JSON.
    Page,
    /// File text with line numbers that the client added.
    View,
    /// Other file text, or a diff.
    File,
}

impl TextClass {
    pub const COUNT: usize = Self::File as usize + 1;

    /// Of the classes that this call's result can have, the one that most rules reach.
    pub fn freest_for(call: Option<CallFacts>) -> Self {
        match call.unwrap_or_default().access {
            Access::None => Self::Free,
            Access::Document => Self::Record,
            Access::Run => Self::Output,
            Access::Search => Self::Matches,
            Access::File => Self::View,
        }
    }

    /// Why the rules that tidy a text don't run on one of this class.
    pub fn held_back(self, call: Option<CallFacts>) -> Option<Reason> {
        match (self, call.unwrap_or_default().access) {
            (Self::Free | Self::Record | Self::Declared, _) => None,
            (Self::Output, _) => Some(Reason::ProgramOutput),
            (Self::File, Access::None | Access::Run) => Some(Reason::FileText),
            (Self::Matches | Self::Page | Self::View | Self::File, _) => Some(Reason::FileCall),
        }
    }
}

pub(crate) struct Classed {
    pub class: TextClass,
    /// If the class turns on the text being JSON, and it is. The check is not made a second time.
    pub json: Option<Checked>,
}

/// Without a `call`, file text is not guarded.
pub(crate) fn classify(
    call: Option<CallFacts>,
    is_declared: bool,
    text: &str,
) -> Result<Classed, Reason> {
    let facts = call.unwrap_or_default();
    let json = match facts.access {
        Access::None | Access::Document => json::check_and_strip(text),
        Access::Run | Access::Search | Access::File => None,
    };
    let class = match (facts.access, json.is_some()) {
        (_, true) if is_declared => TextClass::Declared,
        _ if is_declared => return Err(Reason::Structured),
        (Access::None, true) => TextClass::Free,
        (Access::Document, true) => TextClass::Record,
        (Access::Document, false) => TextClass::Page,
        (Access::Search, _) => TextClass::Matches,
        (Access::File, _) if has_added_numbers(facts, text) => TextClass::View,
        (Access::File, _) => TextClass::File,
        _ if call.is_some() && is_file_text_throughout(text) => TextClass::File,
        (Access::None, false) => TextClass::Free,
        (Access::Run, _) => TextClass::Output,
    };
    Ok(Classed { class, json })
}

fn has_added_numbers(call: CallFacts, text: &str) -> bool {
    match call.numbering {
        Numbering::Added => true,
        Numbering::Absent => false,
        // No source file starts with a line number of its own.
        Numbering::Unknown => {
            (call.named == NamedFiles::Source && starts_as_view(text))
                || text[..chars::boundary_before(text, MAX_HEADING_BYTES)].contains(VIEW_HEADING)
        }
    }
}
