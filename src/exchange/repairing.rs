//! Has a request's system messages repaired, where its server's chat template would spoil them.

use super::io::Io;
use super::prepared::Prepared;
use super::prompt::MessageCheck;
use crate::base::notice::Notice;
use crate::local::{Evidence, LocalServer, Template};
use crate::settings::FoldMessages;
use crate::wire::{ServerKind, TestChat};
use bytes::Bytes;

pub(super) async fn repair_messages(
    io: &Io,
    request: &mut Prepared,
    server: &LocalServer<'_, Io>,
    client_body: &Bytes,
) {
    let kind = server.kind();
    match request.fold_messages(kind) {
        _ if server.is_cloud() => request.message_check = MessageCheck::Passed,
        FoldMessages::Never => return,
        FoldMessages::Always => {
            _ = repair(io, request, client_body, kind, Evidence::Untested).await
        }
        FoldMessages::Auto => {
            // That holds unless the server answers each test that the repair asks for.
            request.message_check = MessageCheck::Failed(Notice::CannotTestTemplate);
            if let Some(mut template) = Template::of(server) {
                while let Some(chat) =
                    repair(io, request, client_body, kind, template.evidence()).await
                    && template.test(chat).await.is_ok()
                {}
            }
        }
    }
    io.publish(request);
}

/// [`Prepared::repair`], on another thread for a large body.
async fn repair(
    io: &Io,
    request: &mut Prepared,
    client_body: &Bytes,
    server: ServerKind,
    evidence: Evidence,
) -> Option<TestChat> {
    let unrepaired = request.clone();
    let body = client_body.clone();
    let work = move || {
        let mut request = unrepaired;
        let untested = request.repair(&body, server, &evidence);
        (request, untested)
    };
    let untested;
    (*request, untested) = io.work_on(client_body, work).await;
    untested
}
