//! Short names for the layers on tower's `ServiceBuilder`.

use super::fail::FailOnCutLayer;
use super::layers::{CompactResultsLayer, DetectCutLayer, MinifySchemasLayer, PromptPressLayer};
use tower::ServiceBuilder;
use tower::layer::util::Stack;

mod sealed {
    pub trait Sealed<L> {
        fn into_builder(self) -> tower::ServiceBuilder<L>;
    }

    impl<L> Sealed<L> for tower::ServiceBuilder<L> {
        fn into_builder(self) -> Self {
            self
        }
    }
}

/// Adds the layers to a [`ServiceBuilder`], with their default settings.
pub trait ServiceBuilderExt<L>: sealed::Sealed<L> + Sized {
    /// Adds a [`PromptPressLayer`].
    fn promptpress(self) -> ServiceBuilder<Stack<PromptPressLayer, L>> {
        self.into_builder().layer(PromptPressLayer::new())
    }

    /// Adds a [`MinifySchemasLayer`].
    fn minify_schemas(self) -> ServiceBuilder<Stack<MinifySchemasLayer, L>> {
        self.into_builder().layer(MinifySchemasLayer::new())
    }

    /// Adds a [`CompactResultsLayer`].
    fn compact_results(self) -> ServiceBuilder<Stack<CompactResultsLayer, L>> {
        self.into_builder().layer(CompactResultsLayer::new())
    }

    /// Adds a [`DetectCutLayer`].
    fn detect_cut(self) -> ServiceBuilder<Stack<DetectCutLayer, L>> {
        self.into_builder().layer(DetectCutLayer::new())
    }

    /// Adds a [`FailOnCutLayer`].
    fn fail_on_cut(self) -> ServiceBuilder<Stack<FailOnCutLayer, L>> {
        self.into_builder().layer(FailOnCutLayer::new())
    }
}

impl<L> ServiceBuilderExt<L> for ServiceBuilder<L> {}
