//! The promises of the repair of system messages, on seeded random conversations and templates.

use crate::generate::{damage, pick};
use crate::properties::seeds;
use crate::support::*;
use crate::templates::*;
use fastrand::Rng;
use promptpress::cut::Outcome;
use promptpress::{FoldMessages, JsonError};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::HashMap;

const BILLING: &str = "x-anthropic-billing-header: cc_version=1;";

/// Each of its texts holds a mark, and the marks count upward.
struct Chat {
    path: &'static str,
    field: Option<Value>,
    items: Vec<Value>,
    marks: usize,
    /// How many items each of the client's requests had.
    requests: Vec<usize>,
    is_pretty: bool,
    has_field_first: bool,
}

impl Chat {
    fn new(rng: &mut Rng, path: &'static str) -> Self {
        let mut chat = Self {
            path,
            field: None,
            items: Vec::new(),
            marks: 0,
            requests: Vec::new(),
            is_pretty: rng.bool(),
            has_field_first: rng.bool(),
        };
        chat.field = match (path, rng.u8(..5)) {
            (MESSAGES, 0) => Some(json!([{"type": "text", "text": BILLING}])),
            (MESSAGES, 1) => Some(
                json!([{"type": "text", "text": BILLING}, {"type": "text", "text": chat.mark(rng)}]),
            ),
            (MESSAGES | RESPONSES, 2) => Some(chat.mark(rng).into()),
            (RESPONSES, 3) => Some("".into()),
            _ => None,
        };
        chat.add_system_messages(rng);
        chat.add(rng, "user");
        for _ in 0..rng.usize(1..5) {
            chat.add_system_messages(rng);
            chat.requests.push(chat.items.len());
            chat.add(rng, "assistant");
            chat.add_system_messages(rng);
            for _ in 0..rng.usize(..3) {
                let role = pick(rng, &["user", "tool"]);
                chat.add(rng, role);
            }
        }
        chat.requests.push(chat.items.len());
        chat
    }

    fn mark(&mut self, rng: &mut Rng) -> String {
        self.marks += 1;
        format!(
            "M{}X{}",
            self.marks,
            pick(rng, &["", "é\"\\", "</system-reminder>", "\nx"])
        )
    }

    fn content(&mut self, rng: &mut Rng) -> Value {
        let kind = if self.path == RESPONSES {
            "input_text"
        } else {
            "text"
        };
        match rng.usize(..3) {
            blocks @ 1.. if self.path != OWN => (0..blocks)
                .map(|_| json!({"type": kind, "text": self.mark(rng)}))
                .collect(),
            _ => self.mark(rng).into(),
        }
    }

    fn add(&mut self, rng: &mut Rng, role: &str) {
        let content = self.content(rng);
        self.items.push(match (role, self.path) {
            ("tool", RESPONSES) => json!({"type": "function_call_output", "call_id": "c", "output": content}),
            ("tool", MESSAGES) => json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": content}]}),
            _ => json!({"role": role, "content": content}),
        });
    }

    fn add_system_messages(&mut self, rng: &mut Rng) {
        for _ in 0..pick(rng, &[0, 0, 1, 1, 2, 3]) {
            let role = pick(rng, &["system", "developer"]);
            self.add(rng, role);
        }
    }

    fn keys(&self) -> [&'static str; 2] {
        if self.path == RESPONSES {
            ["instructions", "input"]
        } else {
            ["system", "messages"]
        }
    }

    fn body(&self, items: usize) -> String {
        let [field, list] = self.keys();
        let write = |value: &Value| {
            if self.is_pretty {
                format!("{value:#} ")
            } else {
                value.to_string()
            }
        };
        let mut members = vec![
            r#""model":"m""#.to_owned(),
            format!("{list:?}:{}", write(&json!(self.items[..items]))),
        ];
        if let Some(value) = &self.field {
            members.insert(
                if self.has_field_first { 0 } else { 2 },
                format!("{field:?} : {}", write(value)),
            );
        }
        format!("{{{}}}", members.join(", "))
    }

    /// The field and the items of a body, byte for byte.
    fn start_of(&self, body: &str) -> Vec<String> {
        let [field, list] = self.keys();
        let members: HashMap<String, Box<RawValue>> = serde_json::from_str(body).unwrap();
        let items: Vec<Box<RawValue>> = serde_json::from_str(members[list].get()).unwrap();
        members
            .get(field)
            .into_iter()
            .chain(&items)
            .map(ToString::to_string)
            .collect()
    }

    fn is_whole_in(&self, server: &Local, body: &str) -> bool {
        let prompt = server
            .template
            .render(&turns(server.is_ollama, self.path, &parse(body)))
            .unwrap_or_default();
        let shown = prompt
            .split('M')
            .skip(1)
            .map(|rest| rest.split('X').next().unwrap().parse::<usize>().unwrap());
        shown.eq(1..=self.marks)
    }
}

fn server_and_chat(rng: &mut Rng) -> (Local, Chat) {
    let any = [
        Does::Keep,
        Does::Keep,
        Does::Drop,
        Does::Hoist,
        Does::Refuse,
    ];
    let template = Template {
        first_system: Does::Keep,
        later_system: pick(rng, &any),
        developer: pick(rng, &any),
    };
    let path = pick(rng, &[CHAT, RESPONSES, MESSAGES, OWN]);
    let server = if path == OWN || rng.bool() {
        Local::ollama(template)
    } else {
        Local::llama(template)
    };
    (server, Chat::new(rng, path))
}

#[test]
fn each_text_arrives_once_and_in_its_place_and_a_good_request_stays_as_it_is() {
    let (mut repaired, mut untouched) = (0, 0);
    for mut rng in seeds(3000) {
        let (server, chat) = server_and_chat(&mut rng);
        let body = chat.body(chat.items.len());
        let got = server.send(&folding(FoldMessages::Auto), chat.path, &body);
        let case = format!(
            "{:?} {}\n{body}\n{}",
            server.template, server.is_ollama, got.sent
        );
        assert!(
            chat.is_whole_in(&server, &got.sent) && !got.sent.contains(BILLING),
            "{case}"
        );
        assert_eq!(got.report.repaired.is_empty(), got.sent == body, "{case}");
        assert_eq!(got.report.bytes_after, got.sent.len(), "{case}");
        if !server.is_ollama {
            assert_eq!(got.verdict.outcome, Outcome::Clear, "{case}");
        }
        if chat.is_whole_in(&server, &body) && !body.contains(BILLING) {
            assert_eq!(got.sent, body, "{case}");
        }
        repaired += usize::from(got.sent != body);
        untouched += usize::from(got.sent == body);
    }
    assert!(repaired > 1500 && untouched > 300, "{repaired} {untouched}");
}

#[test]
fn the_same_request_gives_the_same_bytes_and_a_longer_one_keeps_their_start() {
    for mut rng in seeds(1500) {
        let (server, chat) = server_and_chat(&mut rng);
        let fold = pick(&mut rng, &[FoldMessages::Auto, FoldMessages::Always]);
        let (layer, mut earlier) = (folding(fold), Vec::new());
        for &items in &chat.requests {
            let body = chat.body(items);
            let sent = server.send(&layer, chat.path, &body).sent;
            assert_eq!(
                server.send(&folding(fold), chat.path, &body).sent,
                sent,
                "in another process"
            );
            assert_eq!(
                server.send(&layer, chat.path, &sent).sent,
                sent,
                "repaired twice"
            );
            let start = chat.start_of(&sent);
            assert!(start.starts_with(&earlier), "{earlier:#?}\n{start:#?}");
            earlier = start;
        }
    }
}

#[test]
fn a_damaged_body_stays_as_it_is_or_stays_json_and_keeps_its_texts() {
    let mut repaired = 0;
    for mut rng in seeds(6000) {
        let (server, chat) = server_and_chat(&mut rng);
        let body = damage(&mut rng, &chat.body(chat.items.len()));
        let sent = server
            .send(&folding(FoldMessages::Always), chat.path, &body)
            .sent;
        assert!(
            sent == body || JsonError::check(&sent).is_ok(),
            "{body}\n{sent}"
        );
        assert_eq!(
            sent.matches('X').count(),
            body.matches('X').count(),
            "{body}\n{sent}"
        );
        repaired += usize::from(sent != body);
    }
    assert!(repaired > 300, "{repaired}");
}
