//! Has a request's system messages repaired, where its server's chat template would spoil them.

use super::io::Io;
use super::prepared::Prepared;
use super::prompt::MessageCheck;
use crate::base::notice::Notice;
use crate::local::{Evidence, LocalServer, Template, Unrepaired};
use crate::settings::FoldMessages;
use crate::wire::ServerKind;
use bytes::Bytes;

/// `server` is `None` if it has not been asked what it is.
pub(super) async fn repair_messages(
    io: &Io,
    request: &mut Prepared,
    server: Option<&LocalServer<'_, Io>>,
    client_body: &Bytes,
) {
    let kind = server.map_or(request.stated_server(), LocalServer::kind);
    let check = match request.fold_messages(kind) {
        _ if server.is_some_and(LocalServer::is_cloud) => MessageCheck::Passed,
        FoldMessages::Never => return,
        FoldMessages::Always => {
            match repair(io, request, client_body, kind, Evidence::Untested).await {
                Ok(check) => check,
                Err(_) => MessageCheck::Failed(Notice::CannotRepair),
            }
        }
        FoldMessages::Auto => match server.and_then(Template::of) {
            // Boxed, so that other requests don't carry the room that this takes.
            Some(template) => {
                Box::pin(test_and_repair(io, request, client_body, kind, template)).await
            }
            None => MessageCheck::Failed(Notice::CannotTestTemplate),
        },
    };
    request.message_check = check;
    io.publish(request);
}

async fn test_and_repair(
    io: &Io,
    request: &mut Prepared,
    client_body: &Bytes,
    server: ServerKind,
    mut template: Template<'_, Io>,
) -> MessageCheck {
    loop {
        let chat = match repair(io, request, client_body, server, template.evidence()).await {
            Ok(check) => return check,
            Err(Unrepaired::Unreadable) => return MessageCheck::Failed(Notice::CannotRepair),
            Err(Unrepaired::NeedsTest(chat)) => chat,
        };
        if template.test(chat).await.is_err() {
            return MessageCheck::Failed(Notice::CannotTestTemplate);
        }
    }
}

/// Leaves the request as it is on an error.
async fn repair(
    io: &Io,
    request: &mut Prepared,
    client_body: &Bytes,
    server: ServerKind,
    evidence: Evidence,
) -> Result<MessageCheck, Unrepaired> {
    let unrepaired = request.clone();
    let body = client_body.clone();
    let work = move || unrepaired.clone().repaired(&body, server, &evidence);
    *request = io.work_on(client_body, work).await?;
    Ok(request.message_check)
}
