//! Gets each `system` and `developer` message to a local model, in its place.
//!
//! Chat templates drop, refuse or hoist some of them, and give no error. `template` has the server show what its own does.
//! `plan` chooses a repair for only what that would spoil, and `repair` makes it.

mod plan;
mod repair;
mod template;

pub(crate) use plan::Evidence;
pub(crate) use repair::{Repaired, repair};
pub(crate) use template::Template;
