//! Start-up, as far as voting. Every check that can refuse a directory comes before any write to it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::Node;
use super::api::capacity::Capacity;
use super::membership::greeting;
use super::supervisor::Supervisor;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::{Host, on_disk, resolve};
use crate::raft::base::limits::check_name;
use crate::raft::base::stop::Stop;
use crate::raft::config::Config;
use crate::raft::consensus::Consensus;
use crate::raft::http::transport::{Connector, Transport, needs_tls};
use crate::raft::peer::identity_check::IdentityCheck;
use crate::raft::peer::probation::Probation;
use crate::raft::peer::{Notes, Peers};
use crate::raft::report::journal::Journal;
use crate::raft::report::metrics::Counters;
use crate::raft::store::archive::Decoder;
use crate::raft::store::directory::{self, Directory, Owner};
use crate::raft::store::{Contents, Inbox, Machine, Store, backup, inspect};

/// Ids stay exact in tools that read JSON numbers as doubles.
const ID_BITS: u32 = 53;

fn new_id(host: &dyn Host) -> u64 {
    host.random() >> (u64::BITS - ID_BITS)
}

pub(in crate::raft) fn bootstrap(
    host: &dyn Host,
    name: &str,
    data_dir: &Path,
) -> Result<(), Error> {
    check_name(name)?;
    let directory = Directory::lock(data_dir)?;
    if directory.owner(name)?.is_some() {
        let problem = format!(
            "is {name}'s already, and a cluster is founded only once. Start the member on it."
        );
        return Err(directory::refuse(data_dir, problem));
    }
    let owner = Owner::new(new_id(host), new_id(host), name, true);
    Store::create(host, &directory, &owner)?;
    directory.make_private()
}

pub(in crate::raft) fn restore(
    host: &dyn Host,
    backup: &Path,
    name: &str,
    data_dir: &Path,
) -> Result<(), Error> {
    check_name(name)?;
    let directory = Directory::lock(data_dir)?;
    directory.require_empty()?;
    Decoder::verify(backup)?;
    let owner = Owner::new(new_id(host), new_id(host), name, true);
    backup::restore(host, backup, &directory, &owner)?;
    directory.make_private()
}

pub(in crate::raft) async fn open(config: Config) -> Result<(Arc<Node>, Supervisor), Error> {
    config.check()?;
    let socket = socket_to_bind(&config).await?;
    let directory = Arc::new(Directory::lock(&config.data_dir)?);
    let connector = Connector {
        host: config.host.clone(),
        tls: config.tls.clone(),
        patience: config.timing.quick(),
    };
    let transport = Transport::new(connector, config.secret.clone());

    let known_owner = directory.owner(&config.name)?;
    let is_new = known_owner.is_none();
    let (identity_check, contents) = match known_owner {
        Some(owner) => recall(&config, &directory, &transport, owner).await?,
        None => {
            let owner = new_owner(&config, &transport).await?;
            (IdentityCheck::new(&config, owner, 0), Contents::default())
        }
    };

    let journal = config.history.as_deref().map(Journal::open).transpose()?;
    let bound = config.host.listen(socket).await;
    let bound = bound.and_then(|listener| Ok((listener.address()?, listener)));
    let (socket, listener) = bound.map_err(|error| cannot_listen(&config, error))?;
    let address = config.advertise.clone().unwrap_or_else(|| socket.into());

    let (stop, counters) = (Stop::default(), Counters::default());
    let (store, contents) = {
        let (host, owner) = (config.host.clone(), identity_check.owner.clone());
        let (stop, counters) = (stop.clone(), counters.clone());
        in_directory(&config, &directory, move |directory| {
            if is_new {
                Store::create(&*host, directory, &owner)?;
            }
            directory.make_private()?;
            Ok((
                Store::open(host, directory, &contents, stop, counters)?,
                contents,
            ))
        })
        .await?
    };
    let birthmark = directory.birthmark()?;
    if contents.birthmark.is_none() {
        store.set_birthmark(birthmark).await?;
    }
    let probation = match contents.birthmark.is_some_and(|it| it != birthmark) {
        true => Probation::Unproven,
        false => Probation::None,
    };
    let machine = Machine::new(store.clone(), contents.state, journal);
    let peers = Arc::new(Peers {
        identity_check,
        transport,
        registry: machine.registry.subscribe(),
        state: machine.state.subscribe(),
        store: store.clone(),
        stop,
        timing: config.timing,
        notes: Mutex::new(Notes {
            witnessed: contents.witnessed,
            probation,
            ..Notes::default()
        }),
    });
    let consensus = Consensus::start(peers.clone(), machine, config.host.random()).await;
    let consensus = consensus.map_err(|error| peers.stop.because(error))?;

    let is_leader = watch::Sender::new(false);
    let node = Arc::new(Node {
        peers,
        address,
        consensus,
        is_leader: is_leader.subscribe(),
        inbox: Inbox::new(store),
        capacity: Capacity::new(config.host.descriptors()),
        counters,
        join: config.join,
        birthmark,
        gate: watch::Sender::new(None),
        asking: Default::default(),
        seating: Default::default(),
        requests: Default::default(),
    });
    tracing::info!("{} listens on {socket}", node.name());
    let supervisor = Supervisor {
        node: node.clone(),
        listener,
        directory,
        is_new,
        is_leader,
        log_bytes_kept: config.log_bytes_kept,
    };
    Ok((node, supervisor))
}

async fn socket_to_bind(config: &Config) -> Result<SocketAddr, Error> {
    let listen = &config.listen;
    let socket = resolve(listen.to_string()).await;
    let socket = socket.map_err(|error| cannot_listen(config, error))?;
    if config.tls.is_none() {
        check_loopback(config, &socket.to_string()).await?;
        if let Some(address) = &config.advertise {
            check_loopback(config, address.as_str()).await?;
        }
    }
    if socket.ip().is_unspecified() && config.advertise.is_none() {
        return Err(ErrorKind::Invalid.error(format!(
            "{listen} does not tell other members where to call. Listen on one interface, or advertise an address."
        )));
    }
    if let Some(tls) = &config.tls {
        tls.check_serves(
            &config.name,
            &config.advertise.clone().unwrap_or_else(|| socket.into()),
        )?;
    }
    Ok(socket)
}

async fn check_loopback(config: &Config, address: &str) -> Result<(), Error> {
    match config.host.on_loopback(address.to_owned()).await {
        Ok(Some(_)) => Ok(()),
        Ok(None) => Err(needs_tls(address)),
        Err(error) => Err(ErrorKind::Unavailable.error(format!(
            "cannot look up {address}: {error}. Check the name, or try again."
        ))),
    }
}

/// A port comes free, an interface comes up and a name comes to resolve, so a later start may work.
fn cannot_listen(config: &Config, cause: io::Error) -> Error {
    let kind = match cause.kind() {
        io::ErrorKind::PermissionDenied => ErrorKind::Invalid,
        _ => ErrorKind::Unavailable,
    };
    let listen = &config.listen;
    kind.error(format!(
        "cannot listen on {listen}: {cause}. Choose a free port on this machine, or try again."
    ))
}

async fn new_owner(config: &Config, transport: &Transport) -> Result<Owner, Error> {
    let (host, name) = (&*config.host, &config.name);
    let cluster = if config.join.is_empty() {
        let problem = format!(
            "holds no member. If {name}'s data is lost, expel it, and start it with the addresses to join (--join). To found a new cluster instead, first run `skewgate bootstrap`."
        );
        return Err(directory::refuse(&config.data_dir, problem));
    } else {
        greeting::find_cluster(config, transport).await?
    };
    Ok(Owner::new(cluster, new_id(host), name, false))
}

async fn recall(
    config: &Config,
    directory: &Arc<Directory>,
    transport: &Transport,
    owner: Owner,
) -> Result<(IdentityCheck, Contents), Error> {
    let expected = owner.clone();
    let contents = in_directory(config, directory, move |it| inspect(it, &expected)).await?;
    let identity_check = IdentityCheck::new(config, owner, contents.starts);
    identity_check.check_registry(&contents.state.registry)?;
    greeting::check_with_members(config, transport, &identity_check, &contents).await?;
    Ok((identity_check, contents))
}

async fn in_directory<T: Send + 'static>(
    config: &Config,
    directory: &Arc<Directory>,
    work: impl FnOnce(&Directory) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let shared = directory.clone();
    let result = on_disk(&*config.host, move || work(&shared)).await;
    result.unwrap_or_else(|panic| Err(directory.damaged_store(panic)))
}
