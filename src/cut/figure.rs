//! The counts that Ollama's token cut leaves, and the windows that they give away.

/// Ollama's default windows are powers of two from this one.
pub(super) const MIN_DEFAULT_WINDOW: u64 = 2048;
/// So are most trained lengths, from this one. Many uncut prompts have such a size by chance.
pub(super) const MIN_TRAINED_LENGTH: u64 = 512;
/// How many of the prompt's first tokens the cut keeps.
const KEPT_TOKENS: [u64; 2] = [4, 5];

pub(super) fn is_left_by_cut(processed: u64, window: u64) -> bool {
    fills(processed, window) || halves(processed, window)
}

/// The cut leaves all of the window or one less.
fn fills(processed: u64, window: u64) -> bool {
    processed == window || Some(processed) == window.checked_sub(1)
}

/// From version 0.30.11, it leaves half of the window and two or three tokens more.
fn halves(processed: u64, window: u64) -> bool {
    let left = |kept| window - window.saturating_sub(kept) / 2;
    KEPT_TOKENS.map(left).contains(&processed)
}

/// The power of two whose cut leaves this count, if the count is about `least` or more.
pub(super) fn window_cut_to(processed: u64, least: u64) -> Option<u64> {
    let window = processed.checked_next_power_of_two()?;
    (processed + 1 >= least && is_left_by_cut(processed, window)).then_some(window)
}
