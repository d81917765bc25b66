//! The smallest parts of a reply: scalars, and the headers of aggregates.

use memchr::memchr;

use crate::number::{parse_integer, short_length};
use crate::{MAX_BULK, ProtocolError};

/// A scalar, or the header that an aggregate's elements follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Simple(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Bulk(&'a [u8]),
    /// RESP2's `$-1`.
    NullBulk,
    /// RESP2's `*-1`.
    NullArray,
    Null,
    Double(f64),
    Boolean(bool),
    BlobError(&'a [u8]),
    /// Starts with its format, such as `txt:`.
    Verbatim(&'a [u8]),
    BigNumber(&'a [u8]),
    Array(usize),
    /// Counts pairs.
    Map(usize),
    Set(usize),
    /// Counts pairs, which are followed by the value that they describe.
    Attribute(usize),
    Push(usize),
    /// Followed by chunks, the last of them empty.
    StreamedBulk,
    Chunk(&'a [u8]),
    /// Followed by elements and [`Token::End`], as are the next two.
    StreamedArray,
    StreamedMap,
    StreamedSet,
    End,
}

/// A token by position, so that it outlives a move of the buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lexeme {
    /// The type byte.
    pub kind: u8,
    pub form: Form,
    /// Where the token ends, past its CRLF.
    pub end: usize,
    /// The length of its text, its count of elements, or the bits of its value.
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Sized,
    Null,
    Streamed,
}

impl Lexeme {
    #[inline]
    pub fn token(self, frame: &[u8]) -> Token<'_> {
        let count = self.number as usize;
        let text = || &frame[self.end - 2 - count..self.end - 2];
        match (self.form, self.kind) {
            (Form::Sized, b'$') => Token::Bulk(text()),
            (Form::Sized, b'+') => Token::Simple(text()),
            (Form::Sized, b'-') => Token::Error(text()),
            (Form::Sized, b':') => Token::Integer(self.number.cast_signed()),
            (Form::Sized, b',') => Token::Double(f64::from_bits(self.number)),
            (Form::Sized, b'#') => Token::Boolean(self.number == 1),
            (Form::Sized, b'!') => Token::BlobError(text()),
            (Form::Sized, b'=') => Token::Verbatim(text()),
            (Form::Sized, b'(') => Token::BigNumber(text()),
            (Form::Sized, b';') => Token::Chunk(if count == 0 { &[] } else { text() }),
            (Form::Sized, b'*') => Token::Array(count),
            (Form::Sized, b'%') => Token::Map(count),
            (Form::Sized, b'~') => Token::Set(count),
            (Form::Sized, b'|') => Token::Attribute(count),
            (Form::Sized, b'>') => Token::Push(count),
            (Form::Sized, b'.') => Token::End,
            (Form::Sized, _) => Token::Null,
            (Form::Null, b'$') => Token::NullBulk,
            (Form::Null, _) => Token::NullArray,
            (Form::Streamed, b'$') => Token::StreamedBulk,
            (Form::Streamed, b'*') => Token::StreamedArray,
            (Form::Streamed, b'%') => Token::StreamedMap,
            (Form::Streamed, _) => Token::StreamedSet,
        }
    }
}

/// Reads the token at `start`. `searched` says how far an unfinished line was searched before.
#[inline(always)]
pub(crate) fn lex(
    input: &[u8],
    start: usize,
    searched: &mut usize,
) -> Result<Option<Lexeme>, ProtocolError> {
    let rest = &input[start..];
    let Some(&kind) = rest.first() else { return Ok(None) };
    let sized =
        |number: u64, size: usize| Lexeme { kind, form: Form::Sized, end: start + size, number };
    let header = match (kind, short_length(rest)) {
        (b'*' | b'%' | b'~' | b':', Some((number, size))) => {
            return Ok(Some(sized(number as u64, size)));
        }
        (b'$', Some((length, size))) => sized(length as u64, size),
        _ => {
            let Some(end) = line_end(input, start, searched)? else { return Ok(None) };
            let (form, number) =
                parse_line(kind, &input[start + 1..end]).ok_or(ProtocolError::Malformed(kind))?;
            let header = Lexeme { kind, form, end: end + 2, number };
            let has_body = matches!(kind, b'$' | b'!' | b'=') || kind == b';' && number > 0;
            if !has_body || form != Form::Sized {
                return Ok(Some(header));
            }
            header
        }
    };
    let body_end = header.end + header.number as usize;
    match input.get(body_end..body_end + 2) {
        Some(b"\r\n") if kind == b'=' && input[header.end + 3] != b':' => {
            Err(ProtocolError::Malformed(kind))
        }
        Some(b"\r\n") => Ok(Some(Lexeme { end: body_end + 2, ..header })),
        Some(_) => Err(ProtocolError::MissingCrlf),
        None => Ok(None),
    }
}

/// Finds the CRLF of the line at `start`.
#[inline]
fn line_end(
    input: &[u8],
    start: usize,
    searched: &mut usize,
) -> Result<Option<usize>, ProtocolError> {
    let kind = input[start];
    let longest = match kind {
        b'+' | b'-' | b'(' | b',' => MAX_BULK,
        b':' | b'$' | b'*' | b'_' | b'#' | b'!' | b'=' | b'%' | b'~' | b'|' | b'>' | b';'
        | b'.' => 21,
        _ => return Err(ProtocolError::UnknownType(kind)),
    };
    let from = start.max(*searched);
    let window = &input[from..input.len().min(start + longest + 1)];
    // Most lines are too short to repay a call to `memchr`.
    let found =
        window.iter().take(24).position(|&byte| byte == b'\r').or_else(|| memchr(b'\r', window));
    let Some(end) = found.map(|offset| from + offset) else {
        *searched = from + window.len();
        return if *searched - start > longest {
            Err(ProtocolError::Malformed(kind))
        } else {
            Ok(None)
        };
    };
    match input.get(end + 1) {
        Some(b'\n') => Ok(Some(end)),
        Some(_) => Err(ProtocolError::MissingCrlf),
        None => Ok(None),
    }
}

#[inline]
fn parse_line(kind: u8, text: &[u8]) -> Option<(Form, u64)> {
    let length = |max: usize| {
        parse_integer(text).map(i64::cast_unsigned).filter(|&length| length <= max as u64)
    };
    let number = match (kind, text) {
        (b'+' | b'-', _) => text.len() as u64,
        (b':', [b'+', digits @ ..]) if !digits.starts_with(b"-") => {
            parse_integer(digits)?.cast_unsigned()
        }
        (b':', _) => parse_integer(text)?.cast_unsigned(),
        (b'$' | b'*', b"-1") => return Some((Form::Null, 0)),
        (b'$' | b'*' | b'%' | b'~', b"?") => return Some((Form::Streamed, 0)),
        (b'$' | b'!' | b';', _) => length(MAX_BULK)?,
        (b'=', _) => length(MAX_BULK).filter(|&length| length >= 4)?,
        (b'*' | b'%' | b'~' | b'|' | b'>', _) => length(u32::MAX as usize)?,
        (b'_' | b'.', b"") | (b'#', b"f") => 0,
        (b'#', b"t") => 1,
        (b',', _) => str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits(),
        (b'(', [b'+' | b'-', digits @ ..] | digits) => (!digits.is_empty()
            && digits.iter().all(u8::is_ascii_digit))
        .then_some(text.len() as u64)?,
        _ => return None,
    };
    Some((Form::Sized, number))
}
