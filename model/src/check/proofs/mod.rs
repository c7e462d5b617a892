//! Proves on looser designs what the search of the real one has not decided, so that it may stop.
//!
//! Each is searched only while it is the loosest that could still prove some open property, and only about
//! as far as the real one has been. So where none is of use, little time is lost.

mod one_member;

use one_member::OneMember;

use super::evidence::Witness;
use super::search::{Found, Search};
use super::{CheckOptions, loops};
use crate::base::property::Property;
use crate::property::Concern;
use crate::protocol::Protocol;
use crate::reduce::{LooserDesign, Reduced, StateSpace};
use crate::spec::{BumpGuard, Check, Lowers, Reading, Spec};

/// Most attempts fail within a few states, so each begins with this many, and then doubles.
const FIRST_STATES: usize = 128;

/// What must be ruled out of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    Holds(Property),
    /// It has a loop, but a stall would be the better counterexample.
    NeverStalls(Property),
}

impl Claim {
    fn property(self) -> Property {
        let (Self::Holds(property) | Self::NeverStalls(property)) = self;
        property
    }
}

#[derive(Clone, Copy)]
pub(super) struct Proof {
    /// `None` if the spec's keys are enough.
    pub(super) design: Option<LooserDesign>,
    /// Whether no state meets the premise, if the property has one.
    pub(super) is_vacuous: bool,
}

pub(super) struct Proofs<'a> {
    spec: &'a Spec,
    options: &'a CheckOptions,
    /// Loosest first.
    attempts: Vec<Attempt>,
    proved: Vec<(Claim, Proof)>,
    /// The properties that some attempt has given up.
    broken: Vec<Property>,
    /// What no run can show.
    pub(super) ruled_out: Vec<Witness>,
}

struct Attempt {
    design: LooserDesign,
    /// The properties that it could still prove.
    standing: Vec<Property>,
    states: usize,
    /// `None` before it begins, and once nothing is standing.
    progress: Option<Progress>,
}

enum Progress {
    Searching(Search),
    Following(Box<OneMember>),
}

impl<'a> Proofs<'a> {
    pub(super) fn new(spec: &'a Spec, options: &'a CheckOptions) -> Self {
        let mut attempts = Vec::<Attempt>::new();
        // Of several that come to the same, the one that leaves out least gives its name.
        for &design in LooserDesign::ALL.iter().rev() {
            let looser = design.of(spec);
            let mut known = attempts
                .iter()
                .map(|it| it.design.of(spec))
                .chain([Some(spec.clone())]);
            // Where every start is judged as it commits, to let more in would only add states.
            let is_larger = design == LooserDesign::NoChecks && is_always_judged_at_commit(spec);
            if is_larger || known.any(|it| it == looser) {
                continue;
            }
            let can_prove = |it: &Property| match looser {
                Some(_) => it.concern() != Some(Concern::Disks),
                None => OneMember::can_prove(*it),
            };
            let standing = spec.properties().filter(can_prove).collect();
            attempts.insert(
                0,
                Attempt {
                    design,
                    standing,
                    states: 0,
                    progress: None,
                },
            );
        }
        Self {
            spec,
            options,
            attempts,
            proved: Vec::new(),
            broken: Vec::new(),
            ruled_out: Vec::new(),
        }
    }

    pub(super) fn of(&self, claim: Claim) -> Option<Proof> {
        let (_, proof) = self.proved.iter().find(|it| it.0 == claim)?;
        Some(*proof)
    }

    /// Works on `claims`, of which the real search has left these after so many `states`. `meanwhile`
    /// does some other work, and says whether it had any.
    pub(super) fn pursue(
        &mut self,
        claims: &[Claim],
        states: usize,
        mut meanwhile: impl FnMut() -> bool,
    ) {
        for &claim in claims {
            if self.of(claim).is_none() && follows_from_keys(self.spec, claim.property()) {
                self.proved.push((
                    claim,
                    Proof {
                        design: None,
                        is_vacuous: true,
                    },
                ));
            }
        }
        while let Some((next, most_states)) = self.next_attempt(claims, states)
            && self.attempts[next].states < most_states
            && self.options.budget.spent().is_none()
        {
            let attempt = &mut self.attempts[next];
            attempt.states = (2 * attempt.states).max(FIRST_STATES).min(most_states);
            let (design, stood) = (Some(attempt.design), attempt.standing.clone());
            let outcome = attempt.advance(self.spec, self.options, &mut meanwhile);
            self.broken.extend(
                stood
                    .into_iter()
                    .filter(|it| !attempt.standing.contains(it)),
            );
            match outcome {
                Outcome::Open => {}
                Outcome::Followed(standing) => {
                    let proof = Proof {
                        design,
                        is_vacuous: false,
                    };
                    self.proved
                        .extend(standing.into_iter().map(|it| (Claim::Holds(it), proof)));
                }
                Outcome::Searched(model, found, standing) => {
                    self.conclude(design, &model, &found, standing, claims)
                }
            }
        }
    }

    /// Whether some looser design has broken one of `claims`, and none is left to prove it. The real one
    /// then most likely breaks it too.
    pub(super) fn doubts(&self, claims: &[Claim]) -> bool {
        claims.iter().any(|&claim| {
            let stands = |it: &Attempt| it.standing.contains(&claim.property());
            self.of(claim).is_none()
                && self.broken.contains(&claim.property())
                && !self.attempts.iter().any(stands)
        })
    }

    /// Each open claim needs the loosest attempt that stands for it. The strictest of those comes
    /// first, since it proves all that the others would. It comes with the states that it may have, where the real search has had so many.
    fn next_attempt(&self, claims: &[Claim], states: usize) -> Option<(usize, usize)> {
        let open = claims.iter().filter(|&&it| self.of(it).is_none());
        let loosest = |claim: &Claim| {
            (self.attempts.iter()).position(|it| it.standing.contains(&claim.property()))
        };
        let needed = Vec::from_iter(open.map(loosest));
        // If a claim has none, the real search goes on anyway, and a proof is of use only at a limit.
        let share = match needed.contains(&None) {
            true => states / 8,
            false => states.saturating_mul(2),
        };
        Some((needed.into_iter().flatten().max()?, share))
    }

    fn conclude(
        &mut self,
        design: Option<LooserDesign>,
        model: &Reduced,
        found: &Found,
        standing: Vec<Property>,
        claims: &[Claim],
    ) {
        for property in standing {
            let wait = &found.waits[property as usize];
            let proof = Proof {
                design,
                is_vacuous: wait.states == 0,
            };
            self.proved.push((Claim::NeverStalls(property), proof));
            let has_no_loop =
                || loops::are_ruled_out(model, property, &wait.loop_seeds, &self.options.budget);
            if claims.contains(&Claim::Holds(property)) && has_no_loop() {
                self.proved.push((Claim::Holds(property), proof));
            }
        }
        // It has fewer refusals, but does all else that the real design does.
        let is_impossible =
            |it: &&Witness| **it != Witness::Refusal && !found.witnesses.contains(it);
        self.ruled_out
            .extend(Witness::ALL.iter().filter(is_impossible));
    }
}

fn is_always_judged_at_commit(spec: &Spec) -> bool {
    (spec.roles())
        .all(|it| [spec.join_check_of(it), spec.restart_check_of(it)] == [Check::Commit; 2])
}

/// Whether `property` needs no search.
fn follows_from_keys(spec: &Spec, property: Property) -> bool {
    match property {
        // Without a pin or a flag, neither premise can be met.
        Property::CanRollBack | Property::EventuallyLowers => !spec.reads().has(Reading::Ceiling),
        // Either no records could break it, or each is held to this very rule as it is written.
        Property::BoundedSkew => {
            let releases = Protocol::new(spec).releases;
            let all = spec
                .roles()
                .flat_map(|role| releases.all().map(move |it| (role, it)));
            releases.skew(all).is_none() || (spec.skew_check && is_always_judged_at_commit(spec))
        }
        // Either every fall is asked for, or no target is a fall and none is applied after another move.
        Property::NoUnaskedDowngrade => {
            spec.operator_bumps()
                || (spec.lowers == Lowers::Never && spec.bump_guard != BumpGuard::None)
        }
        _ => false,
    }
}

/// The two that are finished come with the properties that no state is at fault for.
enum Outcome {
    Open,
    Searched(Box<Reduced>, Box<Found>, Vec<Property>),
    Followed(Vec<Property>),
}

impl Attempt {
    /// Goes on until it has [`Self::states`].
    fn advance(
        &mut self,
        spec: &Spec,
        options: &CheckOptions,
        meanwhile: impl FnMut() -> bool,
    ) -> Outcome {
        let progress = self
            .progress
            .take()
            .unwrap_or_else(|| match self.design.of(spec) {
                Some(looser) => {
                    let space = StateSpace::smallest(Protocol::new(&looser), true);
                    let model = Reduced {
                        space,
                        folding: true,
                    };
                    Progress::Searching(Search::start(model, &self.standing, &[], options))
                }
                None => Progress::Following(Box::new(OneMember::new(spec))),
            });
        match progress {
            Progress::Searching(search) => {
                let is_paused = search.run_to(self.states, meanwhile);
                self.standing.retain(|&it| !search.has_fault(it));
                if is_paused {
                    self.progress = Some(Progress::Searching(search));
                    return Outcome::Open;
                }
                let (model, found) = (Box::new(search.model().clone()), Box::new(search.found()));
                let standing = std::mem::take(&mut self.standing);
                match found.stop {
                    None => Outcome::Searched(model, found, standing),
                    Some(_) => Outcome::Open,
                }
            }
            Progress::Following(mut views) => {
                let is_finished = views.advance(
                    self.states.min(options.budget.max_states()),
                    &options.budget,
                );
                self.standing.clone_from(&views.standing);
                if is_finished {
                    return Outcome::Followed(std::mem::take(&mut self.standing));
                }
                self.progress = Some(Progress::Following(views));
                Outcome::Open
            }
        }
    }
}
