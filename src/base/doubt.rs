//! Why an exchange has no verdict. It lives here since both the response and the judge give such reasons.

use crate::base::named::named_enum;

named_enum! {
    /// Why there is no verdict.
    Doubt {
        /// The response states no prompt size, or zero.
        NoUsage = "no_usage",
        /// The response has an error status, or reports an error.
        ServerError = "server_error",
        /// The response ended or failed before the protocol's last event.
        BrokenStream = "broken_stream",
        /// The call or the response was dropped before the protocol's last event.
        Abandoned = "abandoned",
        /// The response is compressed in a way that is not read, or inflates past the limit.
        UnreadResponse = "unread_response",
        /// The request is too large, compressed or not JSON.
        UnreadRequest = "unread_request",
        /// The server is one that cuts, or the reply may have overrun the window, and there is no evidence either way.
        Unproven = "unproven",
        /// The request has `system` or `developer` messages that a local model's chat template may have spoilt.
        MessagesInDoubt = "messages_in_doubt",
        /// The request lets the server drop or re-render the prompt.
        NoBound = "no_bound",
        /// The request only counts, caches or queues.
        NotGeneration = "not_generation",
        /// A rewriter inside the detector changed the body after the detector had read it.
        RewrittenInside = "rewritten_inside",
        /// A recorded exchange's path belongs to no known API.
        UnknownRoute = "unknown_route",
    }
}
