//! What every member logs and counts of the gate's commands: what happened, at whose word, and why.

use crate::core::command::{Command, Outcome};
use crate::core::migration::{Lease, Progress};
use crate::core::registry::Registry;
use crate::raft::report::metrics::Counters;

pub(in crate::raft) struct Event {
    command: &'static str,
    outcome: &'static str,
    news: Option<String>,
    /// What it adds to the member's history.
    pub(in crate::raft) lines: Vec<serde_json::Value>,
}

pub(in crate::raft) fn name_in(registry: &Registry, id: u64) -> String {
    match registry.record(id) {
        Some(record) => record.identity.name.clone(),
        None => format!("member {id}"),
    }
}

impl Event {
    /// `registry` is as `command` left it.
    pub(in crate::raft) fn new(
        registry: &Registry,
        by: u64,
        command: &Command,
        outcome: &Outcome,
    ) -> Self {
        let lines = crate::raft::report::journal::events(registry, command, outcome);
        let through = format!("asked through {}", name_in(registry, by));
        let migration = |command, lease: &Lease, news: &str| {
            let what = format!("the migration to {}", lease.series());
            let on = format!("on {}", name_in(registry, lease.member()));
            (
                command,
                format!("{what} {on}"),
                format!("{what} {news} {on}"),
            )
        };
        let (command, request, news) = match command {
            Command::AtPinRevision(_, command) => return Self::new(registry, by, command, outcome),
            Command::Bootstrap(_) => ("bootstrap", "the founding".to_owned(), bump(registry)),
            Command::Advance => ("advance", "the bump".to_owned(), bump(registry)),
            Command::Register(it) => (
                "register",
                format!("the start of {}", it.identity),
                format!("{} has registered {}", it.identity, it.binary),
            ),
            Command::Expel(id) => {
                let name = name_in(registry, *id);
                let request = format!("the expel of {name}, {through},");
                (
                    "expel",
                    request,
                    format!("{name} is expelled, as {through}"),
                )
            }
            Command::Pin(version) => (
                "pin",
                format!("the pin of {version}, {through},"),
                format!("{version} is pinned, as {through}"),
            ),
            Command::ReplacePin { from, to } => (
                "replace-pin",
                format!("the pin of {to}, {through},"),
                format!("{to} is pinned in place of {from}, as {through}"),
            ),
            Command::Unpin => (
                "unpin",
                format!("the unpin, {through},"),
                format!("the pin is cleared, as {through}"),
            ),
            Command::BeginMigration(lease) => migration("begin-migration", lease, "is run"),
            Command::FinishMigration(lease) => migration("finish-migration", lease, "is finished"),
            Command::ReportMigration(
                lease,
                Progress {
                    done, total, error, ..
                },
            ) => {
                let news = match error {
                    Some(error) => format!("has failed with {error:?}, and is tried again"),
                    None => format!("is at {done} of {total}"),
                };
                migration("report-migration", lease, &news)
            }
        };
        let (outcome, news) = match outcome {
            Outcome::Changed => ("changed", Some(news)),
            Outcome::Unchanged => ("unchanged", None),
            Outcome::Refused(refusal) => ("refused", Some(format!("{request} is {refusal}"))),
        };
        Self {
            command,
            outcome,
            news,
            lines,
        }
    }

    pub(in crate::raft) fn report(self, counters: &Counters) {
        let labels = [("command", self.command), ("outcome", self.outcome)];
        counters.commands.get_or_create(&labels).inc();
        if let Some(news) = self.news {
            tracing::info!("{news}");
        }
    }
}

fn bump(registry: &Registry) -> String {
    let version = registry.cluster_version();
    let cause = match registry
        .retained()
        .find(|it| Some(it.binary.version()) == version)
    {
        _ if registry.pin() == version => "that is pinned".to_owned(),
        Some(lowest) => format!(
            "the lowest member, {}, has {}",
            lowest.identity, lowest.binary
        ),
        None => "it was founded there".to_owned(),
    };
    let version = version.map(ToString::to_string).unwrap_or_default();
    format!("the cluster version is {version}, since {cause}")
}
