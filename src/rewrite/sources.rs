//! Names the texts of a request for references, and knows when there may be any.

use super::reading::{Reading, ResultText};
use crate::results::{Earlier, Source};
use crate::wire::{Feature, Format, Server};
use std::borrow::Cow;
use std::collections::HashMap;

pub(super) struct Sources<'a> {
    pub earlier: Earlier<'a>,
    /// For each call, its number among the calls of its tool, and how many texts it has had.
    calls: Vec<(usize, usize)>,
}

impl<'a> Sources<'a> {
    /// `None` if the model may not see all of the history. A reference could then point to nothing, and its
    /// count of calls would be off.
    pub fn of(reading: &Reading<'a>, format: Format, server: Server) -> Option<Self> {
        let hides = [
            Feature::Unbounded,
            Feature::ClearsResults,
            Feature::ServerState,
        ];
        let drops_messages = [format.api().server, server].contains(&Server::Ollama);
        if drops_messages || hides.into_iter().any(|feature| reading.has(feature)) {
            return None;
        }
        let mut counts = HashMap::new();
        let calls = reading.calls.all.iter().map(|call| {
            let count = counts.entry(call.name.decode_lossy()).or_insert(0);
            *count += usize::from(!call.by_code);
            (*count, 0)
        });
        Some(Self {
            earlier: Earlier::default(),
            calls: calls.collect(),
        })
    }

    /// Remembers a text as it is sent.
    pub fn add(&mut self, result: &ResultText, tool: &str, text: Cow<'a, str>) {
        if let Some((call, parts)) = result.call.map(|index| &mut self.calls[index as usize]) {
            *parts += 1;
            self.earlier.add(
                Source {
                    tool,
                    call: *call,
                    part: *parts,
                },
                text,
            );
        }
    }
}
