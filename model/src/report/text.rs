//! A check's results, for people.

use std::path::Path;

use anstyle::{AnsiColor, Style};

use super::exit::Exit;
use super::results::Results;
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::base::text::{counted, grouped, list, plain};
use crate::check::{CheckReport, PropertyReport};
use crate::property::liveness::assumptions;
use crate::protocol::Protocol;
use crate::report::story::Story;
use crate::run::Run;
use crate::spec::Spec;

const WIDTH: usize = 100;

const BOLD: Style = Style::new().bold();

/// `text` in bold, where there is colour.
pub fn heading(text: &str) -> String {
    format!("{BOLD}{}{BOLD:#}", plain(text))
}

/// `text` in the colour of a result.
pub fn coloured(exit: Exit, text: &str) -> String {
    let style = style_of(exit);
    format!("{style}{text}{style:#}")
}

fn style_of(exit: Exit) -> Style {
    let colour = match exit {
        Exit::AsExpected => AnsiColor::Green,
        Exit::NoAnswer => AnsiColor::Yellow,
        Exit::Unexpected | Exit::BadInput => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// Every escape sequence that the functions above write, longest first.
pub(crate) fn own_escapes() -> Vec<String> {
    let colours = [Exit::AsExpected, Exit::NoAnswer, Exit::Unexpected].map(style_of);
    let starts = colours.iter().chain([&BOLD]).map(Style::to_string);
    starts.chain([format!("{BOLD:#}")]).collect()
}

/// An indented label, then `value` wrapped beside it.
pub fn field(label: &str, value: &str) -> String {
    wrapped(&format!("  {label:<10} "), value)
}

/// `text` after `lead`, and indented as far. Keys and properties are never split at their hyphens.
pub fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(lead)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}

/// The line that states what liveness verdicts on `spec` rest on.
pub fn fairness(spec: &Spec) -> String {
    field(
        "assuming",
        &format!("for liveness, only that {}", assumptions(spec)),
    )
}

/// What stopped a search of `spec`, and what to do about it.
pub fn limit_advice(limit: Limit, spec: &Spec) -> String {
    let advice = format!("lower {}", spec.describe_costly_bounds());
    match limit {
        Limit::Cancelled => "stopped by a signal".to_owned(),
        Limit::FailFast => "stopped by --fail-fast".to_owned(),
        Limit::MaxMemory => format!(
            "stopped before it could run out of memory: {advice}, or allow more with --max-memory"
        ),
        Limit::MaxStates | Limit::Timeout => format!("stopped by --{limit}: raise it, or {advice}"),
    }
}

/// The lines that open a report: the spec's name, and what it covers.
pub fn spec_header(name: &str, spec: &Spec) -> Vec<String> {
    let mut lines = vec![
        heading(name),
        field("bounds", &spec.describe_cluster()),
        field("faults", &spec.describe_faults()),
        field("design", &spec.describe_design()),
    ];
    lines.extend(spec.describe_rollout().map(|it| field("rollout", &it)));
    lines
}

/// The whole report on one spec.
pub fn check(name: &str, report: &CheckReport) -> String {
    whole(name, report)
}

pub(super) fn whole<R: Results>(name: &str, report: &R) -> String {
    let asked: Vec<_> = report.verdicts().iter().map(|it| it.property).collect();
    let mut parts = vec![opening::<R>(name, report.spec(), &asked)];
    let mut stories = Stories::default();
    for result in report.verdicts() {
        let told = report.counterexample(result);
        parts.extend(told.map(|(protocol, run)| stories.tell(protocol, run, result, None)));
    }
    parts.push(stories.closing(name, report));
    parts.join("\n")
}

/// All that can be said before the search begins.
pub(crate) fn opening<R: Results>(name: &str, spec: &Spec, asked: &[Property]) -> String {
    let mut lines = R::header(name, spec);
    lines.extend(
        asked
            .iter()
            .any(|it| it.is_liveness())
            .then(|| fairness(spec)),
    );
    let notes = Vec::from_iter(spec.profile.notes()).join(" ");
    lines.extend((!notes.is_empty()).then(|| field("profile", &notes)));
    lines.join("\n")
}

/// The counterexamples of one spec that have been told so far.
#[derive(Default)]
pub(crate) struct Stories(Vec<(Property, Run)>);

impl Stories {
    /// A counterexample, after a blank line. One run that breaks two properties is told once.
    pub(crate) fn tell(
        &mut self,
        protocol: &Protocol,
        run: &Run,
        result: &PropertyReport,
        saved: Option<&Path>,
    ) -> String {
        let story = Story::new(protocol, run, Some(result.property));
        let body = match (self.0.iter().find(|it| it.1 == *run), &story.conclusion) {
            (Some((earlier, _)), Some(end)) => format!("The same run as for {earlier}.\n{end}"),
            _ => story.to_string(),
        };
        let takes = result
            .mildest
            .iter()
            .map(|it| format!("\n{}", wrapped("", &it.to_string())));
        let body = body + &String::from_iter(takes);
        let mut title = heading(&format!("{} is violated", result.property));
        if result.may_be_shorter {
            title += ", perhaps by a shorter run too";
        } else if self.0.iter().any(|it| it.0 == result.property)
            && result.story() == result.counterexample.as_ref()
        {
            title += ", and this run is a shortest one";
        }
        if let Some(path) = saved {
            title += &format!(" (saved as {})", plain(path.display()));
        }
        self.0.push((result.property, run.clone()));
        format!("\n{title}\n{}", textwrap::indent(&body, "  "))
    }

    /// All that follows the counterexamples.
    pub(crate) fn closing(self, name: &str, report: &impl Results) -> String {
        let gap = (!self.0.is_empty()).then(String::new);
        let lines = gap.into_iter().chain(report.extent());
        Vec::from_iter(lines.chain(findings(name, report))).join("\n")
    }
}

/// What a search covered, and what it saw happen.
pub(super) fn evidence(report: &CheckReport) -> Vec<String> {
    let mut lines = vec![
        field("searched", &extent(report)),
        field("steps", &steps_fired(report)),
    ];
    lines.extend((!report.witnesses.is_empty()).then(|| field("sometimes", &witnesses(report))));
    lines.extend(fewest_serving(report).map(|it| field("serving", &it)));
    lines
}

/// "at least 2 of 3 voters, or 1 with crashes"
pub(crate) fn fewest_serving(report: &CheckReport) -> Option<String> {
    let spec = report.protocol.spec();
    let of_role = report.rollout.as_ref()?.fewest_serving.iter().map(|it| {
        let all = counted(
            spec.size_of(it.role).0,
            spec.word_for(it.role).unwrap_or("member"),
        );
        let crashes =
            (spec.crashes > 0).then(|| format!(" with no crash, and {} with", it.with_crashes));
        format!(
            "at least {} of {all}{}",
            it.without_crashes,
            crashes.unwrap_or_default()
        )
    });
    Some(Vec::from_iter(of_role).join("; "))
}

/// The verdicts, the warnings and the last word.
fn findings(name: &str, report: &impl Results) -> Vec<String> {
    let mut lines = vec![String::new()];
    lines.extend(
        report
            .verdicts()
            .iter()
            .map(|it| verdict_row(it, &report.detail(it))),
    );
    for warning in report.warnings() {
        lines.push(format!(
            "\n{} {warning}",
            coloured(Exit::NoAnswer, "warning:")
        ));
    }
    lines.push(format!("\n{}: {}", plain(name), summary(report)));
    lines
}

/// How much was searched, and whether that was everything.
pub fn extent(report: &CheckReport) -> String {
    let reductions = match (report.symmetry, report.folding) {
        (true, true) => "with symmetry and folding",
        (true, false) => "with symmetry, without folding",
        (false, true) => "with folding, without symmetry",
        (false, false) => "without symmetry or folding",
    };
    let (states, transitions) = (
        counted(report.states, "state"),
        counted(report.transitions, "transition"),
    );
    let size = format!("{states} and {transitions}, {reductions}");
    match report.limit_hit {
        None if report.is_exhaustive => format!("all {size}"),
        None if report.with_verdict(Verdict::Violated).len() == report.properties.len() => {
            format!("{size}; stopped once every property asked for was violated")
        }
        None => format!("{size}; stopped once the rest could change no verdict"),
        Some(limit) => format!("{size}; {}", limit_advice(limit, report.protocol.spec())),
    }
}

fn steps_fired(report: &CheckReport) -> String {
    let (fired, never): (Vec<_>, Vec<_>) = report.steps_fired.iter().partition(|it| it.1 > 0);
    let fired = fired
        .iter()
        .map(|(name, count)| format!("{name}={}", grouped(*count)));
    let mut parts: Vec<String> = fired.collect();
    if !never.is_empty() {
        let when = if report.is_exhaustive {
            "never"
        } else {
            "not yet"
        };
        parts.push(format!("({when}: {})", list(never.iter().map(|it| it.0))));
    }
    parts.join(" ")
}

fn witnesses(report: &CheckReport) -> String {
    let described = report.witnesses.iter().map(|(witness, run)| match run {
        Some(run) => format!("{witness} in {}", counted(run.events().len(), "step")),
        None if !report.rules_out(*witness) => format!("{witness} not seen yet"),
        None => format!("{witness} NEVER"),
    });
    described.collect::<Vec<_>>().join(", ")
}

/// A counterexample's length, and whether it ends in a loop or a stall.
pub(crate) fn shape(run: &Run) -> String {
    let steps = run.events().len();
    match run.loop_start() {
        None => format!("in {}", counted(steps, "step")),
        Some(start) if start == steps => format!("a stall after {}", counted(steps, "step")),
        Some(start) => format!(
            "a loop of {} after {}",
            steps - start,
            counted(start, "step")
        ),
    }
}

/// How long the run that is told is, if that is not the shortest.
pub(super) fn mildly(result: &PropertyReport) -> String {
    let lengths =
        [result.counterexample.as_ref(), result.story()].map(|it| it.map(|it| it.events().len()));
    match lengths {
        [Some(shortest), Some(told)] if told != shortest => {
            format!(" (the mildest run has {told})")
        }
        _ => String::new(),
    }
}

/// What stands beside a verdict.
pub(super) fn detail(result: &PropertyReport) -> String {
    let evidence = match (&result.counterexample, result.premise_states) {
        (Some(run), _) if result.may_be_shorter => shape(run) + " or fewer" + &mildly(result),
        (Some(run), _) => shape(run) + &mildly(result),
        (_, Some(0)) if result.verdict == Verdict::Holds => {
            "premise never reached: no pin or flag in this spec asks for a downgrade".to_owned()
        }
        (_, Some(0)) => "premise never reached".to_owned(),
        (_, Some(_)) if result.looser_design.is_some() => "premise reached".to_owned(),
        (_, Some(states)) => format!("premise reached in {}", counted(states, "state")),
        _ => String::new(),
    };
    let proof = result
        .looser_design
        .map(|it| format!("proved on a looser design, in which {}", it.meaning()));
    let parts = [evidence].into_iter().filter(|it| !it.is_empty());
    Vec::from_iter(parts.chain(proof)).join("; ")
}

/// How a verdict stands to what the spec expects, unless that is plain.
pub(crate) fn expectation(result: &PropertyReport) -> String {
    match (result.verdict, result.expected) {
        _ if result.is_ignored => "ignored".to_owned(),
        _ if result.is_excused => String::new(),
        (Verdict::Incomplete, _) | (_, Verdict::Holds) => String::new(),
        (_, expected) if result.is_unexpected() => format!("but expected to be {expected}"),
        _ => "as expected".to_owned(),
    }
}

fn verdict_row(result: &PropertyReport, detail: &str) -> String {
    let (exit, expectation) = (Exit::of(result), expectation(result));
    let notes: Vec<&str> = [detail, &expectation]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect();
    let verdict = coloured(exit, &format!("{:<11}", result.verdict));
    let row = format!("  {verdict}{:<22}{}", result.property, notes.join(", "));
    let finding = result
        .finding
        .iter()
        .filter(|_| result.verdict == Verdict::Violated);
    let finding = finding.map(|it| format!("\n{}", wrapped(&" ".repeat(13), &it.to_string())));
    row.trim_end().to_owned() + &String::from_iter(finding)
}

/// "4 hold, 3 violated: not as expected"
fn summary(report: &impl Results) -> String {
    let count = |verdict| {
        report
            .verdicts()
            .iter()
            .filter(|it| it.verdict == verdict)
            .count()
    };
    let counts: Vec<String> = Verdict::ALL
        .iter()
        .filter_map(|&verdict| match (count(verdict), verdict) {
            (0, _) => None,
            (count @ 2.., Verdict::Holds) => Some(format!("{count} hold")),
            (count, _) => Some(format!("{count} {verdict}")),
        })
        .collect();
    let exit = report.exit();
    let verdicts = format!("{}: {}", counts.join(", "), coloured(exit, meaning(exit)));
    match report.warnings().len() {
        0 => verdicts,
        count => format!(
            "{verdicts}, with {}",
            coloured(Exit::NoAnswer, &counted(count, "warning"))
        ),
    }
}

fn meaning(exit: Exit) -> &'static str {
    match exit {
        Exit::AsExpected => "as expected",
        Exit::NoAnswer => "no answer",
        Exit::Unexpected => "not as expected",
        Exit::BadInput => "failed",
    }
}

/// One line for several specs.
pub(crate) fn tally(exits: &[Exit]) -> String {
    let mut exits = exits.to_vec();
    exits.sort();
    let counts = exits
        .chunk_by(Exit::eq)
        .map(|same| coloured(same[0], &format!("{} {}", same.len(), meaning(same[0]))));
    format!("In all: {}", list(counts))
}
