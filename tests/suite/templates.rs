//! A stand-in for Ollama or llama-server that has a chat template, and needs no socket.

use crate::support::*;
use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use promptpress::cut::Verdict;
use promptpress::layer::RequestBody;
use promptpress::{FoldMessages, PromptPressLayer, Report, Settings, VerdictHandle};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::convert::Infallible;
use tower::{Layer, ServiceExt, service_fn};

pub const OWN: &str = "/api/chat";
pub const RESPONSES: &str = "/v1/responses";
pub const MESSAGES: &str = "/v1/messages";
pub const WINDOW: u64 = 4096;

/// What a template does with a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Does {
    Keep,
    Drop,
    Hoist,
    Refuse,
}

#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub first_system: Does,
    pub later_system: Does,
    pub developer: Does,
}

pub const KEEPS: Template = Template {
    first_system: Does::Keep,
    later_system: Does::Keep,
    developer: Does::Keep,
};
pub const DROPS: Template = Template {
    later_system: Does::Drop,
    developer: Does::Drop,
    ..KEEPS
};

impl Template {
    /// `None` if it refuses.
    pub fn render(self, turns: &[(String, String)]) -> Option<String> {
        let (mut top, mut rest) = (String::new(), String::new());
        for (index, (role, text)) in turns.iter().enumerate() {
            let does = match &**role {
                "system" if index == 0 => self.first_system,
                "system" => self.later_system,
                "developer" => self.developer,
                _ => Does::Keep,
            };
            let is_at_top = rest.is_empty() && matches!(&**role, "system" | "developer");
            match does {
                Does::Refuse => return None,
                Does::Drop => {}
                Does::Keep if !is_at_top => rest += &format!("[{role}]{text}"),
                Does::Keep | Does::Hoist => top += &format!("[{role}]{text}"),
            }
        }
        Some(top + &rest)
    }
}

fn texts(content: &Value) -> Vec<String> {
    let blocks = content
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![json!({"text": content})]);
    blocks
        .iter()
        .filter_map(|block| Some(block["text"].as_str()?.to_owned()))
        .collect()
}

/// Each message's role and text, as the server gives them to its template.
pub fn turns(is_ollama: bool, path: &str, body: &Value) -> Vec<(String, String)> {
    let mut turns = Vec::new();
    if let Some(field) = body.get("system").or(body.get("instructions")) {
        let text = texts(field).concat();
        turns.extend((!is_ollama || !text.is_empty()).then(|| ("system".to_owned(), text)));
    }
    for item in body
        .get("messages")
        .unwrap_or(&body["input"])
        .as_array()
        .unwrap()
    {
        let blocks = item["content"].as_array().into_iter().flatten();
        let results = blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| &block["content"]);
        turns.extend(
            results
                .chain(item.get("output"))
                .map(|result| ("tool".to_owned(), texts(result).concat())),
        );
        let role = item["role"].as_str().unwrap_or("assistant");
        match texts(&item["content"]) {
            own if is_ollama && path == CHAT => {
                turns.extend(own.into_iter().map(|text| (role.to_owned(), text)))
            }
            own if own.is_empty() && role != "system" => {}
            own => turns.push((role.to_owned(), own.concat())),
        }
    }
    turns
}

type Answer = Option<(u16, Value)>;
type Intercept = Box<dyn Fn(&str, &Value) -> Answer>;

pub struct Local {
    pub is_ollama: bool,
    pub template: Template,
    /// Its responses have the header `Server: llama.cpp`.
    pub names_itself: bool,
    /// It gets each call's target and body, and may answer in the server's place.
    pub intercept: Intercept,
    /// Each call's target and body.
    pub calls: RefCell<Vec<(String, String)>>,
}

pub struct Exchanged {
    /// The client's request, as the server got it.
    pub sent: String,
    pub status: u16,
    pub text: String,
    pub report: Report,
    pub verdict: Verdict,
}

pub fn folding(fold: FoldMessages) -> PromptPressLayer {
    PromptPressLayer::with_settings(Settings::new().fold_messages(fold))
}

impl Local {
    pub fn llama(template: Template) -> Self {
        Self {
            is_ollama: false,
            template,
            names_itself: true,
            intercept: Box::new(|_, _| None),
            calls: RefCell::default(),
        }
    }

    pub fn ollama(template: Template) -> Self {
        Self {
            is_ollama: true,
            names_itself: false,
            ..Self::llama(template)
        }
    }

    /// Like LM Studio, it answers no call of ours.
    pub fn other() -> Self {
        let refuse = |target: &str, _: &Value| {
            (!target.starts_with("/v1/")).then(|| (200, json!({"error": "Unexpected endpoint"})))
        };
        Self {
            names_itself: false,
            ..Self::llama(KEEPS).with(refuse)
        }
    }

    pub fn with(self, intercept: impl Fn(&str, &Value) -> Answer + 'static) -> Self {
        Self {
            intercept: Box::new(intercept),
            ..self
        }
    }

    /// Since the last call of this.
    pub fn targets(&self) -> Vec<String> {
        self.calls
            .take()
            .into_iter()
            .map(|(target, _)| target)
            .collect()
    }

    fn answer(&self, target: &str, body: &Value) -> (u16, Value) {
        let digest = format!(
            "{:012x}",
            (self.template.later_system as u8) << 2 | self.template.developer as u8
        );
        let rendered = || self.template.render(&turns(self.is_ollama, OWN, body));
        let refusal = (500, json!({"error": "no such message may stand here"}));
        match target.split('?').next().unwrap() {
            "/api/tags" if self.is_ollama => (
                200,
                json!({"models": [{"name": "m:latest", "digest": digest}]}),
            ),
            OWN if body["_debug_render_only"] == true => rendered().map_or(refusal, |text| {
                (200, json!({"_debug_info": {"rendered_template": text}}))
            }),
            "/props" if !self.is_ollama => (
                200,
                json!({"chat_template": digest, "build_info": "b1", "default_generation_settings": {"n_ctx": WINDOW}}),
            ),
            "/apply-template" if !self.is_ollama => {
                rendered().map_or(refusal, |text| (200, json!({"prompt": text})))
            }
            CHAT | OWN | RESPONSES | MESSAGES | "/chat/completions" => (
                200,
                json!({"done": true, "prompt_eval_count": 300, "usage": {"prompt_tokens": 300, "input_tokens": 300}}),
            ),
            _ => (404, json!({})),
        }
    }

    pub fn respond(&self, target: &str, bytes: &[u8]) -> Response<String> {
        let body = serde_json::from_slice(bytes).unwrap_or_default();
        let (status, answer) =
            (self.intercept)(target, &body).unwrap_or_else(|| self.answer(target, &body));
        let text = String::from_utf8(bytes.into()).unwrap();
        self.calls.borrow_mut().push((target.to_owned(), text));
        let name = if self.names_itself {
            "llama.cpp"
        } else {
            "nginx"
        };
        let response = Response::builder().status(status).header("server", name);
        response.body(answer.to_string()).unwrap()
    }

    pub fn send(&self, layer: &PromptPressLayer, path: &str, body: &impl ToString) -> Exchanged {
        self.send_to(layer, &format!("http://local.test{path}"), body)
    }

    pub fn send_to(&self, layer: &PromptPressLayer, url: &str, body: &impl ToString) -> Exchanged {
        let server = service_fn(|request: Request<RequestBody<Full<Bytes>>>| async {
            let target = request.uri().path_and_query().unwrap().to_string();
            let body = request.into_body().collect().await.unwrap().to_bytes();
            Ok::<_, Infallible>(self.respond(&target, &body).map(Full::<Bytes>::from))
        });
        let exchange = async {
            let request = Request::post(url)
                .body(Full::from(body.to_string()))
                .unwrap();
            let (mut head, text) = layer
                .layer(server)
                .oneshot(request)
                .await
                .unwrap()
                .into_parts();
            let text = text.collect().await.unwrap().to_bytes();
            let sent = self.calls.borrow().last().unwrap().1.clone();
            Exchanged {
                sent,
                status: head.status.as_u16(),
                text: String::from_utf8(text.into()).unwrap(),
                report: head.extensions.remove().unwrap(),
                verdict: head.extensions.remove::<VerdictHandle>().unwrap().await,
            }
        };
        exchange.now_or_never().expect("nothing waits")
    }
}
