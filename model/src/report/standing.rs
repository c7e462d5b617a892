//! Where an audited cluster stands, in words.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::audit::{Holder, Standing};
use crate::base::text::{counted, grouped, list};
use crate::history::Micros;
use crate::spec::Spec;

/// Of the members that hold the version for one reason, only so many are named.
const NAMES_SHOWN: usize = 5;

fn reason(holder: &Holder) -> (String, String) {
    let Holder { version, .. } = holder;
    let [one, many] = [["is", "serves"], ["are", "serve"]].map(|[is, serves]| match holder {
        Holder {
            is_expelled: true, ..
        } => format!("{is} expelled, and still counted at {version}"),
        Holder {
            is_serving: true, ..
        } => format!("still {serves} {version}"),
        Holder {
            is_behind: true, ..
        } => format!("{is} down, and last served {version}"),
        _ => format!("{is} down, and cannot be polled"),
    });
    (one, many)
}

/// "b4, which is down", for each reason.
fn by_reason(standing: &Standing, are_counted: bool) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<&str>>::new();
    for holder in standing
        .holders
        .iter()
        .filter(|it| it.is_counted == are_counted)
    {
        by_reason
            .entry(reason(holder))
            .or_default()
            .push(&holder.name);
    }
    let holders = by_reason.into_iter().map(|((one, many), names)| {
        let rest = Some(names.len().saturating_sub(NAMES_SHOWN)).filter(|&it| it > 0);
        let shown = names.iter().take(NAMES_SHOWN).map(|it| it.to_string());
        let who = list(shown.chain(rest.map(|it| format!("{} more", grouped(it)))));
        format!("{who}, which {}", if names.len() == 1 { one } else { many })
    });
    holders.collect()
}

pub(super) fn version(design: &Spec, standing: &Standing) -> String {
    let holders = by_reason(standing, true);
    let stranded = match by_reason(standing, false).join("; and ").as_str() {
        "" => String::new(),
        who => format!(" A move would strand {who}."),
    };
    let pin = match &standing.pin {
        Some(pin) => format!("pinned at {pin}"),
        None => "with no pin".to_owned(),
    };
    let why = match &standing.newest {
        Some(_) if !holders.is_empty() => {
            format!("It is held back by {}.", holders.join("; and by "))
        }
        None if !holders.is_empty() => format!("It is ahead of {}.", holders.join("; and of ")),
        Some(newest) if standing.pin.is_some() => format!("Only the pin keeps it from {newest}."),
        Some(newest) if design.operator_bumps() => {
            format!("No member holds it back from {newest}, and it waits for an operator to ask.")
        }
        Some(newest) => {
            format!("No member holds it back from {newest}, but no line moves it there.")
        }
        None => "No member is ahead of it.".to_owned(),
    };
    format!(
        "The cluster version is {}, {pin}. {why}{stranded}",
        standing.version
    )
}

fn duration(length: Micros) -> String {
    let unit = if length < 10_000_000 {
        1_000
    } else {
        1_000_000
    };
    humantime::format_duration(Duration::from_micros((length / unit * unit) as u64)).to_string()
}

/// How long no majority was serving, as far as the lines have times.
pub(super) fn time_without_majority(standing: &Standing) -> Option<Micros> {
    standing.outages.iter().map(|it| it.2).sum()
}

pub(super) fn majority(standing: &Standing, place: impl Fn(u32) -> String) -> String {
    let Some(&(from, to, _)) = standing.outages.iter().rev().max_by_key(|it| it.2) else {
        return "A majority was serving throughout.".to_owned();
    };
    let span = format!(
        "from {} to {}",
        place(from),
        to.map_or("the end".to_owned(), &place)
    );
    let length = time_without_majority(standing)
        .filter(|&it| it > 0)
        .map(|it| format!(" for {}", duration(it)));
    let length = length.unwrap_or_default();
    match standing.outages.len() {
        1 => format!("There was no quorum of serving members{length}, {span}."),
        count => {
            let times = counted(count, "time");
            format!("There was no quorum of serving members {times}{length}, the longest {span}.")
        }
    }
}
