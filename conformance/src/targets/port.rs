//! Loopback ports for members.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;

/// A loopback port that stays free while its member is down.
#[derive(Debug)]
pub struct Port {
    /// The TCP port.
    pub number: u16,
    /// The same number in UDP, which claims it among Skewgate's runs in any process.
    _claim: UdpSocket,
}

impl Port {
    /// Below the ports that the system hands out by itself.
    pub const RANGE: Range<u16> = 20_000..32_000;

    /// Any free one.
    pub fn reserve() -> io::Result<Self> {
        let mut tries = (0..1000).map(|_| Self::claim(fastrand::u16(Self::RANGE)));
        let free = tries.find_map(Result::ok);
        free.ok_or_else(|| {
            io::Error::other(format!("no loopback port in {:?} is free", Self::RANGE))
        })
    }

    /// This one, if it is free.
    pub fn claim(number: u16) -> io::Result<Self> {
        let _claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        // It never listens, so a child that is forked just now cannot keep a member from binding.
        let probe = tokio::net::TcpSocket::new_v4()?;
        probe.set_reuseaddr(true)?;
        probe.bind((Ipv4Addr::LOCALHOST, number).into())?;
        Ok(Self { number, _claim })
    }
}
