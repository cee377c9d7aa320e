//! The `quiz` command: which profile does a model read without loss?

mod command;
mod families;
mod model;
mod plan;
mod render;
mod scene;
mod score;

pub use command::Quiz;
