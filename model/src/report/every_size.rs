//! The results of `check --members any`, in each format.

use quick_junit::{TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::exit::Exit;
use super::results::{Results, SavedTraces};
use super::text::{self, field};
use super::{json, junit};
use crate::base::budget::Limit;
use crate::base::property::Verdict;
use crate::base::text::{counted, list};
use crate::check::{
    CheckReport, EverySizeReport, MOST_MEMBERS_SEARCHED, PropertyReport, ViewSearch,
};
use crate::property::liveness::assumptions;
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::{BumpCounts, Role, Spec};

impl EverySizeReport {
    /// Whether this is liveness that got all that it can: at each size searched it is as expected, or
    /// too small to be tested.
    fn is_beyond_proof(&self, result: &PropertyReport) -> bool {
        let untested = self.sizes_with(result.property, Verdict::Untested);
        let is_accepted = |size: &CheckReport| {
            let mut own = size
                .properties
                .iter()
                .filter(|it| it.property == result.property);
            !own.any(PropertyReport::is_unexpected)
        };
        result.property.is_liveness()
            && result.verdict == Verdict::Incomplete
            && (result.expected == Verdict::Holds || self.held_in(result).all(is_accepted))
            && self.held_in(result).count() + untested.count() == MOST_MEMBERS_SEARCHED
    }

    /// All but the liveness properties that are beyond proof.
    fn provable(&self) -> impl Iterator<Item = &PropertyReport> {
        self.properties
            .iter()
            .filter(|it| !self.is_beyond_proof(it))
    }

    fn held_in(&self, result: &PropertyReport) -> impl Iterator<Item = &CheckReport> {
        self.sizes_with(result.property, Verdict::Holds)
    }

    fn proof_of(&self, result: &PropertyReport) -> Option<&ViewSearch> {
        let mut searches = self.view_searches.iter();
        searches.find(|it| it.proved.contains(&result.property))
    }

    /// Why a property has no verdict.
    fn shortfall(&self, result: &PropertyReport) -> String {
        let reason = match self.limit_hit {
            Some(_) if !self.is_beyond_proof(result) => "a limit was hit",
            _ if result.expected == Verdict::Violated => "expected to be violated",
            _ if result.expected == Verdict::Untested => "expected to be untested",
            _ if result.property.is_liveness() => "not proved for every size",
            _ if self.spec.bump_counts == BumpCounts::Quorum => {
                "a view cannot count members, as bump-counts = \"quorum\" does"
            }
            _ if self.spec.counts_a_group() && self.spec.has(Role::Worker) => {
                "a view may lack the leader, which bump-counts = \"leader\" counts with the workers"
            }
            _ => "the views are too coarse to prove it",
        };
        let held: Vec<_> = self.held_in(result).collect();
        let is_vacuous = |it: &&CheckReport| {
            it.properties
                .iter()
                .any(|it| it.property == result.property && it.is_vacuous())
        };
        match sizes(&held) {
            None => reason.to_owned(),
            Some(sizes) if held.iter().all(is_vacuous) => {
                format!("{reason}; premise never reached with {sizes}")
            }
            Some(sizes) => format!("{reason}; holds with {sizes}"),
        }
    }
}

/// The spec's faults, with the bound on late requests that the proof drops.
fn faults(spec: &Spec) -> String {
    let faults = spec.describe_faults();
    match spec.late_requests {
        0 => faults,
        _ => format!("{faults}, or in a proof one for each member"),
    }
}

/// "1 to 3 members". Sizes are searched smallest first, and the header gives their spares.
fn sizes(checks: &[&CheckReport]) -> Option<String> {
    let [first, last] = [checks.first()?, checks.last()?]
        .map(|it| it.protocol.spec())
        .map(|it| it.size_of(it.main_role()).0);
    let from = if first < last {
        format!("{first} to ")
    } else {
        String::new()
    };
    Some(from + &counted(last, "member"))
}

fn describe(search: &ViewSearch) -> String {
    let outcome = match (search.limit_hit, &search.proved[..]) {
        (Some(_), _) => "stopped early".to_owned(),
        (None, []) => "which prove nothing".to_owned(),
        (None, proved) => format!("which prove {}", list(proved)),
    };
    format!(
        "{} of {} members, {outcome}",
        counted(search.views, "view"),
        search.width
    )
}

/// The sizes searched are not the user's to choose, so the advice is for the smallest.
fn limit_advice(limit: Limit, spec: &Spec) -> String {
    text::limit_advice(limit, &spec.with_sizes(|_| (1, 0)))
}

impl Results for EverySizeReport {
    fn verdicts(&self) -> &[PropertyReport] {
        &self.properties
    }

    fn counterexample<'a>(&'a self, result: &'a PropertyReport) -> Option<(&'a Protocol, &'a Run)> {
        self.violated_in(result.property)?.counterexample(result)
    }

    fn detail(&self, result: &PropertyReport) -> String {
        match (self.counterexample(result), result.verdict) {
            (Some((protocol, run)), _) => format!(
                "{}, with {}",
                text::shape(run),
                protocol.spec.describe_size()
            ),
            (_, Verdict::Holds) => "at every size".to_owned(),
            (_, Verdict::Untested) => "premise never reached at the sizes searched".to_owned(),
            _ => self.shortfall(result),
        }
    }

    /// Those of the largest size searched. A smaller one alone may leave a switch idle.
    fn warnings(&self) -> Vec<String> {
        self.small_sizes
            .last()
            .map_or_else(Vec::new, CheckReport::warnings)
    }

    fn exit(&self) -> Exit {
        Exit::of_all(self.provable())
    }

    fn header(name: &str, spec: &Spec) -> Vec<String> {
        let bounds = format!(
            "any number of {} and spares; {}",
            Vec::from_iter(
                spec.roles()
                    .map(|it| format!("{}s", spec.word_for(it).unwrap_or("member")))
            )
            .join(", "),
            spec.describe_releases()
        );
        vec![
            text::heading(name),
            field("bounds", &bounds),
            field("faults", &faults(spec)),
            field("design", &spec.describe_design()),
        ]
    }

    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn extent(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(
            self.view_searches
                .iter()
                .map(|it| field("views", &describe(it))),
        );
        lines.extend(self.small_sizes.iter().map(|it| {
            let all = if it.is_exhaustive { "all" } else { "only" };
            let size = it.protocol.spec.describe_size();
            field(
                "searched",
                &format!("{all} {} of {size}", counted(it.states, "state")),
            )
        }));
        lines.extend(
            self.limit_hit
                .map(|it| field("limit", &limit_advice(it, &self.spec))),
        );
        lines
    }

    fn json(&self, name: &str, saved: &SavedTraces) -> Value {
        let size = |it: &CheckReport| json::size(&it.protocol.spec);
        let mut properties = json::properties(self, saved);
        for (fields, result) in properties.iter_mut().zip(&self.properties) {
            fields["view_width"] = json!(self.proof_of(result).map(|it| it.width));
            fields["holds_at"] = self.held_in(result).map(size).collect();
            fields["violated_at"] = json!(self.violated_in(result.property).map(size));
        }
        let mut bounds = json::bounds(&self.spec);
        (bounds["members"], bounds["spares"]) = (json!("any"), json!("any"));
        if self.spec.has(Role::Worker) {
            bounds["workers"] = json!({ "members": "any", "spares": "any" });
        }
        bounds["faults"] = faults(&self.spec).into();
        let views = self
            .view_searches
            .iter()
            .map(|it| json!({ "width": it.width, "views": it.views, "extensions": it.extensions }));
        let whole = || self.small_sizes.iter();
        json!({
            "spec": name,
            "states": whole().map(|it| it.states).sum::<usize>(),
            "transitions": whole().map(|it| it.transitions).sum::<usize>(),
            "complete": self.provable().all(|it| it.verdict != Verdict::Incomplete),
            "limit": self.limit_hit.map(Limit::name),
            "bounds": bounds,
            "fairness": assumptions(&self.spec),
            "properties": properties,
            "view_searches": views.collect::<Value>(),
            "warnings": self.warnings(),
        })
    }

    fn junit(&self, name: &str) -> TestSuite {
        junit::suite_of(name, self, |result| {
            let detail = self.detail(result);
            if !self.is_beyond_proof(result) {
                return junit::status(self, result, &detail);
            }
            let mut skipped = TestCaseStatus::skipped();
            skipped.set_message(detail);
            skipped
        })
    }
}
