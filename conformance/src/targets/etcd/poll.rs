//! Makes etcd's leader poll the members' versions now. It does so every 4 s, and when it is elected.

use std::time::{Duration, Instant};

use serde_json::json;

use super::member::{Member, Standing};
use crate::target::TargetError;
use crate::targets::children::Signal;
use crate::targets::http::QUICK;
use crate::targets::server::until;

const NEXT_POLL: Duration = Duration::from_millis(4200);

/// Returns once one of `leaders` leads.
pub(super) fn give_the_lead(
    running: &mut [&mut Member],
    leaders: &[String],
) -> Result<(), TargetError> {
    // The lead goes to the first who does not have it.
    running.sort_by_key(|it| !leaders.contains(&it.name));
    until("the lead to reach a member that stays up", || {
        let (leader, _) = agreement(running)?;
        if leaders.contains(&running[leader].name) {
            return Ok(());
        }
        force(running)?;
        Err("another member led".into())
    })
}

/// Returns once a leader has been elected among `running` since the call.
pub(super) fn force(running: &mut [&mut Member]) -> Result<(), TargetError> {
    let (leader, before) = until("a leader", || agreement(running))?;
    let Some(heir) = (0..running.len()).find(|&it| it != leader) else {
        // A member on its own cannot be made to stand again.
        std::thread::sleep(NEXT_POLL);
        return Ok(());
    };
    let (began, old) = (Instant::now(), &before[leader]);
    let is_deposed_for = |member: &Member| -> Result<(), TargetError> {
        let now = member.standing()?;
        let is_deposed = (&now.leader, now.term) != (&old.id, old.term);
        Ok(is_deposed.then_some(()).ok_or("it still leads")?)
    };
    if running[leader].can_move_leader() {
        let request = json!({ "targetID": before[heir].id });
        until("the leader to move", || {
            is_deposed_for(running[heir]).or_else(|_| {
                running[leader].call("maintenance/transfer-leadership", &request, QUICK)?;
                is_deposed_for(running[heir])
            })
        })?;
    } else {
        // The others take its silence for its death.
        signal(running[leader], Signal::Pause)?;
        let election = until("an election", || is_deposed_for(running[heir]));
        signal(running[leader], Signal::Resume)?;
        election?;
    }
    until("a new leader", || {
        let (leader, now) = agreement(running)?;
        let has_polled = now[leader].term > old.term || began.elapsed() > 2 * NEXT_POLL;
        Ok(has_polled.then_some(()).ok_or("the term is the same")?)
    })
}

fn signal(member: &mut Member, signal: Signal) -> Result<(), TargetError> {
    let server = member.server.as_mut().ok_or("it is not running")?;
    Ok(server.child.signal(signal)?)
}

/// The index of the one whom all take for the leader, and each one's standing.
fn agreement(running: &[&mut Member]) -> Result<(usize, Vec<Standing>), TargetError> {
    let all: Vec<_> = running
        .iter()
        .map(|it| it.standing())
        .collect::<Result<_, _>>()?;
    let leads = |it: &Standing| {
        all.iter()
            .all(|other| (&other.leader, other.term) == (&it.id, it.term))
    };
    let leader = all.iter().position(leads);
    Ok((leader.ok_or_else(|| format!("they differ: {all:?}"))?, all))
}
