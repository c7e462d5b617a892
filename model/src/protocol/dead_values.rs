//! Blanks values that no later step or property can read, so that a search does not tell apart
//! states that behave alike. Runs shown to people keep the real values.
//!
//! A plan's target stays even where the guard ignores it: a faulty implementation would not, so
//! conformance has to try each one.

use super::Protocol;
use super::releases::Binary;
use super::state::{LateRequest, Record, Request, State};
use crate::spec::switches::{BumpCounts, Check};

/// A late request that will be refused, whatever it asks for.
const DOOMED: LateRequest = LateRequest {
    request: Request {
        binary: Binary::BLANK,
        judged_at_commit: false,
    },
    superseded: true,
};

impl Protocol {
    #[inline]
    pub(crate) fn without_dead_values(&self, mut state: State) -> State {
        for member in state.members() {
            let expelled = state.is_expelled(member);
            if state
                .late(member)
                .is_some_and(|late| expelled || late.superseded)
            {
                state.set_late(member, Some(DOOMED));
            }
            if expelled && self.spec.bump_counts != BumpCounts::All {
                state.set_record(member, Record::Expelled(Binary::BLANK));
            }
            if expelled && self.spec.restart_check == Check::Local {
                state.set_learnt(member, Binary::BLANK.release);
            }
        }
        state
    }
}
