//! Asks the server what it is, what the model is, and which window that has now.

use super::choice::{Fit, SendAsIs, WindowChoice};
use super::request::WindowRequest;
use crate::base::notice::Notice;
use crate::local::io::SideCalls;
use crate::local::lock::{ChoosingGuard, Probing};
use crate::local::servers::FingerprintRecorder;
use crate::wire::{self, ListedModel, ModelInfo, ModelList, ModelQuery, RunnerOptions, ServerKind};
use std::sync::Arc;

/// The request's model.
pub(super) struct FoundModel {
    pub listed: ListedModel,
    pub derived_windows: Vec<u64>,
    pub info: Arc<ModelInfo>,
}

/// How the model runs.
pub(super) struct Runner {
    /// The window that the request would get as it is, if that can be known.
    pub default_window: Option<u64>,
    /// The window that it had when the request came.
    pub found: Option<u64>,
    pub is_pinned: bool,
    pub options: RunnerOptions,
}

/// For a request whose window is not known.
pub(super) fn unasked(request: &WindowRequest, server: ServerKind) -> WindowChoice {
    let forbids_cuts = request.forbids_cuts();
    let fit = match forbids_cuts {
        true if request.route.is_ollamas() => Fit::Proven,
        true => Fit::Unproven,
        false => Fit::NotGuarded,
    };
    WindowChoice {
        server,
        is_asked_ollama: server == ServerKind::Ollama,
        fit,
        notice: forbids_cuts.then_some(Notice::WindowUnknown),
        ..WindowChoice::default()
    }
}

fn never_cut() -> SendAsIs {
    SendAsIs(WindowChoice {
        fit: Fit::NeverCut,
        ..WindowChoice::default()
    })
}

pub(super) async fn find_model(
    io: &impl SideCalls,
    request: &WindowRequest,
) -> Result<(FoundModel, ChoosingGuard), SendAsIs> {
    if wire::is_cloud_model(&request.fields.model) {
        return Err(never_cut());
    }
    let list = list_models(io, request).await?;
    let unknown = || SendAsIs(unasked(request, ServerKind::Ollama));
    if !request.forbids_cuts() {
        let listed = list.find(&request.fields.model).ok_or_else(unknown)?;
        return Err(if listed.takes_no_window() {
            never_cut()
        } else {
            SendAsIs(WindowChoice {
                digest: listed.digest_hash(),
                ..unasked(request, ServerKind::Ollama)
            })
        });
    }
    for orphan in list.orphans() {
        if request
            .servers
            .is_first_removal(&request.server_url, orphan)
        {
            io.ask(ModelQuery::remove(orphan)).await;
        }
    }
    let listed = list
        .find(&request.fields.model)
        .ok_or_else(unknown)?
        .clone();
    if listed.takes_no_window() {
        return Err(never_cut());
    }
    let lock = request.servers.lock_of(&request.server_url, &listed.digest);
    let guard = lock.choose().await;
    let info = match guard.with_facts(|facts| facts.info.clone()) {
        Some(info) => info,
        None => {
            let answer = io.ask(ModelQuery::show(&listed.name)).await;
            Arc::new(answer.ok().and_then(ModelInfo::read).ok_or_else(unknown)?)
        }
    };
    guard.with_facts(|facts| facts.info = Some(Arc::clone(&info)));
    if info.takes_no_window {
        return Err(never_cut());
    }
    let model = FoundModel {
        derived_windows: list.derived_windows(&listed),
        listed,
        info,
    };
    Ok((model, guard))
}

async fn list_models(io: &impl SideCalls, request: &WindowRequest) -> Result<ModelList, SendAsIs> {
    let had_fingerprint = request.servers.had_fingerprint(&request.server_url);
    let is_ollama = request.server == ServerKind::Ollama || had_fingerprint == Some(true);
    // Ollama's embeddings have no fingerprint.
    let recorder = |may_be_other: bool| {
        Some(FingerprintRecorder::new(
            &request.servers,
            &request.server_url,
            may_be_other && !request.route.embeds(),
        ))
    };
    if !is_ollama && had_fingerprint == Some(false) {
        return Err(SendAsIs(WindowChoice {
            fingerprint_recorder: recorder(false),
            ..WindowChoice::default()
        }));
    }
    let answer = io.ask(ModelQuery::LIST).await;
    let server = if is_ollama {
        ServerKind::Ollama
    } else {
        ServerKind::MaybeOllama
    };
    answer.ok().and_then(ModelList::read).ok_or_else(|| {
        SendAsIs(WindowChoice {
            fingerprint_recorder: recorder(!answer.is_failure()),
            ..unasked(request, server)
        })
    })
}

pub(super) async fn list_loaded(io: &impl SideCalls) -> Option<ModelList> {
    io.ask(ModelQuery::LIST_LOADED)
        .await
        .ok()
        .and_then(ModelList::read)
}

pub(super) async fn find_runner(
    io: &impl SideCalls,
    request: &WindowRequest,
    model: &FoundModel,
    guard: &ChoosingGuard,
) -> Result<Runner, SendAsIs> {
    let FoundModel { listed, info, .. } = model;
    let unknown = || SendAsIs(unasked(request, ServerKind::Ollama));
    // While other requests are on their way, the server's list lags behind them.
    if !guard.are_others_sending() {
        let list = list_loaded(io).await.ok_or_else(unknown)?;
        let window = list.window_of(listed);
        let own = list.runner_of(listed);
        guard.with_facts(|facts| {
            let is_as_we_left_it =
                window.is_some() && [facts.window, facts.servers_window].contains(&window);
            if !is_as_we_left_it {
                facts.servers_window = None;
                facts.probing = Probing::Untried;
            }
            facts.window = if is_as_we_left_it || own.is_some() {
                window
            } else {
                None
            };
            facts.is_pinned = own.is_some_and(ListedModel::is_pinned);
        });
    }
    let facts = guard.with_facts(|facts| facts.clone());
    let options = RunnerOptions::read(
        &request.route,
        &listed.name,
        request.text(),
        facts.is_pinned,
    );
    let mut default_window = request
        .fields
        .own_window
        .or(info.window)
        .or(facts.servers_window);
    // No route states the server's own window. A model that is loaded without one gets it.
    if default_window.is_none() {
        guard.change_window(None).await;
        io.ask(options.load(None)).await.ok().ok_or_else(unknown)?;
        default_window = list_loaded(io).await.ok_or_else(unknown)?.window_of(listed);
        guard.with_facts(|facts| {
            (facts.window, facts.servers_window) = (default_window, default_window)
        });
    }
    Ok(Runner {
        default_window,
        found: facts.window,
        is_pinned: facts.is_pinned,
        options,
    })
}
