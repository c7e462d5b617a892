//! What a target may never show, even for a moment while it settles.

use skewgate_model::{Member, Record, State};

use crate::compare::divergence::DivergenceKind;
use crate::compare::view::{ProcessView, RecordView, View};
use crate::replay::subject::Subject;

/// How `view` breaks with all of `way`: the states that the model has passed through since the
/// target last fitted it.
///
/// A real system's parts are not read at one instant, so each is allowed from any of those states.
pub(super) fn breach(subject: &Subject, way: &[State], view: &View) -> Option<DivergenceKind> {
    let (protocol, projection) = (subject.context.protocol, subject.projection);
    let is_shown =
        |it: &&State| view.cluster_version == Some(projection.release(it.cluster_version()));
    let shown = way.iter().find(is_shown);
    if shown.is_none() && view.cluster_version.is_some() {
        return Some(DivergenceKind::ClusterVersion);
    }
    let of_member = |member: Member| {
        let (binary, seen) = (subject.started(member)?, view.members[member.index()]);
        let is_outside = |state: &State| !protocol.fits(state, member, binary);
        if let Some(ProcessView::Running { .. }) = seen.process {
            let mut serving = way
                .iter()
                .filter(|it| it.running(member).is_some())
                .peekable();
            match shown.map_or_else(|| way.iter().all(is_outside), is_outside) {
                true if !serving.any(is_outside) => return Some(DivergenceKind::OutsideWindow),
                false if serving.peek().is_none() => return Some(DivergenceKind::Process),
                _ => {}
            }
        }
        let is_recorded = seen.record == Some(RecordView::Retained(Some(projection.build(binary))));
        let may_be = |it: &State| it.record(member) == Record::Retained(binary);
        (is_recorded && !way.iter().any(may_be)).then_some(DivergenceKind::Record)
    };
    way[0].members().filter_map(of_member).max()
}
