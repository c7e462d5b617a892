//! The two whole documents: the explorer, and a saved run.

use maud::{DOCTYPE, Markup, html};

use super::{Diagram, frame, switches};
use crate::explorer::{Scene, assets};

fn document(title: &str, head: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                (head)
            }
            body { (body) }
        }
    }
}

fn transport() -> Markup {
    let button = |id, label, key, sign| {
        html! { button #(id) aria-label=(label) title={ (label) " (" (key) ")" } { (sign) } }
    };
    html! {
        .transport role="group" aria-label="Move along the run" {
            (button("first", "First step", "Home", "⇤"))
            (button("back", "Back", "←", "←"))
            button #play title="Play or pause (P)" { "Play" }
            (button("forward", "Forward", "→", "→"))
            (button("last", "Last step", "End", "⇥"))
        }
        span #position {}
    }
}

/// The empty page, whose regions the script fills from `/api/view`.
pub(in crate::explorer) fn explorer() -> Markup {
    let head = html! {
        link rel="icon" href="assets/icon.svg";
        @for (name, _) in assets::ALL.iter().filter(|it| it.0.ends_with(".css")) {
            link rel="stylesheet" href={ "assets/" (name) };
        }
        script type="module" src="assets/explorer.js" {}
    };
    let body = html! {
        header {
            h1 { "Skewgate " span #origin {} }
            nav aria-label="Files" {
                button #open title="Open a saved trace or a spec file" { "Open…" }
                input #file type="file" accept=".json,.toml" hidden;
                button data-do="copy" { "Copy link" }
                span.caption { "Download" }
                #downloads.joined {
                    button data-do="download" data-with="spec" { "Spec" }
                    button data-do="download" data-with="trace" { "Trace" }
                    button data-do="download" data-with="diagram" title="The diagram" { "SVG" }
                    button data-do="download" data-with="page" title="The run, as one file" { "HTML" }
                }
            }
        }
        noscript { p.caution { "The explorer needs JavaScript." } }
        main #explorer.with-form hidden {
            aside {
                section aria-label="Verdicts" {
                    h2 { "Verdicts" }
                    #verdicts {}
                    p.caution.unapplied { "There are no verdicts until the marked field is corrected or undone." }
                    #checking.progress hidden { progress aria-label="Check" {} span {} }
                }
                section #what-if aria-label="What if" { h2 { "What if" } #switches { (switches::empty_form()) } }
            }
            section.now aria-label="State" {
                .toolbar {
                    (transport())
                    button.end data-do="clear" title="Drop every step" { "Start over" }
                }
                #misfit {}
                #frame.frame {}
            }
            section.choices aria-label="Next step" {
                .toolbar {
                    h2 { "Next step" }
                    .joined.end {
                        button data-do="nearest" data-with="violation" title="Key: V" { "Nearest violation" }
                        button data-do="nearest" data-with="bump" title="Key: B" { "Nearest bump" }
                    }
                }
                #moves tabindex="-1" {}
                p.keys {
                    kbd { "←" } kbd { "→" } " back, forward " kbd { "P" } " play "
                    kbd { "↑" } kbd { "↓" } " choose a step " kbd { "Enter" } " take it "
                    kbd { "V" } kbd { "B" } " nearest"
                }
            }
            section #diagram aria-label="Sequence diagram" {}
        }
        footer {
            #findings aria-live="polite" { #scope {} #warnings {} #fixes {} }
            #problem.alarm role="alert" hidden {
                p { b #problem-cause {} " " span #problem-help {} }
                button #dismiss data-do="dismiss" { "Dismiss" }
            }
            .notices role="status" {
                p #note hidden {}
                #searching.progress hidden {
                    progress aria-label="Search" {} span {}
                    button data-do="cancel" { "Cancel" }
                }
            }
        }
        p #announcer.spoken aria-live="polite" {}
    };
    document("Skewgate explorer", head, body)
}

/// With scripts blocked, as on many CI servers, it still shows the diagram and the last state.
pub(in crate::explorer) fn saved(
    scene: &Scene,
    (title, remark): (&str, &str),
    style: Markup,
    script: Markup,
) -> Markup {
    const POLICY: &str =
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
    let spec = &scene.link.spec;
    let head = html! {
        meta http-equiv="Content-Security-Policy" content=(POLICY);
        style { (style) }
        script type="module" { (script) }
    };
    let body = html! {
        header { h1 { "Skewgate " span { (title) } } }
        main.saved {
            section.now aria-label="State" {
                #controls.toolbar hidden { (transport()) }
                #frames data-loop-start=[scene.loop_start()] {
                    @for steps in 0..=scene.last() {
                        .frame hidden[steps < scene.last()] { (frame(scene, steps)) }
                    }
                }
                dl.about {
                    @if !remark.is_empty() { dt { "This run" } dd { (remark) } }
                    dt { "Bounds" } dd { (spec.describe_cluster()) }
                    dt { "Faults" } dd { (spec.describe_faults()) }
                    dt { "Design" } dd { (spec.describe_design()) }
                    @if let Some(rollout) = spec.describe_rollout() { dt { "Rollout" } dd { (rollout) } }
                }
                details { summary { "The spec" } pre { (spec.to_toml()) } }
            }
            section #diagram aria-label="Sequence diagram" { (Diagram::new(scene).in_page()) }
        }
        p #announcer.spoken aria-live="polite" {}
    };
    document(title, head, body)
}
