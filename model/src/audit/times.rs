//! Orders a history's lines by their times, as far as the clocks can be trusted.

use std::collections::HashMap;

use super::line::{Kind, Line};
use super::spool::Spool;
use crate::base::error::InputError;

/// Afterwards no line is `error` or more ahead of a later one. Only a history that is not so already,
/// such as several members' logs one after another, is held in memory.
pub(super) fn put_in_order_of_time(lines: &mut Spool, error: i64) -> Result<(), InputError> {
    if is_in_order(lines, error)? {
        return Ok(());
    }
    let (mut all, mut last_times) = (Vec::new(), HashMap::new());
    for index in 0..lines.len() {
        let line = lines.get(index)?;
        // Close lines about one member keep their order, even if its clock was set back. An expel
        // is logged by others, and so may stand anywhere among them.
        let own = line.member.filter(|_| line.fact.kind != Kind::Expelled);
        let place = own.zip(line.time).map(|(member, time)| {
            let last = last_times.entry(member).or_insert(time);
            if !(0..error).contains(&(*last - time)) {
                *last = time;
            }
            *last
        });
        all.push((place.or(line.time), line));
    }
    for timed in all.split_mut(|it| it.0.is_none()) {
        timed.sort_by_key(|it| it.0);
    }
    lines.revise(false, |index, line| *line = all[index].1)
}

/// Fails if it could be put in order only by moving a line past one that has no time.
fn is_in_order(lines: &mut Spool, error: i64) -> Result<bool, InputError> {
    let (mut latest, mut barrier, mut is_in_order) = (None::<Line>, None, true);
    for index in 0..lines.len() {
        let line = lines.get(index)?;
        let Some(time) = line.time else {
            barrier = latest.map(|it| (it, line.number));
            continue;
        };
        let is_later = |it: &Line| it.time >= Some(time + error.max(1));
        if let Some((later, untimed)) = barrier.filter(|it| is_later(&it.0)) {
            return Err(InputError::new(
                format!(
                    "its time is before that of line {}, but line {untimed} is between them and has no time",
                    later.number
                ),
                "give every line a time, put the lines in order, or raise --clock-error",
            )
            .at_line(line.number as usize));
        }
        is_in_order &= !latest.as_ref().is_some_and(is_later);
        latest = latest.filter(|it| it.time > line.time).or(Some(line));
    }
    Ok(is_in_order)
}
