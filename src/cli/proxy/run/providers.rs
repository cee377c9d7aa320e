//! The providers that `--provider` names, and the variables by which clients find their servers.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Provider {
    Anthropic,
    #[value(name = "openai")]
    OpenAi,
    /// The server of Codex when it is signed in with ChatGPT
    #[value(name = "chatgpt")]
    ChatGpt,
    Gemini,
    Ollama,
}

/// An environment variable that holds a server's base URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: &'static str,
    /// What its value may have after the provider's base URL. We write the first.
    pub endings: &'static [&'static str],
}

pub const ANTHROPIC_BASE_URL: Variable = Variable::plain("ANTHROPIC_BASE_URL");
pub const OPENAI_BASE_URL: Variable = Variable::plain("OPENAI_BASE_URL");
pub const OLLAMA_HOST: Variable = Variable::plain("OLLAMA_HOST");
const GOOGLE_GEMINI_BASE_URL: Variable = Variable::plain("GOOGLE_GEMINI_BASE_URL");

// LiteLLM, and so aider, has names of its own.
const OPENAI_API_BASE: Variable = Variable::plain("OPENAI_API_BASE");
const OLLAMA_API_BASE: Variable = Variable::plain("OLLAMA_API_BASE");
const ANTHROPIC_API_BASE: Variable = Variable {
    name: "ANTHROPIC_API_BASE",
    endings: &["", "/v1/messages"],
};
const GEMINI_API_BASE: Variable = Variable {
    name: "GEMINI_API_BASE",
    endings: &["/v1beta", "/v1alpha", "/v1"],
};

/// Codex reads this for a local server, and not `OLLAMA_HOST`.
pub const CODEX_OSS_BASE_URL: Variable = Variable {
    name: "CODEX_OSS_BASE_URL",
    endings: &["/v1"],
};

/// Those that name a server for any command.
pub fn all_variables() -> impl Iterator<Item = Variable> {
    use Provider::{Anthropic, Gemini, Ollama, OpenAi};
    // ChatGPT's are OpenAI's.
    let providers = [Anthropic, OpenAi, Gemini, Ollama].into_iter();
    providers.flat_map(Provider::variables).copied()
}

impl Variable {
    const fn plain(name: &'static str) -> Self {
        Self { name, endings: &[] }
    }
}

impl Provider {
    /// Where its clients go when nothing names another server.
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::ChatGpt => "https://chatgpt.com/backend-api/codex",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Ollama => crate::wire::OLLAMA_URL,
        }
    }

    /// The one that its own SDK reads comes first.
    pub fn variables(self) -> &'static [Variable] {
        match self {
            Self::Anthropic => &[ANTHROPIC_BASE_URL, ANTHROPIC_API_BASE],
            Self::OpenAi | Self::ChatGpt => &[OPENAI_BASE_URL, OPENAI_API_BASE],
            Self::Gemini => &[GOOGLE_GEMINI_BASE_URL, GEMINI_API_BASE],
            Self::Ollama => &[OLLAMA_HOST, OLLAMA_API_BASE],
        }
    }
}
