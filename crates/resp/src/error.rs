//! Why a stream cannot be parsed any further.

/// The messages for requests are Redis's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    #[error("too big inline request")]
    InlineTooBig,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
    #[error("too big mbulk count string")]
    CountLineTooBig,
    #[error("too big bulk count string")]
    LengthLineTooBig,
    #[error("invalid multibulk length")]
    InvalidCount,
    #[error("invalid bulk length")]
    InvalidLength,
    #[error("expected '$', got '{}'", [*.0].escape_ascii())]
    ExpectedBulk(u8),
    #[error("unauthenticated multibulk length")]
    UnauthenticatedCount,
    #[error("unauthenticated bulk length")]
    UnauthenticatedLength,
    #[error("request is over 1 GiB")]
    RequestTooBig,
    #[error("expected CRLF")]
    MissingCrlf,
    #[error("unknown type byte '{}'", [*.0].escape_ascii())]
    UnknownType(u8),
    #[error("malformed value of type '{}'", char::from(*.0))]
    Malformed(u8),
    #[error("misplaced part of a streamed value")]
    BrokenStream,
    #[error("nested too deeply")]
    TooDeep,
}

impl ProtocolError {
    /// The text of the error reply that precedes the close.
    pub fn reply(self) -> String {
        format!("ERR Protocol error: {self}")
    }
}
