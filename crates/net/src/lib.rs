//! The tokio driver, generic over its sockets.
