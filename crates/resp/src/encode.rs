//! Appends RESP to a buffer.

use std::io::Write;

use crate::Token;

/// A command, as the array of bulk strings that clients send.
#[inline]
pub fn command(out: &mut Vec<u8>, args: &[impl AsRef<[u8]>]) {
    array(out, args.len());
    for arg in args {
        bulk(out, arg.as_ref());
    }
}

/// The header of an array.
#[inline]
pub fn array(out: &mut Vec<u8>, count: usize) {
    length(out, b'*', count);
}

#[inline]
pub fn bulk(out: &mut Vec<u8>, text: &[u8]) {
    blob(out, b'$', text);
}

/// An error such as `ERR syntax error`. Line breaks in it become spaces, so it may quote a client.
pub fn error(out: &mut Vec<u8>, message: &str) {
    line(out, b'-', message.replace(['\r', '\n'], " ").as_bytes());
}

/// Any token. The text of a simple string or error must hold no line break.
#[inline(always)]
pub fn token(out: &mut Vec<u8>, token: Token<'_>) {
    match token {
        Token::Simple(text) => line(out, b'+', text),
        Token::Error(text) => line(out, b'-', text),
        Token::Integer(number @ 0..10_000) => length(out, b':', number as usize),
        Token::Integer(number) => line(out, b':', itoa::Buffer::new().format(number).as_bytes()),
        Token::Bulk(text) => bulk(out, text),
        Token::NullBulk => out.extend_from_slice(b"$-1\r\n"),
        Token::NullArray => out.extend_from_slice(b"*-1\r\n"),
        Token::Null => out.extend_from_slice(b"_\r\n"),
        Token::Double(number) if number.is_nan() => out.extend_from_slice(b",nan\r\n"),
        Token::Double(number) => write!(out, ",{number}\r\n").expect("a vector takes any write"),
        Token::Boolean(truth) => out.extend_from_slice(if truth { b"#t\r\n" } else { b"#f\r\n" }),
        Token::BlobError(text) => blob(out, b'!', text),
        Token::Verbatim(text) => blob(out, b'=', text),
        Token::BigNumber(digits) => line(out, b'(', digits),
        Token::Array(count) => array(out, count),
        Token::Map(count) => length(out, b'%', count),
        Token::Set(count) => length(out, b'~', count),
        Token::Attribute(count) => length(out, b'|', count),
        Token::Push(count) => length(out, b'>', count),
        Token::StreamedBulk => out.extend_from_slice(b"$?\r\n"),
        Token::Chunk([]) => out.extend_from_slice(b";0\r\n"),
        Token::Chunk(text) => blob(out, b';', text),
        Token::StreamedArray => out.extend_from_slice(b"*?\r\n"),
        Token::StreamedMap => out.extend_from_slice(b"%?\r\n"),
        Token::StreamedSet => out.extend_from_slice(b"~?\r\n"),
        Token::End => out.extend_from_slice(b".\r\n"),
    }
}

#[inline(always)]
fn blob(out: &mut Vec<u8>, kind: u8, text: &[u8]) {
    length(out, kind, text.len());
    out.extend_from_slice(text);
    out.extend_from_slice(b"\r\n");
}

/// Short lengths are written as arrays of a fixed size, which need no call to `memcpy`.
#[inline(always)]
fn length(out: &mut Vec<u8>, kind: u8, length: usize) {
    let digit = |place: usize| b'0' + (length / place % 10) as u8;
    match length {
        0..10 => out.extend_from_slice(&[kind, digit(1), b'\r', b'\n']),
        10..100 => out.extend_from_slice(&[kind, digit(10), digit(1), b'\r', b'\n']),
        100..1000 => out.extend_from_slice(&[kind, digit(100), digit(10), digit(1), b'\r', b'\n']),
        1000..10_000 => out.extend_from_slice(&[
            kind,
            digit(1000),
            digit(100),
            digit(10),
            digit(1),
            b'\r',
            b'\n',
        ]),
        _ => line(out, kind, itoa::Buffer::new().format(length).as_bytes()),
    }
}

#[inline]
fn line(out: &mut Vec<u8>, kind: u8, text: &[u8]) {
    out.push(kind);
    out.extend_from_slice(text);
    out.extend_from_slice(b"\r\n");
}
