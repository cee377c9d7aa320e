//! The agents that take their server in a way of their own, and what to tell their users.

use std::path::Path;

const HOW_TO_NAME_A_SERVER: &str = "If the command uses a provider's own server, add --provider with anthropic, openai, \
    chatgpt, gemini or ollama. For any other server, set the variable that the command reads, such as OPENAI_BASE_URL, \
    ANTHROPIC_BASE_URL or OLLAMA_HOST. `run` does not read .env";
const HOW_TO_NAME_CODEXS_SERVER: &str = "Add --provider chatgpt if Codex is signed in with ChatGPT, --provider openai if \
    it has an API key, or --provider ollama. For any other server, set OPENAI_BASE_URL";
const WHAT_GEMINI_CLI_NEEDS: &str = "Gemini CLI needs --provider gemini or GOOGLE_GEMINI_BASE_URL, and \
    {\"security\":{\"auth\":{\"selectedType\":\"gemini-api-key\"}}} in ~/.gemini/settings.json. \
    With a Google sign-in, its requests don't come through `run`";

/// The command that `run` starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Client {
    ClaudeCode,
    Codex,
    GeminiCli,
    Other,
}

impl Client {
    pub fn of(program: &Path) -> Self {
        match program.file_stem().and_then(|name| name.to_str()) {
            Some("claude") => Self::ClaudeCode,
            Some("codex") => Self::Codex,
            Some("gemini") => Self::GeminiCli,
            _ => Self::Other,
        }
    }

    pub fn how_to_name_a_server(self) -> &'static str {
        match self {
            Self::Codex => HOW_TO_NAME_CODEXS_SERVER,
            Self::GeminiCli => WHAT_GEMINI_CLI_NEEDS,
            Self::ClaudeCode | Self::Other => HOW_TO_NAME_A_SERVER,
        }
    }

    /// For when no request to a model has come through the proxies.
    pub fn what_to_check(self) -> String {
        match self {
            Self::ClaudeCode => "Take ANTHROPIC_BASE_URL out of `env` in Claude Code's settings.json, which beats the \
                environment. On Bedrock, Vertex and Foundry it reads other variables, so use `promptpress proxy`."
                .to_owned(),
            Self::Codex => format!(
                "{HOW_TO_NAME_CODEXS_SERVER}. If its config.toml has a `model_provider` of your own, use `promptpress proxy`."
            ),
            Self::GeminiCli => format!("{WHAT_GEMINI_CLI_NEEDS}."),
            Self::Other => format!(
                "The command may take its server from its code or its settings. {HOW_TO_NAME_A_SERVER}."
            ),
        }
    }
}
