//! What a design reads, beyond what the reference does.
//!
//! The properties that are checked, the reductions, and the steps that a target is asked for all
//! follow from the one function here.

use super::{
    BumpCounts, BumpGuard, BumpTarget, Check, DiskUpgrade, KEYS, Pins, Role, Spec, VersionSource,
    Wakes, WorkerCounts,
};
use crate::base::property::Property;

/// Something that a step depends on in some designs, and not in the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// The registry as it was before a request was proposed.
    EarlyCheck,
    /// The cluster version that a member last heard of.
    LearntVersion,
    /// That, on the disks of the first members.
    FirstDisks,
    /// Whether members have stored a plan's target.
    PreparedTarget,
    /// Whether the governor is awake.
    Wakefulness,
    /// Which of the running members happen to be counted.
    Group,
    /// The target that an operator names.
    ChosenTarget,
    /// The shared data's format, and the floor.
    Data,
    /// The series that a member's disk is written in.
    DiskFormat,
    /// The highest cluster version in the log.
    Peak,
    /// Which members are running, for the governor's steps.
    RunningMembers,
    /// An expelled member's record, so that it is never forgotten.
    ExpelledRecords,
    /// Whether a process is too old to have a vote.
    CutOff,
    /// A dead process's request, even once its successor is admitted.
    UnfencedRequests,
    /// The registry as it was when a plan was made.
    EarlyPlan,
    /// A pin or a flagged record.
    Ceiling,
    /// How far a rollout has got.
    Rollout,
    /// Whether that leaves a majority of the voters serving.
    ServingMajority,
}

impl Reading {
    /// Those by which a member's own disk may refuse a binary.
    pub(crate) const OF_DISKS: [Self; 3] = [Self::LearntVersion, Self::DiskFormat, Self::Peak];

    /// The request that takes a system through the step that this brings in, if it brings one.
    fn request(self, reads: Reads) -> Option<&'static str> {
        match self {
            Self::EarlyCheck => Some("check"),
            Self::LearntVersion => Some("learn"),
            Self::PreparedTarget => Some("prepare"),
            Self::Wakefulness => Some("pass"),
            // An operator's request names the group.
            Self::Group => (!reads.has(Self::ChosenTarget)).then_some("pass"),
            Self::ChosenTarget => Some("bump"),
            Self::Data => Some("migrate"),
            Self::FirstDisks
            | Self::DiskFormat
            | Self::Peak
            | Self::RunningMembers
            | Self::ExpelledRecords
            | Self::CutOff
            | Self::UnfencedRequests
            | Self::EarlyPlan
            | Self::Ceiling
            | Self::Rollout
            | Self::ServingMajority => None,
        }
    }
}

/// A set of [`Reading`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reads(u32);

impl Reads {
    #[inline]
    pub(crate) fn has(self, reading: Reading) -> bool {
        self.0 >> reading as u32 & 1 == 1
    }

    #[inline]
    pub(crate) fn any(self, readings: &[Reading]) -> bool {
        readings.iter().any(|&it| self.has(it))
    }

    /// Whether a check gives a verdict on `property`.
    #[inline]
    pub(crate) fn checks(self, property: Property) -> bool {
        match property {
            Property::CanRestart | Property::CanRollBack => {
                self.any(&[Reading::FirstDisks, Reading::DiskFormat, Reading::Peak])
            }
            Property::DataReadable => self.has(Reading::Data),
            Property::KeepsQuorum => self.has(Reading::ServingMajority),
            Property::RolloutFinishes => self.has(Reading::Rollout),
            _ => !(property.is_of_governor() && self.has(Reading::Rollout)),
        }
    }
}

impl Spec {
    /// What each key makes the design read. Neither a key nor a value compiles until it is here.
    fn readings_by_key(&self) -> impl Iterator<Item = (&'static str, Reading)> + use<> {
        use Reading::*;
        let Self {
            // These say which states and steps there are, or only change a rule of the reference's.
            profile: _,
            members: _,
            spares: _,
            called: _,
            names: _,
            worker_members: _,
            worker_spares: _,
            worker_called: _,
            lag: _,
            order: _,
            numbering: _,
            releases: _,
            bootstrap: _,
            bridges: _,
            window: _,
            upper_bound: _,
            skew_check: _,
            granularity: _,
            lowers: _,
            floor: _,
            expels: _,
            leader_changes: _,
            late_requests: _,
            on_abort: _,
            gate: _,
            at_once: _,
            crashes: _,
            founders: _,
            first_pin: _,
            expect: _,
            names_releases: _,

            ref flag_series,
            ref migrations,
            ref tasks,
            // These two are read by role.
            join_check: _,
            restart_check: _,
            worker_join_check,
            worker_restart_check,
            worker_counts,
            fence_incarnations,
            version_source,
            bump_guard,
            bump_target,
            bump_counts,
            bump_wakes,
            bump_prepare,
            disk_check,
            disk_upgrade,
            replays_log,
            cuts_off,
            pins,
        } = *self;
        type Readings = &'static [Reading];
        let when = |is_on: bool, readings: Readings| if is_on { readings } else { &[] };
        let of_check = |role, check_of: fn(&Self, Role) -> Check| -> Readings {
            match (check_of(self, role), self.size_of(role)) {
                (Check::Commit | Check::None, _) | (_, (0, 0)) => &[],
                (Check::Request, _) => &[EarlyCheck],
                (Check::Local, (0, _)) => &[LearntVersion],
                (Check::Local, _) => &[LearntVersion, FirstDisks],
            }
        };
        let key_of_workers = |is_own, key: &'static str| match is_own {
            true => key,
            false => key.trim_start_matches("workers."),
        };
        #[rustfmt::skip]
        let rows: [(_, Readings); _] = [
            ("next-cluster-version-compatible", when(!flag_series.is_empty(), &[Ceiling])),
            ("migrations", when(!migrations.is_empty(), &[Data])),
            ("join-check", of_check(Role::Voter, Self::join_check_of)),
            ("restart-check", of_check(Role::Voter, Self::restart_check_of)),
            (key_of_workers(worker_join_check.is_some(), "workers.join-check"), of_check(Role::Worker, Self::join_check_of)),
            (key_of_workers(worker_restart_check.is_some(), "workers.restart-check"), of_check(Role::Worker, Self::restart_check_of)),
            ("workers.bump-counts", match worker_counts {
                WorkerCounts::Retained | WorkerCounts::Nobody => &[],
                WorkerCounts::Running => when(self.has(Role::Worker), &[RunningMembers]),
            }),
            ("fence-incarnations", when(!fence_incarnations, &[UnfencedRequests])),
            ("version-source", match version_source {
                VersionSource::Recorded => &[],
                VersionSource::Polled => &[RunningMembers],
            }),
            ("bump-guard", match bump_guard {
                BumpGuard::Commit => &[],
                BumpGuard::Revision | BumpGuard::None => &[EarlyPlan],
            }),
            ("bump-target", match bump_target {
                BumpTarget::Lowest | BumpTarget::Any | BumpTarget::Unanimous => &[],
                BumpTarget::Chosen => &[ChosenTarget],
            }),
            ("bump-counts", match bump_counts {
                BumpCounts::Retained => &[],
                BumpCounts::Running => &[RunningMembers],
                BumpCounts::All => &[ExpelledRecords],
                BumpCounts::Leader | BumpCounts::Quorum => &[RunningMembers, Group],
            }),
            ("bump-wakes", match bump_wakes {
                Wakes::Always => &[],
                Wakes::On(_) => &[Wakefulness],
            }),
            ("disk-check", when(disk_check, &[LearntVersion, FirstDisks])),
            ("bump-prepare", when(bump_prepare, &[LearntVersion, FirstDisks, PreparedTarget, RunningMembers])),
            ("disk-upgrade", match disk_upgrade {
                DiskUpgrade::Never => &[],
                DiskUpgrade::Start | DiskUpgrade::Admission => &[DiskFormat],
            }),
            ("replays-log", when(replays_log, &[Peak])),
            ("cuts-off", when(cuts_off, &[CutOff])),
            ("rollout.steps", when(!tasks.is_empty(), if self.members > 0 { &[Rollout, ServingMajority] } else { &[Rollout] })),
            ("pins", match pins {
                Pins::Never => &[],
                Pins::Hold | Pins::Lower | Pins::Both => &[Ceiling],
            }),
        ];
        (rows.into_iter()).flat_map(|(key, readings)| readings.iter().map(move |&it| (key, it)))
    }

    pub(crate) fn reads(&self) -> Reads {
        let bits = self.readings_by_key().map(|(_, it)| 1 << it as u32);
        Reads(bits.fold(0, |all, bit| all | bit))
    }

    /// The properties that a check of it gives a verdict on.
    pub fn properties(&self) -> impl Iterator<Item = Property> {
        let reads = self.reads();
        (Property::ALL.iter().copied()).filter(move |&it| reads.checks(it))
    }

    /// The settings, as written in a file, that bring in a step which the reference design lacks.
    /// Each comes after the name of the request that takes a system through that step.
    pub fn extra_steps(&self) -> Vec<(&'static str, String)> {
        let mut rows = Vec::from_iter(self.readings_by_key());
        rows.sort_by_key(|&(_, reading)| reading as u32);
        rows.dedup();
        let with_setting = |(name, reading): (&str, Reading)| {
            let key = KEYS.iter().find(|it| it.name == name).expect("it is a key");
            let setting = format!("{name} = {}", (key.value)(self).toml());
            Some((reading.request(self.reads())?, setting))
        };
        rows.into_iter().filter_map(with_setting).collect()
    }
}
