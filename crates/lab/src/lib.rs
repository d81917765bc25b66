//! Measures real servers and imports their dumps.

#![allow(clippy::disallowed_methods, reason = "real servers go by the wall clock")]

mod control;
pub mod import;
pub mod measure;
mod target;

pub use control::{Control, Reply};
pub use target::Target;
