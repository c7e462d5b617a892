//! Slow links, and more clients than a member has room for. The simulation has the slow disks.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::thread;

use serde_json::json;

use crate::cluster::harness::*;

#[test]
fn a_large_write_crosses_a_slow_link_while_small_ones_go_on() {
    let cluster = Cluster::proxied(&[OLD; 3]);
    ["i1", "i2", "i3"]
        .iter()
        .for_each(|it| cluster.proxy(it).slow_to(150_000));
    let (client, value) = (cluster.client(), vec![7; 1_000_000]);
    let mut small_writes = 0;
    thread::scope(|scope| {
        let large = scope.spawn(|| block_on(cluster.client().put("large", value.clone())));
        while !large.is_finished() {
            block_on(client.put("small", "")).unwrap();
            small_writes += 1;
        }
        large.join().unwrap().unwrap();
    });
    assert!(
        small_writes > 20,
        "only {small_writes} went through meanwhile"
    );
    assert!(block_on(client_of([cluster.port("i3")]).get("large")).unwrap() == Some(value));
}

#[test]
fn a_flood_of_large_writes_is_committed_or_turned_away_in_bounded_memory() {
    let cluster = Cluster::of(&[OLD; 3]);
    let (names, most) = (["i1", "i2", "i3"], "v".repeat((1 << 20) - 100));
    let batch = json!({"a": most, "b": most, "c": most, "d": most}).to_string();
    let write = |number: usize| {
        let body = format!(r#"{{"{number}": "", {}"#, &batch[1..]);
        http(cluster.port(names[number % 2]), "POST /kv", body).0
    };
    let statuses: Vec<u16> = thread::scope(|scope| {
        let writers: Vec<_> = (0..150).map(|it| scope.spawn(move || write(it))).collect();
        writers.into_iter().map(|it| it.join().unwrap()).collect()
    });
    assert!(statuses.contains(&204));
    for (number, status) in statuses.into_iter().enumerate() {
        let is_there = wait_for("a read", || {
            block_on(cluster.client().get(&number.to_string())).ok()
        });
        assert_eq!(status, if is_there.is_some() { 204 } else { 503 });
    }
    for name in names.into_iter().filter(|_| cfg!(target_os = "linux")) {
        let id = cluster.process_id(name).as_raw_nonzero();
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let peak = status
            .split("VmHWM:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next();
        let kilobytes: usize = peak.unwrap().parse().unwrap();
        println!("{name} peaked at {kilobytes} kB");
        assert!(kilobytes < 390_000);
    }
}

#[test]
fn more_connections_than_descriptors_cost_neither_peers_nor_new_clients() {
    let mut cluster = Cluster::empty();
    cluster.seat("i1").launcher = "ulimit -n 256; exec skewgate".to_owned();
    cluster.start("i1", OLD);
    cluster.start("i2", OLD);
    cluster.wait_for_voters(2);
    let connect = || TcpStream::connect((Ipv4Addr::LOCALHOST, cluster.port("i1"))).unwrap();
    let mut crowd = Vec::new();
    for _ in 0..300 {
        let mut client = connect();
        client
            .write_all(b"GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n")
            .unwrap();
        let mut status = [0; 12];
        client.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        crowd.push(client);
    }
    crowd.extend((0..200).map(|_| connect()));

    // Both of these need new connections, to the leader and from it.
    cluster.restart("i2", OLD);
    cluster.run_at("i1", 0, "put key value");
    assert!(!cluster.log("i1").contains("cannot accept"));
}
