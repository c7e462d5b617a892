//! One `mongod`: its process, and the commands that it answers over a direct connection.

use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use mongodb::Client;
use mongodb::bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, ServerAddress};
use tokio::runtime::{self, Runtime};

use super::executables::Executable;
use crate::target::TargetError;
use crate::targets::port::Port;
use crate::targets::server::Server;

/// Longer than any command takes, even on a busy machine.
const LONGEST_COMMAND: Duration = Duration::from_secs(25);

/// The driver is async, and keeps tasks of its own between calls.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    runtime.expect("a thread can be started")
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Primary,
    Secondary,
    /// It is starting or recovering, or has no configuration that names it.
    NotServing,
}

pub(super) struct Member {
    pub(super) name: String,
    port: Port,
    pub(super) server: Option<Server>,
    /// Made anew for each process, once that listens.
    client: Option<Client>,
    /// Of the executable that it last started.
    pub(super) major: u64,
    pub(super) is_expelled: bool,
}

impl Member {
    pub(super) fn new(name: &str) -> Result<Self, TargetError> {
        Ok(Self {
            name: name.to_owned(),
            port: Port::reserve()?,
            server: None,
            client: None,
            major: 0,
            is_expelled: false,
        })
    }

    pub(super) fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port.number)
    }

    pub(super) fn spawn(
        &mut self,
        executable: &Executable,
        directory: &Path,
    ) -> Result<(), TargetError> {
        let data = directory.join(&self.name);
        std::fs::create_dir_all(&data)?;
        let mut command = Command::new(&executable.path);
        command
            .args([
                "--replSet=skewgate",
                "--bind_ip=127.0.0.1",
                "--nounixsocket",
            ])
            .arg(format!("--port={}", self.port.number))
            .args(["--wiredTigerCacheSizeGB=0.25", "--oplogSize=16"])
            .args([
                "--setParameter",
                "shutdownTimeoutMillisForSignaledShutdown=0",
            ])
            .args(["--setParameter", "numInitialSyncAttempts=1"])
            .args(["--setParameter", "diagnosticDataCollectionEnabled=false"])
            .arg("--dbpath")
            .arg(data);
        self.major = executable.major;
        self.disconnect();
        self.server = Some(Server::spawn(&self.name, directory, &mut command)?);
        Ok(())
    }

    pub(super) fn is_alive(&mut self) -> bool {
        self.server.as_mut().is_some_and(Server::is_alive)
    }

    /// Takes its process, to be stopped. The driver would go on calling a port that is no longer its.
    pub(super) fn let_go(&mut self) -> Option<Server> {
        self.disconnect();
        self.server.take()
    }

    fn disconnect(&mut self) {
        if let Some(client) = self.client.take() {
            RUNTIME.block_on(async { client.shutdown().immediate(true).await });
        }
    }

    /// Runs a command on the `admin` database.
    pub(super) fn call(&mut self, command: Document) -> Result<Document, TargetError> {
        let _context = RUNTIME.enter();
        let client = match &mut self.client {
            Some(client) => client,
            none => {
                // The driver would wait half a second before it tried again.
                TcpStream::connect((Ipv4Addr::LOCALHOST, self.port.number))?;
                let (host, port) = (Ipv4Addr::LOCALHOST.to_string(), Some(self.port.number));
                let options = ClientOptions::builder()
                    .hosts(vec![ServerAddress::Tcp { host, port }])
                    .direct_connection(true)
                    .server_selection_timeout(Duration::from_secs(1));
                none.insert(Client::with_options(options.build())?)
            }
        };
        let database = client.database("admin");
        let call =
            async { tokio::time::timeout(LONGEST_COMMAND, database.run_command(command)).await };
        let reply = RUNTIME.block_on(call)??;
        match reply.get("writeConcernError") {
            Some(error) => {
                Err(format!("{} could not replicate a write: {error}", self.name).into())
            }
            None => Ok(reply),
        }
    }

    pub(super) fn role(&mut self) -> Result<Role, TargetError> {
        let hello = self.call(doc! { "hello": 1 })?;
        let is = |key| hello.get_bool(key).unwrap_or(false);
        Ok(match () {
            () if is("isWritablePrimary") => Role::Primary,
            () if is("secondary") => Role::Secondary,
            () => Role::NotServing,
        })
    }

    pub(super) fn serves(&mut self) -> bool {
        matches!(self.role(), Ok(Role::Primary | Role::Secondary))
    }

    /// Whether it has given up on catching up, which puts it into maintenance.
    pub(super) fn is_too_stale(&mut self) -> bool {
        let status = self.call(doc! { "replSetGetStatus": 1 });
        status.is_ok_and(|it| it.get_bool("tooStale").unwrap_or(false))
    }

    /// Its own feature compatibility version, unless that is between two.
    pub(super) fn sees(&mut self) -> Result<String, TargetError> {
        let reply = self.call(doc! { "getParameter": 1, "featureCompatibilityVersion": 1 })?;
        let state = reply.get_document("featureCompatibilityVersion")?;
        match state.contains_key("targetVersion") {
            true => Err(format!("{} is between two versions: {state}", self.name).into()),
            false => Ok(state.get_str("version")?.to_owned()),
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.disconnect();
    }
}

/// The code and the message with which a server turned a command down, if that is what `error` is.
pub(super) fn rejection(error: &TargetError) -> Option<(i32, &str)> {
    match &*error.downcast_ref::<mongodb::error::Error>()?.kind {
        ErrorKind::Command(it) => Some((it.code, &it.message)),
        _ => None,
    }
}
