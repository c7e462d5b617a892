//! The exit code, and what each verdict calls for.

use std::process::ExitCode;

use crate::base::property::Verdict;
use crate::check::PropertyReport;

/// How a command ends. Of several results, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Everything is as expected.
    AsExpected,
    /// A limit was hit before a verdict, or a property is untested.
    NoAnswer,
    /// A verdict differs from what was expected, or an implementation diverged.
    Unexpected,
    /// The arguments, a spec or a trace cannot be used.
    BadInput,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::AsExpected => 0,
            Exit::Unexpected => 1,
            Exit::BadInput => 2,
            Exit::NoAnswer => 3,
        })
    }
}

impl Exit {
    /// What one verdict calls for.
    pub fn of(result: &PropertyReport) -> Self {
        match result.verdict {
            Verdict::Incomplete if !result.is_ignored => Self::NoAnswer,
            _ if !result.is_unexpected() => Self::AsExpected,
            Verdict::Incomplete | Verdict::Untested => Self::NoAnswer,
            Verdict::Holds | Verdict::Violated => Self::Unexpected,
        }
    }

    /// What these verdicts call for together.
    pub fn of_all<'a>(results: impl IntoIterator<Item = &'a PropertyReport>) -> Self {
        results
            .into_iter()
            .map(Self::of)
            .fold(Self::AsExpected, Self::max)
    }
}
