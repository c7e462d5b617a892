//! `skewgate node`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::credentials::Credentials;
use crate::core::advice::MUST_DECLARE;
use crate::core::binary::Binary;
use crate::core::refusal::Reason;
use crate::core::version::{Series, Version};
use crate::raft::base::timing::Timing;
use crate::raft::{Address, Config, Error, ErrorKind, RaftLog};
use crate::runtime::migrations::Migrations;

const LOG_VARIABLE: &str = "SKEWGATE_LOG";
/// openraft reports every failed call as an error. The node says once that it has lost touch.
const DEFAULT_LOG: &str = "skewgate_reference=info";

const EXAMPLES: &str = "Examples:
  skewgate bootstrap --name i1 --data-dir i1
  skewgate node --name i1 --data-dir i1 --listen 7471 --binary-version 24.7.1
  skewgate node --name i2 --data-dir i2 --listen 7472 --join 7471 --binary-version 24.7.1

To upgrade a member, stop it and run the same line with another --binary-version.
It exits 4 if it is refused or expelled, and should then not be restarted automatically.
SKEWGATE_LOG sets what is logged, such as skewgate_reference=debug,openraft=warn.";

/// Run a member of a real cluster, until SIGTERM or Ctrl-C
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct NodeArgs {
    /// This member's name, unique in the cluster
    #[arg(long)]
    name: String,
    /// Where it keeps its data: from `skewgate bootstrap` or an earlier start, or new with --join
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
    /// Where to listen: HOST:PORT, or a port on loopback. Any other host needs TLS
    #[arg(long, value_name = "ADDR", default_value = Address::DEFAULT)]
    listen: Address,
    /// Where other members reach this one, if not where it listens
    #[arg(long, value_name = "ADDR")]
    advertise: Option<Address>,
    /// If the directory is new, join the cluster that these members are in
    #[arg(long, value_name = "ADDR", value_delimiter = ',', value_parser = parse_optional)]
    join: Vec<OptionalAddress>,
    /// How long a first start waits for one of them to answer
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    join_timeout: Duration,
    /// The version that this process stands for
    #[arg(long, value_name = "VERSION")]
    binary_version: Version,
    /// Ask to run in a cluster one series newer. The cluster version then falls to this one
    #[arg(long)]
    next_cluster_version_compatible: bool,
    /// A series that this version's follows, as 26.0 might follow 25.5. May be repeated
    #[arg(long, value_name = "SERIES", value_delimiter = ',')]
    upgrade_from: Vec<Series>,
    /// As --upgrade-from, for an earlier series than this version's: 25.5:26.0. May be repeated
    #[arg(long, value_name = "FROM:TO", value_parser = parse_bridge)]
    past_bridge: Vec<(Series, Series)>,
    /// A series that rewrites the table once the cluster version reaches it. Nothing older can then
    /// start or be pinned. May be repeated
    #[arg(long, value_name = "SERIES", value_delimiter = ',')]
    migration: Vec<Series>,
    /// Append what the cluster does to this file, for `skewgate audit`
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// How often a leader calls its followers
    #[arg(long, value_name = "TIME", default_value_t = Timing::DEFAULT.heartbeat.into())]
    heartbeat_interval: humantime::Duration,
    /// The shortest wait before an election, from which the other waits follow
    #[arg(long, value_name = "TIME", default_value_t = Timing::DEFAULT.election.into())]
    election_timeout: humantime::Duration,
    #[command(flatten)]
    credentials: Credentials,
}

/// A service file passes `--join` even to a founder, which has nobody to join.
type OptionalAddress = Option<Address>;

fn parse_optional(text: &str) -> Result<OptionalAddress, Error> {
    (!text.trim().is_empty()).then(|| text.parse()).transpose()
}

fn parse_bridge(text: &str) -> Result<(Series, Series), Box<dyn std::error::Error + Send + Sync>> {
    let (from, to) = text
        .split_once(':')
        .ok_or("write two series, such as 25.5:26.0")?;
    Ok((from.parse()?, to.parse()?))
}

impl NodeArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        self.live().await.map_err(in_terms_of_flags)
    }

    async fn live(self) -> Result<(), Error> {
        start_logging()?;
        let migrating = self.migration.clone();
        let config = self.config()?;
        #[cfg(unix)]
        raise_descriptor_limit();
        let mut signal = std::pin::pin!(signal()?);
        let log = tokio::select! {
            log = RaftLog::open(config) => log?,
            () = &mut signal => return Ok(()),
        };
        let life = async {
            let gate = log.admit().await?;
            let add = |all: Migrations, series| {
                let log = log.clone();
                all.with(series, move |attempt| {
                    let log = log.clone();
                    async move { Ok(log.rewrite_table(&attempt).await?) }
                })
            };
            let migrations = migrating.into_iter().fold(Migrations::new(), add);
            // The log knows more of why it ended.
            drop(migrations.run(log.clone(), gate).await);
            Err(log.stopped().await)
        };
        tokio::select! {
            result = life => return result,
            () = signal => log.shut_down().await,
        }
        match log.stopped().await {
            reason if reason.kind() == ErrorKind::Stopped => {
                tracing::info!("stopped");
                Ok(())
            }
            reason => Err(reason),
        }
    }

    fn config(self) -> Result<Config, Error> {
        let own = self.binary_version.series();
        let bridges = self.upgrade_from.iter().map(|from| (*from, own));
        let binary = Binary::new(self.binary_version)
            .next_cluster_version_compatible(self.next_cluster_version_compatible);
        let binary = bridges
            .chain(self.past_bridge)
            .try_fold(binary, |binary, (from, to)| binary.with_bridge(from, to));
        let binary = binary.map_err(|error| ErrorKind::Invalid.error(error))?;
        let binary = self
            .migration
            .into_iter()
            .try_fold(binary, Binary::with_migration);
        let binary = binary.map_err(|error| ErrorKind::Invalid.error(error))?;
        let mut config = Config::new(self.name, self.data_dir, binary)
            .listen(self.listen)
            .join(self.join.into_iter().flatten())
            .join_timeout(self.join_timeout)
            .heartbeat_interval(*self.heartbeat_interval)
            .election_timeout(*self.election_timeout);
        if let Some(tls) = self.credentials.tls()? {
            config = config.tls(tls);
        }
        if let Some(path) = self.history {
            config = config.history(path);
        }
        if let Some(address) = self.advertise {
            config = config.advertise(address);
        }
        if let Some(secret) = self.credentials.secret()? {
            config = config.secret(secret);
        }
        Ok(config)
    }
}

/// The registry's refusals are worded for any embedder.
fn in_terms_of_flags(error: Error) -> Error {
    const FLAG: &str = "next-cluster-version-compatible";
    let Some(refusal) = error.refusal() else {
        return error;
    };
    let text = error.to_string().replace(FLAG, &format!("--{FLAG}"));
    let hint = match refusal.reason() {
        Reason::NameTaken => " If this is that member, --data-dir does not name its directory.",
        Reason::LacksMigration => " Declare it with --migration.",
        _ if text.contains(MUST_DECLARE) => " Declare it with --upgrade-from.",
        _ => "",
    };
    error.kind().error(text + hint)
}

/// The soft limit is low only for programs that use `select`. If it stays, fewer clients are served.
#[cfg(unix)]
fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    );
}

fn start_logging() -> Result<(), Error> {
    let wanted = std::env::var(LOG_VARIABLE).ok().filter(|it| !it.is_empty());
    let filter: Targets = wanted.as_deref().unwrap_or(DEFAULT_LOG).parse().map_err(|error| {
        ErrorKind::Invalid.error(format!("{LOG_VARIABLE} cannot be read: {error}. Write a level, or a list such as {DEFAULT_LOG},openraft=warn."))
    })?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(wanted.is_some())
        // Its complaint of a closed standard error would go there too, and panic.
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
    Ok(())
}

/// Signals are caught from this call on, not only once the future is polled.
pub(super) fn signal() -> Result<impl Future<Output = ()>, Error> {
    catch_signals()
        .map_err(|error| ErrorKind::Failed.error(format!("cannot watch for signals: {error}.")))
}

#[cfg(unix)]
fn catch_signals() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn catch_signals() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
