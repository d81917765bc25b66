//! Measures real servers and imports their dumps.

mod control;
pub mod import;
pub mod measure;
mod target;

pub use control::{Control, Reply};
pub use target::Target;
