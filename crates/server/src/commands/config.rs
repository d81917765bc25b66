//! `CONFIG GET` and `CONFIG SET`.

use super::{Call, Outcome, Spec, Words, pairs, quote, server, syntax_error};
use crate::server::DATABASES;
use crate::{MICROSECOND, OutputLimit, SECOND, Server, glob};

pub(super) const COMMANDS: &[Spec] =
    &[server("CONFIG|GET", -3, get), server("CONFIG|SET", -4, set)];

/// Changes nothing if it refuses the value, for the reason that it returns.
type Setter = fn(&mut Server, &str) -> Result<(), &'static str>;

struct Parameter {
    name: &'static str,
    get: fn(&Server) -> String,
    set: Setter,
}

const IMMUTABLE: Setter = |_, _| Err("can't set immutable config");

const PARAMETERS: &[Parameter] = &[
    Parameter {
        name: "maxclients",
        get: |server| server.limits.maxclients.to_string(),
        set: |server, value| {
            at_least(1, value).map(|count| server.limits.maxclients = count as usize)
        },
    },
    Parameter {
        name: "timeout",
        get: |server| (server.limits.idle_timeout.unwrap_or(0) / SECOND).to_string(),
        set: |server, value| {
            seconds(value)
                .map(|timeout| server.limits.idle_timeout = (timeout > 0).then_some(timeout))
        },
    },
    Parameter {
        name: "requirepass",
        get: |server| String::from_utf8_lossy(&server.password).into(),
        set: |server, value| {
            server.password = value.into();
            Ok(())
        },
    },
    Parameter {
        name: "slowlog-log-slower-than",
        get: |server| {
            server
                .slow_log
                .threshold
                .map_or("-1".into(), |threshold| (threshold / MICROSECOND).to_string())
        },
        set: |server, value| {
            let micros = u64::try_from(at_least(-1, value)?).ok();
            server.slow_log.threshold = micros.map(|micros| micros.saturating_mul(MICROSECOND));
            Ok(())
        },
    },
    Parameter {
        name: "slowlog-max-len",
        get: |server| server.slow_log.max_len.to_string(),
        set: |server, value| {
            at_least(0, value).map(|length| server.slow_log.max_len = length as usize)
        },
    },
    Parameter { name: "client-output-buffer-limit", get: output_limits, set: set_output_limits },
    Parameter { name: "databases", get: |_| DATABASES.to_string(), set: IMMUTABLE },
    Parameter { name: "maxmemory", get: |_| "0".into(), set: IMMUTABLE },
    Parameter { name: "save", get: |_| String::new(), set: IMMUTABLE },
    Parameter { name: "appendonly", get: |_| "no".into(), set: IMMUTABLE },
];

fn get(call: &mut Call<'_>, patterns: Words<'_>) -> Outcome {
    let is_wanted = |name: &str| {
        patterns.iter().any(|pattern| glob::matches(&pattern.to_ascii_lowercase(), name.as_bytes()))
    };
    let found: Vec<_> = PARAMETERS.iter().filter(|parameter| is_wanted(parameter.name)).collect();
    call.reply.map(found.len());
    for parameter in found {
        call.reply.bulk(parameter.name);
        call.reply.bulk((parameter.get)(call.server));
    }
    Ok(())
}

fn set(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let settings = pairs("", args).map_err(|_| syntax_error())?;
    // Tried on a scratch server first, so that all of them apply or none does.
    for server in [&mut Server::default(), call.server] {
        settings.iter().try_for_each(|[name, value]| set_parameter(server, name, value))?;
    }
    call.reply.ok();
    Ok(())
}

pub(crate) fn set_parameter(server: &mut Server, name: &[u8], value: &[u8]) -> Outcome {
    let name = quote(name, 128);
    let Some(parameter) =
        PARAMETERS.iter().find(|parameter| parameter.name.eq_ignore_ascii_case(&name))
    else {
        return Err(
            format!("ERR Unknown option or number of arguments for CONFIG SET - '{name}'").into()
        );
    };
    let outcome = str::from_utf8(value)
        .map_err(|_| "argument is not UTF-8")
        .and_then(|value| (parameter.set)(server, value));
    outcome.map_err(|cause| {
        format!("ERR CONFIG SET failed (possibly related to argument '{name}') - {cause}").into()
    })
}

fn at_least(lowest: i64, text: &str) -> Result<i64, &'static str> {
    let number: i64 = text.parse().map_err(|_| "argument couldn't be parsed into an integer")?;
    if number < lowest { Err("argument is out of range") } else { Ok(number) }
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    Ok(at_least(0, text)?.cast_unsigned().saturating_mul(SECOND))
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    let (number, unit) =
        text.split_at(text.find(|letter: char| letter.is_alphabetic()).unwrap_or(text.len()));
    let unit = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" => 1000,
        "kb" => 1 << 10,
        "m" => 1_000_000,
        "mb" => 1 << 20,
        "g" => 1_000_000_000,
        "gb" => 1 << 30,
        _ => return Err("argument must be a memory value"),
    };
    Ok(at_least(0, number)?.cast_unsigned().saturating_mul(unit))
}

fn output_limits(server: &Server) -> String {
    let show =
        |limit: OutputLimit| format!("{} {} {}", limit.hard, limit.soft, limit.soft_for / SECOND);
    format!("normal {} pubsub {}", show(server.limits.output), show(server.limits.pubsub_output))
}

fn set_output_limits(server: &mut Server, value: &str) -> Result<(), &'static str> {
    let words: Vec<_> = value.split_whitespace().collect();
    let (classes, []) = words.as_chunks() else {
        return Err("Wrong number of arguments in buffer limit configuration.");
    };
    let mut limits = server.limits;
    for [class, hard, soft, soft_for] in classes {
        let limit =
            OutputLimit { hard: bytes(hard)?, soft: bytes(soft)?, soft_for: seconds(soft_for)? };
        match class.to_ascii_lowercase().as_str() {
            "normal" => limits.output = limit,
            "pubsub" => limits.pubsub_output = limit,
            _ => return Err("Invalid client class specified in buffer limit configuration."),
        }
    }
    server.limits = limits;
    Ok(())
}
