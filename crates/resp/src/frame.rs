//! Whole replies, found without recursion and without building a tree.

use crate::token::{Form, Lexeme, lex};
use crate::{MAX_DEPTH, ProtocolError, Token};

/// One whole reply or push, with any attributes before it.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    bytes: &'a [u8],
    lexemes: &'a [Lexeme],
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Its tokens, in the order of the wire.
    #[inline]
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = Token<'a>> + use<'a> {
        let bytes = self.bytes;
        self.lexemes.iter().map(move |lexeme| lexeme.token(bytes))
    }
}

/// A streamed value that has not ended.
#[derive(Debug)]
struct Stream {
    kind: u8,
    owed_outside: u64,
    elements: u64,
}

/// Finds the frame at the start of a buffer that the caller keeps.
///
/// After `Ok(None)`, call the same method again with the same bytes and more.
#[derive(Debug, Default)]
pub struct Decoder {
    position: usize,
    searched: usize,
    /// Values still to come, in all open aggregates since the innermost streamed one.
    owed: u64,
    streams: Vec<Stream>,
    lexemes: Vec<Lexeme>,
}

impl Decoder {
    /// Checks a frame and returns only its size.
    #[inline]
    pub fn skip(&mut self, input: &[u8]) -> Result<Option<usize>, ProtocolError> {
        self.advance::<false>(input)
    }

    #[inline]
    pub fn decode<'a>(&'a mut self, input: &'a [u8]) -> Result<Option<Frame<'a>>, ProtocolError> {
        Ok(self
            .advance::<true>(input)?
            .map(|size| Frame { bytes: &input[..size], lexemes: &self.lexemes }))
    }

    #[inline(always)]
    fn advance<const RECORD: bool>(
        &mut self,
        input: &[u8],
    ) -> Result<Option<usize>, ProtocolError> {
        let mut position = self.position;
        if position == 0 {
            self.owed = 1;
            self.lexemes.clear();
        }
        loop {
            let Some(lexeme) = lex(input, position, &mut self.searched)? else {
                self.position = position;
                return Ok(None);
            };
            position = lexeme.end;
            if RECORD {
                self.lexemes.push(lexeme);
            }
            if self.owed == 0 || lexeme.form == Form::Streamed || matches!(lexeme.kind, b'.' | b';')
            {
                self.follow_stream(lexeme)?;
            } else {
                self.count(lexeme);
            }
            if self.owed == 0 && self.streams.is_empty() {
                (self.position, self.searched) = (0, 0);
                return Ok(Some(position));
            }
        }
    }

    #[inline(always)]
    fn count(&mut self, lexeme: Lexeme) {
        let opened = match lexeme.kind {
            b'*' | b'~' | b'>' => lexeme.number,
            b'%' => 2 * lexeme.number,
            b'|' => 2 * lexeme.number + 1,
            _ => 0,
        };
        self.owed = (self.owed - 1).saturating_add(opened);
    }

    #[cold]
    fn follow_stream(&mut self, lexeme: Lexeme) -> Result<(), ProtocolError> {
        let innermost = self.streams.last_mut().filter(|_| self.owed == 0);
        match (lexeme.kind, innermost) {
            (b';', Some(Stream { kind: b'$', .. })) if lexeme.number > 0 => return Ok(()),
            (b'.', Some(Stream { kind: b'%', elements, .. })) if *elements % 2 == 1 => {
                return Err(ProtocolError::BrokenStream);
            }
            (b';', Some(stream @ Stream { kind: b'$', .. }))
            | (b'.', Some(stream @ Stream { kind: b'*' | b'%' | b'~', .. })) => {
                self.owed = stream.owed_outside;
                self.streams.pop();
                return Ok(());
            }
            (b';' | b'.', _) | (_, Some(Stream { kind: b'$', .. })) => {
                return Err(ProtocolError::BrokenStream);
            }
            (_, Some(stream)) => {
                stream.elements += 1;
                self.owed = 1;
            }
            (_, None) => {}
        }
        self.count(lexeme);
        if lexeme.form == Form::Streamed {
            if self.streams.len() == MAX_DEPTH {
                return Err(ProtocolError::TooDeep);
            }
            let owed_outside = std::mem::take(&mut self.owed);
            self.streams.push(Stream { kind: lexeme.kind, owed_outside, elements: 0 });
        }
        Ok(())
    }
}
