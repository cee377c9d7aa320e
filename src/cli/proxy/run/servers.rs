//! Finds the servers that the user has named, by a variable or by `--provider`.
//!
//! A variable that is unset stays so unless the user names its provider. Set, it would beat the address in the
//! command's own `.env`, and send a private server's prompts and key elsewhere.

use super::agents::Client;
use super::base_url::BaseUrl;
use super::providers::{
    ANTHROPIC_BASE_URL, CODEX_OSS_BASE_URL, OPENAI_BASE_URL, Provider, Variable, all_variables,
};
use anyhow::{Result, ensure};

/// What the command is to be given. Each URL gets a proxy first.
#[derive(Default)]
pub struct NamedServers {
    pub variables: Vec<(Variable, BaseUrl)>,
    /// Codex's setting `openai_base_url`. It reads no variable for that.
    pub codex_base_url: Option<BaseUrl>,
    /// Codex's other settings, each as `key=value`.
    pub codex_settings: Vec<&'static str>,
}

impl NamedServers {
    /// `value_of` gives a variable's value, if it is set.
    pub fn find(
        client: Client,
        providers: &[Provider],
        value_of: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Self> {
        ensure!(
            !(providers.contains(&Provider::OpenAi) && providers.contains(&Provider::ChatGpt)),
            "--provider openai and --provider chatgpt both name the server of {}; give only one",
            OPENAI_BASE_URL.name
        );
        let mut servers = Self::default();
        let codexs_own = (client == Client::Codex).then_some(CODEX_OSS_BASE_URL);
        for variable in all_variables().chain(codexs_own) {
            if let Some(value) = value_of(variable.name)? {
                let url = BaseUrl::read(variable, &value)?;
                servers.variables.push((variable, url));
            }
        }
        for &provider in providers {
            // The scripts that Codex runs would inherit the variables, and ChatGPT's server takes no API key.
            if (client, provider) != (Client::Codex, Provider::ChatGpt) {
                let server = servers.server_of(provider)?;
                for &variable in provider.variables() {
                    servers.set_if_unset(variable, &server);
                }
            }
        }
        match client {
            // Its own settings beat the environment, so this can't take it from another server.
            Client::ClaudeCode => servers.set_if_unset(
                ANTHROPIC_BASE_URL,
                &BaseUrl::default_of(Provider::Anthropic)?,
            ),
            Client::Codex => servers.add_for_codex(providers)?,
            Client::GeminiCli | Client::Other => {}
        }
        ensure!(
            !servers.variables.is_empty() || servers.codex_base_url.is_some(),
            "no server is named, so the command was not started. {}",
            client.how_to_name_a_server()
        );
        Ok(servers)
    }

    pub fn url_in(&self, variable: Variable) -> Option<&BaseUrl> {
        let found = self.variables.iter().find(|(other, _)| *other == variable);
        found.map(|(_, url)| url)
    }

    fn set_if_unset(&mut self, variable: Variable, server: &BaseUrl) {
        if self.url_in(variable).is_none() {
            let url = server.clone().written_for(variable);
            self.variables.push((variable, url));
        }
    }

    /// The server that one of the provider's variables names.
    fn named_server_of(&self, provider: Provider) -> Option<BaseUrl> {
        let mut variables = provider.variables().iter();
        variables
            .find_map(|&variable| Some(self.url_in(variable)?.clone().without_ending_of(variable)))
    }

    fn server_of(&self, provider: Provider) -> Result<BaseUrl> {
        match self.named_server_of(provider) {
            Some(server) => Ok(server),
            None => BaseUrl::default_of(provider),
        }
    }

    /// `OLLAMA_HOST` alone does not move Codex to Ollama: many users set it for other programs.
    fn add_for_codex(&mut self, providers: &[Provider]) -> Result<()> {
        let openai = if providers.contains(&Provider::ChatGpt) {
            Some(self.server_of(Provider::ChatGpt)?)
        } else {
            self.named_server_of(Provider::OpenAi)
        };
        self.codex_base_url = openai.map(|server| server.written_for(OPENAI_BASE_URL));
        if !providers.contains(&Provider::Ollama) {
            return Ok(());
        }
        self.set_if_unset(CODEX_OSS_BASE_URL, &self.server_of(Provider::Ollama)?);
        self.codex_settings.push("oss_provider=ollama");
        let is_ollama_only =
            !providers.contains(&Provider::OpenAi) && !providers.contains(&Provider::ChatGpt);
        if is_ollama_only {
            // This provider, unlike the default one, needs no sign-in and sends no key.
            self.codex_settings.push("model_provider=ollama");
            self.codex_base_url = self.url_in(CODEX_OSS_BASE_URL).cloned();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Client::{ClaudeCode, Codex, Other};
    use super::Provider::{Anthropic, ChatGpt, Gemini, Ollama, OpenAi};
    use super::*;

    /// Where each variable and setting leads, once its proxy has passed the request on.
    fn choice(client: Client, providers: &[Provider], set: &[(&str, &str)]) -> Vec<String> {
        let value_of = |name: &str| {
            let found = set.iter().find(|(other, _)| *other == name);
            Ok(found.map(|(_, value)| value.to_string()))
        };
        let servers = NamedServers::find(client, providers, value_of).unwrap();
        let line = |name: &str, url: &BaseUrl| {
            let value = url.through(([127, 0, 0, 1], 9).into());
            let origin = url.origin.to_string();
            let value = value.replace("http://127.0.0.1:9", origin.trim_end_matches('/'));
            format!("{name}={value}")
        };
        let variables = servers.variables.iter();
        let base_url = servers.codex_base_url.iter();
        variables
            .map(|(variable, url)| line(variable.name, url))
            .chain(base_url.map(|url| line("openai_base_url", url)))
            .chain(servers.codex_settings.iter().map(ToString::to_string))
            .collect()
    }

    #[test]
    fn a_provider_sets_its_own_variables_to_its_own_server() {
        assert_eq!(
            choice(Other, &[Anthropic, OpenAi, Gemini, Ollama], &[]),
            [
                "ANTHROPIC_BASE_URL=https://api.anthropic.com",
                "ANTHROPIC_API_BASE=https://api.anthropic.com",
                "OPENAI_BASE_URL=https://api.openai.com/v1",
                "OPENAI_API_BASE=https://api.openai.com/v1",
                "GOOGLE_GEMINI_BASE_URL=https://generativelanguage.googleapis.com",
                "GEMINI_API_BASE=https://generativelanguage.googleapis.com/v1beta",
                "OLLAMA_HOST=http://127.0.0.1:11434",
                "OLLAMA_API_BASE=http://127.0.0.1:11434",
            ]
        );
    }

    #[test]
    fn a_variable_that_is_set_is_its_providers_server() {
        #[rustfmt::skip]
        let cases = [
            (OpenAi, "OPENAI_API_BASE", "https://a.test/v1", "OPENAI_BASE_URL=https://a.test/v1"),
            (Anthropic, "ANTHROPIC_API_BASE", "https://a.test/a/v1/messages", "ANTHROPIC_BASE_URL=https://a.test/a"),
            (Gemini, "GEMINI_API_BASE", "https://a.test/g/v1beta", "GOOGLE_GEMINI_BASE_URL=https://a.test/g"),
            (Gemini, "GOOGLE_GEMINI_BASE_URL", "https://a.test/g/", "GEMINI_API_BASE=https://a.test/g/v1beta"),
            (Ollama, "OLLAMA_HOST", "a.test", "OLLAMA_API_BASE=http://a.test:11434"),
        ];
        for (provider, name, value, other) in cases {
            assert_eq!(choice(Other, &[provider], &[(name, value)])[1..], [other]);
            assert_eq!(choice(Other, &[], &[(name, value)]).len(), 1);
        }
    }

    #[test]
    fn claude_code_goes_where_it_would_go_alone() {
        assert_eq!(
            choice(ClaudeCode, &[], &[("ANTHROPIC_API_BASE", "https://a.test")]),
            [
                "ANTHROPIC_API_BASE=https://a.test",
                "ANTHROPIC_BASE_URL=https://api.anthropic.com"
            ]
        );
        assert_eq!(
            choice(ClaudeCode, &[], &[("ANTHROPIC_BASE_URL", "https://a.test")]),
            ["ANTHROPIC_BASE_URL=https://a.test"]
        );
    }

    #[test]
    fn codex_is_given_only_a_server_that_is_named_for_it() {
        assert_eq!(
            choice(Codex, &[ChatGpt], &[]),
            ["openai_base_url=https://chatgpt.com/backend-api/codex"]
        );
        assert_eq!(
            choice(Codex, &[OpenAi], &[])[2..],
            ["openai_base_url=https://api.openai.com/v1"]
        );
        assert_eq!(
            choice(Codex, &[], &[("OPENAI_BASE_URL", "https://a.test/v1")])[1..],
            ["openai_base_url=https://a.test/v1"]
        );
        let ollama = [("OLLAMA_HOST", "http://a.test:1")];
        assert_eq!(choice(Codex, &[], &ollama), ["OLLAMA_HOST=http://a.test:1"]);
        assert_eq!(
            choice(Codex, &[Ollama], &ollama)[2..],
            [
                "CODEX_OSS_BASE_URL=http://a.test:1/v1",
                "openai_base_url=http://a.test:1/v1",
                "oss_provider=ollama",
                "model_provider=ollama",
            ]
        );
        assert_eq!(
            choice(Codex, &[Ollama, ChatGpt], &ollama)[3..],
            [
                "openai_base_url=https://chatgpt.com/backend-api/codex",
                "oss_provider=ollama"
            ]
        );
    }
}
