//! What the proxy does before an Ollama, beyond the layers.

use crate::cli::client::{AnyBody, whole_body};
use crate::json::{Tape, Value};
use crate::settings::{self, FoldMessages, OnOverflow, Settings};
use crate::wire::{self, ServerKind};
use http::{Response, Uri, header};
use http_body_util::{BodyExt, Limited};
use tower::BoxError;

pub const OLLAMA_PORT: u16 = 11434;
const MAX_LIST_BYTES: usize = 64 << 20;

fn server_kind(upstream: &Uri, settings: &Settings) -> ServerKind {
    let url = format!(
        "{}/chat/completions",
        upstream.to_string().trim_end_matches('/')
    );
    settings
        .admit("POST", &url, [])
        .map_or(ServerKind::Other, |route| {
            route.server_kind(settings.server)
        })
}

pub fn may_be_ollama(upstream: &Uri, settings: &Settings) -> bool {
    matches!(
        server_kind(upstream, settings),
        ServerKind::Ollama | ServerKind::Unidentified
    )
}

pub fn changes_nothing(settings: &Settings) -> bool {
    settings.dry_run || settings::is_switched_off()
}

/// What the proxy will do about cuts, for the start of its log.
pub fn plan_for_cuts(upstream: &Uri, settings: &Settings) -> String {
    let deed = match settings.on_overflow() {
        _ if changes_nothing(settings) => {
            return "this is a dry run: nothing is changed, and a cut prompt is only told"
                .to_owned();
        }
        OnOverflow::Grow(largest) => format!(
            "its window grows up to {largest} tokens so that no prompt is cut, and a longer prompt is refused. \
             --grow-window sets the limit, and --allow-cuts turns this off"
        ),
        OnOverflow::Refuse => "a prompt that it would cut is refused".to_owned(),
        OnOverflow::Allow => "it may cut prompts, and a cut is only told".to_owned(),
    };
    match server_kind(upstream, settings) {
        ServerKind::Ollama => format!("the upstream is Ollama: {deed}"),
        ServerKind::Unidentified => format!("if the upstream is Ollama, {deed}"),
        ServerKind::LlamaServer => "the upstream is llama-server, which refuses a prompt that is over its --ctx-size".to_owned(),
        ServerKind::Other => "the upstream is not taken for Ollama, so a cut prompt is only told. If it is one, add --server ollama".to_owned(),
    }
}

/// What the proxy will do to system messages, if anything, for the start of its log.
pub fn plan_for_messages(upstream: &Uri, settings: &Settings) -> Option<&'static str> {
    match (settings.folding(), server_kind(upstream, settings)) {
        _ if changes_nothing(settings) => None,
        (FoldMessages::Never, _) | (FoldMessages::Auto, ServerKind::Other) => None,
        (FoldMessages::Auto, _) => Some(
            "system messages that Ollama or llama-server would drop, refuse or move are repaired. \
             --fold-messages never turns this off",
        ),
        (FoldMessages::Always, _) => {
            Some("system messages are repaired, with no test of the chat template")
        }
    }
}

pub fn lists_models(path: &str) -> bool {
    ["/api/tags", "/v1/models"]
        .iter()
        .any(|route| path.ends_with(route))
}

/// Takes the derived models out of a list, since clients show it to their users.
pub async fn hide_derived(response: Response<AnyBody>) -> Result<Response<AnyBody>, BoxError> {
    let (mut head, body) = response.into_parts();
    let list = Limited::new(body, MAX_LIST_BYTES)
        .boxed_unsync()
        .collect()
        .await?
        .to_bytes();
    let Some(shorter) = str::from_utf8(&list).ok().and_then(without_derived) else {
        return Ok(Response::from_parts(head, whole_body(list)));
    };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.remove(header::ETAG);
    Ok(Response::from_parts(head, whole_body(shorter)))
}

/// `None` if there is none.
fn without_derived(list: &str) -> Option<String> {
    let mut tape = Tape::default();
    let whole = tape.parse(list).ok()?;
    let models = whole.get("models").or(whole.get("data"));
    let is_derived = |model: &Value| {
        model
            .get("name")
            .or(model.get("id"))
            .string()
            .is_some_and(|name| wire::is_derived(&name))
    };
    let (hidden, shown): (Vec<Value>, Vec<Value>) = models.elements().partition(is_derived);
    let shown: Vec<&str> = shown.into_iter().map(Value::raw).collect();
    (!hidden.is_empty()).then(|| list.replacen(models.raw(), &format!("[{}]", shown.join(",")), 1))
}
