//! OpenAI's and Anthropic's batch files. Requests and results stand in files of their own, and are
//! paired by `custom_id`.

use super::recorded::{RecordedExchange, RecordedResponse, read_whole, take_body, take_text};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::HashMap;

const ANTHROPIC_PATH: &str = "/v1/messages";
/// Past this many bytes, what has come is paired, and requests stop waiting for their results.
const MAX_WAITING_BYTES: usize = 192 << 20;
/// The words by which the names of one batch's files differ.
const FILE_ROLES: [&str; 11] = [
    "in", "out", "input", "output", "request", "response", "result", "error", "batch", "json",
    "jsonl",
];

/// A line's `custom_id`, and its file's name without those words.
type LineKey = (String, String);

/// Two batches may use the same ids, so nothing is paired until all files have been read.
#[derive(Default)]
pub struct Batches {
    requests: Vec<(LineKey, RecordedExchange)>,
    results: Vec<(LineKey, RecordedResponse)>,
    bytes: usize,
    unpaired_results: usize,
}

impl Batches {
    /// Takes a line of either kind, and gives the exchanges that can wait no longer.
    pub fn add(
        &mut self,
        mut line: Value,
        file: &str,
        place: String,
    ) -> Result<Vec<RecordedExchange>> {
        let key = (
            take_text(&mut line, "custom_id").context("`custom_id` is null")?,
            batch_name(file),
        );
        let anthropics =
            take_text(&mut line, "params").map(|params| (params, Some(ANTHROPIC_PATH.to_owned())));
        if let Some((request, path)) = anthropics
            .or_else(|| Some((take_text(&mut line, "body")?, take_text(&mut line, "url"))))
        {
            self.bytes += request.len();
            self.requests.push((
                key,
                RecordedExchange {
                    place,
                    path,
                    request,
                    may_lack_response: true,
                    is_in_batch: true,
                    ..RecordedExchange::default()
                },
            ));
        } else {
            let result = read_result(line)?;
            self.bytes += result.body.len();
            self.results.push((key, result));
        }
        Ok(if self.bytes > MAX_WAITING_BYTES {
            self.take_all()
        } else {
            Vec::new()
        })
    }

    /// The requests in their order, each with its result if that is sure: the id is theirs alone, or it is so among the
    /// files of one name.
    pub fn take_all(&mut self) -> Vec<RecordedExchange> {
        let (keys, mut exchanges): (Vec<LineKey>, Vec<RecordedExchange>) =
            std::mem::take(&mut self.requests).into_iter().unzip();
        let (result_keys, results): (Vec<LineKey>, Vec<RecordedResponse>) =
            std::mem::take(&mut self.results).into_iter().unzip();
        let requests = only_holders(&keys);
        let rivals = only_holders(&result_keys);
        for ((id, batch), result) in result_keys.iter().zip(results) {
            let sure = [None, Some(batch)]
                .into_iter()
                .find_map(|batch| rivals[&(id, batch)].and(*requests.get(&(id, batch))?));
            match sure {
                Some(index) => exchanges[index].response = Some(result),
                None => self.unpaired_results += 1,
            }
        }
        self.bytes = 0;
        exchanges
    }

    pub fn unpaired_results(&self) -> usize {
        self.unpaired_results
    }
}

/// For each id, in all batches and in each: the index of the line that has it, unless several do.
fn only_holders(keys: &[LineKey]) -> HashMap<(&String, Option<&String>), Option<usize>> {
    let mut holders = HashMap::new();
    for (index, (id, batch)) in keys.iter().enumerate() {
        for key in [(id, None), (id, Some(batch))] {
            holders
                .entry(key)
                .and_modify(|holder| *holder = None)
                .or_insert(Some(index));
        }
    }
    holders
}

fn batch_name(file: &str) -> String {
    let file = file.to_lowercase();
    let is_role = |word: &str| FILE_ROLES.contains(&word.trim_end_matches('s'));
    // A number may follow a word without a mark between them.
    let words = file.split(|c: char| !c.is_alphanumeric()).flat_map(|word| {
        let (letters, number) =
            word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        [letters, number]
    });
    words
        .filter(|word| !word.is_empty() && !is_role(word))
        .collect::<Vec<_>>()
        .join(" ")
}

fn read_result(mut line: Value) -> Result<RecordedResponse> {
    let openai_status = read_whole(&line["response"], "status_code")?;
    let mut take = |pointer| line.pointer_mut(pointer).and_then(take_body);
    let (status, body) = match (openai_status, take("/result/message")) {
        (Some(status), _) => (status, take("/response/body")),
        (None, Some(message)) => (200, Some(message)),
        (None, None) => (400, take("/result/error").or_else(|| take("/error"))),
    };
    Ok(RecordedResponse {
        status,
        body: body.unwrap_or_default().into_bytes(),
        ..RecordedResponse::default()
    })
}
