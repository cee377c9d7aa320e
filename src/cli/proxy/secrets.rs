//! Keeps the credentials that stand in the APIs' own body fields out of a recording.
//!
//! It goes by the names of the fields, outside what the model reads, and takes any text: broken JSON and streams too.

use std::borrow::Cow;
use std::ops::Range;

const REDACTED: &str = "[redacted]";
/// Keys are compared in lower case, without `_` and `-`. What stands under these is the model's to read.
const READ_BY_MODEL: [&str; 22] = [
    "messages",
    "content",
    "contents",
    "parts",
    "system",
    "systeminstruction",
    "instructions",
    "prompt",
    "documents",
    "choices",
    "message",
    "logprobs",
    "arguments",
    "args",
    "action",
    "result",
    "inputschema",
    "inputexamples",
    "outputschema",
    "schema",
    "properties",
    "$defs",
];
/// `env` has a sandbox's variables, and `transform` the headers that its proxy adds.
const SECRET_KEYS: [&str; 3] = ["key", "env", "transform"];
const SECRET_WORDS: [&str; 9] = [
    "authorization",
    "authentication",
    "authconfig",
    "apiauth",
    "apikey",
    "accesskey",
    "secret",
    "password",
    "credential",
];
const SECRET_ENDINGS: [&str; 4] = ["token", "headers", "connectionstring", "embeddingkey"];
const URL_ENDINGS: [&str; 4] = ["url", "uris", "endpoint", "source"];
/// A shorter secret may stand in a response by chance.
const MIN_ECHOED_BYTES: usize = 8;
const MAX_ECHOED_SECRETS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrecy {
    Open,
    ReadByModel,
    Secret,
}

impl Secrecy {
    /// That of the value under `key`, in an object of this one.
    fn under(self, key: &str) -> Self {
        let is_secret = || {
            SECRET_KEYS.contains(&key)
                || SECRET_WORDS.iter().any(|word| key.contains(word))
                || SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
        };
        match self {
            Self::Secret if key == "type" => Self::Open,
            Self::Open if READ_BY_MODEL.contains(&key) => Self::ReadByModel,
            Self::Open if is_secret() => Self::Secret,
            same => same,
        }
    }
}

pub fn are_in(body: &[u8]) -> bool {
    !find(&String::from_utf8_lossy(body)).is_empty()
}

/// Redacts the texts of one exchange. A secret of one is taken out of the later ones too, where an error may quote it.
pub fn redact<'t, 'a: 't>(texts: impl Iterator<Item = &'t mut Cow<'a, str>>) {
    let mut known: Vec<String> = Vec::new();
    for text in texts {
        let spans = find(text);
        if !spans.is_empty() {
            let mut out = String::new();
            let mut copied = 0;
            for span in spans {
                out.extend([&text[copied..span.start], REDACTED]);
                copied = span.end;
                if span.len() >= MIN_ECHOED_BYTES && known.len() < MAX_ECHOED_SECRETS {
                    known.push(text[span].trim_start_matches("Bearer ").to_owned());
                }
            }
            *text = Cow::Owned(out + &text[copied..]);
        } else {
            for secret in known.iter().filter(|secret| !secret.is_empty()) {
                if text.contains(secret) {
                    *text = Cow::Owned(text.replace(secret, REDACTED));
                }
            }
        }
    }
}

/// The contents of the strings that are secret, in order.
fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut spans = Vec::new();
    // Of each open container, and of the value that comes next.
    let mut open = Vec::new();
    let mut next = Secrecy::Open;
    let mut is_url = false;
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => open.push(next),
            b'}' | b']' => {
                next = open
                    .pop()
                    .and(open.last().copied())
                    .unwrap_or(Secrecy::Open)
            }
            b'"' => {
                let span = at..string_end(bytes, at);
                at = (span.end + 1).min(bytes.len());
                if bytes[at..].trim_ascii_start().starts_with(b":") {
                    let key = text[span].to_ascii_lowercase().replace(['_', '-'], "");
                    next = open.last().unwrap_or(&Secrecy::Open).under(&key);
                    is_url = URL_ENDINGS.iter().any(|ending| key.ends_with(ending));
                } else if next == Secrecy::Secret && !span.is_empty() {
                    spans.push(span);
                } else if next == Secrecy::Open && is_url {
                    spans.extend(
                        secret_of_url(&text[span.clone()])
                            .map(|start| span.start + start..span.end),
                    );
                }
            }
            _ => {}
        }
    }
    spans
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        if bytes[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    bytes.len()
}

/// Where the part of a server's URL starts that may be secret. Some services put a key into the path.
fn secret_of_url(url: &str) -> Option<usize> {
    let host = url
        .find(':')
        .map(|colon| url.len() - url[colon + 1..].trim_start_matches(['/', '\\']).len())?;
    let after_host = url[host..]
        .find(['/', '?', '#'])
        .map_or(url.len(), |end| host + end + 1);
    let start = if url[host..after_host].contains('@') {
        host
    } else {
        after_host
    };
    (url.starts_with("http") && start < url.len()).then_some(start)
}
