//! The keys of a spec file: what each means, and what it is set to.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::Spec;
use super::switches::{BumpCounts, BumpGuard, BumpTarget, Check, Granularity, VersionSource};
use crate::version::Series;

/// One key of a spec file.
pub(crate) struct Setting {
    pub(crate) section: &'static str,
    pub(crate) key: &'static str,
    pub(crate) value: Value,
    pub(crate) comment: &'static str,
}

/// Displays as TOML.
#[derive(PartialEq, Eq)]
pub(crate) enum Value {
    Count(usize),
    Switch(bool),
    /// What is chosen, and all that could be.
    Choice(String, Vec<String>),
    List(Vec<String>),
    Bridges(BTreeSet<(Series, Series)>),
}

impl Value {
    /// With no quotes or brackets, as it is typed into a form.
    pub(crate) fn plain(&self) -> String {
        match self {
            Self::Count(_) | Self::Switch(_) => self.to_string(),
            Self::Choice(chosen, _) => chosen.clone(),
            Self::List(items) => items.join(", "),
            Self::Bridges(bridges) => {
                words(bridges.iter().map(|(from, to)| format!("{from} to {to}"))).join(", ")
            }
        }
    }
}

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = match self {
            Self::Count(count) => return count.fmt(formatter),
            Self::Switch(on) => return on.fmt(formatter),
            Self::Choice(chosen, _) => return write!(formatter, "\"{chosen}\""),
            Self::List(items) => words(items.iter().map(|item| format!("\"{item}\""))),
            Self::Bridges(bridges) => words(
                bridges
                    .iter()
                    .map(|(from, to)| format!(r#"{{ from = "{from}", to = "{to}" }}"#)),
            ),
        };
        write!(formatter, "[{}]", items.join(", "))
    }
}

fn words(items: impl IntoIterator<Item: Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

fn choice<T: Display>(chosen: &T, options: &[T]) -> Value {
    Value::Choice(chosen.to_string(), words(options))
}

impl Spec {
    /// Every key outside `[expect]`. The reader accepts exactly these.
    #[rustfmt::skip]
    pub(crate) fn settings(&self) -> Vec<Setting> {
        let in_section = |section| move |key, value, comment| Setting { section, key, value, comment };
        let [cluster, protocol, environment] = ["cluster", "protocol", "environment"].map(in_section);
        vec![
            cluster("members", Value::Count(self.members),
                "How many run at the start, on the bootstrap release."),
            cluster("spares", Value::Count(self.spares),
                "Free slots for joiners. An expelled member's slot is used again."),
            cluster("releases", Value::List(words(&self.releases)),
                "The binaries that anyone may start, at any time."),
            cluster("bootstrap", choice(&self.bootstrap, &self.releases),
                "The first cluster version: one of the releases. Left out, it is the lowest."),
            cluster("bridges", Value::Bridges(self.bridges.clone()),
                r#"Upgrades other than to the next minor: [{ from = "25.5", to = "26.0" }]"#),
            cluster("next-cluster-version-compatible", Value::List(words(&self.flag_series)),
                r#"Series whose binaries offer the flag, to run in a cluster one series newer: ["3.4"]"#),

            protocol("join-check", choice(&self.join_check, Check::FOR_JOINS),
                "When a new member's binary is judged.\n\
                 commit: as its entry is applied | request: before it is proposed | none"),
            protocol("restart-check", choice(&self.restart_check, Check::ALL),
                "When a known member's binary is judged.\n\
                 commit | request | local: against the version on its own disk | none"),
            protocol("upper-bound", Value::Switch(self.upper_bound),
                "Refuse a binary that is more than one series ahead."),
            protocol("skew-check", Value::Switch(self.skew_check),
                "Refuse a binary that would bring a third series into the cluster."),
            protocol("fence-incarnations", Value::Switch(self.fence_incarnations),
                "Refuse a dead process's request once its successor is admitted."),
            protocol("version-source", choice(&self.version_source, VersionSource::ALL),
                "What the governor reads.\n\
                 recorded: the replicated records | polled: the running processes"),
            protocol("bump-guard", choice(&self.bump_guard, BumpGuard::ALL),
                "What protects a bump in flight.\n\
                 commit: it is worked out again when applied | revision: any change voids it | none"),
            protocol("bump-target", choice(&self.bump_target, BumpTarget::ALL),
                "Whose version the cluster takes: lowest | any"),
            protocol("bump-counts", choice(&self.bump_counts, BumpCounts::ALL),
                "Who can hold the version back.\n\
                 retained: down members too | running | all: expelled members too"),
            protocol("granularity", choice(&self.granularity, Granularity::ALL),
                "The smallest difference that moves the version: patch | series"),
            protocol("lowers", Value::Switch(self.lowers),
                "Whether the version can fall to an earlier series."),

            environment("expels", Value::Switch(self.expels),
                "An operator may expel any member but the last."),
            environment("pins", Value::Switch(self.pins),
                "An operator may pin the version, or the series before it, and unpin."),
            environment("leader-changes", Value::Switch(self.leader_changes),
                "A deposed leader's bump may still commit."),
            environment("late-requests", Value::Count(self.late_requests),
                "How many requests of dead processes may be in flight at once."),
        ]
    }
}
