//! `audit --etcd-logs`, on what real etcd writes during the test.

use std::fs::File;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::common::Sandbox;
use crate::{assert_says, installed};

/// Three founders and a joiner, whose every line goes to `nN.log`.
struct Etcd {
    sandbox: Sandbox,
    /// For 3.4, which has both loggers.
    logger: &'static str,
    /// Each member's port for peers, and for clients.
    ports: [[u16; 2]; 4],
    processes: [Option<Child>; 4],
}

impl Etcd {
    fn found(version: &str, logger: &'static str) -> Self {
        let listeners =
            [(); 4].map(|()| [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        let mut etcd = Self {
            sandbox: Sandbox::new(),
            logger,
            ports: listeners.map(|pair| pair.map(|it| it.local_addr().unwrap().port())),
            processes: [const { None }; 4],
        };
        (0..3).for_each(|it| etcd.start(it, version));
        (0..3).for_each(|it| etcd.wait_for(it, "published", 1));
        etcd.wait_for_version(version);
        etcd
    }

    fn url(&self, member: usize, side: usize) -> String {
        format!("http://127.0.0.1:{}", self.ports[member][side])
    }

    fn start(&mut self, member: usize, version: &str) {
        let path = self.sandbox.path().join(format!("n{member}.log"));
        let log = File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap();
        let peers =
            Vec::from_iter((0..=member.max(2)).map(|it| format!("n{it}={}", self.url(it, 0))));
        let (peer, client) = (self.url(member, 0), self.url(member, 1));
        let flags = format!(
            "--name n{member} --data-dir n{member} --initial-cluster {} --initial-cluster-state {} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} \
             --enable-v2 --listen-client-urls {client} --advertise-client-urls {client} {}",
            peers.join(","),
            if member < 3 { "new" } else { "existing" },
            if version.starts_with("3.4") {
                format!("--logger {}", self.logger)
            } else {
                String::new()
            },
        );
        let mut command = Command::new(installed("etcd", version, "etcd"));
        command
            .args(flags.split_whitespace())
            .current_dir(self.sandbox.path());
        self.processes[member] = Some(command.stderr(log).spawn().unwrap());
    }

    fn stop(&mut self, member: usize) {
        let mut process = self.processes[member].take().unwrap();
        Command::new("kill")
            .arg(process.id().to_string())
            .status()
            .unwrap();
        process.wait().unwrap();
    }

    fn count(&self, member: usize, phrase: &str) -> usize {
        self.sandbox
            .read(&format!("n{member}.log"))
            .matches(phrase)
            .count()
    }

    fn wait_until(&self, what: &str, is_so: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !is_so() {
            assert!(
                Instant::now() < deadline,
                "no {what} in:\n{}",
                self.sandbox.read("n0.log")
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn wait_for(&self, member: usize, phrase: &str, times: usize) {
        self.wait_until(phrase, || self.count(member, phrase) >= times);
    }

    fn wait_for_version(&self, version: &str) {
        let series = &version[..3];
        let phrases = [
            format!("capabilities for version {series}"),
            format!(r#"version","cluster-version":"{series}""#),
        ];
        let has_it = |member| phrases.iter().any(|it| self.count(member, it) > 0);
        self.wait_until(series, || (0..3).all(has_it));
    }

    fn restart(&mut self, member: usize, version: &str) {
        let before = self.count(member, "published");
        self.stop(member);
        self.start(member, version);
        self.wait_for(member, "published", before + 1);
    }

    /// It refuses a change of members until all have been in touch for a while.
    fn change_members(&self, request: &str, body: &str) {
        self.wait_until(request, || {
            let mut stream = TcpStream::connect(("127.0.0.1", self.ports[0][1])).unwrap();
            let head = format!(
                "Content-Type: application/json\r\nContent-Length: {}",
                body.len()
            );
            write!(stream, "{request} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
            std::io::read_to_string(stream).is_ok_and(|it| it.starts_with("HTTP/1.0 20"))
        });
    }

    fn audit(&self, code: i32, profile: &str, members: usize) -> serde_json::Value {
        let logs = Vec::from_iter((0..members).map(|it| format!("n{it}.log"))).join(" ");
        let line = format!("audit --profile {profile} --format json --etcd-logs {logs}");
        self.sandbox.expect(code, &line).json()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        for process in self.processes.iter_mut().flatten() {
            let _ = (process.kill(), process.wait());
        }
    }
}

/// An upgrade that stalls and ends, a refused rollback, and a member that joins and is removed.
fn goes_through_an_upgrade([old, new]: [&str; 2], logger: &'static str, profile: &str) {
    let mut etcd = Etcd::found(old, logger);
    (0..2).for_each(|it| etcd.restart(it, new));
    assert_eq!(etcd.audit(0, profile, 3)["held_by"], json!(["n2"]));
    etcd.restart(2, new);
    etcd.wait_for_version(new);

    etcd.stop(2);
    etcd.start(2, old);
    assert!(!etcd.processes[2].take().unwrap().wait().unwrap().success());
    let before = etcd.count(2, "published");
    etcd.start(2, new);
    etcd.wait_for(2, "published", before + 1);

    etcd.change_members(
        "POST /v2/members",
        &json!({ "peerURLs": [etcd.url(3, 0)] }).to_string(),
    );
    etcd.start(3, new);
    etcd.wait_for(3, "published", 1);
    let log = etcd.sandbox.read("n3.log");
    let (_, id) = (log
        .split_once("starting member ")
        .or(log.split_once(r#""starting local member","local-member-id":""#)))
    .unwrap();
    etcd.change_members(
        &format!(
            "DELETE /v2/members/{}",
            id.split([' ', '"']).next().unwrap()
        ),
        "",
    );
    etcd.wait_for(0, "removed member", 1);

    let report = etcd.audit(0, &format!("{profile} --history-out kept"), 4);
    assert_eq!(report["cluster_version"], format!("{}.0", &new[..3]));
    assert_eq!(
        [&report["held_by"], &report["members"]],
        [&json!([]), &json!(4)]
    );
    for event in ["refused", "expelled", "cluster-version"] {
        assert_says(&etcd.sandbox.read("kept"), &format!(r#""event":"{event}""#));
    }
    assert_says(
        etcd.audit(2, profile, 3)["error"].as_str().unwrap(),
        "whose log is missing",
    );
}

#[test]
#[ignore = "needs etcd"]
fn from_3_2_to_3_3() {
    goes_through_an_upgrade(["3.2.21", "3.3.15"], "", "etcd-3.4");
}

#[test]
#[ignore = "needs etcd"]
fn from_3_3_to_3_4_with_zap() {
    goes_through_an_upgrade(["3.3.15", "3.4.16"], "zap", "etcd-3.4");
}

#[test]
#[ignore = "needs etcd"]
fn from_3_4_with_the_older_logger_to_3_5() {
    goes_through_an_upgrade(["3.4.16", "3.5.16"], "capnslog", "etcd-3.5");
}

#[test]
#[ignore = "needs etcd"]
fn from_3_4_with_zap_to_3_5() {
    goes_through_an_upgrade(["3.4.16", "3.5.16"], "zap", "etcd-3.5");
}
