//! Streams parsed in pieces, and what must hold of any stream.

use resplan_resp::{ByteQueue, Decoder, ProtocolError, RequestReader, Value, encode};

pub type Words = Vec<Vec<u8>>;
/// What was parsed, and the error that ended the stream.
pub type Parsed<T> = (Vec<T>, Option<ProtocolError>);

/// Parses requests that arrive `chunk` bytes at a time.
pub fn requests(stream: &[u8], chunk: usize) -> Parsed<Words> {
    let (mut reader, mut parsed) = (RequestReader::default(), Vec::new());
    for piece in stream.chunks(chunk) {
        reader.push(piece);
        while let Some(request) = reader.next_request().transpose() {
            let args = match request {
                Ok(args) => args,
                Err(error) => return (parsed, Some(error)),
            };
            let (words, mut wire) = (args.iter().map(<[u8]>::to_vec).collect::<Words>(), vec![]);
            encode::command(&mut wire, &words);
            assert_eq!(args.wire(), wire, "a proxy forwards these bytes as they are");
            parsed.push(words);
        }
    }
    (parsed, None)
}

/// Parses replies that arrive `chunk` bytes at a time.
pub fn replies(stream: &[u8], chunk: usize) -> Parsed<Value> {
    let (mut input, mut decoder, mut parsed) =
        (ByteQueue::default(), Decoder::default(), Vec::new());
    for piece in stream.chunks(chunk) {
        input.push(piece);
        while let Some(frame) = decoder.decode(&input).transpose() {
            match frame.and_then(|frame| Ok((Value::from_frame(frame)?, frame.bytes().len()))) {
                Ok((value, size)) => {
                    assert_eq!(Decoder::default().skip(&input), Ok(Some(size)));
                    parsed.push(value);
                    input.consume(size);
                }
                Err(error) => return (parsed, Some(error)),
            }
        }
    }
    (parsed, None)
}

/// Panics unless the stream parses alike in pieces, and its replies survive being written again.
pub fn check(stream: &[u8]) {
    // As bytes, since NaN differs from itself.
    let written = |(values, error): Parsed<Value>| {
        let mut wire = Vec::new();
        values.iter().for_each(|value| value.encode(&mut wire));
        (wire, error)
    };
    let (whole_requests, whole_replies) =
        (requests(stream, usize::MAX), written(replies(stream, usize::MAX)));
    for chunk in [1, 2 + stream.len() % 11] {
        assert_eq!(requests(stream, chunk), whole_requests);
        assert_eq!(written(replies(stream, chunk)), whole_replies);
    }
    assert_eq!(written(replies(&whole_replies.0, usize::MAX)), (whole_replies.0, None));
}
