//! Asks the server whether it is Ollama, and which model the request goes to.

use super::choice::{Fit, SendAsIs, WindowChoice};
use super::request::WindowRequest;
use super::target::Target;
use crate::base::notice::Notice;
use crate::local::derived;
use crate::local::io::SideCalls;
use crate::local::ollama::Ollama;
use crate::local::servers::FingerprintRecorder;
use crate::wire::{self, ModelList, ModelQuery, RunnerOptions, ServerKind};
use std::sync::Arc;

pub(super) async fn identify<Io: SideCalls>(
    io: &Io,
    request: WindowRequest,
) -> Result<Target<'_, Io>, SendAsIs> {
    if wire::is_cloud_model(&request.fields.model) {
        return Err(SendAsIs::with(Fit::NeverCut));
    }
    let ollama = Ollama {
        io,
        list: list_models(io, &request).await?,
        servers: Arc::clone(&request.servers),
        url: request.server_url.clone(),
    };
    let options = RunnerOptions::read(&request.route, request.text());
    let listed = ollama.find(&request.fields.model, options.runner()).await;
    let listed = listed.ok_or_else(|| request.with_unknown_window())?;
    if listed.is_never_cut() {
        return Err(SendAsIs::with(Fit::NeverCut));
    }
    if !request.forbids_cuts() {
        return Err(SendAsIs(WindowChoice {
            digest: listed.digest_hash(),
            ..request.with_unknown_window().0
        }));
    }
    let model = ollama.describe(listed).await;
    let model = model.ok_or_else(|| request.with_unknown_window())?;
    match model.info.trained_length {
        _ if model.info.is_never_cut => Err(SendAsIs::with(Fit::NeverCut)),
        None => Err(SendAsIs::with(Fit::LeftAlone)),
        Some(trained_length) => Ok(Target {
            request,
            ollama,
            model,
            options,
            trained_length,
        }),
    }
}

async fn list_models(
    io: &impl SideCalls,
    request: &WindowRequest,
) -> Result<Arc<ModelList>, SendAsIs> {
    let servers = &request.servers;
    let url = &request.server_url;
    let had_fingerprint = servers.had_fingerprint(url);
    let is_ollama = request.server == ServerKind::Ollama || had_fingerprint == Some(true);
    // Ollama's embeddings have no fingerprint.
    let recorder = |may_be_other: bool| {
        let may_be_other = may_be_other && !request.route.embeds();
        Some(FingerprintRecorder::new(servers, url, may_be_other))
    };
    if !is_ollama && had_fingerprint == Some(false) {
        return Err(SendAsIs(WindowChoice {
            fingerprint_recorder: recorder(false),
            ..WindowChoice::default()
        }));
    }
    let last_list = servers.last_list(url);
    let query = ModelQuery {
        may_time_out: !is_ollama && last_list.is_none(),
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
    let Some(list) = list else {
        let server = match is_ollama {
            true => ServerKind::Ollama,
            false => ServerKind::MaybeOllama,
        };
        return Err(SendAsIs(WindowChoice {
            fingerprint_recorder: recorder(!answer.is_failure()),
            ..request.as_it_is(server, Notice::WindowUnknown).0
        }));
    };
    if request.forbids_cuts() {
        derived::remove_unused(io, &list, |name| servers.is_first_removal(url, name)).await;
    }
    Ok(list)
}
