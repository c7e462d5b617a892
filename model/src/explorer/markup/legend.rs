//! A sentence above the picture for each thing in it that a word cannot explain.

use maud::{Markup, html};
use strum::VariantArray;

use crate::base::text::list;
use crate::protocol::{State, Step};
use crate::report::story::Narrator;
use crate::spec::Wake;

pub(super) fn legend(narrator: &Narrator, state: &State) -> Markup {
    let sentences = [cut_off, asleep, two_phases, migration].map(|it| it(narrator, state));
    html! { ul.legend { @for sentence in sentences.into_iter().flatten() { li { (sentence) } } } }
}

fn cut_off(narrator: &Narrator, state: &State) -> Option<String> {
    let members = state
        .members()
        .filter(|&it| narrator.protocol.is_cut_off(state, it));
    let names = Some(list(members.map(|it| narrator.name(it)))).filter(|it| !it.is_empty())?;
    Some(format!(
        "Cut off: the others no longer talk to {names}. Such a member stays up and may serve, but has no vote and hears no news."
    ))
}

fn asleep(narrator: &Narrator, state: &State) -> Option<String> {
    let wakes = &narrator.protocol.spec.bump_wakes;
    let events = list(Wake::VARIANTS.iter().filter(|&&it| wakes.lists(it)));
    let until = if events.is_empty() {
        "No event wakes it".to_owned()
    } else {
        format!("It wakes only on {events}")
    };
    (state.is_asleep && state.plan.is_none())
        .then(|| format!("Asleep: the governor is not looking for a bump. {until}."))
}

fn two_phases(narrator: &Narrator, state: &State) -> Option<String> {
    let protocol = narrator.protocol;
    let plan = state.plan.filter(|_| protocol.spec.bump_prepare)?;
    let version = narrator.version(plan.target);
    let committed = protocol
        .step(state, Step::CommitPlan)
        .map(|it| it.state.cluster_version);
    Some(match (protocol.unprepared(state, plan.target), committed) {
        _ if plan.stale => format!(
            "The plan for {version} is void, so it will move nothing: the registry has changed since it was made."
        ),
        (Some(member), _) => format!(
            "Phase 1 of 2: each member has to store {version} on its disk first. {} has not yet.",
            narrator.name(member)
        ),
        (None, committed) => format!(
            "Phase 2 of 2: the members have stored {version}, {}.",
            match committed {
                None => "but nothing commits without a quorum",
                Some(it) if it == state.cluster_version =>
                    "but that is no longer a target, so the plan will move nothing",
                Some(_) => "so the bump may commit",
            }
        ),
    })
}

fn migration(narrator: &Narrator, state: &State) -> Option<String> {
    let series = |release| narrator.protocol.series_name(release);
    let data = match (
        narrator.protocol.pending_migration(state),
        state.data_format,
    ) {
        (Some(it), _) if state.is_migrating => format!(
            "The shared data is being rewritten for {}, and older binaries cannot read it.",
            series(it)
        ),
        (Some(it), _) => format!(
            "The shared data is about to be rewritten for {}.",
            series(it)
        ),
        (None, format) => format!(
            "The shared data was written for {}, and older binaries cannot read it.",
            series(format?)
        ),
    };
    Some(match state.floor {
        Some(floor) => format!(
            "{data} The floor refuses any binary or pin below {}.",
            series(floor)
        ),
        None => format!("{data} No floor refuses older binaries."),
    })
}
