//! A report in plain words, for the library's users and for the command line.

use std::fmt;
use std::time::Duration;

use skewgate_model::words::{counted, grouped, list, plain};
use skewgate_model::{Act, Step, Story};

use crate::compare::divergence::{Comparison, Divergence, DivergenceKind};
use crate::replay::pace::GRACE;
use crate::replay::record::{Ending, Rehearsed, Report};
use crate::replay::subject::name_of;
use crate::target::{Aspect, Declaration, Feature, Level, Log, last_lines};

/// How much of each log a displayed report shows.
const LOG_LINES: usize = 10;

impl Level {
    /// What a scenario takes, one at a time.
    pub(crate) fn step_noun(self) -> &'static str {
        match self {
            Self::Steps => "step",
            Self::Operations => "operation",
        }
    }
}

/// What `reports` come to together. `passed` is whether they count as a pass.
pub(crate) fn verdict(reports: &[&Report], passed: bool) -> &'static str {
    let all = |test: fn(&Report) -> bool| reports.iter().all(|it| test(it));
    match passed {
        _ if !all(|it| it.divergences.is_empty()) => "diverges",
        false => "gets no verdict",
        true if !all(|it| it.soak_seed.is_none()) => "conforms in every walk",
        true if !all(|it| it.unexpected_violations().is_empty() || it.rehearsals.is_empty()) => {
            "follows the model into a fault"
        }
        true if all(Report::covers_all) => "conforms",
        true if all(Report::covers_all_it_can) => "conforms in all that it supports",
        true => "conforms only as far as it was replayed",
    }
}

/// What a target's conforming says of a counterexample, after a label.
pub(crate) fn confirmation(report: &Report) -> Option<(&'static str, String)> {
    let (name, violated) = (&report.target.name, list(&report.design_violates));
    Some(match report.confirmed.filter(|_| report.conforms())? {
        false => (
            "beware",
            format!(
                "not confirmed: {name} settled in another way that the model allows, or does not \
                 show the state that breaks the property"
            ),
        ),
        true if violated.is_empty() => (
            "confirmed",
            format!(
                "{name} reaches this trace's stall, or goes once round its loop. That it never \
                 moves on is the model's claim, and was not waited out"
            ),
        ),
        true => (
            "confirmed",
            format!("{name} does all that this trace does, and so violates {violated}"),
        ),
    })
}

/// "10 of 12 transitions covered". What went wrong is said in its place, since that would read as a pass.
pub(crate) fn extent(reports: &[&Report]) -> String {
    let sum = |count: fn(&Report) -> usize| reports.iter().map(|it| count(it)).sum::<usize>();
    let Some(first) = reports.first() else {
        return "nothing covered".to_owned();
    };
    let (divergences, errors) = (
        sum(|it| it.divergences.len()),
        sum(|it| it.failures().count()),
    );
    let diverged = sum(|report| report.divergences.iter().map(|it| it.traces).sum());
    let scenarios = counted(sum(|it| it.traces), trace_noun(first));
    let faults = [
        (divergences > 0).then(|| {
            format!(
                "{}, in {} of {scenarios}",
                counted(divergences, "divergence"),
                grouped(diverged)
            )
        }),
        (errors > 0).then(|| counted(errors, "error")),
    ];
    if faults.iter().any(Option::is_some) {
        return Vec::from_iter(faults.into_iter().flatten()).join("; ");
    }
    let noun = match first.target.level {
        Level::Steps if first.soak_seed.is_some() => return "no transition is counted".to_owned(),
        Level::Steps => "transition",
        Level::Operations if first.kinds.is_empty() && first.transitions_total.is_some() => {
            "operation"
        }
        Level::Operations => "outcome",
    };
    let total: Option<usize> = reports.iter().map(|it| it.transitions_total).sum();
    let total = total.map_or(format!("an unknown number of {noun}s"), |it| {
        counted(it, noun)
    });
    format!(
        "{} of {total} covered",
        grouped(sum(|it| it.transitions_covered))
    )
}

pub(crate) fn trace_noun(report: &Report) -> &'static str {
    match report.target.level {
        _ if report.soak_seed.is_some() => "walk",
        Level::Steps => "trace",
        Level::Operations => "scenario",
    }
}

/// How it ended, and a line for each step's time.
pub(crate) fn rehearsal(rehearsed: &Rehearsed) -> (String, Vec<String>) {
    let seconds = |it: Duration| format!("{:.1} s", it.as_secs_f32());
    let total = seconds(rehearsed.times.iter().map(|it| it.1).sum());
    let ending = match rehearsed.ending {
        Ending::Finished => format!("it finishes in {total}"),
        Ending::Stuck => "it gets stuck, as the model says that it would".to_owned(),
        Ending::Diverged => "it diverges".to_owned(),
        Ending::OutOfTime => "there was no time to finish it".to_owned(),
        Ending::Elsewhere => "it cannot be followed to its end, since the target goes another way that the model allows, or is left with no quorum".to_owned(),
        Ending::Incomplete => "it was not taken to its end".to_owned(),
    };
    let line = |(name, took): &(String, _)| format!("{:>8}  {}", seconds(*took), plain(name));
    (
        format!("{}: {ending}", rehearsed.title),
        rehearsed.times.iter().map(line).collect(),
    )
}

/// "3 outcomes, as the target does not support expel and pin"
pub(crate) fn skipped(report: &Report) -> Option<String> {
    let what = match report.target.level {
        Level::Steps => format!("{} transitions and probes", grouped(report.skipped)),
        Level::Operations => counted(report.skipped, "outcome"),
    };
    (report.skipped > 0).then(|| {
        format!(
            "{what}, as the target does not support {}",
            list(&report.skipped_for)
        )
    })
}

/// Why there is no verdict, if the spec turns on what the target lacks.
pub(crate) fn unsupported(report: &Report) -> Option<String> {
    let (name, features) = (&report.target.name, list(&report.unsupported));
    (!features.is_empty())
        .then(|| format!("the spec turns on {features}, which {name} does not support"))
}

/// What the target can do and was never asked to, because the spec leaves it off.
pub(crate) fn unused(report: &Report) -> Option<String> {
    let spec = report.protocol.spec();
    let offers_flag = report
        .protocol
        .releases()
        .any(|it| spec.offers_flag(report.protocol.version(it)));
    let unused = [
        (Feature::Pin, spec.clone().with_pins() == *spec),
        (Feature::Flag, offers_flag),
    ];
    let unused = unused
        .iter()
        .filter(|(it, is_on)| !is_on && report.target.supports(*it));
    let unused = list(unused.map(|it| it.0));
    let is_whole_run = report.target.level == Level::Operations && !report.kinds.is_empty();
    (is_whole_run && !unused.is_empty())
        .then(|| format!("{unused}, which the target supports and the spec leaves off"))
}

/// What was compared, and what was not.
pub(crate) fn compared(target: &Declaration, aspects: impl Iterator<Item = Aspect>) -> String {
    let name = |aspect| match aspect {
        Aspect::Patch => "the cluster version's patch number",
        Aspect::Pin => "the pin",
        Aspect::Membership => "who belongs",
        Aspect::Records => "their records",
        Aspect::Sees => "the version that each process sees",
        Aspect::Reasons => "each refusal's reason",
        Aspect::Migrations => "the floor and each migration's progress",
    };
    let (shown, hidden): (Vec<_>, Vec<_>) = aspects.partition(|&it| target.observes(it));
    let version = if target.observes(Aspect::Patch) {
        "the cluster version"
    } else {
        "the cluster version's series"
    };
    let always = [version, "who is running", "what is refused"].into_iter();
    let shown = shown.into_iter().filter(|it| *it != Aspect::Patch);
    let hidden = hidden.into_iter().map(name);
    format!(
        "Compared after every {}: {}. Not compared: {}.",
        target.level.step_noun(),
        list(always.chain(shown.map(name))),
        list(hidden.chain(["expelled members' processes"])),
    )
}

/// The steps as the model takes them, then expected beside actual.
pub(crate) fn divergence(report: &Report, divergence: &Divergence) -> String {
    let story = Story::new(&report.protocol, &divergence.run, None);
    let mut text = format!("{story}\n\n{}", table(&divergence.comparisons));
    let (target, events) = (&report.target, divergence.run.events());
    for member in divergence.run.last_state().members() {
        let forgotten = events
            .iter()
            .filter(|it| it.step == Step::Forget(member))
            .count();
        if forgotten > 0 {
            text += &format!(
                "\nThe target knows the present {member} as {}.",
                name_of(member, forgotten)
            );
        }
    }
    let (patience, grace) = (
        report.patience.as_millis(),
        format!("{} s", GRACE.as_secs()),
    );
    if target.level == Level::Operations {
        let operations = events
            .iter()
            .filter(|it| matches!(it.step.act(), Act::Operation(_)));
        let operations = counted(operations.count(), "operation");
        text += &format!("\nThat is {operations}; the other steps are the protocol's own work.");
        text += &match divergence.kind {
            DivergenceKind::GovernorSilent | DivergenceKind::BumpIgnored if patience > 0 => {
                format!(
                    "\nIt was given {patience} ms, and the first move that failed to come got at least {grace}."
                )
            }
            DivergenceKind::GovernorAsleep => format!(
                "\nIt was left for {patience} ms, and the first time for at least {grace}. Then `settle` \
                 moved the version. If the design \
                 lets the governor sleep through this, say so with `bump-wakes`; if it is only slow, \
                 declare a longer patience."
            ),
            _ => String::new(),
        };
    }
    text
}

fn table(rows: &[Comparison]) -> String {
    let width = |cell: fn(&Comparison) -> &String, title: &str| {
        rows.iter()
            .map(|row| cell(row).len())
            .fold(title.len(), usize::max)
    };
    let titles = ["after the last step", "expected (model)", "actual"];
    let widths = (
        width(|it| &it.subject, titles[0]),
        width(|it| &it.expected, titles[1]),
    );
    let line = |mark: char, [subject, expected, actual]: [&str; 3]| {
        format!(
            "{mark} {subject:<0$}  {expected:<1$}  {actual}",
            widths.0, widths.1
        )
    };
    let lines = rows.iter().map(|row| {
        line(
            if row.differs() { '>' } else { ' ' },
            [&row.subject, &row.expected, &row.actual],
        )
    });
    std::iter::once(line(' ', titles))
        .chain(lines)
        .collect::<Vec<_>>()
        .join("\n")
}

fn write_logs(formatter: &mut fmt::Formatter<'_>, logs: &[Log]) -> fmt::Result {
    logs.iter().try_for_each(|Log { name, text }| {
        let end = last_lines(text, LOG_LINES);
        write!(formatter, "\nThe end of {}:\n{end}", plain(name))
    })
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = verdict(&[self], self.conforms());
        write!(
            formatter,
            "{} {verdict}: {}.",
            self.target.name,
            extent(&[self])
        )?;
        for (ending, times) in self.rehearsals.iter().map(rehearsal) {
            write!(formatter, "\nRehearsed {ending}.\n{}", times.join("\n"))?;
        }
        if let Some(skipped) = skipped(self) {
            write!(formatter, "\nSkipped {skipped}.")?;
        }
        if let Some(unsupported) = unsupported(self) {
            write!(
                formatter,
                "\nNo verdict: {unsupported}. `Options::allow_unsupported` accepts that."
            )?;
        }
        if let Some(unused) = unused(self) {
            write!(formatter, "\nNot tried: {unused}.")?;
        }
        if let Some(seed) = self.soak_seed {
            write!(formatter, "\nThe walks' seed was {seed}.")?;
        }
        if !self.design_violates.is_empty() {
            let violated = list(&self.design_violates);
            write!(formatter, "\nThe model itself violates {violated}.")?;
        }
        if let Some((label, words)) = confirmation(self) {
            write!(formatter, "\n{label}: {words}.")?;
        }
        for warning in &self.warnings {
            write!(formatter, "\nBeware: {warning}.")?;
        }
        write!(
            formatter,
            "\n{}",
            compared(&self.target, Aspect::in_play(self.spec.has_migrations()))
        )?;
        if let Some(limit) = self.limit_hit {
            write!(formatter, "\nStopped early: {limit}.")?;
        }
        for failure in self.failures() {
            write!(formatter, "\n{}", failure.message)?;
            write_logs(formatter, &failure.logs)?;
        }
        for it in &self.divergences {
            let details = divergence(self, it);
            write!(
                formatter,
                "\n\n{}: {}\n{details}",
                it.kind,
                it.kind.meaning()
            )?;
            write_logs(formatter, &it.logs)?;
        }
        Ok(())
    }
}
