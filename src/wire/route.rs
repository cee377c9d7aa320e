//! What a request's method, URL and headers say about it.

use super::api::{Api, Purpose};
use super::caching::is_claude;
use super::errors::ErrorApi;
use super::format::Format;
use super::markers::MarkerStyle;
use super::plain_text;
use super::request;
use super::server::{self, Server, ServerKind};
use crate::base::reason::Reason;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

/// What a path may end with that doesn't name the upstream: a streamed and a plain call to one
/// model go to the same one.
const METHOD_ENDINGS: [&str; 6] = [
    ":generateContent",
    ":streamGenerateContent",
    ":rawPredict",
    ":streamRawPredict",
    "-with-response-stream",
    "-stream",
];

const MODEL_MARKERS: [&str; 3] = ["/models/", "/model/", "/deployments/"];

/// A request that is addressed to a model: its format, and whether its body may change.
///
/// [`Settings::admit`](crate::Settings::admit) makes one from a request's method, URL and headers.
#[derive(Clone, PartialEq, Eq)]
pub struct Route {
    format: Format,
    pub(crate) purpose: Purpose,
    /// The host and path, which tell one upstream from another. Never the query or credentials.
    pub(crate) upstream: String,
    pub(crate) scope: String,
    /// The path itself asks for a stream.
    pub(crate) streams: bool,
    /// The upstream is local, private or on plain HTTP.
    is_nearby: bool,
    has_host: bool,
    is_signed: bool,
}

/// Names an [`Api`] where that must be stored.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ApiId(Purpose, Format);

impl ApiId {
    pub fn api(self) -> &'static Api {
        match self {
            Self(Purpose::Embed, Format::Ollama) => &plain_text::OLLAMA,
            Self(Purpose::Embed | Purpose::Complete, _) => &plain_text::OPENAI,
            Self(_, format) => format.api(),
        }
    }
}

impl Route {
    /// The route of a plain request in this format.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            purpose: Purpose::Generate,
            upstream: String::new(),
            scope: String::new(),
            streams: false,
            is_nearby: false,
            has_host: false,
            is_signed: false,
        }
    }

    /// The route whose format `body` looks most like, for when the URL is not known.
    pub fn guess(body: &[u8]) -> Result<Self, Reason> {
        request::guess_format(request::text(body)?).map(Self::new)
    }

    /// Compares this request, for cut detection, only with others of the same scope: a tenant, say.
    #[must_use]
    pub fn scoped(self, scope: impl Into<String>) -> Self {
        Self {
            scope: scope.into(),
            ..self
        }
    }

    /// The format of the request and its response.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether a signature covers the body, so that it must not change. It can still be watched for a cut.
    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// `named` is the format that the user gave for this path.
    pub(crate) fn admit<'h>(
        method: &str,
        url: &str,
        headers: impl IntoIterator<Item = (&'h str, &'h [u8])>,
        named: Option<Format>,
        body_limit: usize,
    ) -> Result<Self, Reason> {
        if method != "POST" {
            return Err(Reason::NotPost);
        }
        let (host, path, query) = split_url(url);
        let path = path.trim_end_matches('/');
        let (format, purpose) = find(path, named).ok_or(Reason::UnknownRoute)?;
        let mut is_signed = query
            .split('&')
            .any(|pair| starts_with(pair.as_bytes(), "x-amz-signature="));
        let has_host = !host.is_empty();
        let mut host = Cow::Borrowed(host);
        let mut length = 0u64;
        for (name, value) in headers {
            let value = value.trim_ascii();
            if name.eq_ignore_ascii_case("content-encoding") {
                if !value.is_empty() && !value.eq_ignore_ascii_case(b"identity") {
                    return Err(Reason::Compressed);
                }
            } else if name.eq_ignore_ascii_case("content-length") {
                length = String::from_utf8_lossy(value).parse().unwrap_or(0);
            } else if name.eq_ignore_ascii_case("host") && host.is_empty() {
                host = String::from_utf8_lossy(value);
            }
            is_signed |= covers_body(name, value);
        }
        if length > body_limit as u64 {
            return Err(Reason::TooLarge);
        }
        let streams = path.ends_with(":streamGenerateContent");
        let path = METHOD_ENDINGS
            .iter()
            .find_map(|ending| path.strip_suffix(ending))
            .unwrap_or(path);
        Ok(Self {
            format,
            purpose,
            upstream: [&host, path].concat(),
            scope: String::new(),
            streams,
            is_nearby: starts_with(url.as_bytes(), "http://") || server::is_private(&host),
            has_host,
            is_signed,
        })
    }

    /// Whether the URL names the server. In a gateway it is a path alone, and `Host` names the gateway.
    pub(crate) fn has_host(&self) -> bool {
        self.has_host
    }

    /// `stated` is what the settings say.
    pub(crate) fn server_kind(&self, stated: Option<Server>) -> ServerKind {
        match (self.format.api().server, stated) {
            (Server::Ollama, _) | (_, Some(Server::Ollama)) => ServerKind::Ollama,
            (_, Some(Server::LlamaServer)) => ServerKind::LlamaServer,
            (_, None) if self.is_nearby => ServerKind::Unidentified,
            _ => ServerKind::Other,
        }
    }

    /// Whether this is Ollama's own API, which takes `truncate` and `options.num_ctx`.
    pub(crate) fn is_ollamas(&self) -> bool {
        self.format.api().server == Server::Ollama
    }

    /// Whether this is Anthropic itself, and no cloud or gateway.
    pub(crate) fn is_anthropics_own(&self) -> bool {
        self.upstream.starts_with("api.anthropic.com/")
    }

    /// How cache markers are written for this model, if its provider needs and takes them.
    pub(crate) fn marker_style(&self, model: &str) -> Option<MarkerStyle> {
        let style = match self.format {
            Format::Anthropic => MarkerStyle::Messages,
            Format::BedrockConverse => MarkerStyle::Converse,
            Format::OpenAiChat if model.contains("anthropic/") => MarkerStyle::Chat {
                takes_results: self.upstream.starts_with("openrouter.ai/"),
            },
            _ => return None,
        };
        is_claude(model).then_some(style)
    }

    /// Whether deferred tools stay out of this model's prompt. Local servers take Claude's API, but show every tool.
    pub(crate) fn defers_tools(&self, model: &str) -> bool {
        self.format != Format::Anthropic || is_claude(model)
    }

    pub(crate) fn embeds(&self) -> bool {
        self.purpose == Purpose::Embed
    }

    /// How the request and its response are read.
    pub(crate) fn api_id(&self) -> ApiId {
        ApiId(self.purpose, self.format)
    }

    pub(crate) fn api(&self) -> &'static Api {
        self.api_id().api()
    }

    pub(crate) fn errors(&self) -> &'static ErrorApi {
        errors_of(self.format, self.purpose)
    }

    /// The host and path, up to the model if the path names one.
    pub(crate) fn server(&self) -> &str {
        let before_model = MODEL_MARKERS
            .iter()
            .find_map(|marker| self.upstream.rsplit_once(marker));
        before_model.map_or(&self.upstream, |(server, _)| server)
    }

    /// The model, for the APIs that name it in the URL.
    pub(crate) fn model(&self) -> Option<String> {
        let rest = MODEL_MARKERS
            .iter()
            .find_map(|marker| Some(self.upstream.rsplit_once(marker)?.1))?;
        let name = rest.split('/').next()?.trim_end_matches(":countTokens");
        Some(name.replace("%3A", ":").replace("%2F", "/"))
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route")
            .field("format", &self.format)
            .field("is_signed", &self.is_signed)
            .finish_non_exhaustive()
    }
}

fn errors_of(format: Format, purpose: Purpose) -> &'static ErrorApi {
    // On Bedrock's `invoke`, the errors are Bedrock's own.
    let format = if purpose == Purpose::GenerateShared {
        Format::BedrockConverse
    } else {
        format
    };
    format.api().errors
}

/// How the API at a URL writes errors. `named` is the format that the user gave for its path.
pub(crate) fn errors_for(url: &str, named: Option<Format>) -> &'static ErrorApi {
    let path = path_of(url).trim_end_matches('/');
    let is_ollamas = path
        .rsplit_once("/api/")
        .is_some_and(|(_, rest)| !rest.contains('/'));
    let likely = if is_ollamas {
        Format::Ollama
    } else if path.contains("/v1beta/") {
        Format::Gemini
    } else {
        Format::OpenAiChat
    };
    let (format, purpose) = find(path, named).unwrap_or((likely, Purpose::Generate));
    errors_of(format, purpose)
}

fn find(path: &str, named: Option<Format>) -> Option<(Format, Purpose)> {
    let known = |format: Format| (format.api().route)(path).map(|purpose| (format, purpose));
    match named {
        Some(format) => known(format).or(Some((format, Purpose::Generate))),
        None => Format::ALL.iter().find_map(|&format| known(format)),
    }
}

pub(crate) fn path_of(url: &str) -> &str {
    split_url(url).1
}

/// The host, path and query of a whole URL or of a path alone.
fn split_url(url: &str) -> (&str, &str, &str) {
    let url = url.split('#').next().unwrap_or(url);
    let (rest, query) = url.split_once('?').unwrap_or((url, ""));
    match rest.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('/') => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (
                authority.rsplit('@').next().unwrap_or(authority),
                path,
                query,
            )
        }
        _ => ("", rest, query),
    }
}

fn covers_body(name: &str, value: &[u8]) -> bool {
    const DIGESTS: [&str; 7] = [
        "content-digest",
        "repr-digest",
        "digest",
        "content-md5",
        "signature",
        "signature-input",
        "x-amz-content-sha256",
    ];
    DIGESTS
        .iter()
        .any(|digest| name.eq_ignore_ascii_case(digest))
        || starts_with(name.as_bytes(), "x-amz-checksum-")
        || (name.eq_ignore_ascii_case("authorization")
            && ["aws4-", "signature ", "hmac"]
                .iter()
                .any(|scheme| starts_with(value, scheme)))
}

fn starts_with(text: &[u8], start: &str) -> bool {
    text.get(..start.len())
        .is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}
