//! A call of ours to a local server, and that server's URL.

use std::borrow::Cow;

/// The routes on which Ollama takes a prompt. llama-server has those under `/v1` too.
const OLLAMAS_ROUTES: [&str; 8] = [
    "/api/chat",
    "/api/generate",
    "/api/embed",
    "/v1/chat/completions",
    "/v1/completions",
    "/v1/embeddings",
    "/v1/messages",
    "/v1/responses",
];
/// llama-server also takes these without `/v1`.
const SHORT_ROUTES: [&str; 2] = ["/chat/completions", "/responses"];

/// What stands before the route in a request's URL.
pub(crate) struct ServerUrl {
    pub url: String,
    /// Ollama has that route.
    pub may_be_ollama: bool,
}

impl ServerUrl {
    /// `None` if neither Ollama nor llama-server takes a prompt at `url`.
    pub fn of_request(url: &str) -> Option<Self> {
        let url = url.split(['?', '#']).next()?.trim_end_matches('/');
        let before = |routes: &[&str]| routes.iter().find_map(|route| url.strip_suffix(route));
        let ollamas = before(&OLLAMAS_ROUTES);
        Some(Self {
            url: ollamas.or_else(|| before(&SHORT_ROUTES))?.to_owned(),
            may_be_ollama: ollamas.is_some(),
        })
    }
}

/// A request to the server, apart from the user's own.
#[derive(Debug)]
pub(crate) struct ModelQuery {
    pub method: &'static str,
    /// It follows the server's URL.
    pub path: Cow<'static, str>,
    pub body: Option<String>,
    /// It is not known what the server is, and it may never answer.
    pub may_time_out: bool,
}

impl ModelQuery {
    pub(super) const fn get(path: &'static str) -> Self {
        Self {
            method: "GET",
            path: Cow::Borrowed(path),
            body: None,
            may_time_out: false,
        }
    }

    pub(super) fn post(path: &'static str, body: String) -> Self {
        Self {
            method: "POST",
            body: Some(body),
            ..Self::get(path)
        }
    }
}
