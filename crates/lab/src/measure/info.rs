//! What a server says about itself, which may be nothing.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::control::Conversation;

pub(super) struct Info {
    text: String,
    pub taken: Instant,
}

impl Info {
    /// Empty if the server hides `INFO`.
    pub async fn ask(server: &mut Conversation) -> Result<Self> {
        let reply = server.call(&["INFO"]).await.context("lost the server")?;
        let text = reply.as_ref().ok().and_then(|value| value.text()).unwrap_or_default();
        Ok(Self { text: String::from_utf8_lossy(text).into(), taken: Instant::now() })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?.parse().ok()
    }

    /// How fast a counter has grown since `earlier`, each second.
    pub fn rate(&self, earlier: &Self, name: &str) -> Option<f64> {
        let grown = self.number(name)? - earlier.number(name)?;
        Some(grown / (self.taken - earlier.taken).as_secs_f64()).filter(|rate| *rate >= 0.0)
    }

    /// The keys in all databases.
    pub fn keys(&self) -> Option<u64> {
        let count = |line: &str| {
            let (_, counts) = line.strip_prefix("db")?.split_once(":keys=")?;
            counts.split(',').next()?.parse::<u64>().ok()
        };
        self.text.contains("# Keyspace").then(|| self.text.lines().filter_map(count).sum())
    }

    /// Such as `Valkey 9.1.0`.
    pub fn product(&self) -> String {
        match (self.text("valkey_version"), self.text("server_name"), self.text("redis_version")) {
            (Some(version), ..) => format!("Valkey {version}"),
            (_, Some(name), Some(version)) if name != "redis" => {
                format!("{name}, as Redis {version}")
            }
            (.., Some(version)) => format!("Redis {version}"),
            _ => "a server that hides its version".into(),
        }
    }
}
