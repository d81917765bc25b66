//! RESP2, RESP3 and inline codec, the command table and key slots.
