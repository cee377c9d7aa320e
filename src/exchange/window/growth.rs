//! The window's procedure for one request, as steps. It is written as `async` code, but awaits only its own steps
//! and its turn, so it needs no runtime.

use super::fitting;
use super::host::{Answer, GrowthStep, Host, WindowChoice};
use super::request::WindowRequest;
use super::survey;
use crate::base::notice::Notice;
use bytes::Bytes;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub(crate) struct Growth {
    /// Until the first step.
    request: Option<Box<WindowRequest>>,
    /// From then until its last.
    procedure: Option<Pin<Box<dyn Future<Output = GrowthStep> + Send + Sync>>>,
    host: Host,
}

impl Growth {
    pub fn new(request: WindowRequest) -> Self {
        Self {
            request: Some(Box::new(request)),
            procedure: None,
            host: Host::default(),
        }
    }

    /// After `Send`, call it again only if the server has refused the prompt as too long.
    pub fn poll_step(&mut self, body: &Bytes, waker: &Waker) -> Poll<GrowthStep> {
        if let Some(mut request) = self.request.take() {
            request.body = body.clone();
            self.procedure = Some(Box::pin(protect(self.host.clone(), *request)));
        }
        let Some(procedure) = &mut self.procedure else {
            return Poll::Ready(GrowthStep::Send(WindowChoice::default()));
        };
        match procedure.as_mut().poll(&mut Context::from_waker(waker)) {
            Poll::Pending => self
                .host
                .mailbox()
                .step
                .take()
                .map_or(Poll::Pending, Poll::Ready),
            last => {
                self.procedure = None;
                last
            }
        }
    }

    pub fn answer(&mut self, status: u16, body: &[u8]) {
        self.host.mailbox().answer = Answer {
            status,
            body: body.to_vec(),
        };
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.host.mailbox().notices)
    }

    /// Whether it has given its last step.
    pub fn is_over(&self) -> bool {
        self.request.is_none() && self.procedure.is_none()
    }
}

async fn protect(host: Host, request: WindowRequest) -> GrowthStep {
    let outcome = async {
        let model = survey::find_model(&host, &request).await?;
        if request.route.embeds() {
            return Ok(fitting::check_documents(&host, &request, model).await);
        }
        let runner = survey::find_runner(&host, &request, &model).await?;
        fitting::fit(&host, &request, model, runner).await
    };
    outcome.await.unwrap_or_else(GrowthStep::Send)
}
