use crate::base::named::named_enum;

named_enum! {
    /// A way in which requests go without the protection that the user may expect. A detector
    /// gives each notice once.
    Notice {
        /// A stream stated no token count.
        StreamWithoutUsage = "stream_without_usage",
        /// A response could not be inflated.
        CompressedResponse = "compressed_response",
        /// `prevent_cut` is set, and the route has no such field.
        CannotPreventCut = "cannot_prevent_cut",
        /// `grow_window` is set, and no layer grows the window.
        NoWindowLayer = "no_window_layer",
        /// `grow_window` is set, and the server did not tell a model's window as Ollama does.
        WindowUnknown = "window_unknown",
        /// `grow_window` is set, and a model with a larger window could not be made.
        CannotDerive = "cannot_derive",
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
                "prevent_cut (--prevent-cut) works only on Ollama's own API, and not on this route. \
                 Use grow_window (--grow-window) for its /v1 routes"
            }
            Self::NoWindowLayer => {
                "grow_window is set, but no window grows. Add a GrowWindowLayer inside this layer"
            }
            Self::WindowUnknown => {
                "the window can't grow, since the server does not tell it as Ollama does. If it is \
                 Ollama, let /api/show, /api/generate and /api/ps through"
            }
            Self::CannotDerive => {
                "the window can't grow on /v1, since the model could not be derived. Let /api/create \
                 through, and see that no model of yours has the derived name"
            }
        }
    }
}
