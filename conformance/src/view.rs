//! What is compared after each step, as the model has it and as an implementation shows it.

use skewgate_model::{Binary, Protocol, Record, Refusal, Release, State};

/// Major, minor and patch.
pub(crate) type Number = [u64; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Build {
    pub(crate) version: Number,
    pub(crate) flagged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The step asked for nothing, or what it asked for was accepted.
    NotRefused,
    Refused(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordView {
    None,
    Retained(Build),
    Expelled(Build),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProcessView {
    Down,
    /// Started, with its request held by the suite.
    Proposed,
    /// Started, but neither asking nor serving. The model has no such state.
    Stuck,
    Running {
        build: Build,
        /// The cluster version that the process itself has been told.
        sees: Number,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemberView {
    pub(crate) record: RecordView,
    pub(crate) process: ProcessView,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub(crate) answer: Answer,
    pub(crate) cluster_version: Option<Number>,
    pub(crate) pin: Option<Number>,
    /// One for each slot.
    pub(crate) members: Vec<MemberView>,
    /// Retained records that belong to no slot.
    pub(crate) strangers: usize,
    /// Whether the governor has a proposal parked. The model asks for one whenever it can plan,
    /// and otherwise does not care.
    pub(crate) governor_proposes: bool,
}

impl View {
    pub(crate) fn expected(protocol: &Protocol, state: &State, refusal: Option<Refusal>) -> Self {
        let number = |release: Release| protocol.version(release).number();
        let build = |binary: Binary| Build {
            version: number(binary.release),
            flagged: binary.flagged,
        };
        let sees = number(state.cluster_version());
        let member = |member| MemberView {
            record: match state.record(member) {
                Record::None => RecordView::None,
                Record::Retained(binary) => RecordView::Retained(build(binary)),
                Record::Expelled(binary) => RecordView::Expelled(build(binary)),
            },
            process: match state.running(member).map(build) {
                Some(build) => ProcessView::Running { build, sees },
                None if state.is_proposed(member) => ProcessView::Proposed,
                None => ProcessView::Down,
            },
        };
        Self {
            answer: refusal.map_or(Answer::NotRefused, |it| Answer::Refused(it.name())),
            cluster_version: Some(sees),
            pin: state.pin().map(number),
            members: state.members().map(member).collect(),
            strangers: 0,
            governor_proposes: protocol.can_plan(state),
        }
    }
}

impl MemberView {
    /// An expelled member's process may stop or go on.
    pub(crate) fn process_is_compared(&self) -> bool {
        !matches!(self.record, RecordView::Expelled(_))
    }
}
