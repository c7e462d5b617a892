//! Many states of a cluster at once.
//!
//! **The invariant.** Pick any one position from each member's track. With the world's shared state
//! they make a state that some run of the design reaches, and that run has taken just the lines that
//! those positions and the world have. So a member's step is added to its track only if it is the
//! same whichever positions the others are in. Any other step makes a new world.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;

use super::script::Stage;
use super::trail::Trail;
use crate::protocol::{Slot, State};

/// One way that a member may stand.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// How many of its cues it has got through.
    pub(super) cue: u32,
    pub(super) expels: u32,
    pub(super) slot: Slot,
    /// What the others can tell of `slot`.
    pub(super) look: Slot,
    /// 1 if it adds to a quorum, −1 if it is a voter that does not, and otherwise 0.
    pub(super) vote: i32,
    pub(super) assumptions: u32,
    pub(super) trail: Trail,
    /// If only a stop led here, and the track still has the position before that: its slot. The stop
    /// can then wait until the others have had its vote, so `trail` does not have it yet.
    pub(super) before_stop: Option<Slot>,
}

impl Position {
    pub(super) fn key(&self) -> (u32, u32, Slot) {
        (self.cue, self.expels, self.slot)
    }
}

/// The least and the most that something may be.
pub(super) type Range = [i32; 2];

/// All that one member may be doing.
pub(super) struct Track {
    /// In order of their keys.
    pub(super) positions: Vec<Position>,
    pub(super) looks: Vec<Slot>,
    pub(super) vote: Range,
    pub(super) is_voter: Range,
    assumptions: u32,
}

impl Track {
    pub(super) fn new(mut positions: Vec<Position>) -> Rc<Self> {
        positions.sort_unstable_by_key(Position::key);
        let mut looks = Vec::from_iter(positions.iter().map(|it| it.look));
        looks.sort_unstable();
        looks.dedup();
        let range = |of: fn(i32) -> i32| {
            let counted = positions.iter().filter(|it| it.before_stop.is_none());
            let values = counted.map(|it| of(it.vote));
            [values.clone().min(), values.max()].map(Option::unwrap_or_default)
        };
        Rc::new(Self {
            vote: range(|it| it),
            is_voter: range(i32::abs),
            assumptions: positions.iter().map(|it| it.assumptions).min().unwrap_or(0),
            positions,
            looks,
        })
    }

    fn covers(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        let mut own = self.positions.iter().map(Position::key);
        Rc::ptr_eq(self, other) || (other.positions.iter()).all(|it| own.any(|key| key == it.key()))
    }
}

/// The tracks, summed up, so that a step takes no longer for many members than for few.
#[derive(Clone, Default)]
pub(super) struct Census {
    /// How many members have each set of looks.
    pub(super) classes: Vec<(Vec<Slot>, i32)>,
    pub(super) votes: Range,
    pub(super) voters: Range,
}

impl Census {
    fn add(&mut self, track: &Track, sign: i32) {
        match self.classes.binary_search_by(|it| it.0.cmp(&track.looks)) {
            Ok(at) if self.classes[at].1 + sign == 0 => _ = self.classes.remove(at),
            Ok(at) => self.classes[at].1 += sign,
            Err(at) => self.classes.insert(at, (track.looks.clone(), sign)),
        }
        for end in 0..2 {
            self.votes[end] += sign * track.vote[end];
            self.voters[end] += sign * track.is_voter[end];
        }
    }
}

/// A member, or `None` for the governor and the operator.
pub(super) type Actor = Option<u32>;

#[derive(Clone)]
pub(super) struct World {
    /// It has no slots.
    pub(super) shared: State,
    /// The open lines about no member that have not been so yet.
    pub(super) owed: Vec<Stage>,
    /// Those that a step has stood for. Any other may still stand for one.
    pub(super) spent: Vec<Stage>,
    /// By member. One that has not begun, or that nothing can turn on any more, has none.
    tracks: Vec<(u32, Rc<Track>)>,
    pub(super) census: Census,
    /// The steps of no member, and of those that have left.
    pub(super) trail: Trail,
    /// The fewest that a run of it makes.
    pub(super) assumptions: u32,
    /// Who has a step that a change in the census may enable, and a hash of the census as last noted.
    pub(super) blocked: (BTreeSet<Actor>, u64),
    /// Who has a step that makes a new world. That is made again as the others' tracks grow.
    pub(super) forking: BTreeSet<Actor>,
}

impl World {
    pub(super) fn new(shared: State) -> Self {
        Self {
            shared,
            owed: Vec::new(),
            spent: Vec::new(),
            tracks: Vec::new(),
            census: Census::default(),
            trail: Trail::default(),
            assumptions: 0,
            blocked: Default::default(),
            forking: BTreeSet::new(),
        }
    }

    pub(super) fn tracks(&self) -> &[(u32, Rc<Track>)] {
        &self.tracks
    }

    pub(super) fn track(&self, member: u32) -> Option<&Rc<Track>> {
        let at = self.tracks.binary_search_by_key(&member, |it| it.0).ok()?;
        Some(&self.tracks[at].1)
    }

    pub(super) fn set_track(&mut self, member: u32, track: Option<Rc<Track>>) {
        if let Some(track) = &track {
            self.census.add(track, 1);
            self.assumptions += track.assumptions;
        }
        let earlier = match (self.tracks.binary_search_by_key(&member, |it| it.0), track) {
            (Ok(at), Some(track)) => std::mem::replace(&mut self.tracks[at].1, track),
            (Ok(at), None) => self.tracks.remove(at).1,
            (Err(at), Some(track)) => return self.tracks.insert(at, (member, track)),
            (Err(_), None) => return,
        };
        self.census.add(&earlier, -1);
        self.assumptions -= earlier.assumptions;
    }

    /// Says whether the census has changed since the last call, in a way that may unblock a step.
    pub(super) fn take_note_of_census(&mut self) -> bool {
        let Census { classes, votes, .. } = &self.census;
        let classes = Vec::from_iter(classes.iter().map(|(looks, count)| (looks, 2.min(*count))));
        let gist = FixedState::default().hash_one((classes, votes.map(|it| it.clamp(-3, 3))));
        std::mem::replace(&mut self.blocked.1, gist) != gist
    }

    /// Whether the two differ only in their tracks.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        (self.shared, &self.owed, &self.spent) == (other.shared, &other.owed, &other.spent)
    }

    /// Whether it can do all that `other` can.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let is_part = |part: &[Stage], whole: &[Stage]| {
            let mut whole = whole.iter();
            part.iter().all(|line| whole.any(|it| it == line))
        };
        let mut tracks = self.tracks.iter().zip(&other.tracks);
        (self.shared, self.tracks.len()) == (other.shared, other.tracks.len())
            && is_part(&self.owed, &other.owed)
            && is_part(&self.spent, &other.spent)
            && tracks.all(|(own, other)| own.0 == other.0 && own.1.covers(&other.1))
    }
}
