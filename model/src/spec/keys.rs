//! The one table of a spec's keys. It drives reading, writing, links, the explorer's form and the
//! tests' generators, so a new key needs a row here and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::Entry;
use super::kinds::{Choice, KeyValue, Lag, Lowers, Pins, Wakes, Window};
use super::releases::{Bootstrap, Provenance};
use super::value::Value;
use super::{Expectation, Founder, Profile, Task};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::version::{Series, Version};

/// One key of a spec file, outside `[expect]`.
pub(crate) struct Key {
    pub(crate) section: &'static str,
    /// In links and forms. It begins with the section, where another section could have it too.
    pub(crate) name: &'static str,
    pub(crate) topic: Topic,
    comment: &'static [&'static str],
    pub(crate) value: fn(&Spec) -> Value,
    pub(super) read: fn(&mut Spec, &Entry) -> Result<(), InputError>,
}

impl Key {
    /// Its name under its section's heading.
    pub(crate) fn in_file(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |it| it.1)
    }

    /// Whether it says how the system works, and not what is tried on it.
    pub(crate) fn is_of_design(&self) -> bool {
        self.section == "protocol" || self.topic == Topic::Workers
    }

    pub(crate) fn is_of_rollout(&self) -> bool {
        self.topic == Topic::Rollout
    }

    /// What it means, in a few lines.
    pub(crate) fn comment(&self) -> String {
        let lines: Vec<_> = self.comment.iter().map(|it| it.trim()).collect();
        lines.join("\n")
    }
}

/// What part of a system a key is about. The explorer's form is in this order.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub(crate) enum Topic {
    Rollout,
    Starts,
    Bumps,
    Data,
    Workers,
    Releases,
    Cluster,
    Faults,
}

/// A row is its comment for users, its name, its topic, its field, and its value in the reference design.
macro_rules! keys {
    ($([$section:ident] $(
        $(#[doc = $comment:literal])+
        $name:literal $topic:ident $field:ident: $type:ty = $reference:expr;
    )+)+) => {
        /// A valid description of a cluster, a design and its faults. `docs/specs.md` lists the
        /// keys.
        ///
        /// ```
        /// use skewgate_model::Spec;
        ///
        /// let spec: Spec = "[protocol]\nbump-guard = \"none\"".parse()?;
        /// assert_eq!(spec.members(), 3);
        /// # Ok::<(), skewgate_model::InputError>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Spec {
            pub(crate) profile: Profile,
            $($(pub(crate) $field: $type,)+)+
            pub(crate) expect: BTreeMap<Property, Expectation>,
            pub(crate) names_releases: Provenance,
        }

        impl Spec {
            pub(super) fn reference() -> Self {
                Self {
                    profile: Profile::Reference,
                    $($($field: $reference,)+)+
                    expect: BTreeMap::new(),
                    names_releases: Provenance(false),
                }
            }
        }

        /// They are read in this order, so a key may depend on those above it.
        pub(crate) const KEYS: &[Key] = &[$($(Key {
            section: stringify!($section),
            name: $name,
            topic: Topic::$topic,
            comment: &[$($comment),+],
            value: |spec| spec.$field.value(spec),
            read: |spec, entry| {
                spec.$field = KeyValue::read(entry, spec)?;
                Ok(())
            },
        },)+)+];
    };
}

keys! {
    [cluster]
    /// How many members that vote run at the start, on the bootstrap release.
    "members" Cluster members: usize = 3;
    /// Free slots for joiners. An expelled member's slot is used again.
    "spares" Cluster spares: usize = 1;
    /// The system's own word for a member that votes, such as "controller".
    "called" Cluster called: String = String::new();
    /// What stories call the members, the spares, and then the workers and theirs.
    /// Left out, they are i1, i2 and so on.
    "names" Cluster names: Vec<String> = Vec::new();
    /// How releases are named.
    /// semver: major.minor.patch | listed: any names, oldest first, each a series of its own
    "numbering" Releases numbering: Numbering = Numbering::Semver;
    /// The binaries that anyone may start, at any time.
    "releases" Releases releases: Vec<Version> = ["24.7.1", "24.8.1", "24.9.1"].map(release).into();
    /// The first cluster version: one of the releases. Left out, it is the lowest.
    "bootstrap" Releases bootstrap: Bootstrap = Bootstrap::lowest(release("24.7.1"));
    /// Upgrades other than to the next minor: [{ from = "25.5", to = "26.0" }]
    "bridges" Releases bridges: BTreeSet<(Series, Series)> = BTreeSet::new();
    /// Series whose binaries offer the flag, to run in a cluster one series newer: ["3.4"]
    "next-cluster-version-compatible" Releases flag_series: BTreeSet<Series> = BTreeSet::new();
    /// Series that rewrite the shared data once the cluster version reaches them: ["24.8"]
    "migrations" Data migrations: BTreeSet<Series> = BTreeSet::new();

    [protocol]
    /// How many series ahead of the cluster version a binary may be: 1, 2, ... | any
    "window" Releases window: Window = Window::Series(1);
    /// When a new member's binary is judged.
    /// commit: as its entry is applied | request: before it is proposed | none
    "join-check" Starts join_check: JoinCheck = JoinCheck::Commit;
    /// When a known member's binary is judged.
    /// commit | request | local: against the version on its own disk | none
    "restart-check" Starts restart_check: Check = Check::Commit;
    /// Refuse a binary that is ahead of the window.
    "upper-bound" Starts upper_bound: bool = true;
    /// Refuse a binary that is further from another member's than the window is wide.
    "skew-check" Starts skew_check: bool = true;
    /// Refuse a dead process's request once its successor is admitted.
    "fence-incarnations" Starts fence_incarnations: bool = true;
    /// What the governor reads.
    /// recorded: the replicated records | polled: the running processes
    "version-source" Bumps version_source: VersionSource = VersionSource::Recorded;
    /// What protects a bump in flight.
    /// commit: it is worked out again when applied | revision: any change voids it | none
    "bump-guard" Bumps bump_guard: BumpGuard = BumpGuard::Commit;
    /// Which version the cluster takes.
    /// lowest: the lowest member's | any: any member's | chosen: what an operator asks for
    /// unanimous: the lowest member's, once all are of one series
    "bump-target" Bumps bump_target: BumpTarget = BumpTarget::Lowest;
    /// Who can hold the version back.
    /// retained: down members too | running | all: expelled members too
    /// leader: any one running member | quorum: any running majority
    "bump-counts" Bumps bump_counts: BumpCounts = BumpCounts::Retained;
    /// What makes the governor look, if it sleeps in between.
    /// always | a list of: register, stop, expel, pin, leader-change
    "bump-wakes" Bumps bump_wakes: Wakes = Wakes::Always;
    /// The smallest difference that moves the version: patch | series
    "granularity" Bumps granularity: Granularity = Granularity::Patch;
    /// Whether the version can fall to an earlier series: true | false | pinned: only to the pin's
    "lowers" Bumps lowers: Lowers = Lowers::Always;
    /// A bump has two phases: its target is on every member's disk before it commits.
    "bump-prepare" Bumps bump_prepare: bool = false;
    /// A start first checks its binary against the cluster version on its own disk.
    "disk-check" Starts disk_check: bool = false;
    /// When a binary rewrites its disk, so that no earlier series can start on it.
    /// never | start: before the cluster has judged it | admission
    "disk-upgrade" Data disk_upgrade: DiskUpgrade = DiskUpgrade::Never;
    /// A start replays the log, and dies at any earlier cluster version that it is too old for.
    "replays-log" Starts replays_log: bool = false;
    /// A process that is too old for the cluster version stays up, but has no vote and no news.
    "cuts-off" Starts cuts_off: bool = false;
    /// When the floor rises to a migrating series, so that no older binary or pin is accepted.
    /// bump: with the cluster version | migration: once that has finished | none
    "floor" Data floor: Floor = Floor::Bump;

    [workers]
    /// How many members that register and serve, and have no vote, run at the start.
    "workers.members" Cluster worker_members: usize = 0;
    /// Free slots for workers that join.
    "workers.spares" Cluster worker_spares: usize = 0;
    /// The system's own word for a worker, such as "broker".
    "workers.called" Cluster worker_called: String = String::new();
    /// When a new worker's binary is judged. same: as under [protocol] | commit | request | none
    "workers.join-check" Workers worker_join_check: Option<JoinCheck> = None;
    /// When a known worker's binary is judged: same | commit | request | local | none
    "workers.restart-check" Workers worker_restart_check: Option<Check> = None;
    /// Which workers can hold the version back: retained: down ones too | running | nobody
    "workers.bump-counts" Workers worker_counts: WorkerCounts = WorkerCounts::Retained;
    /// How many series behind the cluster version a worker may be: 0, 1, ... | any
    "workers.lag" Workers lag: Lag = Lag::Series(0);
    /// Which role may not be of an earlier series than the other: any | voters-first | workers-first
    "workers.order" Workers order: Order = Order::Any;

    [environment]
    /// An operator may expel any member but the last.
    "expels" Faults expels: bool = true;
    /// What an operator may pin, and unpin.
    /// false | hold: the cluster version | lower: the series before it | true: either
    "pins" Faults pins: Pins = Pins::Never;
    /// A deposed leader's bump may still commit, even after its successor's.
    /// Raft allows that only if proposals are forwarded to the new leader.
    "leader-changes" Faults leader_changes: bool = true;
    /// How many requests of dead processes may be in flight at once.
    "late-requests" Faults late_requests: usize = 1;

    [rollout]
    /// A runbook to check, in place of all that anyone might do. Each step is one of:
    /// roll [ROLE] to BINARY | replace [ROLE] with BINARY | expel lost
    /// pin VERSION | unpin | bump VERSION | wait VERSION
    "rollout.steps" Rollout tasks: Vec<Task> = Vec::new();
    /// The steps to follow if it is given up. With none, it never is.
    "rollout.on-abort" Rollout on_abort: Vec<Task> = Vec::new();
    /// What it waits for before it takes the next member.
    /// all-serving | serving: those that it took | started: those have a process | none
    "rollout.gate" Rollout gate: Gate = Gate::AllServing;
    /// How many members may be unready at once.
    "rollout.at-once" Rollout at_once: usize = 1;
    /// How many times some process may crash.
    "rollout.crashes" Rollout crashes: usize = 1;
    /// Each first member's binary, voters first: ["1.1.0", "1.0.0 flagged", "1.0.0 lost"]
    /// Left out, all run the bootstrap.
    "rollout.from" Rollout founders: Vec<Founder> = Vec::new();
    /// A pin that is set already when it begins.
    "rollout.pinned" Rollout first_pin: Option<Version> = None;
}

pub(super) fn release(text: &str) -> Version {
    text.parse().expect("a valid version")
}

/// Declares what some keys can be set to.
macro_rules! choices {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        pub(crate) enum $name {
            $($variant),+
        }

        impl Choice for $name {}
    )+};
}

choices! {
    Numbering { Semver, Listed }
    JoinCheck { Commit, Request, None }
    Check { Commit, Request, Local, None }
    VersionSource { Recorded, Polled }
    BumpGuard { Commit, Revision, None }
    BumpTarget { Lowest, Any, Chosen, Unanimous }
    BumpCounts { Retained, Running, All, Leader, Quorum }
    WorkerCounts { Retained, Running, Nobody }
    Order { Any, VotersFirst, WorkersFirst }
    DiskUpgrade { Never, Start, Admission }
    Granularity { Patch, Series }
    Floor { Bump, Migration, None }
    Gate { AllServing, Serving, Started, None }
    Wake { Register, Stop, Expel, Pin, LeaderChange }
}

/// A joiner has no disk of its own to check against.
impl From<JoinCheck> for Check {
    fn from(check: JoinCheck) -> Self {
        match check {
            JoinCheck::Commit => Self::Commit,
            JoinCheck::Request => Self::Request,
            JoinCheck::None => Self::None,
        }
    }
}
