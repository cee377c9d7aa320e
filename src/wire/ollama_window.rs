//! How a request to Ollama is given a window.

use super::reply::count;
use crate::json::{self, Kind, Spelling, Splice};

const OWN_ROUTES: [&str; 2] = ["/api/chat", "/api/generate"];
const V1_ROUTES: [&str; 3] = ["/v1/chat/completions", "/v1/responses", "/v1/messages"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surface {
    /// Ollama's own API, which takes `num_ctx` and `truncate`.
    Own,
    /// The other vendors' APIs, on which only a model sets the window.
    V1,
}

impl Surface {
    /// The surface of a route that Ollama has, and the server's URL before it.
    pub fn of(url: &str) -> Option<(Self, &str)> {
        let url = url.split(['?', '#']).next()?.trim_end_matches('/');
        let server = |routes: &[&str]| routes.iter().find_map(|route| url.strip_suffix(route));
        let own = server(&OWN_ROUTES).map(|server| (Self::Own, server));
        own.or(server(&V1_ROUTES).map(|server| (Self::V1, server)))
    }
}

/// The fields of a request that bear on its window. The texts are slices of the body.
#[derive(Default)]
pub(crate) struct WindowFields<'a> {
    body: &'a str,
    pub model: String,
    pub own_window: Option<u64>,
    pub reply_limit: Option<u64>,
    pub asks_for_stream: bool,
    model_value: Option<&'a str>,
    options: Option<&'a str>,
    num_ctx: Option<&'a str>,
    truncate: Option<&'a str>,
}

impl<'a> WindowFields<'a> {
    /// `None` for a request that the server will refuse anyway.
    pub fn read(body: &'a str, surface: Surface) -> Option<Self> {
        let mut fields = Self {
            body: body.trim_ascii(),
            ..Self::default()
        };
        let mut is_valid = true;
        json::read_fields(body, |item| {
            let Some(Ok(value)) = item.value else { return };
            match item.key {
                "model" => {
                    fields.model = value.string().unwrap_or_default().into_owned();
                    fields.model_value = Some(value.raw());
                }
                "stream" => fields.asks_for_stream = value.raw() == "true",
                "max_tokens" | "max_completion_tokens" | "max_output_tokens"
                    if surface == Surface::V1 =>
                {
                    fields.reply_limit = count(value)
                }
                "truncate" => fields.truncate = Some(value.raw()),
                "options" if surface == Surface::Own => {
                    let [num_ctx, num_predict] = value.fields(["num_ctx", "num_predict"]);
                    is_valid &= matches!(value.kind(), Kind::Object | Kind::Null);
                    fields.options = Some(value.raw());
                    fields.num_ctx = num_ctx.exists().then(|| num_ctx.raw());
                    fields.own_window = count(num_ctx).filter(|&window| window > 0);
                    fields.reply_limit = count(num_predict);
                }
                _ => {}
            }
        })
        .ok()?;
        (is_valid && !fields.model.is_empty()).then_some(fields)
    }

    /// For Ollama's own API: the body that is refused and not cut, with another window if one is given.
    pub fn with_window(&self, window: Option<u64>) -> Option<String> {
        let mut splice = Splice::new(self.body);
        match self.truncate {
            Some(truncate) => splice.replace(truncate, "false"),
            None => splice.add_member(self.body, "\"truncate\":false"),
        }
        if let Some(window) = window {
            let member = format!("\"num_ctx\":{window}");
            match (self.num_ctx, self.options) {
                (Some(own), _) => splice.replace(own, &window.to_string()),
                (None, Some("null")) => splice.replace(self.options?, &format!("{{{member}}}")),
                (None, Some(options)) => splice.add_member(options, &member),
                (None, None) => splice.add_member(self.body, &format!("\"options\":{{{member}}}")),
            }
        }
        splice.finish().ok()?
    }

    pub fn with_model(&self, model: &str) -> Option<String> {
        let mut splice = Splice::new(self.body);
        splice.replace(self.model_value?, &json::quote(model, Spelling::default()));
        splice.finish().ok()?
    }
}

/// How a response names its model.
pub(crate) fn model_member(model: &str) -> String {
    format!("\"model\":{}", json::quote(model, Spelling::default()))
}
