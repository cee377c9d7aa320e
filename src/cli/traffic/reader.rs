//! Tells what kind each record is, and hands on its exchanges one at a time.

use super::batches::Batches;
use super::files::{FileChoice, FoundFile};
use super::har;
use super::recorded::RecordedExchange;
use super::records::{self, Flaw, Record};
use crate::cli::input;
use crate::cli::logs::{LogReader, LogStart, LoggedConversation};
use crate::cli::messages::say;
use crate::settings::Settings;
use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::HashMap;

pub enum Traffic<'t> {
    Exchange(&'t RecordedExchange),
    /// With its file's name.
    Logged(&'t LoggedConversation, &'t str),
}

/// Gives the traffic in the files to `each`, and returns how many files or lines failed. What is wrong
/// with one is told at once. Only an error of writing stops it.
pub fn read_all(
    choice: FileChoice,
    settings: &Settings,
    progress: &ProgressBar,
    each: impl FnMut(Traffic) -> Result<()>,
) -> Result<usize> {
    let mut reader = TrafficReader {
        settings,
        progress,
        each,
        batches: Batches::default(),
        logs: LogReader::default(),
        failures: 0,
        held_failures: None,
        other_files: 0,
        file: String::new(),
    };
    let files = choice.files()?;
    let sizes = files
        .iter()
        .flatten()
        .filter_map(|file| file.path.metadata().ok());
    progress.set_length(sizes.map(|metadata| metadata.len()).sum());
    for file in files {
        match file {
            Ok(file) => reader.read_file(&file, matches!(choice, FileChoice::DefaultLogs))?,
            Err(error) => reader.fail(error),
        }
    }
    for exchange in reader.batches.take_all() {
        reader.give(Ok(exchange))?;
    }
    let unpaired = reader.batches.unpaired_results();
    if unpaired > 0 {
        reader.fail(anyhow!(
            "{unpaired} results of a batch have no request that is surely theirs; name one batch's input and output together"
        ));
    }
    progress.finish_and_clear();
    if reader.other_files > 0 {
        say(format_args!(
            "files that are no logs, and were passed over: {}",
            reader.other_files
        ));
    }
    Ok(reader.failures)
}

struct TrafficReader<'r, F> {
    settings: &'r Settings,
    progress: &'r ProgressBar,
    each: F,
    batches: Batches,
    logs: LogReader,
    failures: usize,
    /// Those of a file among logs that has not shown yet that it holds traffic. If it never does, they are dropped.
    held_failures: Option<Vec<anyhow::Error>>,
    /// How many files never did, and had a failure.
    other_files: usize,
    /// The one that is being read.
    file: String,
}

type Members<'j> = HashMap<String, &'j RawValue>;

impl<F: FnMut(Traffic) -> Result<()>> TrafficReader<'_, F> {
    fn fail(&mut self, error: anyhow::Error) {
        match &mut self.held_failures {
            Some(held) => held.push(error),
            None => {
                self.progress.suspend(|| say(format_args!("{error:#}")));
                self.failures += 1;
            }
        }
    }

    /// From now on the file's failures count, and so do those so far.
    fn release_failures(&mut self) {
        for error in self.held_failures.take().unwrap_or_default() {
            self.fail(error);
        }
    }

    /// Only an error of writing is passed on.
    fn warn(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => self.fail(error),
            Ok(()) => self.release_failures(),
        }
        Ok(())
    }

    fn give(&mut self, exchange: Result<RecordedExchange>) -> Result<()> {
        let outcome = exchange
            .and_then(|exchange| (self.each)(Traffic::Exchange(&exchange)).context(exchange.place));
        self.warn(outcome)
    }

    fn give_logged(&mut self, conversations: Vec<LoggedConversation>) -> Result<()> {
        for conversation in conversations.iter().filter(|one| one.has_new_usage()) {
            let outcome = (self.each)(Traffic::Logged(conversation, &self.file));
            self.warn(outcome.context(self.file.clone()))?;
        }
        Ok(())
    }

    /// Its first record tells whether it is a log, unless that is known.
    fn read_file(&mut self, file: &FoundFile, is_known_log: bool) -> Result<()> {
        let path = &file.path;
        self.file = input::name(path);
        self.held_failures = file.is_among_logs.then(Vec::new);
        let mut is_log = None;
        records::read(path, self.progress, &mut |record| {
            let record = match record {
                Ok(record) => record,
                Err(flaw) => {
                    self.take_flaw(flaw, file, is_log == Some(true));
                    return Ok(());
                }
            };
            if is_log.is_none() {
                let starts_log = LogStart::read(path, record.json).is_some();
                if starts_log {
                    self.release_failures();
                }
                is_log = Some(starts_log || is_known_log);
            }
            if is_log == Some(false) {
                return self.take(record);
            }
            match self.logs.read_row(record.json, &record.place) {
                Ok(ended) => self.give_logged(ended),
                Err(error) => self.warn(Err(error)),
            }
        })?;
        let ended = self.logs.end_file();
        self.give_logged(ended)?;
        let dropped = self.held_failures.take().unwrap_or_default();
        self.other_files += usize::from(!dropped.is_empty());
        Ok(())
    }

    fn take_flaw(&mut self, flaw: Flaw, file: &FoundFile, is_log: bool) {
        let may_be_live = file.is_among_logs || (is_log && !input::is_standard_input(&file.path));
        match flaw {
            // The agent is writing that row, or has just archived the log.
            Flaw::Unfinished(_) | Flaw::Missing(_) if may_be_live => {}
            Flaw::Unreadable(error) => {
                // It may be a log.
                self.release_failures();
                self.fail(error);
            }
            Flaw::Malformed(error) | Flaw::Unfinished(error) | Flaw::Missing(error) => {
                self.fail(error)
            }
        }
    }

    fn take(&mut self, Record { place, json }: Record) -> Result<()> {
        let members: Members = serde_json::from_str(json).unwrap_or_default();
        let has = |key: &str| members.contains_key(key);
        let list = |members: &Members<'_>, key: &str| -> Option<Vec<Box<RawValue>>> {
            serde_json::from_str(members.get(key)?.get()).ok()
        };
        let log: Option<Members> = members
            .get("log")
            .and_then(|log| serde_json::from_str(log.get()).ok());
        if let Some(entries) = log.and_then(|log| list(&log, "entries")) {
            self.take_har(&entries, &place)
        } else if let Some(requests) = list(&members, "requests") {
            let mut numbered = (1..).zip(requests);
            numbered.try_for_each(|(number, line)| {
                self.take_batch_line(line.get(), format!("{place}, request {number}"))
            })
        } else if has("custom_id") {
            self.take_batch_line(json, place)
        } else if has("path")
            || members
                .get("request")
                .is_some_and(|request| has("status") || request.get().starts_with('"'))
        {
            let exchange = parse(json)
                .and_then(RecordedExchange::from_json)
                .context(place.clone());
            self.give(exchange.map(|exchange| RecordedExchange { place, ..exchange }))
        } else {
            self.give(Ok(RecordedExchange {
                place,
                request: json.to_owned(),
                ..RecordedExchange::default()
            }))
        }
    }

    fn take_har(&mut self, entries: &[Box<RawValue>], place: &str) -> Result<()> {
        let mut has_any = false;
        let mut entries: Vec<_> = (1..).zip(entries).collect();
        entries.sort_by_cached_key(|(_, entry)| har::start_of(entry.get()));
        for (number, entry) in entries {
            let place = format!("{place}, entry {number}");
            let exchange =
                parse(entry.get()).and_then(|entry| har::read_entry(entry, self.settings));
            if let Some(exchange) = exchange.context(place.clone()).transpose() {
                has_any = true;
                self.give(exchange.map(|exchange| RecordedExchange { place, ..exchange }))?;
            }
        }
        if !has_any {
            self.fail(anyhow!("{place}: this HAR file has no request to a model"));
        }
        Ok(())
    }

    fn take_batch_line(&mut self, json: &str, place: String) -> Result<()> {
        match parse(json)
            .and_then(|line| self.batches.add(line, &self.file, place.clone()))
            .context(place)
        {
            Ok(ready) => ready
                .into_iter()
                .try_for_each(|exchange| self.give(Ok(exchange))),
            Err(error) => self.give(Err(error)),
        }
    }
}

fn parse(json: &str) -> Result<Value> {
    Ok(serde_json::from_str(json)?)
}
