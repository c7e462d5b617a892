//! What to hold of the traffic between etcd's members.
//!
//! The leader asks each other member in turn for its `/version`, waits as long as that takes, and
//! proposes the lowest. So a bump is held by holding the last answer of one such poll.

use std::collections::BTreeMap;

use crate::targets::proxy::{Chunk, Fate, Rules};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Poll {
    #[default]
    Free,
    /// Every poll fails, so that none is under way when the members are ready for the one to hold.
    Failing,
    /// This many answers are still to come, and the last is held.
    Awaited(usize),
    Held,
}

#[derive(Default)]
pub(super) struct Holds {
    pub(super) poll: Poll,
    /// Members that hear nothing, each with the header by which its own calls are known. It has to
    /// be those too, since Raft's messages come down a stream that their recipient opens.
    pub(super) unaware: BTreeMap<String, String>,
}

impl Holds {
    /// `id` is the member's, in decimal.
    pub(super) fn header_of(id: &str) -> Result<String, std::num::ParseIntError> {
        Ok(format!("{SENDER}{:x}\r", id.parse::<u64>()?))
    }
}

const SENDER: &str = "X-Server-From: ";

#[derive(Default)]
pub(super) struct Link {
    /// The line of its last request that names the sender.
    sender: Option<String>,
    is_polling: bool,
    is_the_held_poll: bool,
}

impl Rules for Holds {
    type Link = Link;

    fn fate(&mut self, link: &mut Link, chunk: &Chunk) -> Fate {
        if chunk.is_inbound {
            link.is_polling = chunk.bytes.starts_with(b"GET /version ");
            if chunk.has(SENDER) {
                let head = String::from_utf8_lossy(chunk.bytes);
                link.sender = head
                    .split('\n')
                    .find(|it| it.starts_with(SENDER))
                    .map(str::to_owned);
            }
        } else if let (true, Poll::Awaited(answers)) =
            (std::mem::take(&mut link.is_polling), self.poll)
        {
            link.is_the_held_poll = answers <= 1;
            self.poll = if link.is_the_held_poll {
                Poll::Held
            } else {
                Poll::Awaited(answers - 1)
            };
        }
        if link.is_the_held_poll {
            link.is_the_held_poll = self.poll == Poll::Held;
            // The answer was given before any news was held, so that does not keep it back.
            return if link.is_the_held_poll {
                Fate::Hold
            } else {
                Fate::Pass
            };
        }
        let is_unaware = |(member, header): (&String, &String)| {
            member == chunk.member || Some(header) == link.sender.as_ref()
        };
        match self.poll {
            Poll::Failing if link.is_polling => Fate::Cut,
            _ if self.unaware.iter().any(is_unaware) => Fate::Hold,
            _ => Fate::Pass,
        }
    }
}
