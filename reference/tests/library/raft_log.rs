//! The Raft log as an embedder uses it, and a directory that an earlier release stored.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use skewgate_reference::raft::testing::{Host, Listener, Stream};
use skewgate_reference::raft::{Config, ErrorKind, RaftLog};
use skewgate_reference::{Command, Log, Migrations, Reason, Series, submit};
use tokio::net::TcpListener;

fn config(name: &str, directory: &Path, binary: &str) -> Config {
    Config::new(name, directory.join(name), binary.parse().unwrap()).listen("0".parse().unwrap())
}

#[tokio::test]
async fn members_in_one_process_gate_a_feature_and_free_what_they_held() {
    let directory = tempfile::tempdir().unwrap();
    RaftLog::bootstrap("i1", directory.path().join("i1")).unwrap();
    let founder = || RaftLog::open(config("i1", directory.path(), "24.7.1"));
    let old = founder().await.unwrap();
    old.admit().await.unwrap();
    assert_eq!(founder().await.unwrap_err().kind(), ErrorKind::Directory);

    let joiner = config("i2", directory.path(), "24.8.1").join([old.address().clone()]);
    let new = RaftLog::open(joiner).await.unwrap();
    let (gate, feature) = (new.admit().await.unwrap(), "24.8".parse().unwrap());
    assert!(!gate.is_active(&feature));

    let id = gate.held_by()[0].identity.id;
    submit(&new, Command::Expel(id)).await.unwrap();
    gate.wait_until_active(&feature).await.unwrap();
    for error in [old.stopped().await, founder().await.unwrap_err()] {
        assert_eq!(error.refusal().unwrap().reason(), Reason::Expelled);
    }

    new.shut_down().await;
    assert_eq!(new.stopped().await.kind(), ErrorKind::Stopped);
    assert_eq!(
        new.get("key").await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
}

/// Calls nobody, since the addresses in a stored directory are not this test's.
#[derive(Debug)]
struct Unplugged;

impl Host for Unplugged {
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(async move { Ok(Box::new(TcpListener::bind(address).await?) as _) })
    }

    fn connect(&self, _: String) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(async { Err(io::ErrorKind::ConnectionRefused.into()) })
    }

    fn database(
        &self,
        builder: &redb::Builder,
        file: File,
    ) -> Result<redb::Database, redb::DatabaseError> {
        builder.create_with_backend(redb::backends::FileBackend::new(file))
    }

    fn disk_blocks(&self) -> bool {
        true
    }

    fn random(&self) -> u64 {
        0
    }
}

/// A copy of a stored directory, whose member was killed. So the last write is only in the log.
fn stored(name: &str) -> tempfile::TempDir {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name);
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("i1")).unwrap();
    for file in stored.read_dir().unwrap().map(Result::unwrap) {
        fs::copy(
            file.path(),
            directory.path().join("i1").join(file.file_name()),
        )
        .unwrap();
    }
    directory
}

#[tokio::test]
async fn a_directory_of_b8ef923_opens_whole_and_so_does_a_backup_of_it() {
    let directory = stored("b8ef923-directory");
    let [old, backup, new] = ["i1", "backup", "r1"].map(|it| directory.path().join(it));
    RaftLog::back_up(old, &backup, |_, _| {}).unwrap();
    RaftLog::restore(&backup, "r1", new).unwrap();
    let series = Series::new(1, 1);
    let migrations = Migrations::new().with(series, |_| async { Ok(()) });
    for name in ["i1", "r1"] {
        let binary = migrations.declare("1.1.0".parse().unwrap()).unwrap();
        let config = Config::new(name, directory.path().join(name), binary);
        let config = config
            .listen("0".parse().unwrap())
            .on_host(Arc::new(Unplugged));
        let log = RaftLog::open(config).await.unwrap();
        assert!(log.admit().await.unwrap().is_migrated(series));
        for (key, value) in [
            ("greeting", "hello"),
            ("first", "synced"),
            ("last", "unsynced"),
        ] {
            assert_eq!(log.get(key).await.unwrap(), Some(value.into()));
        }
        let registry = log.registry().borrow().clone();
        assert_eq!(registry.pin().unwrap().to_string(), "1.1.0");
        assert_eq!(
            (registry.floor(), registry.data_format()),
            (Some(series), Some(series))
        );
        assert!(registry.records().any(|it| it.expelled));
        log.shut_down().await;
    }
}

#[tokio::test]
async fn a_directory_of_28e879e_opens_whole() {
    let directory = stored("format-1-directory");
    let config = config("i1", directory.path(), "26.0.0");
    let log = RaftLog::open(config.on_host(Arc::new(Unplugged)))
        .await
        .unwrap();

    // Only the stored bridge admits this binary, and only the stored pin holds the version.
    let gate = log.admit().await.unwrap();
    for (key, value) in [
        ("greeting", &b"hello"[..]),
        ("ключ", b"\0\xff"),
        ("last", b"unsynced"),
    ] {
        assert_eq!(log.get(key).await.unwrap().as_deref(), Some(value));
    }
    assert_eq!(gate.cluster_version().to_string(), "25.5.9");
    let registry = log.registry().borrow().clone();
    let expelled = registry.records().find(|it| it.expelled).unwrap();
    assert_eq!(expelled.binary.version().to_string(), "26.0.0-rc1");
    log.shut_down().await;
}
