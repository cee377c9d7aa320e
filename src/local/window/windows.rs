//! The windows that one request is tried in.

use super::choice::{Fit, Next, SendAsIs, WindowChoice};
use super::documents::Embedding;
use super::growth::Growth;
use super::start::{Start, start};
use super::target::{Stage, Target};
use crate::base::notice::Notice;
use crate::local::identify::{Identity, LocalServer, OllamaModel};
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;
use crate::local::request::LocalRequest;
use crate::wire::{Documents, ModelQuery, OllamaPrompt, OllamaVersion, ServerKind, SetWindowBy};

pub(crate) struct Windows<'io, Io>(Kind<'io, Io>);

enum Kind<'io, Io> {
    /// There is nothing to choose.
    Only(WindowChoice),
    Prompt(Box<Growth<'io, Io>>),
    Documents(Box<Embedding<'io, Io>>),
}

impl<'io, Io: SideCalls> Windows<'io, Io> {
    pub fn only(choice: WindowChoice) -> Self {
        Self(Kind::Only(choice))
    }

    /// Asks an Ollama what the model is, and which window that has now. Any other server has only its own.
    pub async fn discover(server: LocalServer<'io, Io>) -> Self {
        let LocalServer {
            io,
            request,
            identity,
        } = server;
        Self::only(match identity {
            Identity::Ollama(Some(found)) => match for_ollama(io, request, found).await {
                Ok(kind) => return Self(kind),
                Err(SendAsIs(choice)) => choice,
            },
            Identity::Ollama(None) => request.with_unknown_window().0,
            Identity::Cloud => SendAsIs::with(Fit::NeverCut).0,
            Identity::LlamaServer(props) => WindowChoice {
                server: ServerKind::LlamaServer,
                // Documents are counted together, but each has the window for itself.
                window: props.window.filter(|_| !request.route.embeds()),
                ..WindowChoice::default()
            },
            Identity::Untold { kind, recorder } => WindowChoice {
                fingerprint_recorder: Some(recorder),
                ..request.for_untold(kind)
            },
        })
    }

    /// After the first, call it only if the window [can grow](Self::can_grow), and Ollama has refused the prompt.
    pub async fn next(&mut self) -> Next {
        // Boxed, so that other requests don't carry the room that these take.
        match &mut self.0 {
            Kind::Only(choice) => Next::Send(std::mem::take(choice)),
            Kind::Prompt(growth) => Box::pin(growth.next()).await,
            Kind::Documents(embedding) => Box::pin(embedding.next()).await,
        }
    }

    /// Whether Ollama's refusal of the latest window leads to another, or else to an error that names the limit.
    pub fn can_grow(&self) -> bool {
        match &self.0 {
            Kind::Only(_) => false,
            Kind::Prompt(growth) => matches!(growth.stage, Stage::Sent(..)),
            Kind::Documents(embedding) => matches!(embedding.stage, Stage::Sent(..)),
        }
    }
}

async fn for_ollama<Io: SideCalls>(
    io: &Io,
    request: LocalRequest,
    found: OllamaModel,
) -> Result<Kind<'_, Io>, SendAsIs> {
    if !request.forbids_cuts() && !found.listed.is_never_cut() {
        return Err(SendAsIs(WindowChoice {
            digest: found.listed.digest_hash(),
            ..request.with_unknown_window().0
        }));
    }
    let target = Target::new(io, request, &found).await?;
    match target.request.route.embeds() {
        true => for_documents(target).await,
        false => for_prompt(target).await,
    }
}

async fn for_prompt<Io: SideCalls>(target: Target<'_, Io>) -> Result<Kind<'_, Io>, SendAsIs> {
    let request = &target.request;
    let prompt = read_prompt(&target).await;
    let prompt =
        prompt.ok_or_else(|| request.as_it_is(ServerKind::Ollama, Notice::UnknownPrompt))?;
    let guard = target.ollama.take_turn(&target.model).await;
    target.runner(&guard).look().await;
    if prompt.is_empty() {
        return Err(without_prompt(&target, &guard).await);
    }
    Ok(Kind::Prompt(Box::new(Growth::new(target, prompt, guard))))
}

/// The server's version is asked for only where it matters.
async fn read_prompt(target: &Target<'_, impl SideCalls>) -> Option<OllamaPrompt> {
    let Target { request, model, .. } = target;
    let read = |version| {
        OllamaPrompt::read(
            &request.route,
            request.text(),
            version,
            model.info.can_think,
        )
    };
    let as_newest = read(OllamaVersion::NEWEST)?;
    if !as_newest.depends_on_version {
        return Some(as_newest);
    }
    let answer = target.ollama.io.ask(ModelQuery::VERSION).await;
    match answer.ok().and_then(OllamaVersion::read) {
        Some(version) => read(version),
        None => Some(as_newest),
    }
}

/// Clients send such a request to have the model ready. It must not take a grown window away.
async fn without_prompt(target: &Target<'_, impl SideCalls>, guard: &ChoosingGuard) -> SendAsIs {
    let mut as_it_is = SendAsIs::with(Fit::LeftAlone);
    if target.request.route.is_ollamas()
        && let Start::Loaded(window) = start(target, guard).await
    {
        as_it_is.0.set_by = Some(SetWindowBy::NumCtx(window));
    }
    as_it_is
}

async fn for_documents<Io: SideCalls>(target: Target<'_, Io>) -> Result<Kind<'_, Io>, SendAsIs> {
    let request = &target.request;
    match Documents::read(request.text()) {
        None => return Err(request.as_it_is(ServerKind::Ollama, Notice::UnknownPrompt)),
        Some(documents) if documents.is_empty() || documents.allows_cut => {
            return Err(SendAsIs::with(Fit::LeftAlone));
        }
        Some(_) => {}
    }
    let guard = target.ollama.take_turn(&target.model).await;
    Ok(Kind::Documents(Box::new(Embedding::new(target, guard))))
}
