//! Measures real servers and imports their dumps.
