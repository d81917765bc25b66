//! Replies as owned trees, for code that would rather be short than fast.

use std::fmt;

use crate::{Decoder, Frame, MAX_DEPTH, ProtocolError, Token, encode};

/// A reply. Streamed values become their sized equivalents.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Simple(Vec<u8>),
    Error(Vec<u8>),
    Integer(i64),
    Bulk(Vec<u8>),
    NullBulk,
    NullArray,
    Null,
    Double(f64),
    Boolean(bool),
    BlobError(Vec<u8>),
    /// Starts with its format, such as `txt:`.
    Verbatim(Vec<u8>),
    BigNumber(Vec<u8>),
    Array(Vec<Value>),
    Map(Vec<(Value, Value)>),
    Set(Vec<Value>),
    Push(Vec<Value>),
    /// Attributes, and the value that they describe.
    Attributed(Vec<(Value, Value)>, Box<Value>),
}

impl Value {
    /// Decodes the frame at the start of `input`, if it is whole, and returns its size too.
    pub fn decode(input: &[u8]) -> Result<Option<(Self, usize)>, ProtocolError> {
        let mut decoder = Decoder::default();
        let Some(frame) = decoder.decode(input)? else { return Ok(None) };
        Ok(Some((Self::from_frame(frame)?, frame.bytes().len())))
    }

    /// Fails only past [`MAX_DEPTH`].
    pub fn from_frame(frame: Frame<'_>) -> Result<Self, ProtocolError> {
        Ok(build(&mut frame.tokens(), 0)?.expect("a frame starts with a value"))
    }

    /// The text of any kind of string but an error.
    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Simple(text) | Self::Bulk(text) => Some(text),
            Self::Verbatim(text) => text.get(4..),
            _ => None,
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let (token, items, pairs): (_, &[_], &[_]) = match self {
            Self::Simple(text) => (Token::Simple(text), &[], &[]),
            Self::Error(text) => (Token::Error(text), &[], &[]),
            Self::Integer(number) => (Token::Integer(*number), &[], &[]),
            Self::Bulk(text) => (Token::Bulk(text), &[], &[]),
            Self::NullBulk => (Token::NullBulk, &[], &[]),
            Self::NullArray => (Token::NullArray, &[], &[]),
            Self::Null => (Token::Null, &[], &[]),
            Self::Double(number) => (Token::Double(*number), &[], &[]),
            Self::Boolean(truth) => (Token::Boolean(*truth), &[], &[]),
            Self::BlobError(text) => (Token::BlobError(text), &[], &[]),
            Self::Verbatim(text) => (Token::Verbatim(text), &[], &[]),
            Self::BigNumber(text) => (Token::BigNumber(text), &[], &[]),
            Self::Array(items) => (Token::Array(items.len()), items, &[]),
            Self::Set(items) => (Token::Set(items.len()), items, &[]),
            Self::Push(items) => (Token::Push(items.len()), items, &[]),
            Self::Map(pairs) => (Token::Map(pairs.len()), &[], pairs),
            Self::Attributed(pairs, value) => {
                (Token::Attribute(pairs.len()), std::slice::from_ref(&**value), pairs)
            }
        };
        encode::token(out, token);
        for (key, value) in pairs {
            key.encode(out);
            value.encode(out);
        }
        items.iter().for_each(|item| item.encode(out));
    }
}

/// The wire form on one line, such as `*2 $1 a :7`.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut wire = Vec::new();
        self.encode(&mut wire);
        let text = String::from_utf8_lossy(&wire[..wire.len() - 2]);
        formatter.write_str(&text.replace("\r\n", " "))
    }
}

/// The next value, or `None` at the end of a streamed one.
fn build<'a>(
    tokens: &mut impl Iterator<Item = Token<'a>>,
    depth: usize,
) -> Result<Option<Value>, ProtocolError> {
    if depth > MAX_DEPTH {
        return Err(ProtocolError::TooDeep);
    }
    let token = tokens.next().expect("a frame is whole");
    let mut items = |count: usize| -> Result<Vec<Value>, ProtocolError> {
        std::iter::from_fn(|| build(tokens, depth + 1).transpose()).take(count).collect()
    };
    Ok(Some(match token {
        Token::End | Token::Chunk([]) => return Ok(None),
        Token::Simple(text) => Value::Simple(text.to_vec()),
        Token::Error(text) => Value::Error(text.to_vec()),
        Token::Integer(number) => Value::Integer(number),
        Token::Bulk(text) | Token::Chunk(text) => Value::Bulk(text.to_vec()),
        Token::NullBulk => Value::NullBulk,
        Token::NullArray => Value::NullArray,
        Token::Null => Value::Null,
        Token::Double(number) => Value::Double(number),
        Token::Boolean(truth) => Value::Boolean(truth),
        Token::BlobError(text) => Value::BlobError(text.to_vec()),
        Token::Verbatim(text) => Value::Verbatim(text.to_vec()),
        Token::BigNumber(text) => Value::BigNumber(text.to_vec()),
        Token::Array(count) => Value::Array(items(count)?),
        Token::Set(count) => Value::Set(items(count)?),
        Token::Push(count) => Value::Push(items(count)?),
        Token::Map(count) => Value::Map(pair_up(items(2 * count)?)),
        Token::Attribute(count) => {
            Value::Attributed(pair_up(items(2 * count)?), Box::new(items(1)?.remove(0)))
        }
        Token::StreamedArray => Value::Array(items(usize::MAX)?),
        Token::StreamedSet => Value::Set(items(usize::MAX)?),
        Token::StreamedMap => Value::Map(pair_up(items(usize::MAX)?)),
        Token::StreamedBulk => Value::Bulk(
            items(usize::MAX)?.iter().filter_map(Value::text).flatten().copied().collect(),
        ),
    }))
}

fn pair_up(items: Vec<Value>) -> Vec<(Value, Value)> {
    let mut items = items.into_iter();
    std::iter::from_fn(|| items.next().zip(items.next())).collect()
}
