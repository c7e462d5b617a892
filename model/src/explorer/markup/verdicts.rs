//! The panel of verdicts, with a button for each counterexample and witness.

use maud::{Markup, html};

use crate::budget::Limit;
use crate::check::{CheckReport, PropertyReport};
use crate::cli::text;
use crate::explorer::Link;
use crate::names::counted;
use crate::property::{Property, Verdict};
use crate::protocol::liveness::FAIRNESS;
use crate::run::Run;

/// While the search goes on, only what it has found to be violated is known.
pub(in crate::explorer) fn under_way(so_far: Option<&CheckReport>) -> Markup {
    html! {
        ul.verdicts {
            @for (index, &property) in Property::ALL.iter().enumerate() {
                @match so_far.filter(|it| it.properties[index].verdict == Verdict::Violated) {
                    Some(report) => (result(report, &report.properties[index])),
                    None => (row(property, ("checking", "…"), html! { "checking" })),
                }
            }
        }
        (witnesses(so_far))
    }
}

pub(in crate::explorer) fn finished(report: &CheckReport) -> Markup {
    let (spec, states) = (report.protocol.spec(), counted(report.states, "state"));
    html! {
        ul.verdicts { @for each in &report.properties { (result(report, each)) } }
        (witnesses(Some(report)))
        @match report.limit_hit {
            None => details.extent {
                summary {
                    "Searched all " (states) " of " (counted(spec.members, "member"))
                    " and " (counted(spec.spares, "spare"))
                }
                p { (spec.describe_cluster()) ". Faults: " (spec.describe_faults()) "." }
                p { "Liveness assumes only that " (FAIRNESS) "." }
            },
            Some(flag @ (Limit::MaxStates | Limit::Timeout)) => p.extent.caution {
                b { "Incomplete after " (states) ". " }
                "Use fewer members, spares or releases, or start the explorer with a higher "
                code { "--" (flag) } "."
            },
            Some(limit) => p.extent.caution { b { "Incomplete: " } (text::limit_advice(limit, spec)) "." },
        }
        @for warning in report.warnings() { p.caution { b { "Warning: " } (warning) "." } }
    }
}

fn row(property: Property, (class, sign): (&str, &str), detail: Markup) -> Markup {
    html! {
        li class=(class) data-property=(property) {
            span.sign aria-hidden="true" { (sign) }
            span.name title=(meaning(property)) { (property) }
            span.detail { (detail) }
        }
    }
}

fn result(report: &CheckReport, result: &PropertyReport) -> Markup {
    let style = match result.verdict {
        Verdict::Holds if result.is_vacuous() => ("vacuous", "○"),
        Verdict::Holds => ("holds", "✓"),
        Verdict::Violated => ("violated", "✕"),
        Verdict::Incomplete => ("incomplete", "?"),
    };
    let detail = html! {
        b { (result.verdict) }
        @if let Some(run) = &result.counterexample {
            @if run.loop_start().is_some() { " by " } @else { " " }
            (load(report, run, &text::shape(run)))
        }
        @if result.is_vacuous() { ", but its premise is never reached" }
        @if result.expected == Verdict::Violated && result.verdict != Verdict::Incomplete {
            @if result.is_unexpected() { ", but expected to be violated" } @else { ", as expected" }
        }
    };
    row(result.property, style, detail)
}

fn witnesses(report: Option<&CheckReport>) -> Markup {
    html! {
        p.witnesses {
            @if let Some(report) = report {
                "Examples: "
                @for (index, (witness, run)) in report.witnesses.iter().enumerate() {
                    @if index > 0 { ", " }
                    @match run {
                        Some(run) => (load(report, run, witness.name())),
                        None if report.limit_hit.is_some() => { (witness) " (not seen yet)" },
                        None => b { (witness) " (never)" },
                    }
                }
            }
        }
    }
}

fn load(report: &CheckReport, run: &Run, label: &str) -> Markup {
    let link = Link::to_run(&report.protocol, run);
    html! { button.link data-do="load" data-with=(link) title="Show this run" { (label) } }
}

fn meaning(property: Property) -> &'static str {
    match property {
        Property::InsideWindow => "Every running member's binary is in the window.",
        Property::NobodyStranded => "Every member's record is in the window, so it can come back.",
        Property::BoundedSkew => "Records span at most two series, one following the other.",
        Property::NoUnaskedDowngrade => "The series falls only when a pin or a flag asks for it.",
        Property::EventuallyBumps => "The version moves once every member runs the next series.",
        Property::BumpsDespiteChurn => {
            "It moves once every record is upgraded, whatever members do."
        }
        Property::EventuallyLowers => "The version falls once that is asked for and all fit it.",
    }
}
