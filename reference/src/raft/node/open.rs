//! Start-up, as far as voting. Every check that can refuse a directory comes before any write to it.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::supervisor::Supervisor;
use super::{Node, greeting};
use crate::raft::config::Config;
use crate::raft::consensus::Consensus;
use crate::raft::directory::{Directory, Owner};
use crate::raft::error::{Error, ErrorKind};
use crate::raft::host::on_disk;
use crate::raft::http::transport::Transport;
use crate::raft::peer::identity_check::IdentityCheck;
use crate::raft::peer::{Notes, Peers};
use crate::raft::stop::Stop;
use crate::raft::store::{Contents, Inbox, Machine, Store, inspect};

/// Ids stay exact in tools that read JSON numbers as doubles.
const ID_BITS: u32 = 53;

pub(in crate::raft) async fn open(config: Config) -> Result<(Arc<Node>, Supervisor), Error> {
    config.check()?;
    let socket = socket_to_bind(&config).await?;
    let directory = Arc::new(Directory::lock(&config.data_dir)?);
    let transport = Transport::new(config.host.clone(), config.secret.clone());

    let known_owner = directory.owner(&config.name)?;
    let is_new = known_owner.is_none();
    let (identity_check, contents) = match known_owner {
        Some(owner) => recall(&config, &directory, &transport, owner).await?,
        None => {
            let owner = new_owner(&config, &transport).await?;
            (IdentityCheck::new(&config, owner, 0), Contents::default())
        }
    };

    let bound = config.host.listen(socket).await;
    let bound = bound.and_then(|listener| Ok((listener.address()?, listener)));
    let (socket, listener) = bound.map_err(|error| cannot_listen(&config, error))?;
    let address = config.advertise.clone().unwrap_or_else(|| socket.into());

    let stop = Stop::default();
    let store = {
        let (host, owner) = (config.host.clone(), identity_check.owner.clone());
        let (high_water, stop) = (contents.high_water, stop.clone());
        in_directory(&config, &directory, move |directory| {
            if is_new {
                directory.create(&owner, |file| Store::create(&*host, file, &owner))?;
            }
            Store::open(host, directory.store_file()?, high_water, stop)
        })
        .await?
    };
    let machine = Machine::new(store.clone(), contents.state);
    let peers = Arc::new(Peers {
        identity_check,
        transport,
        registry: machine.registry.subscribe(),
        state: machine.state.subscribe(),
        store: store.clone(),
        stop,
        notes: Mutex::new(Notes {
            witnessed: contents.witnessed,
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
        join: config.join,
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
    let sockets = tokio::net::lookup_host(listen.as_str()).await;
    let sockets = sockets.map_err(|error| cannot_listen(config, error))?;
    // `localhost` may name both families, and callers most often say 127.0.0.1.
    let socket = sockets.min_by_key(SocketAddr::is_ipv6);
    let socket = socket.ok_or_else(|| cannot_listen(config, "the name has no address"))?;
    let problem = if !socket.ip().to_canonical().is_loopback() && config.secret.is_none() {
        "is not a loopback address, so anyone who can reach it could change the cluster. Give a shared secret, or listen on 127.0.0.1."
    } else if socket.ip().is_unspecified() && config.advertise.is_none() {
        "does not tell other members where to call. Listen on one interface, or advertise an address."
    } else {
        return Ok(socket);
    };
    Err(ErrorKind::Invalid.error(format!("{listen} {problem}")))
}

fn cannot_listen(config: &Config, cause: impl std::fmt::Display) -> Error {
    let listen = &config.listen;
    ErrorKind::Invalid.error(format!(
        "cannot listen on {listen}: {cause}. Choose a free port on this machine."
    ))
}

async fn new_owner(config: &Config, transport: &Transport) -> Result<Owner, Error> {
    let new_id = || config.host.random() >> (u64::BITS - ID_BITS);
    let cluster = if config.bootstrap {
        new_id()
    } else {
        greeting::find_cluster(config, transport).await?
    };
    Ok(Owner::new(
        cluster,
        new_id(),
        &config.name,
        config.bootstrap,
    ))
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
