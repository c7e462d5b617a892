//! A state, drawn along the axis of releases. It is a table, so that it can be read aloud too.

use maud::{Markup, html};

use crate::base::property::Property;
use crate::explorer::Scene;
use crate::protocol::{Binary, Member, Plan, Process, Protocol, Record, Release, State};
use crate::rollout::Progress;
use crate::spec::Role;

/// With more, the empty columns give way to the rest.
const MOST_EQUAL_COLUMNS: usize = 4;

/// One thing that stands at a release.
#[derive(Clone, Copy)]
struct Chip {
    /// Its classes. The first is its place in a cell, which other chips may take in their turn.
    kind: &'static str,
    label: &'static str,
    binary: Binary,
    standing: Standing,
    is_in_window: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Inside,
    /// Outside the window, as a request or an expelled member may be.
    Outside,
    /// Outside the window, as no retained member may be.
    Breach,
}

#[derive(Clone, Copy)]
enum Row {
    Registry,
    Data,
    Governor,
    Member(Member),
}

/// The run after `steps` steps, with what the last of them changed marked, and whom `alarms` speak of.
pub(super) fn picture(scene: &Scene, steps: usize, alarms: &[(Property, String)]) -> Markup {
    let is_named = |name: &str| {
        let words = alarms
            .iter()
            .flat_map(|it| it.1.split([' ', ',', ':', '\'', '(', ')']));
        words
            .map(|it| it.trim_end_matches('.'))
            .any(|it| it == name)
    };
    let (protocol, both) = (&scene.protocol, [steps.saturating_sub(1), steps]);
    let ([before, state], [earlier, progress]) = (
        &both.map(|it| scene.state_after(it)),
        both.map(|it| scene.progress_after(it)),
    );
    let zones: Vec<_> = protocol
        .releases()
        .map(|it| zone(protocol, state, it))
        .collect();
    let data = protocol.spec.has_migrations().then_some(Row::Data);
    let shared = [Some(Row::Registry), data, Some(Row::Governor)];
    let rows = shared
        .into_iter()
        .flatten()
        .chain(state.members().map(Row::Member));
    html! {
        .picture { table.crowded[zones.len() > MOST_EQUAL_COLUMNS] {
            thead {
                tr.bands {
                    td {}
                    @for band in zones.chunk_by(PartialEq::eq) {
                        th class=(band[0].0) colspan=(band.len()) { (band[0].1) }
                    }
                }
                tr.axis {
                    td {}
                    @for (release, zone) in protocol.releases().zip(&zones) {
                        th class=(zone.0) scope="col" { (protocol.version(release)) }
                    }
                }
            }
            tbody {
                @for row in rows {
                    @let (name, status) = row.heading(protocol, state, progress);
                    @let (old, new) = (row.chips(protocol, before, earlier), row.chips(protocol, state, progress));
                    tr.member[matches!(row, Row::Member(_))].named[matches!(row, Row::Member(_)) && is_named(&name)].expelled[status == "expelled"].cut-off[matches!(row, Row::Member(it) if protocol.is_cut_off(state, it))] data-row=(name) {
                        th scope="row" {
                            @if let Row::Member(member) = row && let Some(word) = protocol.spec.word_for(state.role(member)) {
                                span.role { (word) } " "
                            }
                            (name) " " small.changed[status != row.heading(protocol, before, earlier).1] { (status) }
                        }
                        @for (release, zone) in protocol.releases().zip(&zones) {
                            td class=(zone.0) { (cell(release, &old, &new)) }
                        }
                    }
                }
            }
        } }
    }
}

/// A column's style and caption.
fn zone(protocol: &Protocol, state: &State, release: Release) -> (&'static str, &'static str) {
    let releases = &protocol.releases;
    let binaries = releases
        .binaries()
        .iter()
        .filter(|it| it.release == release);
    let inside = binaries.filter(|&&it| releases.in_window(Role::Voter, it, state.cluster_version));
    match inside.map(|it| it.flagged).min() {
        _ if protocol.is_below_floor(state, release) => ("beyond", "below the floor"),
        Some(false) => ("window", "window"),
        Some(true) => ("flagged-only", "only if flagged"),
        None if protocol.spec.has(Role::Worker)
            && releases.in_window(Role::Worker, release.unflagged(), state.cluster_version) =>
        {
            ("flagged-only", "workers may lag")
        }
        None => ("beyond", "outside"),
    }
}

fn cell(release: Release, old: &[Chip], new: &[Chip]) -> Markup {
    let is_here = |chip: &&Chip| chip.binary.release == release;
    let place = |chip: &Chip| chip.kind.split(' ').next();
    let is_replaced = |chip: &Chip| {
        new.iter()
            .filter(is_here)
            .any(|it| place(it) == place(chip))
    };
    html! {
        @for chip in old.iter().filter(is_here).filter(|it| !is_replaced(it)) {
            del class={ "chip gone " (chip.kind) } { (chip.label) } " "
        }
        @for chip in new.iter().filter(is_here) {
            span.chip.(chip.kind)
                .changed[!old.iter().any(|it| (it.label, it.binary) == (chip.label, chip.binary))]
                .outside[chip.standing != Standing::Inside]
                .breach[chip.standing == Standing::Breach]
            {
                @if chip.standing != Standing::Inside { "⚠\u{fe0e} " }
                (chip.label)
                @if chip.binary.flagged { ", flagged" }
                @if chip.standing != Standing::Inside {
                    span.spoken { @if chip.is_in_window { ", too old for the data" } @else { ", outside the window" } }
                }
            } " "
        }
    }
}

impl Row {
    fn heading(
        self,
        protocol: &Protocol,
        state: &State,
        progress: Option<Progress>,
    ) -> (String, &'static str) {
        let member = match self {
            Self::Registry if protocol.has_quorum(state) => return ("registry".into(), ""),
            Self::Registry => return ("registry".into(), "no quorum"),
            Self::Data if state.is_migrating => return ("data".into(), "migrating"),
            Self::Data if protocol.pending_migration(state).is_some() => {
                return ("data".into(), "migration due");
            }
            Self::Data => return ("data".into(), "shared by all"),
            Self::Governor
                if protocol.spec.bump_prepare
                    && let Some(plan) = state.plan.filter(|it| !it.stale) =>
            {
                let is_prepared = protocol.unprepared(state, plan.target).is_none();
                return (
                    "governor".into(),
                    if is_prepared { "phase 2" } else { "phase 1" },
                );
            }
            Self::Governor if state.is_asleep => return ("governor".into(), "asleep"),
            Self::Governor => return ("governor".into(), ""),
            Self::Member(member) => member,
        };
        let status = match (state.record(member), state.is_down(member)) {
            _ if progress.is_some_and(|it| it.is_lost(state, member)) => "lost",
            (Record::None, true) => "spare",
            (Record::None, false) => "joining",
            (Record::Retained(_), true) => "down",
            (Record::Retained(_), false) if protocol.is_cut_off(state, member) => "cut off",
            (Record::Retained(_), false) => "",
            (Record::Expelled(_), _) => "expelled",
        };
        (protocol.name(member), status)
    }

    fn chips(self, protocol: &Protocol, state: &State, progress: Option<Progress>) -> Vec<Chip> {
        let plan = |kind, [live, void]: [&'static str; 2], plan: Option<Plan>| {
            plan.map(|it| marker(kind, if it.stale { void } else { live }, it.target))
        };
        let chips = match self {
            Self::Registry => vec![
                Some(marker("version", "cluster version", state.cluster_version)),
                state.pin.map(|it| marker("pin", "pin", it)),
                state
                    .peak
                    .map(|it| marker("peak on-disk", "highest in the log", it)),
            ],
            Self::Data => vec![
                Some(match (state.data_format, state.is_migrating) {
                    (Some(it), true) => {
                        marker("data in-flight", "being rewritten in this format", it)
                    }
                    (Some(it), false) => marker("data", "readable from here on", it),
                    (None, _) => marker("data", "readable by all", Binary::BLANK.release),
                }),
                state.floor.map(|it| marker("floor pin", "floor", it)),
            ],
            Self::Governor => vec![
                plan("plan in-flight", ["plan", "void plan"], state.plan),
                plan(
                    "orphan in-flight",
                    ["old leader's plan", "old leader's void plan"],
                    state.orphan,
                ),
                (protocol.targets(state).iter().next())
                    .filter(|_| state.plan.is_none() && protocol.sleeps_on_a_target(state))
                    .map(|it| marker("unseen on-disk", "could move here, if woken", it)),
            ],
            Self::Member(member) => member_chips(
                protocol,
                state,
                member,
                progress.and_then(|it| it.installed(member)),
            ),
        };
        chips.into_iter().flatten().collect()
    }
}

/// A chip for a version, which no window applies to.
fn marker(kind: &'static str, label: &'static str, release: Release) -> Chip {
    Chip {
        kind,
        label,
        binary: release.unflagged(),
        standing: Standing::Inside,
        is_in_window: true,
    }
}

fn member_chips(
    protocol: &Protocol,
    state: &State,
    member: Member,
    installed: Option<Binary>,
) -> Vec<Option<Chip>> {
    let chip = |kind, label, binary: Binary, must_fit: bool| {
        let is_too_old = Some(binary.release) < state.floor.max(state.data_format);
        let is_in_window = protocol.fits(state, member, binary);
        let standing = match is_in_window && !is_too_old {
            true => Standing::Inside,
            false if must_fit && state.is_retained(member) => Standing::Breach,
            false => Standing::Outside,
        };
        Chip {
            kind,
            label,
            binary,
            standing,
            is_in_window,
        }
    };
    vec![
        match state.process(member) {
            Process::Down => installed.map(|it| chip("installed on-disk", "installed", it, false)),
            Process::Asking(it) => Some(chip("process in-flight", "asking", it, false)),
            Process::Proposed(it) => Some(chip("process in-flight", "proposed", it.binary, false)),
            Process::Running(it) => Some(chip("process", "running", it, true)),
        },
        match state.record(member) {
            Record::None => None,
            Record::Retained(it) => Some(chip("record", "record", it, true)),
            Record::Expelled(it) => Some(chip("record", "expelled", it, false)),
        },
        state.late(member).map(|it| {
            let label = if it.superseded {
                "superseded request"
            } else {
                "late request"
            };
            chip("late in-flight", label, it.request.binary, false)
        }),
        state.learnt(member).map(|it| {
            let is_prepared = protocol.spec.bump_prepare && it > state.cluster_version;
            marker(
                "learnt on-disk",
                if is_prepared {
                    "target stored"
                } else {
                    "version on disk"
                },
                it,
            )
        }),
        state
            .slot(member)
            .disk_format()
            .map(|it| marker("format on-disk", "disk format", it)),
    ]
}
