//! The calls for a host that does its own I/O, and uses a rewriter or a detector alone.

use super::config::Config;
use super::prompt::{MessageCheck, Prompt};
use super::rewriting;
use super::watch::Watch;
use crate::cache::MarkerPlan;
use crate::cut::Detector;
use crate::rewrite::{Rewriter, Rewritten};
use crate::wire::Route;
use std::sync::Arc;

impl Rewriter {
    /// Rewrites the tool definitions and tool results of one request. It never fails: a body that
    /// can't be rewritten comes back as it is, with the reason in the report.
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
        let config = Config::stated(self.settings()).with_rules(self.clone());
        rewriting::rewrite(&config, self, route, body)
    }
}

impl Detector {
    /// Begins to watch an exchange. `body` is the request as it is sent, so after any rewriting.
    pub fn begin(&self, route: &Route, body: &[u8]) -> Watch {
        let config = Config::stated(self.settings()).with_detector(self.clone());
        let markers = if config.marks_cache(route) {
            MarkerPlan::Add
        } else {
            MarkerPlan::Leave
        };
        let prompt = Prompt::unread(&config, self, None).read(&config, route, body, markers);
        let window = prompt.unasked_window(&config);
        let mut watch = Watch::new(Arc::new(prompt), MessageCheck::Unchecked);
        let patch = watch.give_window(&config, window, body);
        watch.edited_body = patch.map(|patch| patch.apply_to_copy(body));
        watch
    }
}
