//! The fast driver: discrete events that move sizes, not bytes.
