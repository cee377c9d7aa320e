//! What happens to a request, from its body to the response that the client gets.
//!
//! This is `async` code that needs no runtime. Wherever it awaits `io`, a tower layer or a C host makes the call.

use super::io::{Io, Step};
use super::prepared::Prepared;
use super::repairing::repair_messages;
use super::reply::Reply;
use crate::local::Next;
use crate::rewrite::Resend;
use bytes::Bytes;

/// Returns the last step. Returning drops the client's body, and lets other requests change the model's window.
pub(super) async fn run(io: Io, client_body: Bytes) -> Step {
    let mut resend = None;
    loop {
        // Minify the tools, compact the results and choose cache markers. A resend leaves out what was refused.
        let request = io.prepare(&client_body, resend).await;
        match send(&io, &client_body, request).await {
            Ok(last_step) => return last_step,
            Err(reason) => resend = Some(reason),
        }
    }
}

/// Sends one body, in larger and larger context windows. Fails if the server refuses an edit of ours.
async fn send(io: &Io, client_body: &Bytes, mut request: Prepared) -> Result<Step, Resend> {
    // A local server is asked what it is.
    let server = request.identify(io, client_body).await;
    // System messages that its chat template would spoil are repaired. The model may then get many more tokens.
    if let Some(server) = &server {
        Box::pin(repair_messages(io, &mut request, server, client_body)).await;
    }
    // Ollama is asked which windows it can give. For any other there is one: the server's own.
    let mut windows = request.windows(server, client_body).await;
    loop {
        let attempt = match windows.next().await {
            Next::Send(window) => request.attempt(client_body, window, windows.can_grow()),
            Next::Refuse(too_long) => return Ok(Step::Refuse(too_long)),
            Next::Respond(embedded) => return Ok(Step::Respond(embedded)),
        };
        // Most requests end here: whatever the server says, the client gets it.
        if !attempt.needs_reply {
            return Ok(Step::Send(attempt));
        }
        return match io.send(attempt).await {
            // The prompt is too long for this window, so try the next.
            Reply::Overflow if windows.can_grow() => continue,
            // Claude has signed its earlier thinking for the client's own bytes, so send those.
            Reply::BoundThinking if request.may_be_refused() => Err(Resend::BoundThinking),
            // The server takes no cache markers, or not in the form that we gave them.
            Reply::BadMarkers if request.has_markers() => Err(Resend::MarkersRefused),
            Reply::BadBlocks if request.has_made_blocks() => Err(Resend::MarkersRefused),
            // The prompt was cut, or refused in words that agents don't know. So the client gets its API's own error.
            Reply::TooLong(too_long) => Ok(Step::Refuse(too_long)),
            Reply::Accepted => {
                request.record_acceptance();
                Ok(Step::Deliver)
            }
            _ => Ok(Step::Deliver),
        };
    }
}
