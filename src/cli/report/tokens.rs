//! Counts tokens, in o200k_base.

use super::texts::{Texts, ToolText};
use crate::base::reason::Reason;
use crate::rewrite::Rewriter;
use crate::wire::Route;
use std::borrow::Cow;
use std::collections::HashMap;

/// How many counts are remembered at once.
const MAX_COUNTS: usize = 1 << 18;

/// A schema or a result.
#[derive(Clone, Copy)]
pub struct Counted {
    pub hash: u64,
    pub tokens: i64,
}

/// Remembers counts by hash, since most texts come up again and again.
#[derive(Default)]
pub struct Tokenizer(HashMap<u64, i64>);

impl Tokenizer {
    pub fn count(&mut self, text: &str) -> Counted {
        if self.0.len() == MAX_COUNTS {
            self.0.clear();
        }
        let hash = rapidhash::v3::rapidhash_v3(text.as_bytes());
        let count = || bpe_openai::o200k_base().count(text) as i64;
        Counted {
            hash,
            tokens: *self.0.entry(hash).or_insert_with(count),
        }
    }

    pub fn each<'t>(&mut self, texts: impl IntoIterator<Item = &'t ToolText>) -> Vec<Counted> {
        texts
            .into_iter()
            .map(|(_, text)| self.count(text))
            .collect()
    }

    /// A request's items once it is rewritten.
    pub fn after(
        &mut self,
        rewriter: &Rewriter,
        request: &CountedRequest,
    ) -> Result<Vec<Counted>, Reason> {
        let Cow::Owned(body) = rewriter
            .rewrite(&request.route, request.body.as_bytes())
            .body
        else {
            return Ok(request.items.clone());
        };
        self.items_in(&body, request)
    }

    /// `body` is the request, rewritten.
    pub fn items_in(
        &mut self,
        body: &[u8],
        request: &CountedRequest,
    ) -> Result<Vec<Counted>, Reason> {
        Ok(self.items_of(&Texts::of(request.route.format(), body, false)?, request))
    }

    pub fn items_of(&mut self, rewritten: &Texts, request: &CountedRequest) -> Vec<Counted> {
        let mut items = self.each(&rewritten.schemas);
        // No rule changes the tools without a schema, which follow the others.
        items.extend(request.items[..request.tools].iter().skip(items.len()));
        items.extend(self.each(&rewritten.results));
        items
    }
}

/// A request as the client sent it.
pub struct CountedRequest {
    pub route: Route,
    pub body: String,
    /// Its tools, and then its results.
    pub items: Vec<Counted>,
    pub tool_names: Vec<String>,
    /// How many of those are tools.
    pub tools: usize,
}
