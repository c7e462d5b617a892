//! One check, from its first state to its report.
//!
//! The real design is searched in rounds. Between two, the check looks for loops, and tries to prove
//! the open properties on looser designs. All the while, this thread finds runs for what has been seen.

use super::evidence::Witness;
use super::examples::Examples;
use super::loops::{self, Loop};
use super::proofs::{Claim, Proof, Proofs};
use super::search::{Found, Search, Stop};
use super::{CheckOptions, CheckReport, PropertyReport};
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::reduce::Reduced;

/// So many unfolded states take about as long as a folded one.
const UNFOLDED_SHARE: usize = 16;

pub(super) struct Checking<'a> {
    model: &'a Reduced,
    options: &'a CheckOptions,
    search: Search,
    examples: Examples<'a>,
    proofs: Proofs<'a>,
}

impl<'a> Checking<'a> {
    pub(super) fn begin(
        model: &'a Reduced,
        options: &'a CheckOptions,
        on_violation: &'a mut dyn FnMut(&Protocol, &PropertyReport),
    ) -> Self {
        let spec = model.protocol().spec();
        let results = PropertyReport::unanswered(spec, &options.properties);
        let asked = Vec::from_iter(results.iter().map(|it| it.property));
        let fatal = (results.iter()).filter(|it| options.fail_fast && it.must_not_be_violated());
        let fatal = Vec::from_iter(fatal.map(|it| it.property));
        Self {
            model,
            options,
            search: Search::start(model.clone(), &asked, &fatal, options),
            examples: Examples::new((model, options), results, on_violation),
            proofs: Proofs::new(spec, options),
        }
    }

    pub(super) fn finish(mut self) -> CheckReport {
        let mut states = self.options.first_states;
        while (self.search).run_to(states, || self.examples.work_on(&self.search)) {
            if let Some(stop) = self.between_rounds(states) {
                self.search.stop(stop);
                break;
            }
            states = states.saturating_add(states.div_ceil(2));
        }
        while self.examples.work_on(&self.search) {}
        let found = self.search.found();
        let mut has_failed = found.stop == Some(Stop::Limit(Limit::FailFast));
        for place in 0..self.examples.results.len() {
            if !has_failed {
                self.decide(place, &found);
            }
            has_failed |=
                self.options.fail_fast && self.examples.results[place].is_unexpected_violation();
        }
        if !has_failed {
            let is_violated = |it: &PropertyReport| it.verdict == Verdict::Violated;
            (self.examples)
                .shorten(found.stop.is_some() && self.examples.results.iter().all(is_violated));
        }
        self.report(&found, has_failed)
    }

    /// Says why to stop, if there is no need to go on from so many `states`.
    fn between_rounds(&mut self, states: usize) -> Option<Stop> {
        for place in 0..self.examples.results.len() {
            let result = &self.examples.results[place];
            let property = result.property;
            if result.verdict != Verdict::Violated && self.is_open(property) {
                let seeds = self.search.wait(property).loop_seeds;
                if let Loop::Found(run) = loops::search(
                    self.model,
                    property,
                    (&seeds, states / 4),
                    &self.options.budget,
                ) {
                    self.examples.refute_by_a_wait(place, run);
                    if self.options.fail_fast
                        && self.examples.results[place].is_unexpected_violation()
                    {
                        return Some(Stop::Limit(Limit::FailFast));
                    }
                }
            }
        }
        if self.options.symmetry && self.options.folding {
            self.pursue_proofs(states);
            // A counterexample has to be found among the real states anyway, and those are cheap.
            while self.proofs.doubts(&self.claims())
                && self
                    .examples
                    .look_ahead(states.saturating_mul(UNFOLDED_SHARE))
            {}
            self.pursue_proofs(states);
        }

        // A pass still needs its evidence from the real design: its premise, and the witnesses.
        let is_settled = |claim| match (claim, self.proofs.of(claim)) {
            (Claim::Holds(property), Some(proof)) => {
                is_tested(property, proof, self.search.wait(property).states)
            }
            (_, proof) => proof.is_some(),
        };
        let is_known = |&witness: &Witness| {
            self.search.has_shown(witness)
                || self.proofs.ruled_out.contains(&witness)
                || !witness.is_expected_of(self.model.protocol().spec())
        };
        (self.claims().into_iter().all(is_settled) && Witness::ALL.iter().all(is_known))
            .then_some(Stop::Decided)
    }

    fn pursue_proofs(&mut self, states: usize) {
        let claims = self.claims();
        (self.proofs).pursue(&claims, states, || self.examples.work_on(&self.search));
    }

    fn is_open(&self, property: Property) -> bool {
        !self.search.has_fault(property) && self.proofs.of(Claim::Holds(property)).is_none()
    }

    /// What the rest of the search would show, if it found nothing new.
    fn claims(&self) -> Vec<Claim> {
        let results = self.examples.results.iter();
        let unbroken =
            results.filter(|it| !self.search.has_fault(it.property) && !it.ends_in_fault());
        let claim = |it: &PropertyReport| match it.verdict {
            Verdict::Violated => Claim::NeverStalls(it.property),
            _ => Claim::Holds(it.property),
        };
        unbroken.map(claim).collect()
    }

    /// Gives the result at `place` its verdict, if it has none yet and there is one.
    fn decide(&mut self, place: usize, found: &Found) {
        let (result, spec) = (
            &mut self.examples.results[place],
            self.model.protocol().spec(),
        );
        let (property, wait) = (result.property, &found.waits[result.property as usize]);
        if result.verdict == Verdict::Violated || self.search.has_fault(property) {
            return;
        }
        if let Some(proof) = self.proofs.of(Claim::Holds(property))
            && found.stop.is_some()
        {
            if is_tested(property, proof, wait.states) {
                result.pass(spec, wait.states);
                result.looser_design = proof.design;
            }
            return;
        }
        match loops::search(
            self.model,
            property,
            (&wait.loop_seeds, usize::MAX),
            &self.options.budget,
        ) {
            Loop::Found(run) => self.examples.refute_by_a_wait(place, run),
            Loop::None if found.stop.is_none() => result.pass(spec, wait.states),
            Loop::None | Loop::Unknown => {}
        }
    }

    fn report(self, found: &Found, has_failed: bool) -> CheckReport {
        let Examples {
            results,
            mut witnesses,
            ..
        } = self.examples;
        let protocol = self.model.protocol();
        let is_open = results.iter().any(|it| it.verdict == Verdict::Incomplete);
        let limit_hit = match found.stop {
            Some(Stop::Limit(limit)) => Some(limit),
            _ if is_open && has_failed => Some(Limit::FailFast),
            _ if is_open || witnesses.values().any(Option::is_none) => {
                self.options.budget.spent().or(Some(Limit::MaxStates))
            }
            _ => None,
        };
        let witnesses = (Witness::ALL.iter())
            .map(|&it| (it, witnesses.remove(&it).flatten()))
            .filter(|(it, run)| run.is_some() || it.is_expected_of(protocol.spec()));
        CheckReport {
            protocol: protocol.clone(),
            symmetry: self.options.symmetry,
            folding: self.options.folding,
            states: found.states,
            transitions: found.steps.total(),
            is_exhaustive: found.stop.is_none(),
            limit_hit,
            properties: results,
            steps_fired: found.steps.by_name(protocol),
            witnesses: witnesses.collect(),
            ruled_out: self.proofs.ruled_out,
            rollout: None,
        }
    }
}

/// Whether it is known if the real design meets the premise, given how many of its states so far do.
fn is_tested(property: Property, proof: Proof, premise_states: usize) -> bool {
    !property.is_liveness() || proof.is_vacuous || premise_states > 0
}
