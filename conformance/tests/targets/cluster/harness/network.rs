//! Ports, a proxy that slows calls or loses chosen ones, and plain HTTP.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use skewgate::cli::Port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::{JoinHandle, JoinSet};

use super::{block_on, wait_for};

/// Ten free ports that differ only in their last digit.
pub fn ten_ports() -> Vec<Port> {
    wait_for("ten free ports", || {
        let first = fastrand::u16(Port::RANGE) / 10 * 10;
        (first..first + 10).map(|it| Port::claim(it).ok()).collect()
    })
}

/// Stands in front of a member, and hangs up on calls that contain a chosen word.
pub struct Proxy {
    pub port: u16,
    filter: Arc<Filter>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Filter {
    word: Mutex<Option<&'static str>>,
    lost: Mutex<Vec<Vec<u8>>>,
    /// Bytes a second, for each connection.
    bandwidth: Mutex<Option<u32>>,
}

impl Filter {
    fn loses(&self, bytes: &[u8]) -> bool {
        let word = *self.word.lock().unwrap();
        let loses = word.is_some_and(|word| String::from_utf8_lossy(bytes).contains(word));
        self.lost
            .lock()
            .unwrap()
            .extend(loses.then(|| bytes.to_vec()));
        loses
    }
}

impl Proxy {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let filter = Arc::new(Filter::default());
        let shared = filter.clone();
        let accept = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            let mut relays = JoinSet::new();
            while let Ok((caller, _)) = listener.accept().await {
                relays.spawn(relay(caller, target, shared.clone()));
            }
        };
        let [task] = block_on(async { [tokio::spawn(accept)] });
        Self { port, filter, task }
    }

    /// Commands travel as JSON, so a command's name picks out the calls that carry it.
    pub fn lose(&self, word: &'static str) {
        self.filter.lost.lock().unwrap().clear();
        *self.filter.word.lock().unwrap() = Some(word);
    }

    pub fn wait_for_losses(&self, count: usize) {
        wait_for("a call to be lost", || {
            (self.filter.lost.lock().unwrap().len() >= count).then_some(())
        });
    }

    /// Mends the link, and delivers the first call that was lost. Returns its status.
    pub fn deliver_late(&self) -> u16 {
        self.mend();
        let call = self.filter.lost.lock().unwrap().remove(0);
        // The answer is to come plainly, and end with the connection.
        let call = String::from_utf8(call)
            .unwrap()
            .replace("skewgate-keep-alive", "connection: close\r\nx");
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.write_all(call.as_bytes()).unwrap();
        Call(stream).answer().unwrap().0
    }

    pub fn slow_to(&self, bytes_a_second: u32) {
        *self.filter.bandwidth.lock().unwrap() = Some(bytes_a_second);
    }

    pub fn mend(&self) {
        *self.filter.word.lock().unwrap() = None;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(
    mut caller: tokio::net::TcpStream,
    target: u16,
    filter: Arc<Filter>,
) -> std::io::Result<()> {
    let mut member = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
    caller.set_nodelay(true)?;
    member.set_nodelay(true)?;
    let ((mut calls, mut to_caller), (mut answers, mut to_member)) =
        (caller.split(), member.split());
    let forward = async {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = calls.read(&mut buffer).await?;
            if length == 0 || filter.loses(&buffer[..length]) {
                return Ok(());
            }
            let bandwidth = *filter.bandwidth.lock().unwrap();
            if let Some(bandwidth) = bandwidth {
                tokio::time::sleep(Duration::from_secs(length as u64) / bandwidth).await;
            }
            to_member.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        result = forward => result,
        result = tokio::io::copy(&mut answers, &mut to_caller) => result.map(drop),
    }
}

/// A request that has been sent.
pub struct Call(TcpStream);

impl Call {
    /// `head` is a method and a path, and then any headers, a line each.
    pub fn send(port: u16, head: &str, body: impl AsRef<[u8]>) -> Self {
        let (body, mut lines) = (body.as_ref(), head.lines());
        let mut request = format!("{} HTTP/1.1\r\n", lines.next().unwrap());
        let host = (!head.contains("Host:")).then_some("Host: localhost");
        for header in lines.chain(host).chain(["Connection: close"]) {
            request += &format!("{header}\r\n");
        }
        request += &format!("Content-Length: {}\r\n\r\n", body.len());
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream
            .write_all(&[request.as_bytes(), body].concat())
            .unwrap();
        Self(stream)
    }

    /// The status and the body, unless the member hangs up.
    pub fn answer(mut self) -> Option<(u16, String)> {
        let mut response = Vec::new();
        self.0.read_to_end(&mut response).ok()?;
        let response = String::from_utf8_lossy(&response);
        let (head, body) = response.split_once("\r\n\r\n")?;
        Some((head[9..12].parse().unwrap(), body.to_owned()))
    }
}

pub fn http(port: u16, head: &str, body: impl AsRef<[u8]>) -> (u16, String) {
    Call::send(port, head, body).answer().unwrap()
}
