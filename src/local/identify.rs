//! Asks a server whether it is Ollama or llama-server, and which model the request goes to.
//!
//! It is asked for each request, since models are made anew and servers restart. Only one that has proven to be neither
//! is left in peace, until a response of its shows otherwise.

use super::derived;
use super::io::{Answer, SideCalls};
use super::ollama::Ollama;
use super::request::LocalRequest;
use super::servers::FingerprintRecorder;
use crate::wire::{
    self, ListedModel, LlamaProps, ModelList, ModelQuery, RunnerOptions, ServerKind,
};
use std::sync::Arc;

/// A request, with what its server has said of itself.
pub(crate) struct LocalServer<'io, Io> {
    pub(super) io: &'io Io,
    pub request: LocalRequest,
    pub(super) identity: Identity,
}

pub(super) enum Identity {
    /// Ollama passes the request on to a model elsewhere.
    Cloud,
    /// `None` if it does not list the model.
    Ollama(Option<OllamaModel>),
    LlamaServer(LlamaProps),
    /// It has answered as neither. `kind` is what is known of it all the same.
    Untold {
        kind: ServerKind,
        recorder: FingerprintRecorder,
    },
}

pub(super) struct OllamaModel {
    /// All of the server's models.
    pub list: Arc<ModelList>,
    pub listed: ListedModel,
    pub options: RunnerOptions,
}

impl<'io, Io: SideCalls> LocalServer<'io, Io> {
    pub async fn identify(io: &'io Io, request: LocalRequest) -> Self {
        let identity = match wire::is_cloud_model(&request.fields.model) {
            true => Identity::Cloud,
            false => ask_server(io, &request).await,
        };
        Self {
            io,
            request,
            identity,
        }
    }

    pub fn kind(&self) -> ServerKind {
        match self.identity {
            Identity::Cloud => ServerKind::Other,
            Identity::Ollama(_) => ServerKind::Ollama,
            Identity::LlamaServer(_) => ServerKind::LlamaServer,
            Identity::Untold { kind, .. } => kind,
        }
    }

    pub fn is_cloud(&self) -> bool {
        matches!(self.identity, Identity::Cloud)
    }
}

async fn ask_server(io: &impl SideCalls, request: &LocalRequest) -> Identity {
    let is_stated = request.server.is_known();
    let known = match is_stated {
        true => request.server,
        false => request.servers.kind_of(&request.server_url),
    };
    // Ollama's embeddings have no fingerprint.
    let untold = |kind, may_be_other: bool| Identity::Untold {
        kind,
        recorder: FingerprintRecorder::new(
            &request.servers,
            &request.server_url,
            may_be_other && !request.route.embeds(),
        ),
    };
    if known == ServerKind::Other {
        return untold(known, false);
    }
    if known == ServerKind::LlamaServer {
        match ask_as_llama_server(io, request, true).await {
            Ok(identity) => return identity,
            Err(answer) if is_stated || answer.is_from_llama_server || answer.is_failure() => {
                return untold(known, false);
            }
            // Another server may have taken its address.
            Err(_) => {}
        }
    }
    let mut seems_llama_server = false;
    if request.suits_ollama {
        match ask_as_ollama(io, request, known == ServerKind::Ollama).await {
            Ok(identity) => return identity,
            Err(answer) if answer.is_from_llama_server => seems_llama_server = true,
            Err(answer) if answer.is_failure() => return untold(known, false),
            Err(_) => {}
        }
    }
    let is_worth_asking =
        request.may_need_repair || (request.suits_ollama && !request.route.embeds());
    if seems_llama_server || (known == ServerKind::Unidentified && is_worth_asking) {
        return match ask_as_llama_server(io, request, seems_llama_server).await {
            Ok(identity) => identity,
            Err(answer) if answer.is_from_llama_server => untold(ServerKind::LlamaServer, false),
            Err(answer) => untold(known, !answer.is_failure()),
        };
    }
    untold(known, request.suits_ollama)
}

/// A server that `is_expected` to be one may take any time, since it may be loading the model.
async fn ask_as_llama_server(
    io: &impl SideCalls,
    request: &LocalRequest,
    is_expected: bool,
) -> Result<Identity, Answer> {
    let query = ModelQuery {
        may_time_out: !is_expected,
        ..LlamaProps::query(&request.fields.model)
    };
    let answer = io.ask(query).await;
    let props = answer.ok().and_then(LlamaProps::read).ok_or(answer)?;
    let servers = &request.servers;
    servers.record_kind(&request.server_url, ServerKind::LlamaServer);
    Ok(Identity::LlamaServer(props))
}

async fn ask_as_ollama(
    io: &impl SideCalls,
    request: &LocalRequest,
    is_expected: bool,
) -> Result<Identity, Answer> {
    let list = list_models(io, request, is_expected).await?;
    let options = RunnerOptions::read(&request.route, request.text());
    let ollama = Ollama::new(io, request, &list);
    let found = ollama.find(&request.fields.model, options.runner()).await;
    Ok(match found {
        Some(listed) if listed.is_remote() => Identity::Cloud,
        Some(listed) => Identity::Ollama(Some(OllamaModel {
            list,
            listed,
            options,
        })),
        None => Identity::Ollama(None),
    })
}

async fn list_models(
    io: &impl SideCalls,
    request: &LocalRequest,
    is_expected: bool,
) -> Result<Arc<ModelList>, Answer> {
    let servers = &request.servers;
    let url = &request.server_url;
    let last_list = servers.last_list(url);
    let query = ModelQuery {
        may_time_out: !is_expected && last_list.is_none(),
        ..ModelQuery::LIST
    };
    let answer = io.ask(query).await;
    if answer.is_failure()
        && let Some(last_list) = last_list
    {
        return Ok(last_list);
    }
    let list = answer.ok().and_then(ModelList::read).map(Arc::new);
    servers.record_list(url, list.clone());
    let list = list.ok_or(answer)?;
    servers.forget_llama_server(url);
    if request.forbids_cuts() {
        derived::remove_unused(io, &list, |name| servers.is_first_removal(url, name)).await;
    }
    Ok(list)
}
