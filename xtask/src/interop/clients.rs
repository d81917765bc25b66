//! Real clients with their default settings, against the proxy and against `resplan serve`.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Setup;
use crate::repo;
use crate::servers::Server;

fn on_both(setup: &Setup, check: impl Fn(&Server) -> Result<String>) -> Result<String> {
    let judge = setup.judge(&[])?;
    check(&setup.double(&[])?).context("resplan serve")?;
    check(&setup.proxy(&judge, "shared")?).context("resplan proxy")
}

pub async fn cli(setup: &Setup) -> Result<String> {
    let calls: [(&[&str], _); _] = [
        (&["HSET", "h", "a", "two words"], "1\n"),
        (&["--json", "HGETALL", "h"], "{\"a\":\"two words\"}\n"),
        (&["-n", "1", "EXISTS", "h"], "0\n"),
        (&["-r", "2", "INCR", "n"], "1\n2\n"),
    ];
    on_both(setup, |server| {
        for (args, expected) in calls {
            let output = repo::output(server.tool("redis-cli").args(args))?;
            ensure!(output == expected, "{args:?} printed {output:?}");
        }
        Ok(format!("{} calls", calls.len()))
    })
}

/// It ends with a failure at the first error reply.
pub async fn benchmark(setup: &Setup) -> Result<String> {
    on_both(setup, |server| {
        let table = repo::output(server.tool("redis-benchmark").args(["-n", "2000", "--csv"]))?;
        let tests = table.lines().skip(1).count();
        ensure!(tests >= 20, "it ran only:\n{table}");
        Ok(format!("{tests} default tests"))
    })
}

pub async fn python(setup: &Setup) -> Result<String> {
    let script = repo::root().join("xtask/src/interop/with_redis_py.py");
    on_both(setup, |server| {
        let mut python = Command::new(&setup.args.python);
        let version = repo::output(python.arg(&script).arg(server.port.to_string()));
        Ok(version.context("it needs `pip install redis`, or --python")?.trim().into())
    })
}

pub async fn rust(setup: &Setup) -> Result<String> {
    let build = ["build", "--package", "resplan-testbed", "--example", "redis_crate"];
    let program = repo::executable(repo::cargo().args(build))?;
    on_both(setup, |server| {
        let url = format!("redis://127.0.0.1:{}", server.port);
        repo::output(Command::new(&program).args([&url, &format!("{url}/1?protocol=resp3")]))?;
        Ok("RESP2 and RESP3".into())
    })
}
