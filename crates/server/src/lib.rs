//! A Redis test double: connection state, limits, store and slow log, without I/O.
