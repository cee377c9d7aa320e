//! A floor that counts with the model's own tokenizer, and so is nearer to the real size.

use super::floor::Floor;

type LoadError = Box<dyn std::error::Error + Send + Sync>;

/// Servers' tokenizers differ in details, so one token in this many is not claimed.
const TOKENS_PER_DOUBT: u64 = 50;
/// A text's first and last token can merge with the template's.
const END_TOKENS: u64 = 2;

/// A floor from the model's own `tokenizer.json`. It is much nearer than the built-in one, above all for
/// scripts other than Latin, and much slower.
pub struct TokenizerFloor(tokenizers::Tokenizer);

impl TokenizerFloor {
    /// Takes the content of a `tokenizer.json`.
    pub fn from_json(json: &[u8]) -> Result<Self, LoadError> {
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(json)?;
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(Self(tokenizer))
    }

    /// Reads a `tokenizer.json`.
    pub fn from_file(path: impl AsRef<std::path::Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let tokenizer = std::fs::read(path)
            .map_err(LoadError::from)
            .and_then(|json| Self::from_json(&json));
        tokenizer.map_err(|error| format!("{}: {error}", path.display()).into())
    }
}

impl Floor for TokenizerFloor {
    fn floor(&self, text: &str) -> u64 {
        // Templates trim a message.
        let tokens = self
            .0
            .encode_fast(text.trim(), false)
            .map_or(0, |encoding| encoding.len() as u64);
        (tokens - tokens / TOKENS_PER_DOUBT).saturating_sub(END_TOKENS)
    }
}

impl std::fmt::Debug for TokenizerFloor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TokenizerFloor").finish_non_exhaustive()
    }
}
