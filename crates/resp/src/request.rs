//! Requests as a server reads them: arrays of bulk strings, or inline commands.

use std::ops::{Index, Range};

use memchr::memchr;

use crate::number::{parse_integer, short_length};
use crate::{ByteQueue, MAX_BULK, MAX_LINE, MAX_REQUEST, ProtocolError, encode, inline};

/// What a client may send before it has authenticated.
const UNAUTHENTICATED_COUNT: usize = 10;
const UNAUTHENTICATED_BULK: usize = 16 << 10;
/// How many argument positions a parser keeps room for between requests.
const KEPT_SPANS: usize = 1024;

/// A command's name and arguments.
#[derive(Clone, Copy, Debug)]
pub struct Args<'a> {
    wire: &'a [u8],
    spans: &'a [Range<usize>],
    inline: bool,
}

impl<'a> Args<'a> {
    /// Counts the name too.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// True of a blank line or an empty array, which get no reply.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| &self.wire[span.clone()])
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone + use<'a> {
        let wire = self.wire;
        self.spans.iter().map(move |span| &wire[span.clone()])
    }

    /// Whether an argument is this word, in any letter case.
    #[inline]
    pub fn is(&self, index: usize, word: &str) -> bool {
        self.get(index).is_some_and(|arg| arg.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// The command as a well-formed RESP array, even if it came inline.
    #[inline]
    pub fn wire(&self) -> &'a [u8] {
        self.wire
    }

    pub fn came_inline(&self) -> bool {
        self.inline
    }
}

impl Index<usize> for Args<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        &self.wire[self.spans[index].clone()]
    }
}

/// Parses requests out of a buffer that the caller keeps.
#[derive(Debug, Default)]
pub struct RequestParser {
    /// Holds requests to the small sizes that Redis allows before `AUTH`.
    pub unauthenticated: bool,
    spans: Vec<Range<usize>>,
    /// Where the next argument starts; zero between requests.
    position: usize,
    missing: usize,
    /// How much of the current line is known not to end it.
    searched: usize,
    /// The last request as an array, if it came inline.
    rewritten: Vec<u8>,
}

impl RequestParser {
    /// Parses the request at the start of `input`, and returns it with its size.
    ///
    /// After `Ok(None)`, call again with the same bytes and more.
    #[inline]
    pub fn parse<'a>(
        &'a mut self,
        input: &'a [u8],
    ) -> Result<Option<(Args<'a>, usize)>, ProtocolError> {
        Ok(self.advance(input)?.map(|size| (self.args(&input[..size]), size)))
    }

    #[inline]
    fn args<'a>(&'a self, request: &'a [u8]) -> Args<'a> {
        let inline = request[0] != b'*';
        Args { wire: if inline { &self.rewritten } else { request }, spans: &self.spans, inline }
    }

    #[inline]
    fn advance(&mut self, input: &[u8]) -> Result<Option<usize>, ProtocolError> {
        if self.position == 0 {
            self.spans.clear();
            self.spans.shrink_to(KEPT_SPANS);
            match input.first() {
                None => return Ok(None),
                Some(b'*') => {}
                Some(_) => return self.inline(input),
            }
            let Some((count, size)) = self.length(input)? else { return Ok(None) };
            if self.unauthenticated && count > UNAUTHENTICATED_COUNT {
                return Err(ProtocolError::UnauthenticatedCount);
            }
            (self.missing, self.position) = (count, size);
        }
        let (mut position, mut missing) = (self.position, self.missing);
        while missing > 0 {
            let Some(body) = self.bulk(input, position)? else {
                (self.position, self.missing) = (position, missing);
                return Ok(None);
            };
            (position, missing) = (body.end + 2, missing - 1);
            self.spans.push(body);
        }
        self.position = 0;
        Ok(Some(position))
    }

    #[inline(always)]
    fn bulk(
        &mut self,
        input: &[u8],
        position: usize,
    ) -> Result<Option<Range<usize>>, ProtocolError> {
        let line = &input[position..];
        match line.first() {
            Some(b'$') => {}
            Some(&other) => return Err(ProtocolError::ExpectedBulk(other)),
            None => return Ok(None),
        }
        let Some((length, size)) = self.length(line)? else { return Ok(None) };
        let body = position + size..position + size + length;
        if length > UNAUTHENTICATED_BULK && self.unauthenticated {
            return Err(ProtocolError::UnauthenticatedLength);
        }
        if body.end > MAX_REQUEST {
            return Err(ProtocolError::RequestTooBig);
        }
        match input.get(body.end..body.end + 2) {
            Some(b"\r\n") => Ok(Some(body)),
            Some(_) => Err(ProtocolError::MissingCrlf),
            None => Ok(None),
        }
    }

    /// Reads a `*` or `$` line, and returns its number and its size.
    #[inline(always)]
    fn length(&mut self, line: &[u8]) -> Result<Option<(usize, usize)>, ProtocolError> {
        match short_length(line) {
            Some(found) => {
                self.searched = 0;
                Ok(Some(found))
            }
            None => self.unusual_length(line),
        }
    }

    #[cold]
    fn unusual_length(&mut self, line: &[u8]) -> Result<Option<(usize, usize)>, ProtocolError> {
        let is_count = line[0] == b'*';
        let too_big =
            if is_count { ProtocolError::CountLineTooBig } else { ProtocolError::LengthLineTooBig };
        let Some(end) = self.find(b'\r', line, too_big)? else { return Ok(None) };
        let length = match parse_integer(&line[1..end]) {
            Some(count) if is_count && count <= i64::from(i32::MAX) => count.max(0) as usize,
            Some(length) if !is_count && (0..=MAX_BULK as i64).contains(&length) => length as usize,
            _ if is_count => return Err(ProtocolError::InvalidCount),
            _ => return Err(ProtocolError::InvalidLength),
        };
        match line.get(end + 1) {
            Some(b'\n') => Ok(Some((length, end + 2))),
            Some(_) => Err(ProtocolError::MissingCrlf),
            None => Ok(None),
        }
    }

    #[cold]
    fn inline(&mut self, input: &[u8]) -> Result<Option<usize>, ProtocolError> {
        let Some(end) = self.find(b'\n', input, ProtocolError::InlineTooBig)? else {
            return Ok(None);
        };
        let words = inline::split(&input[..end])?;
        self.rewritten.clear();
        encode::array(&mut self.rewritten, words.len());
        for word in words {
            encode::bulk(&mut self.rewritten, &word);
            let end = self.rewritten.len() - 2;
            self.spans.push(end - word.len()..end);
        }
        Ok(Some(end + 1))
    }

    fn find(
        &mut self,
        byte: u8,
        line: &[u8],
        too_big: ProtocolError,
    ) -> Result<Option<usize>, ProtocolError> {
        let window = &line[..line.len().min(MAX_LINE + 1)];
        let from = std::mem::take(&mut self.searched);
        match memchr(byte, &window[from..]) {
            Some(offset) => Ok(Some(from + offset)),
            None if window.len() > MAX_LINE => Err(too_big),
            None => {
                self.searched = window.len();
                Ok(None)
            }
        }
    }
}

/// A [`RequestParser`] with its own buffer: push what was read, then take requests.
#[derive(Debug, Default)]
pub struct RequestReader {
    pub parser: RequestParser,
    input: ByteQueue,
    /// The size of the request that was last returned, which is still in `input`.
    returned: usize,
}

impl RequestReader {
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.input.push(bytes);
    }

    /// Bytes not yet returned as requests.
    #[inline]
    pub fn buffered(&self) -> usize {
        self.input.len() - self.returned
    }

    /// The next whole request. Empty ones are skipped, as Redis skips them.
    #[inline]
    pub fn next_request(&mut self) -> Result<Option<Args<'_>>, ProtocolError> {
        loop {
            self.input.consume(std::mem::take(&mut self.returned));
            let Some(size) = self.parser.advance(&self.input)? else { return Ok(None) };
            self.returned = size;
            if !self.parser.spans.is_empty() {
                return Ok(Some(self.parser.args(&self.input[..size])));
            }
        }
    }

    /// Has the request that was last returned come again.
    pub fn put_back(&mut self) {
        self.returned = 0;
    }
}
