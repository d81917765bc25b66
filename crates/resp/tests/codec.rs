//! The codec against itself under any split, against `redis-protocol`, and against Redis's limits.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redis_protocol::resp3::types::OwnedFrame;
use redis_protocol::{resp2, resp3};
use resplan_resp::ProtocolError::*;
use resplan_resp::{Decoder, MAX_DEPTH, MAX_LINE, RequestReader, Value, command, encode};
use resplan_testbed::codec::{Words, replies, requests};
use tokio::io::AsyncReadExt;

fn wire(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(&mut out);
    out
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![8 => vec(any::<u8>(), 0..20), 1 => (0..12_000_usize).prop_map(|size| vec![b'\r'; size])]
}

/// The values that both codecs can hold.
fn common_value() -> impl Strategy<Value = Value> {
    let line = || "[ -~]{0,40}".prop_map(String::into_bytes);
    let scalar = prop_oneof![
        line().prop_map(Value::Simple),
        line().prop_map(Value::Error),
        prop_oneof![any::<i64>(), -9..20_000_i64].prop_map(Value::Integer),
        bytes().prop_map(Value::Bulk),
        Just(Value::Null),
        prop_oneof![-1e12..1e12, Just(f64::INFINITY), Just(f64::NEG_INFINITY)]
            .prop_map(Value::Double),
        any::<bool>().prop_map(Value::Boolean),
        bytes().prop_map(Value::BlobError),
        "txt:[a-z\r\n]{1,20}".prop_map(|text| Value::Verbatim(text.into())),
        "-?[1-9][0-9]{0,50}".prop_map(|digits| Value::BigNumber(digits.into())),
    ];
    // Its maps and sets are hashed, so only those of one element keep their order.
    scalar.prop_recursive(4, 40, 12, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..12).prop_map(Value::Array),
            vec(inner.clone(), 1..4).prop_map(Value::Push),
            vec((bytes().prop_map(Value::Bulk), inner), 0..2).prop_map(Value::Map),
            vec(bytes().prop_map(Value::Bulk), 0..2).prop_map(Value::Set),
        ]
    })
}

fn any_value() -> impl Strategy<Value = Value> {
    prop_oneof![common_value(), Just(Value::NullBulk), Just(Value::NullArray)].prop_recursive(
        3,
        12,
        3,
        |inner| {
            let pairs = || vec((inner.clone(), inner.clone()), 0..3);
            prop_oneof![
                vec(inner.clone(), 0..3).prop_map(Value::Set),
                pairs().prop_map(Value::Map),
                (pairs(), inner.clone())
                    .prop_map(|(pairs, value)| Value::Attributed(pairs, Box::new(value))),
            ]
        },
    )
}

fn from_theirs(frame: OwnedFrame) -> Value {
    match frame {
        OwnedFrame::SimpleString { data, .. } => Value::Simple(data),
        OwnedFrame::SimpleError { data, .. } => Value::Error(data.into()),
        OwnedFrame::Number { data, .. } => Value::Integer(data),
        OwnedFrame::BlobString { data, .. } => Value::Bulk(data),
        OwnedFrame::Null => Value::Null,
        OwnedFrame::Double { data, .. } => Value::Double(data),
        OwnedFrame::Boolean { data, .. } => Value::Boolean(data),
        OwnedFrame::BlobError { data, .. } => Value::BlobError(data),
        OwnedFrame::VerbatimString { data, .. } => Value::Verbatim([b"txt:", &data[..]].concat()),
        OwnedFrame::BigNumber { data, .. } => Value::BigNumber(data),
        OwnedFrame::Array { data, .. } => Value::Array(data.into_iter().map(from_theirs).collect()),
        OwnedFrame::Push { data, .. } => Value::Push(data.into_iter().map(from_theirs).collect()),
        OwnedFrame::Set { data, .. } => Value::Set(data.into_iter().map(from_theirs).collect()),
        OwnedFrame::Map { data, .. } => Value::Map(
            data.into_iter().map(|(key, value)| (from_theirs(key), from_theirs(value))).collect(),
        ),
        other => panic!("never generated: {other:?}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn replies_survive_any_split(values in vec(any_value(), 1..4), chunk in 1..40_usize) {
        let stream: Vec<_> = values.iter().flat_map(wire).collect();
        prop_assert_eq!(replies(&stream, chunk), (values, None));
    }

    #[test]
    fn replies_agree_with_redis_protocol(value in common_value()) {
        let ours = wire(&value);
        let (frame, size) = resp3::decode::complete::decode(&ours).unwrap().unwrap();
        let mut theirs = vec![0; 2 * size + 64];
        let written = resp3::encode::complete::encode(&mut theirs, &frame, false).unwrap();
        prop_assert_eq!(Value::decode(&theirs[..written]), Ok(Some((value.clone(), written))));
        prop_assert_eq!((from_theirs(frame), size), (value, ours.len()));
    }

    #[test]
    fn requests_agree_with_redis_protocol(commands in vec(vec(bytes(), 1..12), 1..4), chunk in 1..40_usize) {
        let (mut ours, mut theirs) = (Vec::new(), bytes::BytesMut::new());
        for words in &commands {
            encode::command(&mut ours, words);
            let words: Vec<_> = words.iter().map(|word| resp2::types::BorrowedFrame::BulkString(word)).collect();
            resp2::encode::extend_encode_borrowed(&mut theirs, &resp2::types::BorrowedFrame::Array(&words), false).unwrap();
        }
        prop_assert_eq!(&ours, &theirs);
        prop_assert_eq!(requests(&theirs, chunk), (commands, None));
    }

    #[test]
    fn noise_parses_alike_under_any_split(noise in "([*$%|;.:+\"' ]|[-0-3?]{1,2}\r\n|\r\n|a){0,24}", chunk in 1..5_usize) {
        prop_assert_eq!(requests(noise.as_bytes(), chunk), requests(noise.as_bytes(), usize::MAX));
        prop_assert_eq!(replies(noise.as_bytes(), chunk), replies(noise.as_bytes(), usize::MAX));
    }
}

#[test]
fn inline_commands_split_as_in_redis() {
    let stream = b"\r\n*0\r\n*-1\r\n SET  a\"b \\x41\\n\\q\" 'it\\'s\\n' \"\"\r\nPING\n";
    let words =
        |words: &[&str]| words.iter().map(|word| word.as_bytes().to_vec()).collect::<Words>();
    assert_eq!(
        requests(stream, 1),
        (vec![words(&["SET", "ab A\nq", "it's\\n", ""]), words(&["PING"])], None)
    );
}

#[test]
fn bad_requests_get_redis_errors() {
    let long = "1".repeat(MAX_LINE + 1);
    let cases = [
        (long.as_str(), InlineTooBig),
        ("GET \"a\n", UnbalancedQuotes),
        ("GET 'a'b\n", UnbalancedQuotes),
        (&format!("*{long}"), CountLineTooBig),
        (&format!("*1\r\n${long}"), LengthLineTooBig),
        ("*01\r\n", InvalidCount),
        ("*2147483648\r\n", InvalidCount),
        ("*1\r\n*1\r\n", ExpectedBulk(b'*')),
        ("*1\r\n$-1\r\n", InvalidLength),
        ("*1\r\n$536870913\r\n", InvalidLength),
        ("*1\r\n$1\r\nabc", MissingCrlf),
    ];
    for (stream, error) in cases {
        for chunk in [1, usize::MAX] {
            assert_eq!(requests(stream.as_bytes(), chunk), (vec![], Some(error)));
        }
    }
}

#[test]
fn the_largest_declared_lengths_just_wait() {
    assert_eq!(requests(b"*2147483647\r\n$536870912\r\nab", 1), (vec![], None));
    assert_eq!(replies(b"%4294967295\r\n$536870912\r\nab", 1), (vec![], None));
}

#[test]
fn streamed_values_become_sized_ones() {
    let streamed = b"*2\r\n%?\r\n$?\r\n;2\r\nab\r\n;1\r\nc\r\n;0\r\n|1\r\n_\r\n_\r\n~?\r\n*1\r\n*?\r\n.\r\n.\r\n.\r\n:1\r\n";
    let sized = b"*2\r\n%1\r\n$3\r\nabc\r\n|1\r\n_\r\n_\r\n~1\r\n*1\r\n*0\r\n:1\r\n";
    assert_eq!(replies(streamed, 1), (vec![Value::decode(sized).unwrap().unwrap().0], None));
    for broken in [".\r\n", ";0\r\n", "%?\r\n_\r\n.\r\n", "$?\r\n:1\r\n", "*?\r\n*1\r\n.\r\n"] {
        assert_eq!(Value::decode(broken.as_bytes()), Err(BrokenStream), "{broken:?}");
    }
}

#[test]
fn deep_nesting_can_be_relayed_but_not_built() {
    let deep = "*1\r\n".repeat(100_000) + "_\r\n";
    assert_eq!(Decoder::default().skip(deep.as_bytes()), Ok(Some(deep.len())));
    assert_eq!(Value::decode(deep.as_bytes()), Err(TooDeep));
    assert_eq!(Decoder::default().skip("*?\r\n".repeat(MAX_DEPTH + 1).as_bytes()), Err(TooDeep));
}

/// Scanning from the start at every byte would take hours here.
#[test]
fn a_trickle_takes_linear_time() {
    let many = "*300000\r\n".to_owned() + &"$1\r\nx\r\n".repeat(300_000);
    assert_eq!(requests(many.as_bytes(), 1).0[0].len(), 300_000);
    assert_eq!(replies(format!("{many}+{}\r\n", "x".repeat(4 << 20)).as_bytes(), 1).0.len(), 2);
}

#[test]
fn keys_are_found_past_counts_and_options() {
    let cases = [
        ("MSET a 1 b 2", "a b"),
        ("BLPOP a b 0", "a b"),
        ("EVAL script 1 a argument", "a"),
        ("ZUNIONSTORE a 2 b c WEIGHTS 1 2", "a b c"),
        ("XREADGROUP GROUP streams block STREAMS a block 0 0", "a block"),
        ("EVAL script -1", ""),
    ];
    for (line, expected) in cases {
        let mut reader = RequestReader::default();
        reader.push(format!("{line}\n").as_bytes());
        let args = reader.next_request().unwrap().unwrap();
        let keys: Vec<_> = command::lookup(&args[0]).unwrap().keys_of(args).collect();
        assert_eq!(keys.join(&b' '), expected.as_bytes(), "{line}");
        assert_eq!(command::stream_option(args, "BLOCK"), None);
    }
}

#[tokio::test]
async fn requests_come_whole_out_of_fragmented_reads() {
    let fragments: [&[u8]; 5] = [b"*2\r", b"\n$4\r\nEC", b"HO\r\n$2", b"\r\nhi\r\nPI", b"NG\r\n"];
    let mut socket = tokio_test::io::Builder::new();
    let mut socket =
        fragments.iter().fold(&mut socket, |socket, fragment| socket.read(fragment)).build();
    let (mut reader, mut buffer, mut completed) = (RequestReader::default(), [0; 64], Vec::new());
    while let size @ 1.. = socket.read(&mut buffer).await.unwrap() {
        reader.push(&buffer[..size]);
        completed.push(
            reader.next_request().unwrap().map(|args| args.wire().escape_ascii().to_string()),
        );
    }
    let whole = |wire: &str| Some(wire.to_owned());
    assert_eq!(
        completed,
        [
            None,
            None,
            None,
            whole(r"*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n"),
            whole(r"*1\r\n$4\r\nPING\r\n")
        ]
    );
}
