//! Orders a history's lines by their times, as far as the clocks can be trusted.

use std::collections::HashMap;

use super::{Line, Micros};
use crate::base::error::InputError;

/// A line with no time keeps its place. So logs that were joined one after another are merged.
pub(super) fn put_in_order_of_time(lines: &mut [Line], error: Micros) -> Result<(), InputError> {
    require_no_crossing(lines, error)?;
    let mut last_times = HashMap::new();
    for timed in lines.split_mut(|it| it.time.is_none()) {
        // Close lines from one log keep their order, even if its clock was set back.
        let place = |line: &Line| {
            let log = line
                .by
                .or(line.member.filter(|_| line.kind.is_of_process()));
            let (log, time) = log.zip(line.time)?;
            let last = last_times.entry(log).or_insert(time);
            if !(0..error).contains(&(*last - time)) {
                *last = time;
            }
            Some(*last)
        };
        let places = Vec::from_iter(timed.iter().map(place));
        let mut placed = Vec::from_iter(places.into_iter().zip(timed.iter().copied()));
        placed.sort_by_key(|(place, line)| place.or(line.time));
        for (line, (_, next)) in timed.iter_mut().zip(placed) {
            *line = next;
        }
    }
    Ok(())
}

/// Fails if a line would have to move past one that has no time.
fn require_no_crossing(lines: &[Line], error: Micros) -> Result<(), InputError> {
    let (mut latest, mut barrier) = (None::<&Line>, None);
    for line in lines {
        let Some(time) = line.time else {
            barrier = latest.map(|it| (it, line.number));
            continue;
        };
        if let Some((later, untimed)) = barrier.filter(|it| it.0.time >= Some(time + error.max(1)))
        {
            let message = format!(
                "its time is before that of line {}, but line {untimed} is between them and has no \
                 time",
                later.number
            );
            let help = "give every line a time, put the lines in order, or raise --clock-error";
            return Err(InputError::new(message, help).at_line(line.number as usize));
        }
        latest = latest.filter(|it| it.time > line.time).or(Some(line));
    }
    Ok(())
}
