//! What a response says of the price that its tokens have.

use crate::json::Value;

/// A request may be in several of these. Each multiplies all its prices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PriceClass {
    pub is_fast: bool,
    pub is_us_only: bool,
    pub is_priority: bool,
    pub is_flex: bool,
    pub is_batch: bool,
}

impl PriceClass {
    /// Adds what an object states. That is Anthropic's `usage`, or OpenAI's response.
    pub fn with(self, object: Value) -> Self {
        let [speed, region, tier] = object.fields(["speed", "inference_geo", "service_tier"]);
        Self {
            is_fast: self.is_fast || speed.is("fast"),
            is_us_only: self.is_us_only || region.is("us"),
            is_priority: self.is_priority || tier.is("priority"),
            is_flex: self.is_flex || tier.is("flex"),
            is_batch: self.is_batch || tier.is("batch"),
        }
    }
}
