//! A cluster of child processes, which end with it.

mod files;
mod network;
mod questions;
mod writers;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use skewgate_reference::raft::{Client, Status};
use tokio::runtime::Runtime;

pub use self::network::{Call, Port, Proxy, http, ten_ports};
pub use self::writers::Writers;
use crate::common::Sandbox;

pub const OLD: &str = "24.7.1";
pub const NEW: &str = "24.8.1";
pub const FLAG: &str = "--next-cluster-version-compatible";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "expected {phrase:?} in:\n{text}");
}

pub fn client_of(ports: impl IntoIterator<Item = u16>) -> Client {
    Client::new(ports.into_iter().map(|it| it.to_string().parse().unwrap()))
}

pub fn version_of(status: &Status) -> String {
    status.cluster_version.as_ref().unwrap().to_string()
}

/// A command line, less its binary, and the process that is running it.
pub struct Seat {
    pub name: String,
    pub data_dir: String,
    pub port: Port,
    /// With none, it is a founder, whose directory is bootstrapped if it is missing.
    pub flags: String,
    /// Shell commands that end by running `skewgate`, or another binary in its place.
    pub launcher: String,
    pub proxy: Option<Proxy>,
    process: Option<Child>,
    starts: usize,
}

/// Seats are known by a label, which is also the member's name and directory unless changed.
pub struct Cluster {
    pub sandbox: Sandbox,
    seats: BTreeMap<String, Seat>,
    is_proxied: bool,
}

impl Cluster {
    pub fn empty() -> Self {
        Self {
            sandbox: Sandbox::new(),
            seats: BTreeMap::new(),
            is_proxied: false,
        }
    }

    /// Members `i1`, `i2` and so on, serving and with their votes. `i1` leads.
    pub fn of(binaries: &[&str]) -> Self {
        Self::empty().filled(binaries)
    }

    /// As [`Self::of`], with members reaching each other through proxies.
    pub fn proxied(binaries: &[&str]) -> Self {
        let mut cluster = Self::empty();
        cluster.is_proxied = true;
        cluster.filled(binaries)
    }

    fn filled(mut self, binaries: &[&str]) -> Self {
        for (index, binary) in binaries.iter().enumerate() {
            self.start(&format!("i{}", index + 1), binary);
        }
        self.wait_for_voters(binaries.len().min(5));
        self
    }

    /// A new seat joins those that are running, or else bootstraps.
    pub fn seat(&mut self, label: &str) -> &mut Seat {
        let running: Vec<_> = self.ports().iter().map(u16::to_string).collect();
        self.seats.entry(label.to_owned()).or_insert_with(|| {
            let port = Port::reserve().unwrap();
            Seat {
                name: label.to_owned(),
                data_dir: label.to_owned(),
                proxy: self.is_proxied.then(|| Proxy::to(port.number)),
                port,
                flags: match running.join(",") {
                    none if none.is_empty() => none,
                    ports => format!("--join {ports}"),
                },
                launcher: "exec skewgate".to_owned(),
                process: None,
                starts: 0,
            }
        })
    }

    pub fn port(&self, label: &str) -> u16 {
        self.seats[label].port.number
    }

    pub fn proxy(&self, label: &str) -> &Proxy {
        self.seats[label].proxy.as_ref().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path().join(name)
    }

    fn ports(&self) -> Vec<u16> {
        let running = self.seats.values().filter(|it| it.process.is_some());
        running.map(|it| it.port.number).collect()
    }

    /// `binary` is a version, and any more flags.
    pub fn spawn(&mut self, label: &str, binary: &str) {
        let seat = self.seat(label);
        assert!(seat.process.is_none(), "{label} is running");
        seat.starts += 1;
        let mut line = format!(
            "{} node --name {} --data-dir {} --listen {} {} --binary-version {binary}",
            seat.launcher, seat.name, seat.data_dir, seat.port.number, seat.flags
        );
        if let Some(proxy) = &seat.proxy {
            line += &format!(" --advertise {}", proxy.port);
        }
        let seat = &self.seats[label];
        if seat.flags.is_empty() && !self.path(&seat.data_dir).exists() {
            let line = format!(
                "bootstrap --name {} --data-dir {}",
                seat.name, seat.data_dir
            );
            self.sandbox.expect(0, &line);
        }
        let log = File::create(self.log_path(label, self.seats[label].starts)).unwrap();
        let process = self.sandbox.shell(&line).stderr(log).spawn().unwrap();
        self.seat(label).process = Some(process);
    }

    #[track_caller]
    pub fn start(&mut self, label: &str, binary: &str) {
        self.spawn(label, binary);
        assert!(self.is_admitted(label), "{label} exited");
    }

    /// Waits until it serves, or exits.
    #[track_caller]
    pub fn is_admitted(&mut self, label: &str) -> bool {
        wait_for(&format!("{label} to serve or exit"), || {
            if self.has_exited(label) {
                return Some(false);
            }
            self.log(label)
                .contains(" admitted member=")
                .then_some(true)
        })
    }

    /// Starts a process that must exit with `code` and never serve, and returns its error.
    #[track_caller]
    pub fn refused(&mut self, code: i32, label: &str, binary: &str) -> String {
        self.spawn(label, binary);
        assert!(!self.is_admitted(label), "{label} was admitted");
        self.exit(code, label)
    }

    pub fn has_exited(&mut self, label: &str) -> bool {
        let process = self.seat(label).process.as_mut();
        process.is_none_or(|it| it.try_wait().unwrap().is_some())
    }

    /// Waits for it to exit with `code`, and returns its last line.
    #[track_caller]
    pub fn exit(&mut self, code: i32, label: &str) -> String {
        wait_for(&format!("{label} to exit"), || {
            self.has_exited(label).then_some(())
        });
        let status = self.seat(label).process.take().unwrap().wait().unwrap();
        assert_eq!(status.code(), Some(code), "{label}");
        self.log(label).lines().last().unwrap_or("").to_owned()
    }

    pub fn process_id(&self, label: &str) -> Pid {
        Pid::from_child(self.seats[label].process.as_ref().unwrap())
    }

    pub fn signal(&self, label: &str, signal: Signal) {
        let id = self.process_id(label);
        kill_process(id, signal).unwrap();
        if signal == Signal::STOP {
            waitpid(Some(id), WaitOptions::UNTRACED).unwrap();
        }
    }

    #[track_caller]
    pub fn stop(&mut self, label: &str) {
        self.signal(label, Signal::TERM);
        self.exit(0, label);
    }

    pub fn kill(&mut self, label: &str) {
        if let Some(mut process) = self.seat(label).process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    #[track_caller]
    pub fn restart(&mut self, label: &str, binary: &str) {
        self.stop(label);
        self.start(label, binary);
    }

    fn log_path(&self, label: &str, start: usize) -> PathBuf {
        self.path(&format!("{label}.{start}.log"))
    }

    /// What its latest process has logged.
    pub fn log(&self, label: &str) -> String {
        fs::read_to_string(self.log_path(label, self.seats[label].starts)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, label: &str, phrase: &str) {
        wait_for(phrase, || self.log(label).contains(phrase).then_some(()));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for label in self.seats.keys().cloned().collect::<Vec<_>>() {
            self.kill(&label);
            if std::thread::panicking() {
                for start in 1..=self.seats[&label].starts {
                    let log = fs::read_to_string(self.log_path(&label, start));
                    eprintln!("--- {label}, start {start}\n{}", log.unwrap_or_default());
                }
            }
        }
    }
}
