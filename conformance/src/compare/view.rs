//! What is compared, as the model has it and as a target shows it, cut down to what that declares.

use std::borrow::Cow;

use skewgate_model::{Protocol, Record, Refusal, Release, Spec, State, Version};

use crate::target::{
    Answer, Aspect, Declaration, Feature, Level, Observation, ObservedMember, Process,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    series: [u64; 2],
    patch: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Build {
    version: Number,
    flagged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum AnswerView {
    /// The step asked for nothing, or what it asked for was accepted.
    NotRefused,
    /// With the reason, if that is compared.
    Refused(Option<Cow<'static, str>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordView {
    None,
    /// With the binary, if that is compared.
    Retained(Option<Build>),
    Expelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProcessView {
    Down,
    Starting,
    Proposed,
    Running {
        /// What the suite started. It is `None` for a process that it did not.
        build: Option<Build>,
        sees: Option<Number>,
    },
}

impl ProcessView {
    /// This, as far as the model's `expected` says anything of it.
    pub(crate) fn as_far_as(self, expected: Option<Self>) -> Self {
        match (self, expected) {
            (Self::Running { build, .. }, Some(Self::Running { sees: None, .. })) => {
                Self::Running { build, sees: None }
            }
            _ => self,
        }
    }
}

/// A part is `None` if it is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemberView {
    pub(crate) record: Option<RecordView>,
    pub(crate) process: Option<ProcessView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DataView {
    pub(crate) format: Option<Number>,
    pub(crate) is_migrating: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub(crate) answer: AnswerView,
    pub(crate) cluster_version: Option<Number>,
    /// The outer `None` if it is not compared.
    pub(crate) pin: Option<Option<Number>>,
    /// As `pin`.
    pub(crate) floor: Option<Option<Number>>,
    pub(crate) data: Option<DataView>,
    /// One for each slot.
    pub(crate) members: Vec<MemberView>,
    /// Members that belong to no slot, and are retained or have a process.
    pub(crate) strangers: usize,
    /// Whether the governor has a proposal parked. The model asks for one whenever it can plan,
    /// and otherwise does not care.
    pub(crate) governor_proposes: bool,
}

/// What the suite itself knows of a slot.
pub(crate) struct Seat {
    pub(crate) name: String,
    pub(crate) started: Option<skewgate_model::Binary>,
    /// Its process may then stop or go on, and the target may drop its record or keep it.
    pub(crate) is_expelled: bool,
}

/// Makes both sides' views, so that each leaves out the same things.
pub(crate) struct Projection<'a> {
    protocol: &'a Protocol,
    /// Whether its governor proposes, and is held, whenever it has a target.
    proposes_unasked: bool,
    /// Indexed by [`Aspect`].
    aspects: Vec<bool>,
    /// Each listed release whose name also parses as a version, after how that is written.
    parsed_names: Vec<(String, Release)>,
}

impl<'a> Projection<'a> {
    pub(crate) fn new(protocol: &'a Protocol, declaration: &Declaration) -> Self {
        let observes = |&aspect| {
            let mut in_play = Aspect::in_play(protocol.spec().has_migrations());
            declaration.observes(aspect) && in_play.any(|it| it == aspect)
        };
        let parsed = |release| {
            let name = protocol
                .version(release)
                .name()
                .filter(|_| !declaration.takes_numbers)?;
            Some((name.parse::<Version>().ok()?.to_string(), release))
        };
        Self {
            protocol,
            proposes_unasked: declaration.level == Level::Steps
                && !declaration.supports(Feature::Pass),
            parsed_names: protocol.releases().filter_map(parsed).collect(),
            aspects: Aspect::ALL.iter().map(observes).collect(),
        }
    }

    fn shows(&self, aspect: Aspect) -> bool {
        self.aspects[aspect as usize]
    }

    /// A target may well parse a listed name such as "7.0", and so lose its place in the list.
    fn recognise<'b>(&'b self, shown: &'b Version) -> &'b Version {
        let is_it = |it: &&(String, _)| shown.name().is_none() && it.0 == shown.to_string();
        let listed = self.parsed_names.iter().find(is_it);
        listed.map_or(shown, |it| self.protocol.version(it.1))
    }

    fn number(&self, version: &Version) -> Number {
        Number::new(self.recognise(version), self.shows(Aspect::Patch))
    }

    pub(crate) fn describe(&self, number: Number) -> String {
        let versions = self.protocol.releases().map(|it| self.protocol.version(it));
        let mut listed = versions.filter(|it| Number::new(it, number.patch.is_some()) == number);
        let ([major, minor], patch) = (number.series, number.patch.map(|it| format!(".{it}")));
        let dotted = || format!("{major}.{minor}{}", patch.unwrap_or_default());
        listed
            .find_map(Version::name)
            .map_or_else(dotted, str::to_owned)
    }

    pub(crate) fn describe_build(&self, build: Build) -> String {
        let flag = if build.flagged { "flagged " } else { "" };
        format!("{flag}{}", self.describe(build.version))
    }

    pub(crate) fn release(&self, release: Release) -> Number {
        self.number(self.protocol.version(release))
    }

    pub(crate) fn series(&self, release: Release) -> Number {
        Number::new(self.protocol.version(release), false)
    }

    pub(crate) fn build(&self, binary: skewgate_model::Binary) -> Build {
        Build::new(self.protocol.version(binary.release), binary.flagged)
    }

    pub(crate) fn answer(&self, answer: Answer) -> AnswerView {
        match answer {
            Answer::NotRefused => AnswerView::NotRefused,
            Answer::Refused(reason) => self.refused(reason.into()),
        }
    }

    pub(crate) fn refusal(&self, refusal: Option<Refusal>) -> AnswerView {
        refusal.map_or(AnswerView::NotRefused, |it| self.refused(it.name().into()))
    }

    fn refused(&self, reason: Cow<'static, str>) -> AnswerView {
        AnswerView::Refused(self.shows(Aspect::Reasons).then_some(reason))
    }

    pub(crate) fn expected(&self, state: &State, refusal: Option<Refusal>) -> View {
        let member = |member| {
            let record = match state.record(member) {
                Record::None => RecordView::None,
                Record::Retained(binary) => {
                    RecordView::Retained(self.shows(Aspect::Records).then(|| self.build(binary)))
                }
                Record::Expelled(_) => RecordView::Expelled,
            };
            let sees = self
                .protocol
                .sees(state, member)
                .filter(|_| self.shows(Aspect::Sees));
            let process = match state.running(member) {
                Some(binary) => ProcessView::Running {
                    build: Some(self.build(binary)),
                    sees: sees.map(|it| self.release(it)),
                },
                None if state.is_proposed(member) => ProcessView::Proposed,
                None if state.is_down(member) => ProcessView::Down,
                None => ProcessView::Starting,
            };
            self.member(record, process, state.is_expelled(member))
        };
        let pin = state.pin().map(|it| self.release(it));
        View {
            answer: self.refusal(refusal),
            cluster_version: Some(self.release(state.cluster_version())),
            pin: self.shows(Aspect::Pin).then_some(pin),
            floor: self
                .shows(Aspect::Migrations)
                .then(|| state.floor().map(|it| self.series(it))),
            data: self.shows(Aspect::Migrations).then(|| DataView {
                format: state.data_format().map(|it| self.series(it)),
                is_migrating: state.is_migrating(),
            }),
            members: state.members().map(member).collect(),
            strangers: 0,
            governor_proposes: self.proposes_unasked && self.protocol.must_plan(state),
        }
    }

    pub(crate) fn actual(&self, seats: &[Seat], seen: &Observation, answer: AnswerView) -> View {
        // Named in full, so that nothing that a target shows can be left out.
        let Observation {
            cluster_version,
            pin,
            floor,
            data_format,
            migrating,
            members,
            governor: _,
        } = seen;
        let is_retained = |it: &ObservedMember| it.retained || it.record.is_some();
        let (mut by_slot, mut strangers) = ([None; Spec::MAX_SLOTS], 0);
        for shown in members {
            match seats.iter().position(|it| it.name == shown.name) {
                Some(slot) => _ = by_slot[slot].get_or_insert(shown),
                None => {
                    let counts = is_retained(shown) && self.shows(Aspect::Membership);
                    strangers += usize::from(counts || shown.process != Process::Down);
                }
            }
        }
        let absent = ObservedMember::new(String::new(), Process::Down);
        let member = |(seat, shown): (&Seat, Option<&ObservedMember>)| {
            let shown = shown.unwrap_or(&absent);
            let ObservedMember {
                name: _,
                retained: _,
                record,
                process,
                sees,
            } = shown;
            let record = if is_retained(shown) {
                let binary = record.as_ref().filter(|_| self.shows(Aspect::Records));
                RecordView::Retained(
                    binary.map(|it| Build::new(self.recognise(&it.version), it.flagged)),
                )
            } else if seat.is_expelled {
                RecordView::Expelled
            } else {
                RecordView::None
            };
            let process = match process {
                Process::Down => ProcessView::Down,
                Process::Starting => ProcessView::Starting,
                Process::Proposed(_) => ProcessView::Proposed,
                Process::Running => ProcessView::Running {
                    build: seat.started.map(|it| self.build(it)),
                    sees: sees
                        .as_ref()
                        .filter(|_| self.shows(Aspect::Sees))
                        .map(|it| self.number(it)),
                },
            };
            self.member(record, process, seat.is_expelled)
        };
        let pin = pin.as_ref().map(|it| self.number(it));
        let series = |it: &Version| Number::new(self.recognise(it), false);
        View {
            answer,
            cluster_version: cluster_version.as_ref().map(|it| self.number(it)),
            pin: self.shows(Aspect::Pin).then_some(pin),
            floor: self
                .shows(Aspect::Migrations)
                .then(|| floor.as_ref().map(series)),
            data: self.shows(Aspect::Migrations).then(|| DataView {
                format: data_format.as_ref().map(series),
                is_migrating: *migrating,
            }),
            members: seats.iter().zip(by_slot).map(member).collect(),
            strangers,
            governor_proposes: false,
        }
    }

    fn member(&self, record: RecordView, process: ProcessView, is_expelled: bool) -> MemberView {
        MemberView {
            record: self.shows(Aspect::Membership).then_some(record),
            process: (!is_expelled).then_some(process),
        }
    }
}

impl Number {
    fn new(version: &Version, with_patch: bool) -> Self {
        let [major, minor, patch] = version.number();
        Self {
            series: [major, minor],
            patch: with_patch.then_some(patch),
        }
    }
}

impl Build {
    fn new(version: &Version, flagged: bool) -> Self {
        let version = Number::new(version, true);
        Self { version, flagged }
    }
}
