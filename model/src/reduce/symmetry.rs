//! No step or property reads a member's name, so states that differ only in names behave alike.
//! A slot has its role in it, so members are exchanged only within a role.

use crate::protocol::{Member, Members, State};

/// Makes `state` the one that stands for all that differ from it only in members' names.
#[inline]
pub(super) fn sort(state: &mut State) {
    state.slots.sort_unstable_by_key(|it| it.rank());
}

/// The member of `state` that [`sort`] puts in the place of `sorted`.
pub(super) fn member_behind(state: &State, sorted: Member) -> Member {
    let mut members = state.member_list();
    // A stable sort, so that among equals the lowest name goes first.
    members.sort_by_key(|&it| state.slot(it).rank());
    members[sorted.index()]
}

/// The first of each group of equal members in a sorted state. The others' steps mirror its own.
pub(super) fn distinct_members(state: &State) -> Members {
    let is_first = |it: &Member| state.slots[..it.index()].last() != Some(&state.slot(*it));
    state.members().filter(is_first).collect()
}
