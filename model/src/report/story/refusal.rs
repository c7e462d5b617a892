//! Why a request is refused.

use super::Narrator;
use crate::base::text::list;
use crate::protocol::{Member, Objection, Refusal, Release, Skew, Step};
use crate::run::Event;
use crate::spec::Window;

impl Narrator<'_> {
    /// "is refused (too-old): ..."
    pub(crate) fn refused(&self, event: &Event) -> Option<String> {
        let (before, refusal) = (&event.before, event.refusal?);
        let why = match event.step {
            Step::Start(member, binary) => {
                self.objection(member, self.protocol.objection(before, member, binary)?)
            }
            Step::Prepare(member) => self.admitted_by(member, before.plan?.target),
            _ => self.registrys_reason(event, refusal),
        };
        Some(format!("is refused ({refusal}): {why}"))
    }

    /// What is on a disk that turns a binary away.
    pub(super) fn objection(&self, member: Member, objection: Objection) -> String {
        match objection {
            Objection::Learnt(version, _) => {
                format!("its disk says that {}", self.admitted_by(member, version))
            }
            Objection::Format(series) => {
                format!("its disk is in the format of {}", self.series(series))
            }
            Objection::Peak(series) => format!(
                "the log that it replays has an entry that set the cluster version to {}",
                self.series(series)
            ),
        }
    }

    /// What this design lets in at `version`, which may be a stale one from a member's disk.
    pub(super) fn admitted_by(&self, member: Member, version: Release) -> String {
        let spec = &self.protocol.spec;
        let newer = if spec.upper_bound || spec.window == Window::Any {
            ""
        } else {
            ", or anything newer"
        };
        format!(
            "version {} allows {}{newer}",
            self.version(version),
            self.window(self.protocol.role(member), version)
        )
    }

    fn would_be_out_of_order(&self, Event { before, step, .. }: &Event) -> Option<String> {
        let member = step.member()?;
        let binary = match step {
            Step::CommitLate(_) => before.late(member)?.request.binary,
            _ => before.started(member)?,
        };
        let others = before.retained().filter(|it| it.0 != member);
        let records = others.chain([(member, binary)]);
        let releases = records.clone().map(|it| (before.role(it.0), it.1.release));
        match self.protocol.releases.skew(releases)? {
            Skew::Ahead(role) => self.out_of_order(records, role),
            Skew::Span => None,
        }
    }

    fn registrys_reason(&self, event: &Event, refusal: Refusal) -> String {
        let version = event.before.cluster_version;
        match refusal {
            Refusal::Expelled => "it no longer belongs to the cluster".to_owned(),
            Refusal::Superseded => "a later start was admitted first".to_owned(),
            Refusal::TooOld | Refusal::TooNew => {
                self.admitted_by(event.step.member().unwrap_or_default(), version)
            }
            Refusal::BelowFloor => self.floor(&event.before).unwrap_or_default(),
            Refusal::Skew if let Some(why) = self.would_be_out_of_order(event) => why,
            Refusal::Skew => {
                let others = event
                    .before
                    .retained()
                    .filter(|it| Some(it.0) != event.step.member());
                let others = others.map(|(member, it)| {
                    format!(
                        "{member} at {}",
                        self.binary(it),
                        member = self.name(member)
                    )
                });
                format!(
                    "with {}, the members' series would be too far apart",
                    list(others)
                )
            }
            Refusal::LastMember => "nobody would be left".to_owned(),
            Refusal::PinOutOfRange => format!(
                "a pin must be {} or of a series just before it",
                self.version(version)
            ),
            Refusal::NoTarget => self.why_no_move(&event.before, event.step.release()),
            Refusal::Unprepared => self.why_no_commit(&event.before).unwrap_or_default(),
        }
    }
}
