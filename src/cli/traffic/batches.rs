//! OpenAI's and Anthropic's batch files. Requests and results stand in files of their own, and are
//! paired by `custom_id`.

use super::recorded::{RecordedExchange, RecordedResponse, read_whole, take_body, take_text};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

const ANTHROPIC_PATH: &str = "/v1/messages";
/// Past this many bytes of requests, or of results, the oldest stop waiting for their other half.
const MOST_WAITING_BYTES: usize = 192 << 20;

#[derive(Default)]
pub struct Batches {
    /// In the order in which they came.
    requests: BTreeMap<u64, (String, RecordedExchange)>,
    numbers: HashMap<String, u64>,
    count: u64,
    results: HashMap<String, RecordedResponse>,
    bytes: usize,
    unpaired_results: usize,
}

impl Batches {
    /// Takes a line of either kind, and gives the exchanges that need wait no longer.
    pub fn add(&mut self, mut line: Value, place: String) -> Result<Vec<RecordedExchange>> {
        let id = take_text(&mut line, "custom_id").context("`custom_id` is null")?;
        let request = take_text(&mut line, "body").or_else(|| take_text(&mut line, "params"));
        let Some(request) = request else {
            return Ok(Vec::from_iter(self.add_result(id, read_result(line)?)));
        };
        let exchange = RecordedExchange {
            place,
            path: take_text(&mut line, "url").or(Some(ANTHROPIC_PATH.to_owned())),
            request,
            response: self.results.remove(&id),
            may_lack_response: true,
            ..RecordedExchange::default()
        };
        if let Some(response) = &exchange.response {
            self.bytes -= response.body.len();
            return Ok(vec![exchange]);
        }
        // Another batch may use the same id.
        let mut ready = Vec::from_iter(self.take_request(&id));
        self.count += 1;
        self.bytes += exchange.request.len();
        self.numbers.insert(id.clone(), self.count);
        self.requests.insert(self.count, (id, exchange));
        while self.bytes > MOST_WAITING_BYTES
            && let Some(oldest) = self.take_oldest()
        {
            ready.push(oldest);
        }
        Ok(ready)
    }

    fn add_result(&mut self, id: String, response: RecordedResponse) -> Option<RecordedExchange> {
        if let Some(exchange) = self.take_request(&id) {
            return Some(RecordedExchange {
                response: Some(response),
                ..exchange
            });
        }
        if self.bytes > MOST_WAITING_BYTES || self.results.contains_key(&id) {
            self.unpaired_results += 1;
        } else {
            self.bytes += response.body.len();
            self.results.insert(id, response);
        }
        None
    }

    fn take_request(&mut self, id: &str) -> Option<RecordedExchange> {
        let (_, exchange) = self.requests.remove(&self.numbers.remove(id)?)?;
        self.bytes -= exchange.request.len();
        Some(exchange)
    }

    /// A request that has no result.
    pub fn take_oldest(&mut self) -> Option<RecordedExchange> {
        let id = self.requests.first_key_value()?.1.0.clone();
        self.take_request(&id)
    }

    pub fn unpaired_results(&self) -> usize {
        self.unpaired_results + self.results.len()
    }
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
