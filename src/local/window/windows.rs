//! The windows that one request is tried in, from the smallest that should hold it.

use super::choice::{Refusal, SendAsIs, WindowChoice};
use super::discover;
use super::fitting::{self, Fitting};
use super::request::WindowRequest;
use crate::local::io::SideCalls;

pub(crate) enum Windows<'io, Io> {
    /// There is nothing to choose.
    Only(Result<WindowChoice, Refusal>),
    Growing(Box<Fitting<'io, Io>>),
}

impl<'io, Io: SideCalls> Windows<'io, Io> {
    /// Asks the server what it is, what the model is, and which window that has now.
    pub async fn discover(io: &'io Io, request: WindowRequest) -> Self {
        let found = async {
            let (model, guard) = discover::find_model(io, &request).await?;
            if request.route.embeds() {
                drop(guard);
                return Ok(Self::Only(
                    fitting::check_documents(io, &request, model).await,
                ));
            }
            let runner = discover::find_runner(io, &request, &model, &guard).await?;
            Ok(Self::Growing(Box::new(Fitting::new(
                io, request, model, runner, guard,
            ))))
        };
        found
            .await
            .unwrap_or_else(|SendAsIs(choice)| Self::Only(Ok(choice)))
    }

    /// After the first, call it only if the window [can grow](Self::can_grow), and Ollama has refused the prompt.
    pub async fn next(&mut self) -> Result<WindowChoice, Refusal> {
        let fitting = match self {
            Self::Only(only) => return std::mem::replace(only, Ok(WindowChoice::default())),
            Self::Growing(fitting) => fitting,
        };
        // Boxed, so that other requests don't carry the room that this takes.
        let next = Box::pin(fitting.next()).await;
        if next.as_ref().is_ok_and(|choice| choice.window.is_none()) {
            // No window could be given, so there is no larger one to try.
            *self = Self::Only(Ok(WindowChoice::default()));
        }
        next
    }

    /// Whether Ollama's refusal of the latest window leads to another, or else to an error that names the limit.
    pub fn can_grow(&self) -> bool {
        matches!(self, Self::Growing(_))
    }
}
