//! `INFO`, `SLOWLOG` and `TIME`.

use resplan_resp::parse_integer;

use super::connection::REDIS_VERSION;
use super::{Call, Outcome, Spec, Words, keyword, server};
use crate::server::DATABASES;
use crate::{MICROSECOND, SECOND};

pub(super) const COMMANDS: &[Spec] = &[
    server("INFO", -1, info),
    server("SLOWLOG|GET", -2, slow_entries),
    server("SLOWLOG|LEN", 2, slow_count),
    server("SLOWLOG|RESET", 2, slow_reset),
    server("TIME", 1, time),
];

fn info(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let wanted: Vec<_> = args.iter().map(|section| keyword(section)).collect();
    let asks = |name: &str| wanted.iter().any(|word| word.eq_ignore_ascii_case(name));
    let is_shown = |title: &str| {
        let by_default = title != "Commandstats" && (wanted.is_empty() || asks("default"));
        by_default || asks(title) || asks("all") || asks("everything")
    };
    let shown = sections(call).into_iter().filter(|(title, _)| is_shown(title));
    let text: Vec<_> =
        shown.map(|(title, lines)| format!("# {title}\n{lines}").replace('\n', "\r\n")).collect();
    call.reply.verbatim(&text.join("\r\n"));
    Ok(())
}

fn sections(call: &mut Call<'_>) -> [(&'static str, String); 7] {
    let keyspace = (0..DATABASES).filter_map(|index| {
        let db = call.server.db(call.now, index);
        (db.keys().len() > 0)
            .then(|| format!("db{index}:keys={},expires={}\n", db.keys().len(), db.expiring()))
    });
    let keyspace = keyspace.collect();
    let (server, usage) = (&*call.server, call.io.usage());
    let stats = &server.stats;
    let commands = stats.by_command.iter().filter(|(_, (calls, _))| *calls > 0).map(
        |(name, &(calls, nanos))| {
            let (name, micros) = (name.to_ascii_lowercase(), nanos / MICROSECOND);
            format!(
                "cmdstat_{name}:calls={calls},usec={micros},usec_per_call={:.2}\n",
                micros as f64 / calls as f64
            )
        },
    );
    let counts = |fields: &[(&str, u64)]| {
        fields.iter().map(|(name, count)| format!("{name}:{count}\n")).collect()
    };
    let uptime = call.now / SECOND;
    [
        (
            "Server",
            format!(
                "redis_version:{REDIS_VERSION}\nserver_name:resplan\nredis_mode:standalone\nuptime_in_seconds:{uptime}\n"
            ),
        ),
        (
            "Clients",
            counts(&[
                ("connected_clients", server.clients.len() as u64),
                ("maxclients", server.limits.maxclients as u64),
                (
                    "blocked_clients",
                    server.clients_where(|client| client.blocked.is_some()).len() as u64,
                ),
            ]),
        ),
        (
            "Stats",
            counts(&[
                ("total_connections_received", stats.connections),
                ("total_commands_processed", stats.commands),
                ("total_net_input_bytes", usage.bytes_read),
                ("total_net_output_bytes", usage.bytes_written),
                ("rejected_connections", stats.rejected_connections),
                ("pubsub_channels", server.subscribers[0].len() as u64),
                ("pubsub_patterns", server.subscribers[1].len() as u64),
                ("total_reads_processed", usage.reads),
                ("total_writes_processed", usage.writes),
                ("client_output_buffer_limit_disconnections", stats.output_disconnections),
                ("eventloop_cycles", usage.passes),
            ]),
        ),
        ("Replication", "role:master\nconnected_slaves:0\n".into()),
        (
            "CPU",
            format!(
                "used_cpu_sys:{:.6}\nused_cpu_user:{:.6}\n",
                usage.cpu_system_seconds, usage.cpu_user_seconds
            ),
        ),
        ("Commandstats", commands.collect()),
        ("Keyspace", keyspace),
    ]
}

fn slow_count(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.reply.integer(call.server.slow_log.entries().len());
    Ok(())
}

fn slow_reset(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.server.slow_log.reset();
    call.reply.ok();
    Ok(())
}

fn slow_entries(Call { server, reply, .. }: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let count = match args {
        [] => Some(10),
        [count] => parse_integer(count).filter(|&count| count >= -1),
        _ => {
            let cause = "unknown subcommand or wrong number of arguments for 'GET'";
            return Err(format!("ERR {cause}. Try SLOWLOG HELP.").into());
        }
    };
    let count = count.ok_or("ERR count should be greater than or equal to -1")?;
    let count = count.try_into().unwrap_or(usize::MAX);
    let entries = server.slow_log.entries().take(count);
    reply.array(entries.len());
    for entry in entries {
        let (args, peer, name) = &entry.command;
        reply.array(6);
        reply.integer(entry.id);
        reply.integer((server.epoch + entry.at) / SECOND);
        reply.integer(entry.duration / MICROSECOND);
        reply.bulks(args.iter());
        reply.bulk(peer);
        reply.bulk(name);
    }
    Ok(())
}

fn time(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    let now = call.server.epoch + call.now;
    call.reply.bulks([now / SECOND, now % SECOND / MICROSECOND].iter().map(u64::to_string));
    Ok(())
}
