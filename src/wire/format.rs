//! The list of formats.

use super::api::Api;
use crate::base::named::named_enum;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal in $api:path,)*) => {
        named_enum! {
            /// An API's request and response layout.
            Format { $($(#[$doc])* $variant = $name,)* }
        }

        impl Format {
            pub(crate) fn api(self) -> &'static Api {
                match self {
                    $(Self::$variant => &$api,)*
                }
            }
        }
    };
}

formats! {
    /// OpenAI Chat Completions, with Azure and the compatible servers.
    OpenAiChat = "openai_chat" in super::chat::API,
    /// OpenAI Responses.
    OpenAiResponses = "openai_responses" in super::responses::API,
    /// Anthropic Messages, also on Vertex and Bedrock.
    Anthropic = "anthropic" in super::anthropic::API,
    /// Gemini `generateContent`.
    Gemini = "gemini" in super::gemini::API,
    /// Bedrock Converse.
    BedrockConverse = "bedrock_converse" in super::converse::API,
    /// Ollama's own API.
    Ollama = "ollama" in super::ollama::API,
    /// Cohere chat, version 2.
    Cohere = "cohere" in super::cohere::API,
    /// Gemini's Interactions API.
    GeminiInteractions = "gemini_interactions" in super::interactions::API,
}
