//! What we tell the user, once, when requests go without a protection that they may count on.

use crate::base::named::named_enum;

named_enum! {
    /// A way in which requests go without the protection that the user may expect. A detector
    /// gives each notice once.
    Notice {
        /// A stream stated no token count.
        StreamWithoutUsage = "stream_without_usage",
        /// A response could not be inflated.
        CompressedResponse = "compressed_response",
        /// `grow_window` or `prevent_cut` is set, and a server that was not asked has proven to be Ollama.
        CannotPreventCut = "cannot_prevent_cut",
        /// Ollama did not tell a model's window.
        WindowUnknown = "window_unknown",
        /// Ollama did not tell whether a prompt fits.
        CannotProbe = "cannot_probe",
        /// A model with a larger window could not be made.
        CannotDerive = "cannot_derive",
        /// A request has a part of which it is not known what Ollama makes, so it went with no window.
        UnknownPrompt = "unknown_prompt",
        /// A local server did not show what its chat template does with `system` and `developer` messages.
        CannotTestTemplate = "cannot_test_template",
        /// A `system` or `developer` message that a chat template may spoil could not be repaired.
        CannotRepair = "cannot_repair",
    }
}

impl Notice {
    /// What is wrong, and the cure.
    pub fn message(self) -> &'static str {
        match self {
            Self::StreamWithoutUsage => {
                "a stream stated no token count, so no cut can be told in it. Set ask_for_usage \
                 (--ask-for-usage), or have the client send stream_options.include_usage"
            }
            Self::CompressedResponse => {
                "a compressed response could not be read, so no cut can be told in it. Build with \
                 the feature `compression`, or send Accept-Encoding: gzip"
            }
            Self::CannotPreventCut => {
                "this server is Ollama, and its prompts are not kept from being cut. Set server to \
                 ollama (--server ollama), and send through a layer or the exchange's steps"
            }
            Self::WindowUnknown => {
                "Ollama could not be asked for the model's window, so that can't grow. Let /api/tags, \
                 /api/ps, /api/show and /api/generate through: a gateway must forward each call by its own path"
            }
            Self::CannotProbe => {
                "Ollama did not tell whether a prompt fits, so its window did not grow. Let /api/chat, /api/generate \
                 and /api/embed through"
            }
            Self::CannotDerive => {
                "the window can't grow on /v1, since the model could not be derived. Let /api/create through"
            }
            Self::UnknownPrompt => {
                "a request could not be put into Ollama's own form, so its window did not grow. It has a kind of \
                 message or part that promptpress does not know, or is over a limit"
            }
            Self::CannotTestTemplate => {
                "the server did not show whether its chat template keeps every system and developer message, so none was \
                 repaired. For LM Studio or vLLM, set fold_messages to always (--fold-messages always). For a gateway to a \
                 hosted provider, set server to generic (--server generic)"
            }
            Self::CannotRepair => {
                "a system or developer message could not be repaired, and the model may miss it. It holds more than text, a \
                 message is malformed, the server holds the conversation's start, or the request is over a limit"
            }
        }
    }
}
