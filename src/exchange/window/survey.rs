//! Asks the server what it is, what the model is, and which window that has now.
//!
//! An `Err` here is the choice to send the request without a window.

use super::host::{Fit, Host, WindowChoice};
use super::ledger::{Seat, ServerNote};
use super::request::WindowRequest;
use crate::base::notice::Notice;
use crate::wire::{self, ListedModel, ModelCard, ModelList, ModelQuery, RunnerOptions, ServerKind};
use std::sync::Arc;

/// The request's model. The request has the turn to ask about it.
pub(super) struct FoundModel {
    pub listed: ListedModel,
    pub derived_windows: Vec<u64>,
    pub card: Arc<ModelCard>,
    pub seat: Seat,
}

/// How the model runs.
pub(super) struct Runner {
    /// The window that the request would get as it is, if that can be known.
    pub usual: Option<u64>,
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
        fit,
        notice: forbids_cuts.then_some(Notice::WindowUnknown),
        ..WindowChoice::default()
    }
}

fn never_cut() -> WindowChoice {
    WindowChoice {
        fit: Fit::NeverCut,
        ..WindowChoice::default()
    }
}

pub(super) async fn find_model(
    host: &Host,
    request: &WindowRequest,
) -> Result<FoundModel, WindowChoice> {
    if wire::is_cloud_model(&request.fields.model) {
        return Err(never_cut());
    }
    let list = list_models(host, request).await?;
    let unknown = || unasked(request, ServerKind::Ollama);
    if !request.forbids_cuts() {
        let listed = list.find(&request.fields.model).ok_or_else(unknown)?;
        return Err(if listed.takes_no_window() {
            never_cut()
        } else {
            WindowChoice {
                digest: listed.digest_hash(),
                ..unknown()
            }
        });
    }
    for orphan in list.orphans() {
        if request.ledger.is_first_removal(&request.server_url, orphan) {
            host.ask(ModelQuery::remove(orphan)).await;
        }
    }
    let listed = list
        .find(&request.fields.model)
        .ok_or_else(unknown)?
        .clone();
    if listed.takes_no_window() {
        return Err(never_cut());
    }
    let mut seat = Seat::new(&request.ledger, &request.server_url, &listed.digest);
    seat.claim().await;
    let card = match seat.with_notes(|notes| notes.card.clone()) {
        Some(card) => card,
        None => {
            let answer = host.ask(ModelQuery::show(&listed.name)).await;
            Arc::new(answer.ok().and_then(ModelCard::read).ok_or_else(unknown)?)
        }
    };
    seat.with_notes(|notes| notes.card = Some(Arc::clone(&card)));
    if card.takes_no_window {
        return Err(never_cut());
    }
    Ok(FoundModel {
        derived_windows: list.derived_windows(&listed),
        listed,
        card,
        seat,
    })
}

async fn list_models(host: &Host, request: &WindowRequest) -> Result<ModelList, WindowChoice> {
    let had_marks = request.ledger.had_marks(&request.server_url);
    let is_ollama = request.server == ServerKind::Ollama || had_marks == Some(true);
    // Ollama's embeddings bear no marks.
    let note = |may_be_other: bool| {
        Some(ServerNote::new(
            &request.ledger,
            &request.server_url,
            may_be_other && !request.route.embeds(),
        ))
    };
    if !is_ollama && had_marks == Some(false) {
        return Err(WindowChoice {
            server_note: note(false),
            ..WindowChoice::default()
        });
    }
    let answer = host.ask(ModelQuery::LIST).await;
    answer
        .ok()
        .and_then(ModelList::read)
        .ok_or_else(|| WindowChoice {
            server_note: note(!answer.is_failure()),
            ..unasked(
                request,
                if is_ollama {
                    ServerKind::Ollama
                } else {
                    ServerKind::MaybeOllama
                },
            )
        })
}

pub(super) async fn list_loaded(host: &Host) -> Option<ModelList> {
    host.ask(ModelQuery::LIST_LOADED)
        .await
        .ok()
        .and_then(ModelList::read)
}

pub(super) async fn find_runner(
    host: &Host,
    request: &WindowRequest,
    model: &FoundModel,
) -> Result<Runner, WindowChoice> {
    let FoundModel {
        listed, card, seat, ..
    } = model;
    let unknown = || unasked(request, ServerKind::Ollama);
    // While other requests are on their way, the server's list lags behind them.
    if !seat.are_others_running() {
        let list = list_loaded(host).await.ok_or_else(unknown)?;
        let (window, own) = (list.window_of(listed), list.runner_of(listed));
        seat.with_notes(|notes| {
            let is_as_we_left_it =
                window.is_some() && [notes.window, notes.servers_window].contains(&window);
            if !is_as_we_left_it {
                (notes.servers_window, notes.can_probe) = (None, None);
            }
            notes.window = if is_as_we_left_it || own.is_some() {
                window
            } else {
                None
            };
            notes.is_pinned = own.is_some_and(ListedModel::is_pinned);
        });
    }
    let notes = seat.with_notes(|notes| notes.clone());
    let options = RunnerOptions::read(
        &request.route,
        &listed.name,
        request.text(),
        notes.is_pinned,
    );
    let mut usual = request
        .fields
        .own_window
        .or(card.window)
        .or(notes.servers_window);
    // No route states the server's own window. A model that is loaded without one gets it.
    if usual.is_none() {
        seat.change_window(None).await;
        host.ask(options.load(None))
            .await
            .ok()
            .ok_or_else(unknown)?;
        usual = list_loaded(host)
            .await
            .ok_or_else(unknown)?
            .window_of(listed);
        seat.with_notes(|notes| (notes.window, notes.servers_window) = (usual, usual));
    }
    Ok(Runner {
        usual,
        found: notes.window,
        is_pinned: notes.is_pinned,
        options,
    })
}
