//! Prints one codec's nanoseconds for each frame of a stream, for `cargo xtask bench codec`.
//!
//! Each codec uses its fastest interface: decoders need not copy, and encoders get their input
//! ready-made and a buffer that is large enough.

#![allow(clippy::disallowed_methods, reason = "it times real work")]

use std::hint::black_box;
use std::time::{Duration, Instant};

use redis_protocol::{resp2, resp3};
use resplan_resp::{Decoder, RequestParser, Token, Value, encode};

const FRAMES: usize = 1000;
const RUN_TIME: Duration = Duration::from_millis(100);

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [codec, task, stream] = &args[..] else { panic!("usage: rivals CODEC TASK STREAM") };
    let frames: Vec<_> = (0..FRAMES).map(|index| frame(stream, index)).collect();
    let mut wire = Vec::new();
    frames.iter().for_each(|frame| frame.encode(&mut wire));
    let nanos = match task.as_str() {
        "decode" => decode(codec, stream, &wire),
        _ => encode(codec, stream, &frames, wire.len()),
    };
    print!("{}", nanos / FRAMES as f64);
}

fn frame(stream: &str, index: usize) -> Value {
    let scattered = index * 7919 % 1009;
    let bulk = |text: &str| Value::Bulk(text.into());
    let (key, value) = (bulk(&format!("user:{}", scattered * 97)), "v".repeat(4 + scattered % 120));
    match stream {
        "commands" if scattered.is_multiple_of(3) => {
            Value::Array(vec![bulk("SET"), key, bulk(&value)])
        }
        "commands" => Value::Array(vec![bulk("GET"), key]),
        "bulks" => bulk(&value),
        _ => {
            let score = |rank| Value::Array(vec![key.clone(), Value::Double(rank as f64 + 0.25)]);
            Value::Map(vec![
                (bulk("id"), Value::Integer(scattered as i64 * 1013)),
                (bulk("active"), Value::Boolean(index.is_multiple_of(2))),
                (bulk("note"), if index.is_multiple_of(4) { Value::Null } else { bulk(&value) }),
                (bulk("tags"), Value::Set(vec![bulk("red"), Value::Simple("green".into())])),
                (bulk("scores"), Value::Array((0..1 + scattered % 5).map(score).collect())),
            ])
        }
    }
}

fn nanos(mut work: impl FnMut()) -> f64 {
    let (start, mut rounds) = (Instant::now(), 0);
    while start.elapsed() < RUN_TIME {
        work();
        rounds += 1;
    }
    start.elapsed().as_nanos() as f64 / f64::from(rounds)
}

/// `one` decodes the frame that its input starts with, and returns the frame's size.
fn decoding(wire: &[u8], mut one: impl FnMut(&[u8]) -> usize) -> f64 {
    nanos(|| {
        let rest = (0..FRAMES).fold(black_box(wire), |rest, _| &rest[one(rest)..]);
        assert!(rest.is_empty());
    })
}

fn decode(codec: &str, stream: &str, wire: &[u8]) -> f64 {
    let (mut parser, mut decoder) = (RequestParser::default(), Decoder::default());
    match (codec, stream) {
        ("resplan", "commands") => decoding(wire, |input| {
            let (args, size) = parser.parse(input).unwrap().unwrap();
            args.iter().for_each(|arg| _ = black_box(arg));
            size
        }),
        ("resplan", _) => decoding(wire, |input| {
            let frame = decoder.decode(input).unwrap().unwrap();
            frame.tokens().for_each(|token| _ = black_box(token));
            frame.bytes().len()
        }),
        ("redis-protocol", "nested") => decoding(wire, |input| {
            black_box(resp3::decode::complete::decode_range(input).unwrap().unwrap()).1
        }),
        ("redis-protocol", _) => decoding(wire, |input| {
            black_box(resp2::decode::decode_range(input).unwrap().unwrap()).1
        }),
        _ => nanos(|| {
            let (mut parser, mut input) = (redis::Parser::new(), black_box(wire));
            (0..FRAMES).for_each(|_| _ = black_box(parser.parse_value(&mut input).unwrap()));
        }),
    }
}

/// `one` appends an item to the buffer.
fn appending<T>(items: Vec<T>, size: usize, one: impl Fn(&mut Vec<u8>, &T)) -> f64 {
    let mut out = Vec::with_capacity(size);
    nanos(|| {
        out.clear();
        black_box(&items).iter().for_each(|item| one(&mut out, item));
        assert_eq!(black_box(&out).len(), size);
    })
}

/// `one` writes an item at the start of a slice, and returns its size.
fn filling<T>(items: Vec<T>, size: usize, one: impl Fn(&mut [u8], &T) -> usize) -> f64 {
    let mut out = vec![0; size];
    nanos(|| {
        let end = black_box(&items).iter().fold(0, |at, item| at + one(&mut out[at..], item));
        assert_eq!((end, black_box(&out).len()), (size, size));
    })
}

fn encode(codec: &str, stream: &str, frames: &[Value], size: usize) -> f64 {
    let wires: Vec<_> = frames
        .iter()
        .map(|frame| {
            let mut wire = Vec::new();
            frame.encode(&mut wire);
            wire
        })
        .collect();
    let mut decoders: Vec<_> = wires.iter().map(|_| Decoder::default()).collect();
    let tokens = decoders
        .iter_mut()
        .zip(&wires)
        .map(|(decoder, wire)| decoder.decode(wire).unwrap().unwrap().tokens().collect::<Vec<_>>());
    match (codec, stream) {
        ("resplan", "commands") => {
            appending(frames.iter().map(words).collect(), size, |out, words| {
                encode::command(out, words);
            })
        }
        ("resplan", "bulks") => {
            appending(tokens.flatten().collect(), size, |out, token| encode::token(out, *token))
        }
        ("resplan", _) => appending(tokens.collect(), size, |out, tokens: &Vec<Token<'_>>| {
            tokens.iter().for_each(|token| encode::token(out, *token));
        }),
        ("redis-protocol", "nested") => {
            let theirs = |wire: &Vec<_>| resp3::decode::complete::decode(wire).unwrap().unwrap().0;
            filling(wires.iter().map(theirs).collect(), size, |out, frame| {
                resp3::encode::complete::encode(out, frame, false).unwrap()
            })
        }
        ("redis-protocol", _) => {
            let theirs = |wire: &Vec<_>| resp2::decode::decode(wire).unwrap().unwrap().0;
            filling(wires.iter().map(theirs).collect(), size, |out, frame| {
                resp2::encode::encode(out, frame, false).unwrap()
            })
        }
        _ => {
            let theirs = |frame| redis::Cmd::new().arg(words(frame)).clone();
            appending(frames.iter().map(theirs).collect(), size, |out, command| {
                command.write_packed_command(out);
            })
        }
    }
}

fn words(command: &Value) -> Vec<&[u8]> {
    let Value::Array(words) = command else { panic!("`redis` writes only commands") };
    words.iter().filter_map(Value::text).collect()
}
