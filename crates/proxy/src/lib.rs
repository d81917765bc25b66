//! Routing over shared and private backend links, without I/O.
