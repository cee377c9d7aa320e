//! The list of formats.

use super::api::Api;
use super::{anthropic, chat, cohere, converse, gemini, ollama, responses};
use crate::base::named::named_enum;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal in $module:ident,)*) => {
        named_enum! {
            /// An API's request and response layout.
            Format { $($(#[$doc])* $variant = $name,)* }
        }

        impl Format {
            pub(crate) fn api(self) -> &'static Api {
                match self {
                    $(Self::$variant => &$module::API,)*
                }
            }
        }
    };
}

formats! {
    /// OpenAI Chat Completions, with Azure and the compatible servers.
    OpenAiChat = "openai_chat" in chat,
    /// OpenAI Responses.
    OpenAiResponses = "openai_responses" in responses,
    /// Anthropic Messages, also on Vertex and Bedrock.
    Anthropic = "anthropic" in anthropic,
    /// Gemini `generateContent`.
    Gemini = "gemini" in gemini,
    /// Bedrock Converse.
    BedrockConverse = "bedrock_converse" in converse,
    /// Ollama's own API.
    Ollama = "ollama" in ollama,
    /// Cohere chat, version 2.
    Cohere = "cohere" in cohere,
}
