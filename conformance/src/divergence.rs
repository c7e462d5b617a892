//! Where an implementation and the model disagree.

use std::fmt;

use skewgate_model::{Run, State};

use crate::view::{Answer, Build, MemberView, Number, ProcessView, RecordView, View};

/// What differed. Where several things did, the first of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DivergenceKind {
    /// The model refuses a request, and the implementation did not.
    WronglyAccepted,
    /// The implementation refused a request that the model accepts.
    WronglyRefused,
    /// Both refuse, for different reasons.
    WrongReason,
    /// The cluster version differs.
    ClusterVersion,
    /// The pin differs.
    Pin,
    /// A member's record differs.
    Record,
    /// A member's process differs: whether it runs, or the cluster version that it sees.
    Process,
    /// The model can plan, and the governor proposes nothing.
    GovernorSilent,
    /// The model has no target, yet the governor proposed something that had an effect.
    UnplannedMove,
}

impl DivergenceKind {
    /// The name used in reports, such as `wrongly-accepted`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// One sentence on what it means.
    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::WronglyAccepted => ("wrongly-accepted", "the model refuses a request, and the implementation did not"),
            Self::WronglyRefused => ("wrongly-refused", "the implementation refused a request that the model accepts"),
            Self::WrongReason => ("wrong-reason", "both refuse a request, for different reasons"),
            Self::ClusterVersion => ("cluster-version", "the cluster version differs"),
            Self::Pin => ("pin", "the pin differs"),
            Self::Record => ("record", "a member's record differs"),
            Self::Process => ("process", "a member's process differs"),
            Self::GovernorSilent => ("governor-silent", "the version can move, and the governor proposes nothing"),
            Self::UnplannedMove => ("unplanned-move", "the model has no target, yet the governor proposed a move that took effect"),
        }
    }

    pub(crate) fn between(expected: &View, actual: &View) -> Option<Self> {
        let members = || expected.members.iter().zip(&actual.members);
        Some(match (expected.answer, actual.answer) {
            (Answer::Refused(_), Answer::NotRefused) => Self::WronglyAccepted,
            (Answer::NotRefused, Answer::Refused(_)) => Self::WronglyRefused,
            (model, real) if model != real => Self::WrongReason,
            _ if expected.cluster_version != actual.cluster_version => Self::ClusterVersion,
            _ if expected.pin != actual.pin => Self::Pin,
            _ if expected.strangers != actual.strangers => Self::Record,
            _ if members().any(|(model, real)| model.record != real.record) => Self::Record,
            _ if members().any(|(model, real)| processes_differ(model, real)) => Self::Process,
            _ if expected.governor_proposes && !actual.governor_proposes => Self::GovernorSilent,
            _ => return None,
        })
    }
}

fn processes_differ(model: &MemberView, real: &MemberView) -> bool {
    model.process_is_compared() && model.process != real.process
}

impl fmt::Display for DivergenceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A run at whose last step the implementation departs from the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// What differed.
    pub kind: DivergenceKind,
    /// The steps, as the model takes them.
    pub run: Run,
    /// Everything that was compared after the last step.
    pub comparisons: Vec<Comparison>,
    /// How many traces ended in a divergence of this kind.
    pub traces: usize,
}

/// One thing that was compared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// What it is, such as `cluster version` or `i2's record`.
    pub subject: String,
    /// What the model says.
    pub expected: String,
    /// What the implementation showed.
    pub actual: String,
}

impl Comparison {
    /// Whether the two disagree.
    pub fn differs(&self) -> bool {
        self.expected != self.actual
    }

    pub(crate) fn all(state: &State, expected: &View, actual: &View) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut compare = |subject: String, describe: &dyn Fn(&View) -> String| {
            rows.push(Self {
                subject,
                expected: describe(expected),
                actual: describe(actual),
            });
        };
        compare("answer".into(), &|view| match view.answer {
            Answer::NotRefused => "not refused".to_owned(),
            Answer::Refused(reason) => format!("refused ({reason})"),
        });
        let optional = |version: Option<Number>| version.map_or("none".to_owned(), number);
        compare("cluster version".into(), &|it| optional(it.cluster_version));
        compare("pin".into(), &|view| optional(view.pin));
        for member in state.members() {
            let slot = member.index();
            compare(format!("{member}'s record"), &|it| {
                record(it.members[slot].record)
            });
            if expected.members[slot].process_is_compared() {
                compare(format!("{member}'s process"), &|it| {
                    process(it.members[slot].process)
                });
            }
        }
        if actual.strangers > 0 {
            compare("other records".into(), &|view| view.strangers.to_string());
        }
        if expected.governor_proposes {
            compare("governor".into(), &|view| {
                (if view.governor_proposes {
                    "proposes"
                } else {
                    "silent"
                })
                .to_owned()
            });
        }
        rows
    }
}

fn number([major, minor, patch]: Number) -> String {
    format!("{major}.{minor}.{patch}")
}

fn binary(build: Build) -> String {
    let flag = if build.flagged { "flagged " } else { "" };
    format!("{flag}{}", number(build.version))
}

fn record(record: RecordView) -> String {
    match record {
        RecordView::None => "none".to_owned(),
        RecordView::Retained(build) => binary(build),
        RecordView::Expelled(build) => format!("expelled, {}", binary(build)),
    }
}

fn process(process: ProcessView) -> String {
    match process {
        ProcessView::Down => "down".to_owned(),
        ProcessView::Proposed => "proposed".to_owned(),
        ProcessView::Stuck => "started, but not asking".to_owned(),
        ProcessView::Running { build, sees } => {
            format!("running {}, sees {}", binary(build), number(sees))
        }
    }
}
