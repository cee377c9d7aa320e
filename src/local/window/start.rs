//! Where a request starts: the window that is tried first. Each change of window loads the model anew, and empties its
//! cache, so the loaded one is kept wherever it is known to be no worse.

use super::target::Target;
use crate::local::io::SideCalls;
use crate::local::lock::ChoosingGuard;

/// A longer body is likely an agent's, which will need the window that the model had before.
const MAX_SMALL_BODY_BYTES: usize = 8192;

#[derive(Clone, Copy)]
pub(super) enum Start {
    /// The loaded window, which is ours, or is larger than the request's own.
    Loaded(u64),
    /// The `num_ctx` of the request or the model.
    Own,
    /// The same, where the client raises it a little for each turn, as aider does. Each turn would load the model.
    Creeping,
    /// Nothing is loaded, and the model has had this window before.
    GrownBefore(u64),
    /// The server's own. Only a load tells its size.
    Default,
}

/// Call it after a look at the runner.
pub(super) async fn start(target: &Target<'_, impl SideCalls>, guard: &ChoosingGuard) -> Start {
    let large = target.large_window();
    let (loaded, default, grown) = guard.with_facts(|facts| {
        let grown = facts.grown.window;
        (facts.loaded_window(), facts.default_window, grown)
    });
    match (target.own_window(), loaded) {
        (Some(own), Some(loaded)) if own < loaded && loaded <= large => Start::Loaded(loaded),
        (Some(own), Some(loaded)) if own > loaded && !loaded.is_power_of_two() => Start::Creeping,
        (Some(_), _) => Start::Own,
        (None, Some(loaded)) if loaded > large || default >= Some(loaded) => Start::Default,
        (None, Some(loaded)) => {
            let is_ours = grown == Some(loaded)
                || target.keeps_on_sight(loaded)
                || target.derived().any_has(loaded).await;
            match is_ours {
                true => Start::Loaded(loaded),
                false => Start::Default,
            }
        }
        (None, None) => match grown.or_else(|| target.derived().largest_window()) {
            Some(before) if before <= large && target.request.body.len() > MAX_SMALL_BODY_BYTES => {
                Start::GrownBefore(before)
            }
            _ => Start::Default,
        },
    }
}
