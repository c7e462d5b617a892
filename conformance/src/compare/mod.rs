//! What the model expects of a target, and how the two differ.

pub(crate) mod divergence;
pub(crate) mod view;

use skewgate_model::Member;

use crate::compare::divergence::{Comparison, DivergenceKind};
use crate::compare::view::{
    AnswerView, DataView, MemberView, ProcessView, Projection, RecordView, View,
};

/// The first thing that differs, if anything does.
pub(crate) fn difference(expected: &View, actual: &View) -> Option<DivergenceKind> {
    use DivergenceKind::*;
    // Named in full, so that a new part cannot be left out.
    let View {
        answer,
        cluster_version,
        pin,
        floor,
        data,
        members,
        strangers,
        governor_proposes,
    } = expected;
    let in_member = |(&MemberView { record, process }, real): (_, &MemberView)| {
        let kinds = [
            (record != real.record, Record),
            (
                process != real.process.map(|it| it.as_far_as(process)),
                Process,
            ),
        ];
        kinds
            .into_iter()
            .find_map(|(differs, kind)| differs.then_some(kind))
    };
    let in_members = members.iter().zip(&actual.members).filter_map(in_member);
    Some(match (answer, &actual.answer) {
        (AnswerView::Refused(_), AnswerView::NotRefused) => WronglyAccepted,
        (AnswerView::NotRefused, AnswerView::Refused(_)) => WronglyRefused,
        (model, real) if model != real => WrongReason,
        _ if *cluster_version != actual.cluster_version => ClusterVersion,
        _ if *pin != actual.pin => Pin,
        _ if *floor != actual.floor => Floor,
        _ if *data != actual.data => Migration,
        _ if *strangers != actual.strangers => Record,
        _ if let Some(kind) = in_members.min_by_key(|&it| it != Record) => kind,
        _ if *governor_proposes && !actual.governor_proposes => GovernorSilent,
        _ => return None,
    })
}

/// Everything that was compared, in words, of the cluster and of these members.
pub(crate) fn rows(
    projection: &Projection,
    members: impl Iterator<Item = Member>,
    expected: &View,
    actual: &View,
) -> Vec<Comparison> {
    let version = |it: Option<_>| it.map_or("none".to_owned(), |it| projection.describe(it));
    let mut rows = Vec::new();
    let mut compare = |subject: &str, describe: &dyn Fn(&View) -> Option<String>| {
        if let (Some(expected), Some(actual)) = (describe(expected), describe(actual)) {
            rows.push(Comparison {
                subject: subject.to_owned(),
                expected,
                actual,
            });
        }
    };
    compare("answer", &|it| Some(answer(&it.answer)));
    compare("cluster version", &|it| Some(version(it.cluster_version)));
    compare("pin", &|it| it.pin.map(version));
    compare("floor", &|it| it.floor.map(version));
    compare("data format", &|it| {
        let progress = |it: DataView| if it.is_migrating { ", under way" } else { "" };
        it.data.map(|it| version(it.format) + progress(it))
    });
    for member in members {
        let slot = member.index();
        compare(&format!("{member}'s record"), &|it| {
            it.members[slot].record.map(|it| record(projection, it))
        });
        compare(&format!("{member}'s process"), &|it| {
            let shown = it.members[slot]
                .process?
                .as_far_as(expected.members[slot].process);
            Some(process(projection, shown))
        });
    }
    if actual.strangers > 0 {
        compare("other records", &|it| Some(it.strangers.to_string()));
    }
    if expected.governor_proposes {
        let word = |proposes| if proposes { "proposes" } else { "silent" };
        compare("governor", &|it| Some(word(it.governor_proposes).into()));
    }
    rows
}

fn answer(answer: &AnswerView) -> String {
    match answer {
        AnswerView::NotRefused => "not refused".to_owned(),
        AnswerView::Refused(None) => "refused".to_owned(),
        AnswerView::Refused(Some(reason)) => {
            format!("refused ({})", crate::target::printable(reason))
        }
    }
}

fn record(projection: &Projection, record: RecordView) -> String {
    match record {
        RecordView::None => "none".to_owned(),
        RecordView::Retained(None) => "retained".to_owned(),
        RecordView::Retained(Some(build)) => projection.describe_build(build),
        RecordView::Expelled => "expelled".to_owned(),
    }
}

fn process(projection: &Projection, process: ProcessView) -> String {
    match process {
        ProcessView::Down => "down".to_owned(),
        ProcessView::Starting => "starting".to_owned(),
        ProcessView::Proposed => "proposed".to_owned(),
        ProcessView::Running { build, sees } => {
            let build = build
                .map(|it| format!(" {}", projection.describe_build(it)))
                .unwrap_or_default();
            let sees = sees
                .map(|it| format!(", sees {}", projection.describe(it)))
                .unwrap_or_default();
            format!("running{build}{sees}")
        }
    }
}
