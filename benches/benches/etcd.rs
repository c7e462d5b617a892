//! Writes a second, against real etcd.
//!
//! Each system runs three processes on loopback, with its default settings and real syncs. Each is
//! called at its leader, Skewgate by HTTP, and etcd both by its own gRPC and by its HTTP gateway.

use std::future::pending;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use comfy_table::{Table, presets};
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Bytes;
use hyper_util::client::legacy::Client as Http;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use skewgate_reference::raft::{Client, Config, RaftLog};
use tokio::task::JoinSet;

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(2);
const VALUE: [u8; 99] = [b'v'; 99];
const KEYS_A_CLIENT: usize = 1000;

#[derive(Clone)]
enum Writer {
    Skewgate(Client),
    Grpc(Http<HttpConnector, Full<Bytes>>, u16),
    Gateway(Http<HttpConnector, Full<Bytes>>, u16),
}

fn http(is_version_2: bool) -> Http<HttpConnector, Full<Bytes>> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let mut client = Http::builder(TokioExecutor::new());
    client.http2_only(is_version_2).build(connector)
}

impl Writer {
    fn of_skewgate(port: u16) -> Self {
        Self::Skewgate(Client::new([port.to_string().parse().unwrap()]))
    }

    /// Clones share one connection, as they do with etcd's own client.
    fn of_grpc(port: u16) -> Self {
        Self::Grpc(http(true), port)
    }

    fn of_gateway(port: u16) -> Self {
        Self::Gateway(http(false), port)
    }

    /// `key` is eight digits, so that it is base64 as it stands.
    async fn put(&self, key: &str) -> Option<()> {
        let (client, port) = match self {
            Self::Skewgate(client) => return client.put(key, VALUE).await.ok(),
            Self::Gateway(client, port) => {
                let body = format!(
                    r#"{{"key": "{key}", "value": "{}"}}"#,
                    "dnZ2".repeat(VALUE.len() / 3)
                );
                let request = Request::post(format!("http://127.0.0.1:{port}/v3/kv/put"));
                let response = client
                    .request(request.body(body.into()).unwrap())
                    .await
                    .ok()?;
                let is_done = response.status().is_success();
                return response.collect().await.ok().filter(|_| is_done).map(drop);
            }
            Self::Grpc(client, port) => (client, port),
        };
        // A `PutRequest` in gRPC's frame. Every length fits one byte.
        let field = |tag: u8, bytes: &[u8]| [&[tag, bytes.len() as u8], bytes].concat();
        let message = [field(0x0a, key.as_bytes()), field(0x12, &VALUE)].concat();
        let frame = [&[0, 0, 0, 0, message.len() as u8], &message[..]].concat();
        let request = Request::post(format!("http://127.0.0.1:{port}/etcdserverpb.KV/Put"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(Full::from(frame));
        let response = client.request(request.unwrap()).await.ok()?;
        let body = response.into_body().collect().await.ok()?;
        (body.trailers()?["grpc-status"] == "0").then_some(())
    }

    async fn rate(&self, clients: usize, period: Duration) -> f64 {
        let (began, mut tasks) = (Instant::now(), JoinSet::new());
        for client in 0..clients {
            let writer = self.clone();
            tasks.spawn(async move {
                let mut count = 0;
                while began.elapsed() < period {
                    let key = format!("{client:04}{:04}", count % KEYS_A_CLIENT);
                    writer.put(&key).await.expect("every write succeeds");
                    count += 1;
                }
                count
            });
        }
        let count: usize = tasks.join_all().await.into_iter().sum();
        count as f64 / began.elapsed().as_secs_f64()
    }
}

struct Process(Child);

impl Process {
    fn of(command: &mut Command) -> Self {
        Self(command.stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn free_ports() -> [[u16; 3]; 3] {
    let sockets = [(); 3].map(|()| [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    sockets.map(|it| it.map(|it| it.local_addr().unwrap().port()))
}

fn start_etcd(binary: &str, directory: &Path, clients: [u16; 3], peers: [u16; 3]) -> [Process; 3] {
    let url = |port: u16| format!("http://127.0.0.1:{port}");
    let cluster = peers.map(|it| format!("e{it}={}", url(it))).join(",");
    [0, 1, 2].map(|index| {
        let (client, peer) = (url(clients[index]), url(peers[index]));
        Process::of(Command::new(binary).current_dir(directory).args([
            format!("--name=e{}", peers[index]),
            format!("--initial-cluster={cluster}"),
            format!("--listen-client-urls={client}"),
            format!("--advertise-client-urls={client}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
        ]))
    })
}

/// This program, run again with a port and the founder's, is a member.
fn start_skewgate(directory: &Path, ports: [u16; 3]) -> [Process; 3] {
    RaftLog::bootstrap(&ports[0].to_string(), directory.join(ports[0].to_string())).unwrap();
    ports.map(|port| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let arguments = ["member".to_owned(), port.to_string(), ports[0].to_string()];
        Process::of(command.current_dir(directory).args(arguments))
    })
}

async fn be_member(port: &str, founder: &str) {
    let config = Config::new(port, port, "1.0.0".parse().unwrap());
    let config = config
        .listen(port.parse().unwrap())
        .join([founder.parse().unwrap()]);
    let log = RaftLog::open(config).await.unwrap();
    log.admit().await.unwrap();
    pending().await
}

/// The leader is the member that answers soonest.
async fn leader_among(writers: [Writer; 3]) -> Writer {
    let (began, mut rates) = (Instant::now(), Vec::new());
    for writer in &writers {
        while writer.put("00000000").await.is_none() {
            assert!(began.elapsed().as_secs() < 60, "a member did not start");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
    for writer in writers {
        rates.push((writer.rate(1, ROUND / 2).await, writer));
    }
    rates
        .into_iter()
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .unwrap()
        .1
}

#[tokio::main]
async fn main() {
    if let [_, role, port, founder] = &Vec::from_iter(std::env::args())[..]
        && role == "member"
    {
        return be_member(port, founder).await;
    }
    let Ok(etcd) = std::env::var("SKEWGATE_ETCD") else {
        return eprintln!(
            "SKIPPED: set SKEWGATE_ETCD to the directory that .ci/install-etcd filled"
        );
    };
    let directory = tempfile::tempdir().unwrap();
    let [own, clients, peers] = free_ports();
    let _etcd = start_etcd(
        &format!("{etcd}/3.5.16/bin/etcd"),
        directory.path(),
        clients,
        peers,
    );
    let _skewgate = start_skewgate(directory.path(), own);
    let writers = [
        leader_among(own.map(Writer::of_skewgate)).await,
        leader_among(clients.map(Writer::of_gateway)).await,
        leader_among(clients.map(Writer::of_grpc)).await,
    ];
    let status = Client::new([own[0].to_string().parse().unwrap()])
        .status()
        .await;
    assert!(status.unwrap().members.iter().all(|it| !it.learner));

    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header([
        "Clients",
        "Skewgate",
        "etcd by HTTP",
        "Ratio",
        "etcd by gRPC",
        "Ratio",
    ]);
    for clients in [1, 32] {
        let mut rates: [Vec<f64>; 3] = Default::default();
        for _ in 0..ROUNDS {
            for (writer, rates) in writers.iter().zip(&mut rates) {
                rates.push(writer.rate(clients, ROUND).await);
            }
        }
        let [own, gateway, grpc] = rates.map(|mut it| {
            it.sort_by(f64::total_cmp);
            it[ROUNDS / 2]
        });
        let against = |etcd: f64| [format!("{etcd:.0}"), format!("{:.2}×", own / etcd)];
        table.add_row(
            [
                [clients.to_string(), format!("{own:.0}")],
                against(gateway),
                against(grpc),
            ]
            .concat(),
        );
    }
    println!("{table}");
}
