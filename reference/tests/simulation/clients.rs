//! Writers, readers and an operator, and the checks on what they are told.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::try_join_all;
use skewgate_reference::raft::{Client, ErrorKind};
use tokio::time::sleep;

use crate::machine::Machine;
use crate::network::Network;
use crate::world::{Order, Sabotage, Shared, addresses, minor_of, name, secret, version};

pub const WRITERS: usize = 3;

/// What a client's host gives it.
pub struct Terminal {
    pub world: Shared,
    pub network: Network,
    pub random: Rng,
}

impl Terminal {
    /// One for each member, so that members which are cut off are asked too.
    fn clients(&self) -> Vec<Client> {
        let slots = 0..self.world.borrow().slots.len();
        slots.map(|slot| self.client_of([slot])).collect()
    }

    fn client_of(&self, slots: impl IntoIterator<Item = usize>) -> Client {
        self.patient_client_of(slots)
            .timeout(Duration::from_secs(5))
    }

    fn patient_client_of(&self, slots: impl IntoIterator<Item = usize>) -> Client {
        Client::new(slots.into_iter().flat_map(addresses))
            .secret(secret())
            .on_host(Arc::new(Machine::new(0, self.network.clone())))
    }
}

async fn pause(random: &mut Rng) {
    sleep(Duration::from_millis(random.u64(10..150))).await;
}

/// Each write sets a key of its own, and the writer's counter.
pub async fn write(terminal: Terminal, writer: usize) -> turmoil::Result {
    let (clients, world, mut random) = (terminal.clients(), terminal.world, terminal.random);
    let mut number = 0;
    while !world.borrow().clients_should_stop {
        number += 1;
        let keys = [format!("counter{writer}"), format!("{writer}-{number}")];
        let client = random.choice(&clients).unwrap();
        world.borrow_mut().writes[writer].undecided.insert(number);
        let result = client
            .put_all(keys.map(|key| (key, number.to_string())))
            .await;
        {
            let writes = &mut world.borrow_mut().writes[writer];
            match result {
                Ok(()) => writes.acknowledged.extend(writes.undecided.take(&number)),
                Err(error) => match error.kind() {
                    ErrorKind::Unavailable => {
                        writes.rejected.extend(writes.undecided.take(&number))
                    }
                    ErrorKind::Undecided => {}
                    _ => return Err(error.into()),
                },
            }
        }
        pause(&mut random).await;
    }
    Ok(())
}

/// A counter is never below its last acknowledged value, unless an undecided write landed late.
pub async fn read(terminal: Terminal, writer: usize) -> turmoil::Result {
    let (clients, world, mut random) = (terminal.clients(), terminal.world, terminal.random);
    let (key, mut cache) = (format!("counter{writer}"), None);
    while !world.borrow().clients_should_stop {
        let floor = world.borrow().writes[writer].acknowledged.last().copied();
        if let Ok(value) = random.choice(&clients).unwrap().get(&key).await {
            let world = world.borrow();
            let mut seen: Option<u64> =
                value.map(|it| String::from_utf8(it).unwrap().parse().unwrap());
            if world.sabotage == Some(Sabotage::CachedReads) {
                seen = *cache.get_or_insert(seen);
            }
            let is_late = seen.is_some_and(|it| world.writes[writer].undecided.contains(&it));
            // That sabotage is for the final audit to find.
            if seen < floor && !is_late && world.sabotage != Some(Sabotage::ForgetfulDisks) {
                return Err(
                    format!("{key} read as {seen:?} when {floor:?} had been acknowledged").into(),
                );
            }
        }
        pause(&mut random).await;
    }
    Ok(())
}

/// Once a pin or an unpin is acknowledged, no earlier one that was given up on may undo it.
pub async fn operate(terminal: Terminal) -> turmoil::Result {
    let world = &terminal.world;
    let client = terminal.client_of(0..world.borrow().slots.len());
    let uploader = terminal.patient_client_of(0..world.borrow().slots.len());
    let mut promised_pin = Some(None);
    while !world.borrow().clients_should_stop {
        let order = world.borrow_mut().orders.pop_front();
        if let Some(order) = order {
            let result = match order {
                Order::Expel(slot) => client.expel(&name(slot)).await,
                Order::Pin(minor) => client.pin(version(minor)).await,
                Order::ReplacePin(minor) => client.replace_pin(version(minor)).await,
                Order::Unpin => client.unpin().await,
                Order::Put(bytes) => uploader.put("large", vec![0; bytes]).await,
                Order::Fill(rows) => {
                    uploader
                        .put_all((0..rows).map(|it| (format!("row{it}"), it.to_string())))
                        .await
                }
            };
            let is_done = result.is_ok();
            match order {
                Order::Pin(minor) | Order::ReplacePin(minor) => {
                    promised_pin = is_done.then_some(Some(version(minor)));
                }
                Order::Unpin => promised_pin = is_done.then_some(None),
                Order::Put(_) => world.borrow_mut().large_writes += usize::from(is_done),
                Order::Expel(_) | Order::Fill(_) => {}
            }
            if world.borrow().sabotage == Some(Sabotage::LateUnpin) {
                let _ = client.unpin().await;
            }
            let result = result.map_err(|error| error.kind());
            world
                .borrow_mut()
                .note(format_args!("{order:?}: {result:?}"));
        }
        let status = client.status().await.ok().filter(|it| it.quorum);
        if let Some(version) = status.as_ref().and_then(|it| it.cluster_version.as_ref()) {
            world.borrow_mut().minor = minor_of(version);
        }
        if let (Some(status), Some(promised)) = (&status, &promised_pin)
            && status.pin != *promised
            && world.borrow().sabotage != Some(Sabotage::ForgetfulDisks)
        {
            return Err(format!(
                "a command landed late: the pin is {:?}, not {promised:?}",
                status.pin
            )
            .into());
        }
        world.borrow_mut().status = status;
        sleep(Duration::from_millis(300)).await;
    }
    Ok(())
}

/// Every member has every acknowledged write, and none that was said to have had no effect.
pub async fn audit(terminal: Terminal) -> turmoil::Result {
    let world = &terminal.world;
    let mut expected = Vec::new();
    for (writer, writes) in world.borrow().writes.iter().enumerate() {
        let key = |number| format!("{writer}-{number}");
        expected.extend(writes.acknowledged.iter().map(|it| (key(it), true)));
        expected.extend(writes.rejected.iter().map(|it| (key(it), false)));
    }
    for (slot, client) in terminal.clients().iter().enumerate() {
        for chunk in expected.chunks(50) {
            let values = try_join_all(chunk.iter().map(|(key, _)| client.get(key))).await?;
            for ((key, is_expected), value) in chunk.iter().zip(values) {
                let fault = match (is_expected, value) {
                    (true, None) => "lost the acknowledged write",
                    (false, Some(_)) => "holds the rejected write",
                    _ => continue,
                };
                return Err(format!("{} {fault} {key}", name(slot)).into());
            }
        }
    }
    Ok(())
}
