//! Finds the smallest changes of design under which the violated properties hold.
//!
//! A fix is only ever one that a finished check passed. A candidate is dropped only for a real run of
//! its own, which is most often some other candidate's counterexample, taken again.

use super::rollout::edits::edits;
use super::{CheckOptions, CheckReport, PropertyReport, check};
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::protocol::{Protocol, Step};
use crate::spec::value::Value;
use crate::spec::{KEYS, Key, Profile, Spec};

pub(crate) const MOST_KEYS: usize = 3;

/// One key of the design, with its new value.
#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) key: &'static Key,
    pub(crate) value: Value,
}

impl Change {
    pub(crate) fn pair(&self) -> (String, String) {
        (self.key.name.to_owned(), self.value.plain())
    }
}

#[derive(Default)]
pub(crate) struct Fixes {
    /// The properties that each of them mends.
    pub(crate) mended: Vec<Property>,
    /// All of one size, the least that has any. Those nearest the reference design come first.
    pub(crate) fixes: Vec<Vec<Change>>,
    pub(crate) is_of_rollout: bool,
    pub(crate) tried: usize,
    /// If a limit cut some check short, there may be other fixes, or smaller ones.
    pub(crate) limit_hit: Option<Limit>,
}

pub(crate) fn needs_mending(result: &PropertyReport) -> bool {
    result.verdict == Verdict::Violated && !result.is_ignored && !result.is_excused
}

/// `known` has the verdicts on `spec` so far.
pub(crate) fn find(spec: &Spec, known: &[PropertyReport], options: &CheckOptions) -> Fixes {
    let violated = || known.iter().filter(|it| needs_mending(it));
    let mut found = Fixes {
        mended: violated().map(|it| it.property).collect(),
        is_of_rollout: spec.has_rollout(),
        ..Fixes::default()
    };
    let is_known = |it: &Property| {
        known
            .iter()
            .any(|own| own.property == *it && own.verdict != Verdict::Incomplete)
    };
    let properties = Vec::from_iter(spec.properties().filter(|it| !is_known(it)));
    let rest = (!properties.is_empty()).then(|| {
        check(
            spec,
            &CheckOptions {
                properties,
                fail_fast: false,
                mildest: false,
                ..options.clone()
            },
        )
    });
    found.limit_hit = rest.as_ref().and_then(|it| it.limit_hit);
    let all = known
        .iter()
        .chain(rest.iter().flat_map(|it| &it.properties));
    let is_excused = |it: &&PropertyReport| {
        it.is_ignored
            || (matches!(it.verdict, Verdict::Violated | Verdict::Untested)
                && !found.mended.contains(&it.property))
    };
    let excused = Vec::from_iter(all.filter(is_excused).map(|it| it.property));
    let mut trials = Trials {
        options: CheckOptions {
            properties: Property::ALL
                .iter()
                .copied()
                .filter(|it| !excused.contains(it))
                .collect(),
            fail_fast: true,
            mildest: false,
            ..options.clone()
        },
        refutations: violated().filter_map(Refutation::of).collect(),
    };

    let tiers: &mut dyn Iterator<Item = Vec<Vec<Change>>> = match spec.has_rollout() {
        true => &mut edits_to_rollout(spec),
        false => &mut changes_to_design(spec),
    };
    for sets in tiers {
        for set in sets {
            if let Some(limit) = options.budget.spent() {
                found.limit_hit = Some(limit);
                return found;
            }
            // Some values make no sense together.
            let Ok(mut candidate) = spec.with_all(&Vec::from_iter(set.iter().map(Change::pair)))
            else {
                continue;
            };
            if evades(&candidate, spec, &found.mended) {
                continue;
            }
            candidate.expect.clear();
            found.tried += 1;
            match trials.is_sound(&candidate) {
                Ok(is_sound) => found.fixes.extend(is_sound.then_some(set)),
                Err(limit) => found.limit_hit = Some(limit),
            }
        }
        if !found.fixes.is_empty() {
            break;
        }
    }
    found
}

/// The sets of one changed key, then those of two, and so on.
fn changes_to_design(spec: &Spec) -> impl Iterator<Item = Vec<Vec<Change>>> {
    let (changes, reference) = (changes_to(spec), Profile::Reference.spec());
    (0..MOST_KEYS).scan(vec![Vec::new()], move |sets: &mut Vec<Vec<Change>>, _| {
        *sets = sets
            .iter()
            .flat_map(|it| with_one_more(it, &changes))
            .collect();
        sets.sort_by_cached_key(|set| {
            set.iter()
                .filter(|it| (it.key.value)(&reference) != it.value)
                .count()
        });
        Some(sets.clone())
    })
}

/// What one edit of the rollout changes, and then what two do. Its owner can seldom change the
/// design, so one key of that comes last, alone and then with an edit.
fn edits_to_rollout(spec: &Spec) -> impl Iterator<Item = Vec<Vec<Change>>> {
    let difference = |edited: &Spec| {
        let all = KEYS.iter().map(|key| Change {
            key,
            value: (key.value)(edited),
        });
        Vec::from_iter(all.filter(|it| it.value != (it.key.value)(spec)))
    };
    let (once, mut twice) = (edits(spec), Vec::new());
    for edited in once.iter().flat_map(edits) {
        twice.extend(
            (edited != *spec && !once.contains(&edited) && !twice.contains(&edited))
                .then_some(edited),
        );
    }
    let [once, twice] = [once, twice].map(|it| Vec::from_iter(it.iter().map(difference)));
    let of_design = Vec::from_iter(changes_to(spec).into_iter().map(|it| vec![it]));
    let both = of_design
        .iter()
        .flat_map(|key| once.iter().map(move |edit| [&key[..], edit].concat()));
    let both = both.collect();
    [once, twice, of_design, both].into_iter()
}

/// Whether `candidate` promises less than `spec` does, so that a pass would mend nothing.
fn evades(candidate: &Spec, spec: &Spec, mended: &[Property]) -> bool {
    candidate.window > spec.window
        || candidate.lag > spec.lag
        || candidate.order != spec.order
        || !mended.iter().all(|&it| candidate.reads().checks(it))
}

/// Every other value of each key, in the table's order.
pub(crate) fn changes_to(spec: &Spec) -> Vec<Change> {
    let matters =
        |it: &&Key| spec.is_designed_by(it) && (it.name != "floor" || spec.has_migrations());
    let of_key = |key: &'static Key| {
        (key.value)(spec)
            .alternatives()
            .into_iter()
            .map(move |value| Change { key, value })
    };
    KEYS.iter().filter(matters).flat_map(of_key).collect()
}

/// `set` with each change to a later key than any of its own.
fn with_one_more(set: &[Change], changes: &[Change]) -> Vec<Vec<Change>> {
    let is_last_key = |it: &Change| set.last().is_some_and(|last| last.key.name == it.key.name);
    let first = changes.iter().rposition(is_last_key).map_or(0, |it| it + 1);
    changes[first..]
        .iter()
        .map(|it| [set, std::slice::from_ref(it)].concat())
        .collect()
}

/// A counterexample to one design, which may well be one to the next.
struct Refutation {
    steps: Vec<Step>,
    loop_length: usize,
}

impl Refutation {
    fn of(result: &PropertyReport) -> Option<Self> {
        let run = result.counterexample.as_ref()?;
        let steps = Vec::from_iter(run.events().iter().map(|it| it.step));
        let loop_length = run.loop_start().map_or(0, |start| steps.len() - start);
        Some(Self { steps, loop_length })
    }

    /// From a cluster of only `members`, to `whole` once that has expelled the rest.
    fn lifted(mut self, members: usize, whole: &Protocol) -> Self {
        let (slots, founders) = (whole.initial_state().member_list(), whole.spec.members);
        for member in self
            .steps
            .iter_mut()
            .filter_map(Step::member_mut)
            .filter(|it| it.index() >= members)
        {
            *member = slots[member.index() + founders - members];
        }
        self.steps.splice(
            ..0,
            slots[members..founders].iter().map(|&it| Step::Expel(it)),
        );
        self
    }

    fn refutes(&self, protocol: &Protocol, properties: &[Property]) -> bool {
        let (run, _) = protocol.adapt(self.steps.iter().copied(), 1);
        let (events, end) = (run.events(), run.last_state());
        let cycle = &events[events.len().saturating_sub(self.loop_length)..];
        properties.iter().any(|&property| {
            events
                .iter()
                .any(|it| protocol.is_at_fault(&it.after, property))
                || protocol.never_moves_on(end, cycle, property)
        })
    }
}

struct Trials {
    options: CheckOptions,
    /// The latest to be of use comes last.
    refutations: Vec<Refutation>,
}

impl Trials {
    /// Whether a run that is known, or that a smaller cluster has, is a counterexample to `candidate`.
    fn is_refuted(&mut self, candidate: &Spec) -> bool {
        let (protocol, properties) = (&Protocol::new(candidate), &self.options.properties);
        if let Some(place) = self
            .refutations
            .iter()
            .rposition(|it| it.refutes(protocol, properties))
        {
            self.refutations[place..].rotate_left(1);
            return true;
        }
        // A smaller cluster is far quicker to search, and most faults show in it.
        for members in (1..candidate.members.min(3)).filter(|_| candidate.expels) {
            let small = check(
                &Spec {
                    members,
                    ..candidate.clone()
                },
                &self.options,
            );
            let mut lifted = refutations_in(&small).map(|it| it.lifted(members, protocol));
            if let Some(refutation) = lifted.find(|it| it.refutes(protocol, properties)) {
                self.refutations.push(refutation);
                return true;
            }
        }
        false
    }

    fn is_sound(&mut self, candidate: &Spec) -> Result<bool, Limit> {
        if !candidate.has_rollout() && self.is_refuted(candidate) {
            return Ok(false);
        }
        let report = check(candidate, &self.options);
        self.refutations.extend(refutations_in(&report));
        let has = |verdict| !report.with_verdict(verdict).is_empty();
        match has(Verdict::Violated) || has(Verdict::Untested) {
            false if has(Verdict::Incomplete) => Err(report.limit_hit.unwrap_or(Limit::MaxStates)),
            is_unsound => Ok(!is_unsound),
        }
    }
}

fn refutations_in(report: &CheckReport) -> impl Iterator<Item = Refutation> {
    report.properties.iter().filter_map(Refutation::of)
}
