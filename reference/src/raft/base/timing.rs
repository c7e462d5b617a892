//! How long a member waits. Every wait follows from two settings.

use std::time::Duration;

use crate::raft::base::error::{Error, ErrorKind};

pub(in crate::raft) const RETRY_PAUSE: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub(crate) heartbeat: Duration,
    /// The shortest. Each election draws its own, up to the [`lease`](Self::lease).
    pub(crate) election: Duration,
}

impl Timing {
    pub(crate) const DEFAULT: Self = Self {
        heartbeat: Duration::from_millis(200),
        election: Duration::from_millis(500),
    };

    pub(in crate::raft) fn check(self) -> Result<(), Error> {
        let Self {
            heartbeat,
            election,
        } = self;
        if heartbeat >= Duration::from_millis(10)
            && heartbeat <= election / 2
            && election <= Duration::from_secs(60)
        {
            return Ok(());
        }
        Err(ErrorKind::Invalid.error(format!(
            "a heartbeat interval of {heartbeat:?} and an election timeout of {election:?} cannot be used. Make the interval at least 10ms, and the timeout from twice that up to 60s."
        )))
    }

    /// The leader's lease, which followers wait out before their election timers start.
    pub(in crate::raft) fn lease(self) -> Duration {
        self.election * 9 / 5
    }

    /// For a connection, or a sign of life from a member that has nothing large to take in.
    pub(in crate::raft) fn quick(self) -> Duration {
        self.scaled(2)
    }

    /// How long a member keeps trying for a client. It outlasts an election.
    pub(in crate::raft) fn patience(self) -> Duration {
        self.scaled(6)
    }

    /// For a sign of life during a call that is costly to repeat.
    pub(in crate::raft) fn slow(self) -> Duration {
        self.scaled(8)
    }

    /// A side with a quorum has found a leader by then.
    pub(in crate::raft) fn longest_election(self) -> Duration {
        self.scaled(12)
    }

    /// A voter that has been silent this long gives its seat to a learner. It outlasts a restart.
    pub(in crate::raft) fn longest_silence(self) -> Duration {
        self.scaled(20)
    }

    /// How long a leader that has its quorum waits for anything at all to commit.
    pub(in crate::raft) fn longest_stall(self) -> Duration {
        self.scaled(120)
    }

    /// Quicker elections are no reason for less patience.
    fn scaled(self, times: u32) -> Duration {
        self.election.max(Self::DEFAULT.election) * times
    }
}
