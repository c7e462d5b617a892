//! What a process asks of the other members before it takes part in anything.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::config::Config;
use crate::raft::http::transport::Transport;
use crate::raft::peer::identity_check::IdentityCheck;
use crate::raft::peer::wire::{Report, Sender, hello};
use crate::raft::replica::history::Comparison;
use crate::raft::replica::state::is_expelled;
use crate::raft::store::Contents;
use crate::raft::store::directory;

type Answer<'a> = (&'a str, Result<Report, Error>);

async fn greet_all<'a>(
    transport: &Transport,
    addresses: impl IntoIterator<Item = &'a str>,
    sender: Option<Sender>,
    applied: u64,
) -> Vec<Answer<'a>> {
    let greet =
        |address| async move { (address, hello(transport, address, sender, applied).await) };
    join_all(addresses.into_iter().map(greet)).await
}

/// The answer's error, if waiting will not mend it.
fn rejection((address, answer): &Answer) -> Option<Error> {
    let error = answer.as_ref().err().filter(|it| !it.is_transient())?;
    let message = format!("cannot work with {address}: {error}");
    Some(error.kind().error(message))
}

/// The id of the cluster that a new member is to join.
pub(in crate::raft::node) async fn find_cluster(
    config: &Config,
    transport: &Transport,
) -> Result<u64, Error> {
    let (began, mut has_warned) = (Instant::now(), false);
    loop {
        let answers = greet_all(
            transport,
            config.join.iter().map(Address::as_str),
            None,
            u64::MAX,
        )
        .await;
        let mut clusters = answers
            .iter()
            .filter_map(|(address, answer)| Some((address, answer.as_ref().ok()?.cluster)));
        if let Some((first, cluster)) = clusters.next() {
            return match clusters.find(|(_, other)| *other != cluster) {
                None => Ok(cluster),
                Some((second, _)) => Err(ErrorKind::Invalid.error(format!(
                    "{first} and {second} are members of different clusters. Join members of one."
                ))),
            };
        }
        if let Some(error) = answers.iter().find_map(rejection) {
            return Err(error);
        }
        let causes = answers
            .iter()
            .filter_map(|(_, answer)| answer.as_ref().err());
        let causes = causes.map(Error::to_string).collect::<Vec<_>>().join(" ");
        if began.elapsed() >= config.join_timeout {
            return Err(ErrorKind::Unavailable.error(format!(
                "found no cluster to join: {causes} Check the addresses, and that a member is running."
            )));
        }
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(
                "waiting up to {:?} for a member to join: {causes}",
                config.join_timeout
            );
        }
        sleep(Duration::from_millis(100)).await;
    }
}

/// Fails if any member that is up knows a reason why this directory must not run. With none up it
/// passes, since a cluster that stopped as a whole has to start somewhere. Later calls check again.
pub(in crate::raft::node) async fn check_with_members(
    config: &Config,
    transport: &Transport,
    identity_check: &IdentityCheck,
    contents: &Contents,
) -> Result<(), Error> {
    let (owner, seats) = (&identity_check.owner, &contents.state.seats);
    let refuse = |problem: String| Err(directory::refuse(&config.data_dir, problem));
    let to_join: BTreeSet<&str> = config.join.iter().map(Address::as_str).collect();
    let mut addresses = to_join.clone();
    addresses.extend(seats.addresses.values().map(String::as_str));
    if addresses.is_empty() && !owner.founder {
        return refuse("is that of a member that has not finished joining. Start it with the addresses to join.".to_owned());
    }
    let applied = contents.state.applied_index().unwrap_or(0);
    let answers = greet_all(transport, addresses, Some(identity_check.sender()), applied).await;
    // One that rejects the secret may be a stranger at a down member's address. All of them are not.
    let is_fellow = |address: &str| {
        let mut others = seats.addresses.iter().filter(|(id, _)| **id != owner.id);
        seats.addresses.is_empty() || others.any(|(_, it)| it == address)
    };
    let fellows = answers.iter().filter(|(address, _)| is_fellow(address));
    let rejections: Option<Vec<_>> = fellows.map(rejection).collect();
    if let Some(error) = rejections.and_then(|mut it| it.pop()) {
        return Err(error);
    }
    answers
        .iter()
        .filter_map(rejection)
        .for_each(|error| tracing::warn!("{error}"));

    let reports = answers
        .into_iter()
        .filter_map(|(address, answer)| Some((address, answer.ok()?)));
    let (own, strangers): (Vec<_>, Vec<_>) =
        reports.partition(|(_, it)| it.cluster == owner.cluster);
    for (address, _) in strangers.iter().filter(|(it, _)| to_join.contains(it)) {
        // Such as a founder that lost its directory, and was bootstrapped again.
        if !own.is_empty() && seats.addresses.values().any(|it| it == address) {
            tracing::warn!("{address} now answers for another cluster, and is ignored");
            continue;
        }
        return refuse(format!(
            "belongs to another cluster than the member at {address}. To go on in its own cluster, stop that member or name another to join. Joining that one takes a new directory."
        ));
    }
    let compare = |report: &Report| {
        if report.history.contradicts(&contents.unapplied) {
            return Comparison::Parted;
        }
        let both_applied = applied.min(report.applied_index);
        contents
            .state
            .history
            .compare(&report.history, both_applied)
    };
    let has_own_leader = own
        .iter()
        .any(|(_, it)| it.leader.is_some() && compare(it) == Comparison::Same);
    for (address, report) in &own {
        let is_outvoted = has_own_leader || is_expelled(&contents.state.registry, report.id);
        match compare(report) {
            Comparison::Parted if is_outvoted => {
                tracing::warn!("{address} runs on an older copy of a directory, and is ignored");
                continue;
            }
            Comparison::Unknowable if is_outvoted || report.applied_index < applied => {
                tracing::warn!("{address} is too far behind to be compared, and is ignored");
                continue;
            }
            comparison => identity_check.check_history(comparison, address)?,
        }
        identity_check.check_report(report, contents.high_water)?;
        // Elsewhere the registry settles which of the two goes on. Here each would be a quorum.
        if report.id == owner.id && seats.voters().len() == 1 {
            return refuse(format!(
                "is a copy of that of the member running at {address}. Stop that one first."
            ));
        }
    }
    Ok(())
}
