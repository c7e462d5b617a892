//! The rollouts that might take a cluster to a release, each step with its reason.

use super::route::routes;
use crate::protocol::{Binary, Protocol, Release};
use crate::spec::{Batch, Gate, Role, Spec, Task};

/// How a step moves its members.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    InPlace,
    Replacing,
}

/// How the version comes down a series.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Descent {
    /// It follows the members.
    Unaided,
    /// An operator lowers it, and the members follow.
    Commanded,
    Pinned,
    Flagged,
    PinnedAndFlagged,
}

/// Which upgrades are made under a pin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    None,
    First,
    Each,
}

#[derive(Clone)]
pub(super) struct Recipe {
    /// The releases that every member passes through, ending with the goal.
    route: Vec<Release>,
    /// The steps that move everyone once, in order.
    method: Vec<(Option<Role>, Way)>,
    /// The releases that members reach by a restart, whatever the method says.
    restarts_at: Vec<Release>,
    gate: Gate,
    expels_lost: bool,
    /// Whether the lost are first replaced by members like the rest.
    renews_lost: bool,
    pub(super) descent: Descent,
    pub(super) hold: Hold,
}

/// A step, and why it is there.
pub(crate) type Reasoned = (Task<Release>, String);

/// A rollout that has not been checked yet.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) steps: Vec<Reasoned>,
    pub(crate) on_abort: Vec<Reasoned>,
    gate: Gate,
    /// Where its steps must leave the version, if they are the whole way.
    goal: Option<Release>,
}

impl Draft {
    pub(super) fn with_way_back(self, on_abort: Vec<Reasoned>) -> Self {
        Self { on_abort, ..self }
    }

    pub(super) fn up_to(&self, last: usize) -> Self {
        Self {
            steps: self.steps[..=last].to_vec(),
            goal: None,
            ..self.clone()
        }
    }

    /// This with a last wait in each list that lacks one, if any does. A rollout may finish at any
    /// version, so only a check of that shows that it ends at the right one.
    pub(super) fn awaited(&self, origin: Release) -> Option<Self> {
        let add_wait = |list: &mut Vec<Reasoned>, version| {
            let is_needed = list
                .last()
                .is_some_and(|it| it.0 != Task::Wait(version) && it.0 != Task::Bump(version));
            list.extend(is_needed.then(|| (Task::Wait(version), String::new())));
            is_needed
        };
        let mut draft = self.clone();
        let is_longer = self.goal.is_some_and(|it| add_wait(&mut draft.steps, it));
        (add_wait(&mut draft.on_abort, origin) || is_longer).then_some(draft)
    }

    /// `start`'s spec, with this as its rollout.
    pub(super) fn in_spec(&self, start: &Protocol, crashes: usize) -> Spec {
        let tasks = |list: &[Reasoned]| {
            list.iter()
                .map(|it| it.0.map(|&it| start.version(it).clone()))
                .collect()
        };
        Spec {
            tasks: tasks(&self.steps),
            on_abort: tasks(&self.on_abort),
            gate: self.gate,
            at_once: 1,
            crashes,
            ..start.spec.clone()
        }
    }
}

fn has_lost(start: &Protocol) -> bool {
    start.spec.founders.iter().any(|it| it.is_lost)
}

/// Those that restart in place come first, and then the shorter.
pub(super) fn recipes(start: &Protocol, goal: Release) -> Vec<Recipe> {
    use Descent::*;
    let spec = &start.spec;
    let ways = if spec.expels {
        &[Way::InPlace, Way::Replacing][..]
    } else {
        &[Way::InPlace]
    };
    let mut methods = Vec::from_iter(ways.iter().map(|&it| vec![(None, it)]));
    if spec.members > 0 && spec.worker_members > 0 {
        for (&of_voters, &of_workers) in ways
            .iter()
            .flat_map(|one| ways.iter().map(move |it| (one, it)))
        {
            let (voters, workers) = (
                (Some(Role::Voter), of_voters),
                (Some(Role::Worker), of_workers),
            );
            methods.extend([vec![voters, workers], vec![workers, voters]]);
        }
    }
    let (has_pin, has_flag) = (spec.pins.may_lower(), !spec.flag_series.is_empty());
    let descents = [
        (Unaided, true),
        (Commanded, spec.operator_bumps()),
        (Pinned, has_pin),
        (Flagged, has_flag),
        (PinnedAndFlagged, has_pin && has_flag),
    ];
    let holds = if spec.pins.may_hold() {
        &[Hold::None, Hold::Each][..]
    } else {
        &[Hold::None]
    };
    let preludes = match has_lost(start) && spec.expels {
        true => &[(true, false), (false, true), (true, true), (false, false)][..],
        false => &[(false, false)],
    };

    let mut all = Vec::<(Recipe, Vec<Task<Release>>)>::new();
    for route in routes(start, goal) {
        for (method, &(expels_lost, renews_lost)) in methods
            .iter()
            .flat_map(|it| preludes.iter().map(move |prelude| (it, prelude)))
        {
            for (&(descent, _), &hold) in descents
                .iter()
                .filter(|it| it.1)
                .flat_map(|it| holds.iter().map(move |hold| (it, hold)))
            {
                let recipe = Recipe {
                    route: route.clone(),
                    method: method.clone(),
                    restarts_at: Vec::new(),
                    gate: Gate::AllServing,
                    expels_lost,
                    renews_lost,
                    descent,
                    hold,
                };
                let tasks = Vec::from_iter(recipe.draft(start).steps.into_iter().map(|it| it.0));
                let forgets_lost = has_lost(start)
                    && spec.expels
                    && !tasks
                        .iter()
                        .any(|it| matches!(it, Task::ExpelLost | Task::Replace(_)));
                if !forgets_lost && all.iter().all(|it| it.1 != tasks) {
                    all.push((recipe, tasks));
                }
            }
        }
    }
    all.sort_by_key(|(recipe, tasks)| (recipe.replaced(start), tasks.len()));
    // The usual gate waits for ever for a lost member that cannot be expelled first.
    let gates = match (has_lost(start), spec.expels) {
        (false, _) => &[Gate::AllServing][..],
        (true, true) => &[Gate::AllServing, Gate::Serving],
        (true, false) => &[Gate::Serving],
    };
    let under = |&gate| {
        all.iter().map(move |it| Recipe {
            gate,
            ..it.0.clone()
        })
    };
    gates.iter().flat_map(under).collect()
}

impl Recipe {
    /// How many roles have members replaced that could have been restarted.
    pub(super) fn replaced(&self, start: &Protocol) -> usize {
        let state = start.initial_state();
        let is_mixed = state.serving().map(|it| it.1).min() != state.serving().map(|it| it.1).max();
        let replacing = self.method.iter().filter(|it| it.1 == Way::Replacing);
        let roles = replacing.map(|it| it.0.map_or(Role::ALL.len(), |_| 1));
        roles.sum::<usize>() + usize::from(self.renews_lost && is_mixed)
    }

    /// The releases on its route that some member reaches by being replaced.
    pub(super) fn replaces_at(&self) -> Vec<Release> {
        let replaces = |&it: &Release| self.method_at(it).any(|it| it.1 == Way::Replacing);
        self.route.iter().copied().filter(replaces).collect()
    }

    pub(super) fn restarting_at(&self, release: Release) -> Self {
        let mut recipe = self.clone();
        recipe.restarts_at.push(release);
        recipe
    }

    fn method_at(&self, release: Release) -> impl DoubleEndedIterator<Item = (Option<Role>, Way)> {
        let restarts = self.restarts_at.contains(&release);
        self.method
            .iter()
            .map(move |&(role, way)| (role, if restarts { Way::InPlace } else { way }))
    }

    pub(super) fn draft(&self, start: &Protocol) -> Draft {
        let mut writer = Writer::new(start, self);
        if self.expels_lost {
            writer.add(Task::ExpelLost, "A member that is gone for good would keep the gate shut, and may hold the version.");
        }
        if let Some(Binary { release, flagged }) = start
            .initial_state()
            .serving()
            .map(|it| it.1)
            .max()
            .filter(|_| self.renews_lost)
        {
            let why = "Put a new member in the place of each that is lost or has another binary, so that the cluster can spare one.";
            writer.renewed = Some(Binary { release, flagged });
            writer.add(
                Task::Replace(Batch {
                    role: None,
                    release,
                    flagged,
                }),
                why,
            );
        }
        for (place, &next) in self.route.iter().enumerate() {
            match start.releases.lower_series(next, writer.version) {
                true => writer.descend(next),
                false => writer.ascend(
                    next,
                    self.hold == Hold::Each || (self.hold == Hold::First && place == 0),
                ),
            }
        }
        if writer.steps.is_empty() {
            writer.add(
                Task::Wait(writer.version),
                "The cluster and its members are there already.",
            );
        } else if let Some(&(Task::Bump(last), _)) =
            writer.steps.last().filter(|_| start.spec.has_migrations())
        {
            writer.add(Task::Wait(last), "Wait for any migration to finish.");
        }
        Draft {
            steps: writer.steps,
            on_abort: Vec::new(),
            gate: self.gate,
            goal: self.route.last().copied(),
        }
    }

    /// The steps that would take the cluster back to where it began.
    pub(super) fn way_back(&self, start: &Protocol) -> Vec<Reasoned> {
        let (state, mut writer) = (start.initial_state(), Writer::new(start, self));
        let origin = state.cluster_version;
        let own = state
            .serving()
            .map(|it| it.1.release)
            .filter(|&it| !start.differ(it, origin));
        let release = own.min().unwrap_or(origin);
        if has_lost(start) && start.spec.expels {
            writer.add(
                Task::ExpelLost,
                "A member that is gone for good may still keep the gate shut.",
            );
        }
        for (role, way) in self.method_at(self.route[0]).rev() {
            let batch = Batch {
                role,
                release,
                flagged: false,
            };
            let why = format!("Take back every {} that has been moved.", writer.noun(role));
            writer.add(
                if way == Way::InPlace {
                    Task::Roll(batch)
                } else {
                    Task::Replace(batch)
                },
                why,
            );
        }
        if state.pin.is_some()
            || self
                .draft(start)
                .steps
                .iter()
                .any(|it| matches!(it.0, Task::Pin(_)))
        {
            writer.add(Task::Unpin, "Every member is back, so the pin can go.");
        }
        if self.route[0] < origin && start.differ(self.route[0], origin) {
            writer.add(
                start.spec.task_to_reach(origin),
                "The version may have fallen already.",
            );
        }
        writer.steps
    }
}

/// Writes a recipe out, keeping track of where its steps leave the cluster.
struct Writer<'a> {
    start: &'a Protocol,
    recipe: &'a Recipe,
    steps: Vec<Reasoned>,
    version: Release,
    pin: Option<Release>,
    /// What every member has, if the lost were replaced first.
    renewed: Option<Binary>,
    has_moved: bool,
}

impl<'a> Writer<'a> {
    fn new(start: &'a Protocol, recipe: &'a Recipe) -> Self {
        let state = start.initial_state();
        Self {
            start,
            recipe,
            steps: Vec::new(),
            version: state.cluster_version,
            pin: state.pin,
            renewed: None,
            has_moved: false,
        }
    }

    fn add(&mut self, task: Task<Release>, why: impl Into<String>) {
        self.steps.push((task, why.into()));
    }

    fn noun(&self, role: Option<Role>) -> &'a str {
        role.and_then(|it| self.start.spec.word_for(it))
            .unwrap_or("member")
    }

    fn ascend(&mut self, next: Release, is_held: bool) {
        if self.pin.is_some_and(|it| it < self.version) {
            self.unpin("The pin asks for a downgrade.");
        }
        if is_held && next > self.version && self.start.differ(next, self.version) {
            self.pin(
                self.version,
                "Hold the cluster version, so that it cannot move before every member has.",
            );
        }
        self.move_members(next, false);
        self.unpin("Every member has moved, so let the version go.");
        self.reach(next);
    }

    fn descend(&mut self, next: Release) {
        use Descent::*;
        let descent = self.recipe.descent;
        if matches!(descent, Pinned | PinnedAndFlagged) {
            self.pin(next, "Ask for the downgrade.");
        }
        if matches!(descent, Pinned | Commanded) {
            self.reach(next);
        }
        let is_flagged = matches!(descent, Flagged | PinnedAndFlagged);
        self.move_members(
            next,
            is_flagged && self.start.spec.offers_flag(self.start.version(next)),
        );
        self.reach(next);
        self.unpin("No member is ahead any more, so the version stays down without the pin.");
    }

    fn pin(&mut self, version: Release, why: &str) {
        if self.pin != Some(version) {
            self.unpin("There can be only one pin.");
            self.add(Task::Pin(version), why);
            self.pin = Some(version);
        }
    }

    fn unpin(&mut self, why: &str) {
        if self.pin.take().is_some() {
            self.add(Task::Unpin, why);
        }
    }

    fn reach(&mut self, next: Release) {
        if self.start.differ(next, self.version) {
            let name = self.start.version(next);
            let why = match self.start.spec.operator_bumps() {
                true => format!("Move the cluster version to {name}, which only an operator does."),
                false => format!(
                    "The cluster version moves to {name} by itself. Go on only once it has."
                ),
            };
            self.add(self.start.spec.task_to_reach(next), why);
            self.version = next;
        }
    }

    fn move_members(&mut self, release: Release, flagged: bool) {
        let (start, state) = (self.start, self.start.initial_state());
        let (name, binary) = (start.version(release), Binary { release, flagged });
        for (place, (role, way)) in self.recipe.method_at(release).enumerate() {
            let mut members = state
                .retained()
                .filter(|it| role.is_none_or(|role| state.role(it.0) == role));
            let is_left = |(member, own)| match self.renewed {
                Some(renewed) => renewed != binary,
                None if state.is_down(member) => way == Way::Replacing,
                None => own != binary,
            };
            if !self.has_moved && !members.any(is_left) {
                continue;
            }
            let (noun, batch) = (
                self.noun(role),
                Batch {
                    role,
                    release,
                    flagged,
                },
            );
            let (task, mut why) = match way {
                Way::InPlace => (
                    Task::Roll(batch),
                    format!("Restart each {noun} on {name}, one at a time, once the others serve."),
                ),
                Way::Replacing => (
                    Task::Replace(batch),
                    format!(
                        "Put a new {noun} on {name} in the place of each, since no restart in place passes the check."
                    ),
                ),
            };
            if flagged {
                why += &format!(
                    " The flag lets it run in a cluster of {}.",
                    start.series_name(self.version)
                );
            }
            if role.is_some() && place == 0 {
                why += &format!(" The {noun}s go first.");
            }
            if self.recipe.route.last() != Some(&release) && place == 0 {
                why += " This release is a stop on the way.";
            }
            self.add(task, why);
        }
        self.has_moved = true;
    }
}
