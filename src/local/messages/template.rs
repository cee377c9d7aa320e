//! Asks Ollama or llama-server what a model's chat template does with system messages, and remembers the answers.

use super::plan::Evidence;
use crate::local::identify::{Identity, LocalServer, OllamaModel};
use crate::local::io::{Answer, SideCalls};
use crate::local::request::LocalRequest;
use crate::local::servers::TemplateFacts;
use crate::local::window::FirstRunner;
use crate::wire::{self, TestChat};

/// The statuses with which a server passes on a template's error.
const TEMPLATE_ERRORS: [u16; 2] = [400, 500];

pub(crate) struct Template<'s, Io> {
    io: &'s Io,
    request: &'s LocalRequest,
    /// `None` for llama-server.
    ollama: Option<&'s OllamaModel>,
    /// From the first test on. Until it is dropped, no other request changes the model's window.
    runner: Option<FirstRunner>,
    /// It changes when the template does.
    key: u64,
    facts: TemplateFacts,
}

/// The server has not said what its template does.
pub(crate) struct NoAnswer;

impl<'s, Io: SideCalls> Template<'s, Io> {
    /// `None` unless this is an Ollama that has the model, or a llama-server.
    pub fn of(server: &'s LocalServer<Io>) -> Option<Self> {
        let (key, ollama) = match &server.identity {
            Identity::Ollama(Some(model)) => (model.listed.digest_hash(), Some(model)),
            Identity::LlamaServer(props) => (props.template_hash, None),
            Identity::Ollama(None) | Identity::Cloud | Identity::Untold { .. } => return None,
        };
        let request = &server.request;
        Some(Self {
            io: server.io,
            request,
            ollama,
            runner: None,
            key,
            facts: request.servers.template(&request.server_url, key),
        })
    }

    pub fn evidence(&self) -> Evidence {
        Evidence::Tested(self.facts.shows.clone())
    }

    /// Adds to the evidence whether the template shows this chat whole.
    pub async fn test(&mut self, chat: TestChat) -> Result<(), NoAnswer> {
        let is_shown = match self.render(&chat).await? {
            Some(text) => chat.is_shown_in(&text),
            // The template has refused it, unless the server fails with any chat.
            None => {
                self.render(&chat.control()).await?.ok_or(NoAnswer)?;
                false
            }
        };
        self.facts.shows.insert(chat, is_shown);
        self.record_facts();
        Ok(())
    }

    fn record_facts(&self) {
        let servers = &self.request.servers;
        servers.record_template(&self.request.server_url, self.key, &self.facts);
    }

    /// `None` for an error that may be the template's.
    async fn render(&mut self, chat: &TestChat) -> Result<Option<String>, NoAnswer> {
        let (answer, text) = match self.ollama {
            Some(model) => self.render_on_ollama(model, chat).await?,
            None => {
                let answer = self
                    .io
                    .ask(chat.for_llama_server(&self.request.fields.model))
                    .await;
                let text = answer.ok().and_then(wire::applied_template);
                (answer, text)
            }
        };
        match text.is_some() || TEMPLATE_ERRORS.contains(&answer.status) {
            true => Ok(text),
            false => Err(NoAnswer),
        }
    }

    async fn render_on_ollama(
        &mut self,
        model: &OllamaModel,
        chat: &TestChat,
    ) -> Result<(Answer, Option<String>), NoAnswer> {
        if self.facts.runs_model {
            return Err(NoAnswer);
        }
        if self.runner.is_none() {
            self.runner = FirstRunner::load(self.io, self.request, model).await;
        }
        let runner = self.runner.as_ref().ok_or(NoAnswer)?;
        let answer = self
            .io
            .ask(chat.for_ollama(&model.options, &runner.model, runner.size))
            .await;
        let text = answer.ok().and_then(wire::rendered_text);
        // Each further test would run the model too, and push the conversation out of its cache.
        if text.is_none() && answer.ok().and_then(wire::tested_count).is_some() {
            self.facts.runs_model = true;
            self.record_facts();
        }
        Ok((answer, text))
    }
}
