//! `resplan serve` and `resplan proxy` as processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

fn resplan(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_resplan"));
    command.current_dir(folder).args(args.split(' '));
    command
}

struct Running(Child, BufReader<ChildStdout>);

impl Running {
    fn start(folder: &Path, args: &str) -> Self {
        let mut child = resplan(folder, args).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (mut running, mut line) = (Self(child, output), String::new());
        running.1.read_line(&mut line).unwrap();
        assert!(line.starts_with("Listening on "), "{line}");
        running
    }

    /// Returns the rest of its output.
    fn stop(mut self, signal: Signal) -> String {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        assert!(self.0.wait().unwrap().success());
        std::io::read_to_string(&mut self.1).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn both_work_on_unix_sockets_trace_no_password_and_stop_cleanly() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let server = Running::start(folder, "serve --listen unix:back --trace --requirepass sesame");
    let proxy = Running::start(folder, "proxy --listen unix:front --backend unix:back");

    let (mut client, mut replies) = (UnixStream::connect(folder.join("front")).unwrap(), vec![]);
    client.write_all(b"AUTH sesame\nSET greeting hi\nGET greeting\nQUIT\n").unwrap();
    client.read_to_end(&mut replies).unwrap();
    assert_eq!(replies, b"+OK\r\n+OK\r\n$2\r\nhi\r\n+OK\r\n");

    let taken = resplan(folder, "serve --listen unix:back").output().unwrap();
    assert_eq!(taken.status.code(), Some(2));

    proxy.stop(Signal::INT);
    let trace = server.stop(Signal::TERM);
    let is_key = |line: &str| line.contains(r"$8\r\ngreeting\r\n") && line.ends_with(": key");
    assert!(trace.lines().any(is_key) && !trace.contains("sesame"), "{trace}");
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn a_refused_address_is_not_quoted() {
    let args = "proxy --listen 0 --backend redis://:sesame@127.0.0.1:1";
    let output = resplan(Path::new("."), args).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(message.contains("--backend: expected") && !message.contains("sesame"), "{message}");
}
