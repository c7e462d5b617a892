//! A target's errors. Each ends only its scenario, until there are too many in a row.

use std::sync::{Mutex, PoisonError};

use crate::replay::Halt;
use crate::replay::record::Failure;

const MOST_IN_A_ROW: usize = 3;

#[derive(Default)]
struct Tally {
    passed_over: Vec<Failure>,
    in_a_row: usize,
}

#[derive(Default)]
pub(crate) struct Errors(Mutex<Tally>);

impl Errors {
    /// `None` for an error that the run goes on after, or that comes once it has given up.
    pub(crate) fn tolerate<T>(&self, result: Result<T, Halt>) -> Result<Option<T>, Halt> {
        let mut tally = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match result {
            Err(Halt::Failure(failure)) if tally.in_a_row + 1 != MOST_IN_A_ROW => {
                tally.in_a_row += 1;
                tally.passed_over.push(failure);
                Ok(None)
            }
            Err(halt) => {
                tally.in_a_row += 1;
                Err(halt)
            }
            Ok(replayed) => {
                tally.in_a_row = 0;
                Ok(Some(replayed))
            }
        }
    }

    /// Those that the run went on after.
    pub(crate) fn take(&self) -> Vec<Failure> {
        let mut tally = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::take(&mut tally.passed_over)
    }
}
