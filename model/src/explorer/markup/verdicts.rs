//! The panel of verdicts, with a button for each counterexample and witness.

use maud::{Markup, html};

use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::base::text::counted;
use crate::check::fixes::{Fixes, needs_mending};
use crate::check::{CheckReport, PropertyReport};
use crate::explorer::Link;
use crate::explorer::scene::Scene;
use crate::property::liveness::assumptions;
use crate::protocol::Protocol;
use crate::report::text;
use crate::run::Run;
use crate::spec::Spec;

/// While the search goes on, only what it has found to be violated is known.
pub(in crate::explorer) fn under_way(
    spec: &Spec,
    violations: Option<(&Protocol, &[PropertyReport])>,
) -> Markup {
    html! {
        ul.verdicts {
            @for property in spec.properties() {
                @let found = |(protocol, all): (_, &[PropertyReport])| {
                    Some(result(protocol, all.iter().find(|it| it.property == property)?))
                };
                @match violations.and_then(found) {
                    Some(violation) => (violation),
                    None => (row(property, ("checking", "…"), html! { "checking" })),
                }
            }
        }
        (witnesses(None))
    }
}

pub(in crate::explorer) fn finished(report: &CheckReport) -> Markup {
    let (spec, states) = (report.protocol.spec(), counted(report.states, "state"));
    html! {
        ul.verdicts { @for each in &report.properties { (result(&report.protocol, each)) } }
        @if report.properties.iter().any(needs_mending) {
            button.suggest data-do="suggest" { "What would fix it?" }
        }
        (witnesses(Some(report)))
        @if let Some(fewest) = text::fewest_serving(report) { p.witnesses { "Serving: " (fewest) "." } }
        @if report.limit_hit.is_none() {
            details.extent {
                summary {
                    "Searched " @if report.is_exhaustive { "all " } (states) " of " (spec.describe_size())
                }
                p { (spec.describe_cluster()) ". Faults: " (spec.describe_faults()) "." }
                p { "Liveness assumes only that " (assumptions(spec)) "." }
            }
        }
    }
}

/// An audit's trace is not under the spec that the user wrote.
pub(in crate::explorer) fn scope(scene: &Scene) -> Markup {
    html! {
        @if scene.link.audited.is_some() {
            p.caution {
                b { "The verdicts are not about this history. " }
                "They are for the design with only the history's members and releases, and so can "
                "differ from your spec's. The audit's own finding is at the last step."
            }
        }
    }
}

pub(in crate::explorer) fn warnings(report: &CheckReport) -> Markup {
    html! {
        @match report.limit_hit {
            None => {},
            Some(flag @ (Limit::MaxStates | Limit::Timeout)) => p.extent.caution {
                b { "Incomplete after " (counted(report.states, "state")) ". " }
                "Use fewer members, spares or releases, or start the explorer with a higher "
                code { "--" (flag) } "."
            },
            Some(limit) => p.extent.caution { b { "Incomplete: " } (text::limit_advice(limit, report.protocol.spec())) "." },
        }
        @for warning in report.warnings() { p.caution { b { "Warning: " } (warning) "." } }
    }
}

/// A button for each fix. It keeps the run, to show what becomes of that.
pub(in crate::explorer) fn fixes(found: &Fixes) -> Markup {
    html! {
        p.reason { (found.summary()) " " button.link data-do="closeFixes" { "Close" } }
        @for fix in &found.fixes {
            @let changes = fix.iter().map(|it| it.pair()).map(|(key, value)| format!("{key}={value}"));
            button.move data-do="set" data-with=(Vec::from_iter(changes).join("\n")) {
                @for change in fix { b { (change.line()) } small { (change.meaning()) } }
            }
        }
    }
}

fn row(property: Property, (class, sign): (&str, &str), detail: Markup) -> Markup {
    html! {
        li class=(class) data-property=(property) {
            span.sign aria-hidden="true" { (sign) }
            span.name title=(property.meaning()) { (property) }
            div.detail { (detail) }
        }
    }
}

fn result(protocol: &Protocol, result: &PropertyReport) -> Markup {
    let style = match result.verdict {
        Verdict::Holds if result.is_vacuous() => ("vacuous", "○"),
        Verdict::Holds if result.is_unexpected() => ("untested", "!"),
        Verdict::Holds => ("holds", "✓"),
        Verdict::Violated if result.is_excused => ("vacuous", "○"),
        Verdict::Violated => ("violated", "✕"),
        Verdict::Incomplete => ("incomplete", "?"),
        Verdict::Untested => ("untested", "!"),
    };
    let detail = html! {
        b { (result.verdict) }
        @if let Some(run) = result.story() {
            @if run.loop_start().is_some() { " by " } @else { " " }
            (load(protocol, run, &text::shape(run)))
            @if let Some(shortest) = result.counterexample.as_ref().filter(|it| it.events().len() < run.events().len()) {
                ", or " (load(protocol, shortest, &format!("{} at the shortest", shortest.events().len())))
            }
        }
        @if result.is_vacuous() {
            @if result.verdict == Verdict::Holds { ", but" } @else { ":" }
            " its premise is never reached"
        }
        @if let Some(design) = result.looser_design {
            ", " span title={ "In it, " (design.meaning()) ". It can do all that this one can." } { "even on a looser design" }
        }
        @if result.may_be_shorter { " or fewer" }
        @let expectation = text::expectation(result);
        @if !expectation.is_empty() { ", " (expectation) }
        @if let Some(mildest) = &result.mildest { ". " (mildest) }
        @if let Some(finding) = result.finding.as_ref().filter(|_| result.verdict == Verdict::Violated) {
            details.finding { summary { (finding.evidence.words()) } (finding.note) }
        }
    };
    row(result.property, style, detail)
}

fn witnesses(report: Option<&CheckReport>) -> Markup {
    html! {
        p.witnesses {
            @if let Some(report) = report && let Some(run) = report.rollout.as_ref().and_then(|it| it.finish.as_ref()) {
                "Example: " (load(&report.protocol, run, "a run that finishes"))
            }
            @if let Some(report) = report.filter(|it| !it.witnesses.is_empty()) {
                "Examples: "
                @for (index, (witness, run)) in report.witnesses.iter().enumerate() {
                    @if index > 0 { ", " }
                    @match run {
                        Some(run) => (load(&report.protocol, run, witness.name())),
                        None if !report.rules_out(*witness) => { (witness) " (not seen yet)" },
                        None => b { (witness) " (never)" },
                    }
                }
            }
        }
    }
}

fn load(protocol: &Protocol, run: &Run, label: &str) -> Markup {
    let link = Link::to_run(protocol, run);
    html! { button.link data-do="load" data-with=(link) title="Show this run" { (label) } }
}
