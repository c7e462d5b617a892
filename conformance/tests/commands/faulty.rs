//! The suite must bite. Each test plugs one fault in under the real tasks, and names the
//! divergence that it has to cause.

use skewgate::DivergenceKind::{self, *};
use skewgate::testing::{Entry, Fault, conform_with_fault};
use skewgate::{Options, Report};
use skewgate_reference::{
    Command, LogError, Outcome, Reason, Record, Registration, Registry, Version,
};

const UPGRADE: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']";
const FLAG: &str = include_str!("../../specs/flag.toml");
const PINS: &str = include_str!("../../specs/pins.toml");
const MIGRATIONS: &str = include_str!("../../specs/migrations.toml");
const BRIDGES: &str = include_str!("../../specs/bridges.toml");

/// Handles the entries that it gets wrong, and returns `None` for the rest.
struct Faulty<F>(F);

impl<F: Fn(&mut Registry, &Entry) -> Option<Outcome> + Sync> Fault for Faulty<F> {
    fn apply(&self, registry: &mut Registry, entry: &Entry) -> Outcome {
        self.0(registry, entry).unwrap_or_else(|| registry.apply(entry.command))
    }
}

fn run(spec: &str, fault: &dyn Fault) -> Report {
    conform_with_fault(&spec.parse().unwrap(), &Options::default(), fault).unwrap()
}

fn with(spec: &str, fault: impl Fn(&mut Registry, &Entry) -> Option<Outcome> + Sync) -> Report {
    run(spec, &Faulty(fault))
}

/// Asserts the shrunk steps of one kind of divergence, and the first thing that differs.
#[track_caller]
fn assert_caught(report: &Report, kind: DivergenceKind, steps: &str, difference: &str) {
    assert!(!report.conforms());
    let kinds: Vec<_> = report.divergences.iter().map(|it| it.kind).collect();
    let divergence = report.divergences.iter().find(|it| it.kind == kind);
    let divergence = divergence.unwrap_or_else(|| panic!("only found {kinds:?}"));
    let labels = divergence
        .run
        .events()
        .iter()
        .map(|it| report.protocol.label(it.step));
    let first = divergence
        .comparisons
        .iter()
        .find(|it| it.differs())
        .unwrap();
    let found = format!(
        "{}: expected {}, got {}",
        first.subject, first.expected, first.actual
    );
    assert_eq!(
        (&labels.collect::<Vec<_>>().join(" ")[..], &found[..]),
        (steps, difference)
    );
}

fn request<'a>(entry: &Entry<'a>) -> Option<&'a Registration> {
    match entry.command {
        Command::Register(request) => Some(request),
        _ => None,
    }
}

fn advancing(entry: &Entry) -> Option<()> {
    (*entry.command == Command::Advance).then_some(())
}

/// Why a correct registry would refuse `command`.
fn would_refuse(registry: &Registry, command: &Command) -> Option<Reason> {
    match registry.clone().apply(command) {
        Outcome::Refused(refusal) => Some(refusal.reason()),
        _ => None,
    }
}

/// Records a request that should have been refused for `reason`.
fn overlook(reason: Reason) -> impl Fn(&mut Registry, &Entry) -> Option<Outcome> + Sync {
    move |registry, entry| {
        let request = request(entry)?;
        (would_refuse(registry, entry.command)? == reason).then(|| registry.force_record(request))
    }
}

fn versions<'a>(records: impl Iterator<Item = &'a Record>) -> impl Iterator<Item = Version> {
    records.map(|record| record.binary.version().clone())
}

fn move_to(registry: &mut Registry, version: Option<Version>) -> Option<Outcome> {
    Some(version.map_or(Outcome::Unchanged, |it| registry.force_cluster_version(it)))
}

#[test]
fn with_no_fault_the_same_harness_conforms() {
    let report = with(UPGRADE, |_, _| None);
    assert!(report.conforms());
    assert!(report.covers_all());
}

#[test]
fn a_request_checked_before_it_is_ordered() {
    let report = with(UPGRADE, |registry, entry| {
        let passed_early = would_refuse(entry.proposed_on, entry.command).is_none();
        passed_early.then(|| overlook(Reason::TooOld)(registry, entry))?
    });
    assert_caught(
        &report,
        WronglyAccepted,
        "start(i2, 24.7.1) stop(i1) start(i1, 24.8.1) commit(i1) plan(24.8.1) commit-plan commit(i2)",
        "answer: expected refused (too-old), got not refused",
    );
}

#[test]
fn a_bump_that_lands_whatever_happened_since() {
    let report = with(UPGRADE, |registry, entry| {
        advancing(entry)?;
        move_to(registry, entry.proposed_on.target().cloned())
    });
    assert_caught(
        &report,
        ClusterVersion,
        "start(i2, 24.7.1) stop(i1) start(i1, 24.8.1) commit(i1) plan(24.8.1) commit(i2) commit-plan",
        "cluster version: expected 24.7.1, got 24.8.1",
    );
}

#[test]
fn no_fencing_of_incarnations() {
    let report = with(UPGRADE, |registry, entry| {
        let mut request = request(entry)?.clone();
        let recorded = registry.record(request.identity.id)?;
        if request.incarnation >= recorded.incarnation || recorded.expelled {
            return None;
        }
        request.incarnation = recorded.incarnation;
        Some(registry.force_record(&request))
    });
    assert_caught(
        &report,
        WronglyAccepted,
        "start(i2, 24.7.1) stop(i2) start(i2, 24.8.1) commit(i2) commit-late(i2)",
        "answer: expected refused (superseded), got not refused",
    );
}

#[test]
fn down_members_ignored() {
    let spec = "[cluster]\nmembers = 2\nreleases = ['24.7.1', '24.8.1']\n\
                [environment]\nleader-changes = false\nlate-requests = 0";
    let report = with(spec, |registry, entry| {
        advancing(entry)?;
        let up = registry
            .retained()
            .filter(|it| entry.running.contains(&it.identity.id));
        let lowest = versions(up).min()?;
        move_to(registry, Some(lowest))
    });
    assert_caught(
        &report,
        ClusterVersion,
        "start(i3, 24.7.1) stop(i1) start(i1, 24.8.1) commit(i1) expel(i2) plan(24.8.1) \
         commit(i3) stop(i3) start(i3, 24.7.1) commit-plan",
        "cluster version: expected 24.7.1, got 24.8.1",
    );
}

#[test]
fn expelled_members_counted() {
    let report = with(UPGRADE, |registry, entry| {
        advancing(entry)?;
        let lowest = versions(registry.records()).min()?;
        (registry.target()? > &lowest).then_some(Outcome::Unchanged)
    });
    assert_caught(
        &report,
        ClusterVersion,
        "start(i2, 24.8.1) commit(i2) expel(i1) plan(24.8.1) commit-plan",
        "cluster version: expected 24.8.1, got 24.7.1",
    );
}

#[test]
fn the_highest_version_instead_of_the_lowest() {
    let spec = "[cluster]\nmembers = 2\nspares = 0\nreleases = ['25.4.1', '25.4.2', '25.5.0']\n\
                [environment]\nexpels = false\nlate-requests = 0";
    let report = with(spec, |registry, entry| {
        advancing(entry).and(registry.target())?;
        let highest = versions(registry.retained()).max();
        move_to(registry, highest)
    });
    assert_caught(
        &report,
        ClusterVersion,
        "stop(i1) start(i1, 25.4.2) commit(i1) stop(i2) start(i2, 25.5.0) commit(i2) \
         plan(25.4.2) commit-plan",
        "cluster version: expected 25.4.2, got 25.5.0",
    );
}

#[test]
fn the_flag_ignored() {
    let report = with(FLAG, |registry, entry| {
        let mut request = request(entry)?.clone();
        request.binary = request.binary.next_cluster_version_compatible(false);
        Some(registry.apply(&Command::Register(request)))
    });
    let steps = "start(i2, flagged 3.4.32) commit(i2)";
    assert_caught(
        &report,
        WronglyRefused,
        steps,
        "answer: expected not refused, got refused (too-old)",
    );
}

/// A log that applies some commands without waking anyone.
struct Unannounced(fn(&Command) -> bool);

impl Fault for Unannounced {
    fn announces(&self, command: &Command) -> bool {
        !self.0(command)
    }
}

#[test]
fn a_governor_that_never_wakes_after_an_expel() {
    let report = run(UPGRADE, &Unannounced(|it| matches!(it, Command::Expel(_))));
    let steps = "start(i2, 24.8.1) commit(i2) expel(i1)";
    assert_caught(
        &report,
        GovernorSilent,
        steps,
        "governor: expected proposes, got silent",
    );
}

#[test]
fn processes_that_are_not_told_of_a_bump() {
    let report = run(UPGRADE, &Unannounced(|it| *it == Command::Advance));
    assert_caught(
        &report,
        Process,
        "start(i2, 24.8.1) commit(i2) expel(i1) plan(24.8.1) commit-plan",
        "i2's process: expected running 24.8.1, sees 24.8.1, got running 24.8.1, sees 24.7.1",
    );
}

#[test]
fn no_skew_check() {
    let report = with(FLAG, overlook(Reason::Skew));
    assert_caught(
        &report,
        WronglyAccepted,
        "start(i2, 3.6.0) commit(i2) stop(i1) start(i1, flagged 3.4.32) commit(i1)",
        "answer: expected refused (skew), got not refused",
    );
}

#[test]
fn a_third_series_let_in() {
    // Any two of these series may meet, so only a cluster of three shows the fault.
    let report = with(
        include_str!("../../specs/skew.toml"),
        overlook(Reason::Skew),
    );
    assert_caught(
        &report,
        WronglyAccepted,
        "start(i3, 26.0.0-rc1) commit(i3) stop(i1) start(i1, 26.1.0-82-g79a5b6f0) commit(i1)",
        "answer: expected refused (skew), got not refused",
    );
}

#[test]
fn bridges_ignored() {
    let report = with(BRIDGES, |registry, entry| {
        let mut request = request(entry)?.clone();
        let bare = skewgate_reference::Binary::new(request.binary.version().clone());
        request.binary = bare.next_cluster_version_compatible(request.binary.is_flagged());
        Some(registry.apply(&Command::Register(request)))
    });
    let steps = "start(i2, 26.0.0) commit(i2)";
    assert_caught(
        &report,
        WronglyRefused,
        steps,
        "answer: expected not refused, got refused (too-new)",
    );
}

#[test]
fn the_window_checked_before_the_expel() {
    let report = with(PINS, |registry, entry| {
        let mut stranger = request(entry)?.clone();
        stranger.identity = skewgate_reference::Identity::new(u64::MAX, "stranger");
        let command = Command::Register(stranger);
        (would_refuse(registry, &command)? == Reason::TooNew).then(|| registry.apply(&command))
    });
    assert_caught(
        &report,
        WrongReason,
        "start(i2, 24.7.1) commit(i2) expel(i1) stop(i1) probe-start-expelled(i1, 24.9.1)",
        "answer: expected refused (expelled), got refused (too-new)",
    );
}

#[test]
fn an_expel_or_an_unpin_that_does_nothing() {
    let report = with(PINS, |_, entry| {
        (*entry.command == Command::Unpin).then_some(Outcome::Unchanged)
    });
    assert_caught(
        &report,
        Pin,
        "pin(24.7.1) unpin",
        "pin: expected none, got 24.7.1",
    );

    let report = with(UPGRADE, |registry, entry| {
        let expels = matches!(entry.command, Command::Expel(_));
        (expels && would_refuse(registry, entry.command).is_none()).then_some(Outcome::Unchanged)
    });
    assert_caught(
        &report,
        DivergenceKind::Record,
        "start(i2, 24.8.1) commit(i2) expel(i1)",
        "i1's record: expected expelled, got 24.7.1",
    );
}

#[test]
fn an_expelled_member_let_back_in() {
    // Only a start made after the expel gets through, and the model never makes one.
    let report = with(UPGRADE, |registry, entry| {
        let expelled_before = entry
            .proposed_on
            .record(request(entry)?.identity.id)?
            .expelled;
        expelled_before.then(|| overlook(Reason::Expelled)(registry, entry))?
    });
    assert_caught(
        &report,
        WronglyAccepted,
        "start(i2, 24.7.1) commit(i2) expel(i1) stop(i1) probe-start-expelled(i1, 24.7.1)",
        "answer: expected refused (expelled), got not refused",
    );
}

#[test]
fn the_last_member_expelled() {
    let report = with(UPGRADE, |registry, entry| match entry.command {
        Command::Expel(id) => Some(registry.force_expel(*id)),
        _ => None,
    });
    let difference = "answer: expected refused (last-member), got not refused";
    assert_caught(&report, WronglyAccepted, "probe-expel-last(i1)", difference);
}

#[test]
fn any_pin_accepted() {
    let report = with(PINS, |registry, entry| match entry.command {
        Command::Pin(version) => Some(registry.force_pin(version.clone())),
        _ => None,
    });
    let difference = "answer: expected refused (pin-out-of-range), got not refused";
    assert_caught(
        &report,
        WronglyAccepted,
        "probe-pin-out-of-range(24.8.1)",
        difference,
    );
}

#[test]
fn a_lost_proposal_never_retried() {
    struct GivesUp;
    impl Fault for GivesUp {
        fn reports_loss(&self, _: LogError) -> LogError {
            LogError::Closed
        }
    }
    let report = run(UPGRADE, &GivesUp);
    let steps = "start(i2, 24.7.1) probe-lose-request(i2)";
    assert_caught(
        &report,
        Process,
        steps,
        "i2's process: expected proposed, got down",
    );
    let steps = "start(i2, 24.8.1) commit(i2) expel(i1) probe-lose-proposal";
    assert_caught(
        &report,
        GovernorSilent,
        steps,
        "governor: expected proposes, got silent",
    );
}

#[test]
fn the_floor_raised_only_once_the_migration_has_finished() {
    let report = with(MIGRATIONS, |registry, entry| {
        let (floor, outcome) = (registry.floor(), registry.apply(entry.command));
        if registry.pending_migration().is_some() {
            registry.force_floor(floor);
        }
        Some(outcome)
    });
    let steps = "start(i2, 24.8.1) commit(i2) expel(i1) plan(24.8.1) commit-plan";
    assert_caught(&report, Floor, steps, "floor: expected 24.8, got none");
}

/// The registry hears of a crash only as a second claim, which a change of leader makes sooner.
#[test]
fn a_migration_taken_for_finished_after_its_runner_crashed() {
    let report = with(MIGRATIONS, |registry, entry| {
        let Command::BeginMigration(lease) = entry.command else {
            return None;
        };
        let has_begun = registry.data_format() == Some(lease.series());
        has_begun.then(|| {
            registry.apply(entry.command);
            registry.apply(&Command::FinishMigration(*lease))
        })
    });
    assert_caught(
        &report,
        Migration,
        "start(i2, 24.8.1) commit(i2) stop(i1) start(i1, 24.8.1) commit(i1) plan(24.8.1) \
         commit-plan migrate finish-migration",
        "data format: expected 24.8, got 24.8, under way",
    );
}

#[test]
fn a_flagged_join_under_the_floor() {
    assert_caught(
        &with(MIGRATIONS, overlook(Reason::BelowFloor)),
        WronglyAccepted,
        "start(i2, flagged 24.7.1) stop(i1) start(i1, 24.8.1) commit(i1) plan(24.8.1) commit-plan commit(i2)",
        "answer: expected refused (below-floor), got not refused",
    );
}

#[test]
fn a_deposed_runner_that_finishes() {
    let report = with(MIGRATIONS, |registry, entry| {
        let latest = registry.pending_migration()?.lease?;
        let finishes = matches!(entry.command, Command::FinishMigration(_));
        finishes.then(|| registry.apply(&Command::FinishMigration(latest)))
    });
    let kinds: Vec<_> = report.divergences.iter().map(|it| it.kind).collect();
    assert_eq!(kinds, [Migration]);
}
