//! The layers and their services. They differ only in what their engine does.

use super::future::ResponseFuture;
use super::request_body::RequestBody;
use super::response_body::ResponseBody;
use super::state::LayerState;
use crate::cut::Detector;
use crate::cut::{Floor, Verdict};
use crate::exchange::{Job, Offload, warn_of_ignored};
use crate::rewrite::Report;
use crate::settings::Settings;
use http::{Request, Response};
use http_body::Body;
use std::sync::Arc;
use std::task::{Context, Poll};
use tower::{Layer, Service};

/// The accessors that every service here has.
macro_rules! inner_accessors {
    () => {
        /// The inner service.
        pub fn get_ref(&self) -> &S {
            &self.inner
        }

        /// The inner service, mutably.
        pub fn get_mut(&mut self) -> &mut S {
            &mut self.inner
        }

        /// Takes the inner service out.
        pub fn into_inner(self) -> S {
            self.inner
        }
    };
}

pub(super) use inner_accessors;

macro_rules! layer {
    ($(#[$doc:meta])* $layer:ident builds $service:ident for $job:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $layer {
            pub(super) state: Arc<LayerState>,
        }

        impl $layer {
            /// With these [`Settings`], or with a [`Profile`](crate::Profile).
            pub fn with_settings(settings: impl Into<Settings>) -> Self {
                Self { state: Arc::new(LayerState::new(stringify!($layer), &settings.into(), $job)) }
            }

            /// Hands the work on each body of at least `min_bytes` to `spawn`, to run on another thread. A body
            /// of many megabytes otherwise holds up the other tasks of its thread. With tokio, pass
            /// `|job| drop(tokio::task::spawn_blocking(job))`.
            pub fn offload(
                mut self,
                min_bytes: usize,
                spawn: impl Fn(Box<dyn FnOnce() + Send>) + Send + Sync + 'static,
            ) -> Self {
                Arc::make_mut(&mut self.state).engine.offload = Some(Offload { min_bytes, spawn: Arc::new(spawn) });
                self
            }
        }

        impl<S> Layer<S> for $layer {
            type Service = $service<S>;

            fn layer(&self, inner: S) -> $service<S> {
                $service { inner, state: Arc::clone(&self.state) }
            }
        }

        #[doc = concat!("The service that [`", stringify!($layer), "`] builds.")]
        #[derive(Clone, Debug)]
        pub struct $service<S> {
            inner: S,
            state: Arc<LayerState>,
        }

        impl<S> $service<S> {
            inner_accessors!();
        }

        impl<S, B, R> Service<Request<B>> for $service<S>
        where
            S: Service<Request<RequestBody<B>>, Response = Response<R>> + Clone,
            B: Body,
            R: Body,
        {
            type Response = Response<ResponseBody<R>>;
            type Error = S::Error;
            type Future = ResponseFuture<S, B, R>;

            fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
                self.inner.poll_ready(cx)
            }

            fn call(&mut self, request: Request<B>) -> Self::Future {
                ResponseFuture::start(&self.state, &mut self.inner, request)
            }
        }
    };
}

macro_rules! defaults {
    ($($layer:ident builds $service:ident),*) => {$(
        impl $layer {
            /// With the default settings.
            pub fn new() -> Self {
                Self::with_settings(Settings::new())
            }
        }

        impl Default for $layer {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<S> $service<S> {
            /// Wraps a service, with the default settings.
            pub fn new(inner: S) -> Self {
                $layer::new().layer(inner)
            }
        }

        impl $service<()> {
            /// The layer that builds this service, with the default settings.
            pub fn layer() -> $layer {
                $layer::new()
            }
        }
    )*};
}

macro_rules! reports {
    ($($layer:ident),*) => {$(
        impl $layer {
            /// Calls `hook` with each request's report, before the request is sent, and again if it is
            /// [sent once more](crate::Resend).
            pub fn on_report(mut self, hook: impl Fn(&Report) + Send + Sync + 'static) -> Self {
                Arc::make_mut(&mut self.state).on_report = Some(Arc::new(hook));
                self
            }
        }
    )*};
}

macro_rules! detects {
    ($($layer:ident),*) => {$(
        impl $layer {
            /// Calls `hook` once with each exchange's verdict, as the response's body is read or dropped.
            pub fn on_verdict(mut self, hook: impl Fn(&Verdict) + Send + Sync + 'static) -> Self {
                Arc::make_mut(&mut self.state).on_verdict = Some(Arc::new(hook));
                self
            }

            /// Uses a floor of your own instead of the built-in one. It must hold for every model that is asked.
            pub fn floor(mut self, floor: impl Floor + 'static) -> Self {
                let config = &mut Arc::make_mut(&mut self.state).engine.config;
                config.detector = config.detector.take().map(|detector| detector.with_floor(floor));
                self
            }

            /// Uses this detector's floor, and the memory that it shares with its clones. The settings stay the layer's.
            pub fn detector(mut self, detector: Detector) -> Self {
                let config = &mut Arc::make_mut(&mut self.state).engine.config;
                let ignored = config.unmet(detector.settings());
                warn_of_ignored(concat!(stringify!($layer), "::detector"), &ignored, "Set them on the layer");
                *config = config.clone().with_detector(detector);
                self
            }
        }
    )*};
}

layer! {
    /// Minifies tool definitions, compacts tool results, and tells whether the server cut what was
    /// sent. With the setting [`grow_window`](Settings::grow_window), it keeps Ollama from cutting.
    ///
    /// It obeys every setting.
    PromptPressLayer builds PromptPress for Job::All
}

layer! {
    /// Tells whether the server cut the prompt. It goes inside every layer that changes the body.
    ///
    /// It obeys every setting but the rules and `refuse_oversize`, so it also grows the window and adds cache markers
    /// if asked. A setting that it can't obey gives one warning in the log.
    DetectCutLayer builds DetectCut for Job::Watch
}

layer! {
    /// Minifies the tool definitions in requests to a model.
    ///
    /// It obeys the rules, `limits`, `routes`, `server`, `refuse_oversize` and `dry_run`. Any other setting gives one
    /// warning in the log.
    MinifySchemasLayer builds MinifySchemas for Job::Schemas
}

layer! {
    /// Compacts the tool results in requests to a model.
    ///
    /// It obeys the rules, `limits`, `routes`, `server`, `refuse_oversize` and `dry_run`. Any other setting gives one
    /// warning in the log.
    CompactResultsLayer builds CompactResults for Job::Results
}

layer! {
    /// Gives each request to Ollama a window that holds it, repairs the messages that a local model would miss, and
    /// tells whether it was cut. It goes inside the other layers. With a [`PromptPressLayer`], use the setting
    /// [`grow_window`](Settings::grow_window) instead.
    ///
    /// It obeys `grow_window`, `prevent_cut`, `fold_messages`, `fail_on_cut`, `window`, `max_body_bytes`, `routes`, `server`
    /// and `dry_run`. Any other setting gives one warning in the log.
    GrowWindowLayer builds GrowWindow for Job::Window
}

impl GrowWindowLayer {
    /// Grows a model's window up to this many tokens, or to its trained length if that is less.
    pub fn new(largest_window: u64) -> Self {
        Self::with_settings(Settings::new().grow_window(largest_window))
    }
}

defaults!(
    PromptPressLayer builds PromptPress,
    DetectCutLayer builds DetectCut,
    MinifySchemasLayer builds MinifySchemas,
    CompactResultsLayer builds CompactResults
);
reports!(PromptPressLayer, MinifySchemasLayer, CompactResultsLayer);
detects!(PromptPressLayer, DetectCutLayer);
