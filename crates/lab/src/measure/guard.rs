//! Refuses to load a server that is in use.

use anyhow::{Result, bail, ensure};
use resplan_resp::Value;
use resplan_scenario::Size;

use super::info::Info;
use super::provenance::counted;
use crate::control::Conversation;

const OVERRULE: &str = "measuring slows it for everyone, so use an empty, idle server, \
                        or pass --allow-shared";
/// Past this share of `maxmemory`, our keys could evict someone else's.
const FULLEST: f64 = 0.9;

pub(super) async fn check_unused(server: &mut Conversation, info: &Info) -> Result<()> {
    let keys = match info.keys() {
        Some(keys) => Some(keys),
        None => match server.call(&["DBSIZE"]).await? {
            Ok(Value::Integer(keys)) => Some(keys.unsigned_abs()),
            _ => None,
        },
    };
    let others = info.number("connected_clients").map(|clients| clients as u64);
    match (keys, others.map(|clients| clients.saturating_sub(1))) {
        (Some(keys @ 1..), _) => {
            bail!("it holds data ({}): {OVERRULE}", counted(keys as usize, "key"))
        }
        (_, Some(others @ 1..)) => {
            bail!("it serves {}: {OVERRULE}", counted(others as usize, "other client"))
        }
        (Some(0), Some(0)) => Ok(()),
        _ => bail!("it does not say whether it holds data or serves other clients: {OVERRULE}"),
    }
}

pub(super) fn check_standalone(info: &Info) -> Result<()> {
    ensure!(
        info.number("cluster_enabled") != Some(1.0),
        "it is a cluster node, and measure follows no redirects: use a standalone server"
    );
    Ok(())
}

pub(super) fn check_room(info: &Info, bytes: u64) -> Result<()> {
    if let (Some(limit @ 1.0..), Some(used)) =
        (info.number("maxmemory"), info.number("used_memory"))
    {
        ensure!(
            used + bytes as f64 <= FULLEST * limit,
            "the keys need about {}, which would bring it near its maxmemory: lower workload.keys",
            Size(bytes)
        );
    }
    Ok(())
}
