//! Which properties a target is seen to violate. Nothing here looks at the model's state.
//!
//! A real system's parts are not read at one instant. So a violation counts only once every look
//! has shown it for the target's whole quiet period.

use std::collections::BTreeMap;
use std::time::Instant;

use skewgate_model::words::list;
use skewgate_model::{Binary, Breach, Concern, Member, Operation, Property, Release, Snapshot};

use crate::compare::view::{ProcessView, RecordView, View};
use crate::replay::subject::Subject;

#[derive(Default)]
pub(super) struct Evidence {
    /// The binary that each member was seen to serve with, unless it has been started since.
    served: BTreeMap<Member, Binary>,
    /// Who may be asking for a downgrade by flag, and to where.
    flagged: BTreeMap<Member, Release>,
    pin: Option<Release>,
    /// The version that the last order settled at, and the lowest that was asked for since.
    settled: Option<(Release, Option<Release>)>,
    /// What the latest looks show, and since when.
    showing: BTreeMap<Property, Instant>,
    pub(super) confirmed: BTreeMap<Property, String>,
    /// What was shown, but not for long enough.
    pub(super) glimpsed: Option<String>,
}

impl Evidence {
    /// Takes note of an operation. An expel or an unpin counts only once it `is_done`.
    pub(super) fn note(&mut self, operation: Operation, is_done: bool) {
        match operation {
            Operation::Start(member, binary) => {
                self.served.remove(&member);
                self.flagged
                    .extend(binary.flagged.then_some((member, binary.release)));
            }
            Operation::Expel(member) if is_done => drop(self.flagged.remove(&member)),
            Operation::Forget(member) => drop(self.served.remove(&member)),
            Operation::Pin(release) => self.pin = Some(release),
            Operation::Unpin if is_done => self.pin = None,
            Operation::Expel(_)
            | Operation::Unpin
            | Operation::Stop(_)
            | Operation::Bump(_)
            | Operation::StartPredecessor(..)
            | Operation::RestartAll => {}
        }
        self.showing.clear();
        let asked = self.lowest_asked();
        if let Some((_, earlier)) = &mut self.settled {
            *earlier = asked.into_iter().chain(*earlier).min();
        }
    }

    fn lowest_asked(&self) -> Option<Release> {
        self.flagged.values().copied().chain(self.pin).min()
    }

    /// `view` has stayed as it is for the quiet period.
    pub(super) fn settle_at(&mut self, subject: &Subject, view: &View) {
        self.settled = version_in(subject, view).map(|it| (it, self.lowest_asked()));
    }

    pub(super) fn is_undecided(&self) -> bool {
        self.showing
            .keys()
            .any(|it| !self.confirmed.contains_key(it))
    }

    /// `began` is when the look that gave `view` began.
    pub(super) fn look(&mut self, subject: &Subject, view: &View, began: Instant) {
        let violations = self.violations(subject, view);
        self.showing.retain(|it, _| violations.contains_key(it));
        for (property, seen) in violations {
            let since = *self.showing.entry(property).or_insert_with(Instant::now);
            if began > since + subject.context.declaration.quiet {
                self.confirmed.entry(property).or_insert(seen);
            } else {
                self.glimpsed = Some(seen);
            }
        }
    }

    fn violations(&mut self, subject: &Subject, view: &View) -> BTreeMap<Property, String> {
        let protocol = subject.context.protocol;
        let (mut serving, mut records) = (Vec::new(), Vec::new());
        for (member, shown) in protocol.initial_state().members().zip(&view.members) {
            let is_serving = matches!(shown.process, Some(ProcessView::Running { .. }));
            let is_retained = shown
                .record
                .map_or(is_serving, |it| matches!(it, RecordView::Retained(_)));
            if let Some(binary) = subject
                .started(member)
                .filter(|_| is_serving && is_retained)
            {
                serving.push((member, binary));
                self.served.insert(member, binary);
                self.flagged.retain(|&it, _| it != member || binary.flagged);
            }
            let record = match shown.record {
                Some(RecordView::Retained(Some(build))) => {
                    let known = [subject.started(member), self.served.get(&member).copied()];
                    known
                        .into_iter()
                        .flatten()
                        .find(|&it| subject.projection.build(it) == build)
                }
                // A target with no records holds a member to the binary that it last served with.
                _ => self.served.get(&member).copied(),
            };
            records.extend(
                record
                    .filter(|_| is_retained && shown.process.is_some())
                    .map(|it| (member, it)),
            );
        }

        let mut violations = BTreeMap::new();
        let named = |&(member, binary): &(Member, Binary)| {
            format!("{member} at {}", protocol.binary_name(binary))
        };
        let describe = |it| subject.projection.describe(subject.projection.release(it));
        let migration = |shown| {
            (protocol.migrations()).find(|&it| Some(subject.projection.series(it)) == shown)
        };
        let snapshot = Snapshot {
            cluster_version: version_in(subject, view),
            floor: migration(view.floor.flatten()),
            data_format: migration(view.data.and_then(|it| it.format)),
            serving: serving.iter().copied(),
            records: records.iter().copied(),
            role_of: |&it: &Member| protocol.role(it),
        };
        for &property in Property::ALL {
            let verb = match property.concern() {
                Some(Concern::Processes) => "served",
                _ => "belonged",
            };
            let (who, noun, value) = match snapshot.breach(protocol, property) {
                None => continue,
                Some(Breach::Skew(_)) => {
                    violations.insert(
                        property,
                        format!("the cluster had {}", list(records.iter().map(named))),
                    );
                    continue;
                }
                Some(Breach::OutsideWindow(who, version)) => {
                    (who, "cluster version", describe(version))
                }
                Some(Breach::BelowFloor(who, floor)) => (who, "floor", protocol.series_name(floor)),
                Some(Breach::Unreadable(who, format)) => {
                    (who, "data format", protocol.series_name(format))
                }
            };
            violations.insert(
                property,
                format!("{} {verb} while the {noun} was {value}", named(&who)),
            );
        }
        // An answer from a member that lags is no fall, so nobody may see another version.
        let is_agreed = view.members.iter().all(|it| match it.process {
            Some(ProcessView::Running { sees, .. }) => {
                sees.is_none() || sees == view.cluster_version
            }
            _ => true,
        });
        if let Some((earlier, asked)) = self.settled
            && let Some(version) = snapshot.cluster_version
            && is_agreed
            && protocol.falls_unasked((earlier, version), asked.into_iter())
        {
            let [from, to] = [earlier, version].map(describe);
            let seen = format!(
                "the cluster version fell from {from} to {to}, with no pin or flag that asked for it"
            );
            violations.insert(Property::NoUnaskedDowngrade, seen);
        }
        violations
    }
}

/// A release that the cluster version in `view` may be.
pub(super) fn version_in(subject: &Subject, view: &View) -> Option<Release> {
    let mut releases = subject.context.protocol.releases();
    releases.find(|&it| Some(subject.projection.release(it)) == view.cluster_version)
}
