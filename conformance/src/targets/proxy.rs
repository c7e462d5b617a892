//! A proxy in front of each member's peer port, which can hold or cut what passes.
//!
//! Members are told each other's proxies as their addresses, so no binary is changed. What to hold
//! takes knowing the system's messages, so each target brings its own [`Rules`].

use std::io;
use std::net::Ipv4Addr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;

use super::port::Port;

/// More than any message that is looked into, so that on loopback one read has the whole of it.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Pass,
    /// It waits, with the rest of its connection, and is judged again whenever the rules change.
    Hold,
    /// Its connection is closed.
    Cut,
}

/// The bytes of one read.
pub(super) struct Chunk<'a> {
    /// Whose proxy this is.
    pub(super) member: &'a str,
    /// Whether they go to that member, and are not its answer.
    pub(super) is_inbound: bool,
    pub(super) bytes: &'a [u8],
}

impl Chunk<'_> {
    pub(super) fn has(&self, text: impl AsRef<[u8]>) -> bool {
        memchr::memmem::find(self.bytes, text.as_ref()).is_some()
    }
}

pub(super) trait Rules: Default + Send + Sync + 'static {
    /// What is remembered of one connection.
    type Link: Default + Send;

    fn fate(&mut self, link: &mut Self::Link, chunk: &Chunk) -> Fate;
}

/// The proxies of one cluster. They and their connections end when this is dropped.
pub(super) struct Proxies<R> {
    runtime: Runtime,
    rules: watch::Sender<R>,
}

impl<R: Rules> Proxies<R> {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            runtime: runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_io()
                .build()?,
            rules: watch::Sender::default(),
        })
    }

    /// A new port that leads to `member`, which listens at `behind`.
    pub(super) fn open(&self, member: &str, behind: &Port) -> io::Result<Port> {
        let front = Port::reserve()?;
        let listener = self
            .runtime
            .block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, front.number)))?;
        let (member, behind, rules) = (member.to_owned(), behind.number, self.rules.clone());
        self.runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                tokio::spawn(relay(caller, (member.clone(), behind), rules.clone()));
            }
        });
        Ok(front)
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut R)) {
        self.rules.send_modify(change);
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&R) -> T) -> T {
        read(&self.rules.borrow())
    }
}

/// Ends when either side does. Its errors are the members' to notice.
async fn relay<R: Rules>(
    mut caller: TcpStream,
    (member, port): (String, u16),
    rules: watch::Sender<R>,
) -> io::Result<()> {
    let mut callee = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    caller.set_nodelay(true)?;
    callee.set_nodelay(true)?;
    let (mut changes, mut link) = (rules.subscribe(), R::Link::default());
    let (mut inbound, mut outbound) = (vec![0; CHUNK_BYTES], vec![0; CHUNK_BYTES]);
    loop {
        let (is_inbound, count) = tokio::select! {
            count = caller.read(&mut inbound) => (true, count?),
            count = callee.read(&mut outbound) => (false, count?),
        };
        if count == 0 {
            return Ok(());
        }
        let (bytes, onward) = match is_inbound {
            true => (&inbound[..count], &mut callee),
            false => (&outbound[..count], &mut caller),
        };
        let (chunk, mut fate) = (
            Chunk {
                member: &member,
                is_inbound,
                bytes,
            },
            Fate::Hold,
        );
        loop {
            changes.mark_unchanged();
            // Rules keep notes as they judge, and that is no change for others to wake at.
            rules.send_if_modified(|it| {
                fate = it.fate(&mut link, &chunk);
                false
            });
            if fate != Fate::Hold || changes.changed().await.is_err() {
                break;
            }
        }
        match fate {
            Fate::Pass => onward.write_all(bytes).await?,
            Fate::Hold | Fate::Cut => return Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;
    use crate::targets::server::until;

    #[derive(Default)]
    struct Words {
        holds: bool,
        held: usize,
    }

    impl Rules for Words {
        type Link = ();

        fn fate(&mut self, (): &mut (), chunk: &Chunk) -> Fate {
            self.held += usize::from(self.holds && chunk.has("wait"));
            match chunk.bytes {
                b"wait" if self.holds => Fate::Hold,
                b"drop" => Fate::Cut,
                _ => Fate::Pass,
            }
        }
    }

    #[test]
    fn a_message_is_held_while_another_overtakes_it_and_one_is_cut() {
        let (behind, proxies) = (Port::reserve().unwrap(), Proxies::<Words>::new().unwrap());
        let member = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, behind.number)).unwrap();
        let front = proxies.open("i1", &behind).unwrap();
        let send = |word: &str| {
            let mut caller =
                std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, front.number)).unwrap();
            caller.write_all(word.as_bytes()).unwrap();
            (caller, member.accept().unwrap().0)
        };
        let receive = |callee: &mut std::net::TcpStream| {
            let mut word = [0; 4];
            callee
                .read_exact(&mut word)
                .map(|()| word)
                .map_err(|it| it.kind())
        };

        proxies.change(|it| it.holds = true);
        let (_caller, mut held) = send("wait");
        until("the hold", || {
            Ok(proxies
                .read(|it| it.held > 0)
                .then_some(())
                .ok_or("not yet")?)
        })
        .unwrap();
        assert_eq!(receive(&mut send("pass").1), Ok(*b"pass"));
        held.set_nonblocking(true).unwrap();
        assert_eq!(receive(&mut held), Err(io::ErrorKind::WouldBlock));

        held.set_nonblocking(false).unwrap();
        proxies.change(|it| it.holds = false);
        assert_eq!(receive(&mut held), Ok(*b"wait"));
        assert_eq!(
            receive(&mut send("drop").1),
            Err(io::ErrorKind::UnexpectedEof)
        );
    }
}
