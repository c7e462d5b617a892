//! A rollout's steps, with the one that is under way marked.

use maud::{Markup, html};

use crate::explorer::Scene;
use crate::protocol::{Cue, Stage, Step};
use crate::rollout::Runbook;

/// As it stands after `steps` steps of the run.
pub(super) fn runbook(scene: &Scene, steps: usize) -> Markup {
    let Some((runbook, progress)) = Runbook::of(&scene.protocol).zip(scene.progress_after(steps))
    else {
        return html! {};
    };
    let (narrator, stages) = (scene.narrator(), Vec::from_iter(runbook.stages()));
    let is_done = |stage| {
        scene.run.events()[..steps]
            .iter()
            .any(|it| it.step == Step::Rollout(Cue::Done(stage)))
    };
    let lists = stages.chunk_by(|&stage: &Stage, _| runbook.task(stage).is_some());
    let has_finished = runbook.has_finished(&progress, &scene.state_after(steps));
    html! {
        .runbook {
            @for (title, stages) in ["Rollout", "On abort"].into_iter().zip(lists) {
                b { (title) }
                ol {
                    @for &stage in stages {
                        @let is_current = stage == progress.stage;
                        @match narrator.task(stage) {
                            Some(task) => li.done[is_done(stage)] aria-current=[is_current.then_some("step")] { (task) },
                            None => @if is_current {
                                li.end aria-current="step" { @if has_finished { "finished" } @else { "waits for all to serve" } }
                            },
                        }
                    }
                }
            }
        }
    }
}
