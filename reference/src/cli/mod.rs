//! The `node` subcommand, and those that talk to a node.
//!
//! This serves the `skewgate` binary. It is not part of the library's stable interface.

mod backup;
mod bootstrap;
mod certs;
mod credentials;
mod node;
mod plain_text;
mod requests;
mod status_text;
mod terminal;

use std::process::ExitCode;

use self::backup::{BackupArgs, RestoreArgs};
use self::bootstrap::BootstrapArgs;
use self::certs::CertsArgs;
use self::node::NodeArgs;
use self::requests::{ExpelArgs, GetArgs, PinArgs, PutArgs, StatusArgs, UnpinArgs};
use self::terminal::conclude;

/// The subcommands that run or operate a real cluster.
#[derive(clap::Subcommand)]
#[expect(missing_docs, reason = "each variant's help is on its arguments")]
pub enum ClusterCommand {
    Bootstrap(BootstrapArgs),
    Certs(CertsArgs),
    Node(Box<NodeArgs>),
    Status(StatusArgs),
    Expel(ExpelArgs),
    Pin(PinArgs),
    Unpin(UnpinArgs),
    Put(PutArgs),
    Get(GetArgs),
    Backup(BackupArgs),
    Restore(RestoreArgs),
}

impl ClusterCommand {
    /// Runs it to its end, and prints any error.
    pub fn run(self) -> ExitCode {
        let is_node = matches!(self, Self::Node(_));
        let work = async {
            match self {
                Self::Bootstrap(command) => command.run(),
                Self::Certs(command) => command.run(),
                Self::Node(command) => command.run().await,
                Self::Status(command) => command.run().await,
                Self::Expel(command) => command.run().await,
                Self::Pin(command) => command.run().await,
                Self::Unpin(command) => command.run().await,
                Self::Put(command) => command.run().await,
                Self::Get(command) => command.run().await,
                Self::Backup(command) => command.run().await,
                Self::Restore(command) => command.run(),
            }
        };
        conclude(work, is_node)
    }
}
