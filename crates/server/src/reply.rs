//! Writes a reply in the shape that the client's protocol gives it.

use resplan_resp::{Protocol, Token, encode};

#[derive(Default)]
pub(crate) struct Reply {
    pub bytes: Vec<u8>,
    pub protocol: Protocol,
}

impl Reply {
    pub fn new(protocol: Protocol) -> Self {
        Self { bytes: Vec::new(), protocol }
    }

    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    pub fn ok(&mut self) {
        self.simple("OK");
    }

    pub fn simple(&mut self, text: &str) {
        encode::token(&mut self.bytes, Token::Simple(text.as_bytes()));
    }

    pub fn error(&mut self, message: &str) {
        encode::error(&mut self.bytes, message);
    }

    pub fn integer(&mut self, number: impl TryInto<i64>) {
        encode::token(&mut self.bytes, Token::Integer(number.try_into().unwrap_or(i64::MAX)));
    }

    pub fn bulk(&mut self, text: impl AsRef<[u8]>) {
        encode::bulk(&mut self.bytes, text.as_ref());
    }

    pub fn optional(&mut self, text: Option<impl AsRef<[u8]>>) {
        match text {
            Some(text) => self.bulk(text),
            None => self.null(),
        }
    }

    pub fn null(&mut self) {
        self.either(Token::NullBulk, Token::Null);
    }

    pub fn null_array(&mut self) {
        self.either(Token::NullArray, Token::Null);
    }

    pub fn double(&mut self, number: f64) {
        self.either(Token::Bulk(number.to_string().as_bytes()), Token::Double(number));
    }

    /// Text for people to read.
    pub fn verbatim(&mut self, text: &str) {
        self.either(
            Token::Bulk(text.as_bytes()),
            Token::Verbatim(format!("txt:{text}").as_bytes()),
        );
    }

    pub fn array(&mut self, count: usize) {
        encode::array(&mut self.bytes, count);
    }

    pub fn bulks(&mut self, items: impl ExactSizeIterator<Item = impl AsRef<[u8]>>) {
        self.array(items.len());
        items.for_each(|item| self.bulk(item));
    }

    pub fn map(&mut self, pairs: usize) {
        self.either(Token::Array(2 * pairs), Token::Map(pairs));
    }

    pub fn set(&mut self, count: usize) {
        self.either(Token::Array(count), Token::Set(count));
    }

    pub fn push(&mut self, count: usize) {
        self.either(Token::Array(count), Token::Push(count));
    }

    fn either(&mut self, resp2: Token<'_>, resp3: Token<'_>) {
        let token = if self.is_resp3() { resp3 } else { resp2 };
        encode::token(&mut self.bytes, token);
    }
}
