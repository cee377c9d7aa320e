use crate::exchange::SpareCount;

/// A response extension that tells a detector outside what this layer knows.
#[derive(Clone, Default)]
pub(super) struct WindowNote {
    pub window: Option<u64>,
    /// The count of a stream whose usage only this layer has asked for.
    pub count: SpareCount,
}
