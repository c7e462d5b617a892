//! The subcommands that ask something of a running cluster.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use super::credentials::Credentials;
use super::status_text::render;
use super::terminal::{note, print, print_bytes, read_up_to};
use crate::core::refusal::Reason;
use crate::core::version::Version;
use crate::raft::base::limits::VALUE_BYTES;
use crate::raft::security::credential::expiry_warning;
use crate::raft::{Address, Client, Error, ErrorKind};

#[derive(clap::Args)]
pub(super) struct ClientArgs {
    /// Members to ask, in order: HOST:PORT, or a port on loopback
    #[arg(long, value_name = "ADDR", value_delimiter = ',', default_value = Address::DEFAULT)]
    endpoint: Vec<Address>,
    /// Give up after this long [default: after 10s with no progress]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    credentials: Credentials,
}

impl ClientArgs {
    pub(super) fn client(self) -> Result<Client, Error> {
        let mut client = Client::new(self.endpoint);
        if let Some(timeout) = self.timeout {
            client = client.timeout(timeout);
        }
        if let Some(secret) = self.credentials.secret()? {
            client = client.secret(secret);
        }
        if let Some(tls) = self.credentials.tls()? {
            expiry_warning("this client", tls.expiry()).inspect(|it| note(it));
            client = client.tls(tls);
        }
        Ok(client)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Show the cluster version, who is holding it back, and every member
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skewgate status\n  skewgate status --endpoint 7471,7472 --format json"
)]
pub struct StatusArgs {
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl StatusArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        let status = self.cluster.client()?.status().await?;
        print(match self.format {
            Format::Text => render(&status),
            Format::Json => {
                serde_json::to_string(&status).expect("a status always serialises") + "\n"
            }
        })?;
        status
            .warning
            .map_or(Ok(()), |why| Err(ErrorKind::Unavailable.error(why)))
    }
}

/// Remove a member for good, unless that would lose the quorum
#[derive(clap::Args)]
#[command(after_help = "Example:\n  skewgate expel i3 --endpoint 7471")]
pub struct ExpelArgs {
    /// The member's name
    name: String,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl ExpelArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        self.cluster.client()?.expel(&self.name).await?;
        print(format!("{} is expelled.\n", self.name))
    }
}

/// Set a ceiling on the cluster version
#[derive(clap::Args)]
#[command(after_help = "Example:\n  skewgate pin 24.7.1 --endpoint 7471")]
pub struct PinArgs {
    /// The cluster version, to keep rollback open, or one of the series before, to downgrade
    version: Version,
    /// Take the place of any pin that is set, with no moment between in which the version could rise
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl PinArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        let (client, version) = (self.cluster.client()?, self.version.clone());
        let pinned = match self.replace {
            true => client.replace_pin(version).await,
            false => client.pin(version).await,
        };
        pinned.map_err(|error| match error.to_string() {
            text if text.contains(Reason::AlreadyPinned.name()) => {
                error.kind().error(text + " Add --replace.")
            }
            _ => error,
        })?;
        print(format!("{} is pinned.\n", self.version))
    }
}

/// Clear the pin, so that the cluster version may rise
#[derive(clap::Args)]
#[command(after_help = "Example:\n  skewgate unpin --endpoint 7471")]
pub struct UnpinArgs {
    #[command(flatten)]
    cluster: ClientArgs,
}

impl UnpinArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        self.cluster.client()?.unpin().await?;
        print("Nothing is pinned.\n")
    }
}

/// Set a key in the replicated table
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skewgate put greeting hello\n  skewgate put logo --from-file logo.png"
)]
pub struct PutArgs {
    /// Up to 1,024 bytes of text
    key: String,
    /// Up to 1 MiB
    #[arg(required_unless_present = "from_file", allow_negative_numbers = true)]
    value: Option<OsString>,
    /// Take the value from this file, or from standard input if it is -
    #[arg(long, value_name = "FILE", conflicts_with = "value")]
    from_file: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl PutArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        let value = match self.from_file {
            Some(path) => read_up_to(VALUE_BYTES, &path)?,
            None => self.value.unwrap_or_default().into_encoded_bytes(),
        };
        self.cluster.client()?.put(&self.key, value).await
    }
}

/// Print a key's latest value
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skewgate get greeting\n  skewgate get logo --raw > logo.png")]
pub struct GetArgs {
    /// The key
    key: String,
    /// Print the value's bytes alone, even on a terminal, with no newline after them
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl GetArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        let value = self.cluster.client()?.get(&self.key).await?;
        let mut value = value
            .ok_or_else(|| ErrorKind::Refused.error(format!("{:?} has no value.", self.key)))?;
        if self.raw {
            return print_bytes(value);
        }
        value.push(b'\n');
        if std::io::stdout().is_terminal() {
            print(String::from_utf8_lossy(&value))
        } else {
            print_bytes(value)
        }
    }
}
