//! What each kind of certificate may do, and what happens as one ends.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::tls::{as_holder, private};
use crate::cluster::harness::*;

/// A client that keeps its connection, and resumes its session on the next.
struct Caller(Arc<rustls::ClientConfig>, u16);

type Connection = rustls::StreamOwned<rustls::ClientConnection, TcpStream>;

impl Caller {
    fn new(cluster: &Cluster, holder: &str, member: &str) -> Self {
        let file = |name: &str| cluster.path(&format!("tls/{name}"));
        let certificate =
            |name: &str| CertificateDer::from_pem_file(file(&format!("{name}.pem"))).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate("ca")).unwrap();
        let key = PrivateKeyDer::from_pem_file(file(&format!("{holder}.key"))).unwrap();
        #[allow(deprecated, reason = "the members use ring too")]
        let provider = rustls::crypto::ring::default_provider();
        let config = rustls::ClientConfig::builder_with_provider(provider.into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = config
            .with_client_auth_cert(vec![certificate(holder)], key)
            .unwrap();
        Self(config.into(), cluster.port(member))
    }

    fn connect(&self) -> Connection {
        let session =
            rustls::ClientConnection::new(self.0.clone(), "127.0.0.1".try_into().unwrap());
        rustls::StreamOwned::new(
            session.unwrap(),
            TcpStream::connect(("127.0.0.1", self.1)).unwrap(),
        )
    }
}

/// The status of the answer to an empty request, if there is one.
fn ask(connection: &mut Connection, request: &str) -> Option<u16> {
    write!(
        connection,
        "{request} HTTP/1.1\r\nhost: member\r\ncontent-length: 0\r\n\r\n"
    )
    .ok()?;
    let mut answer = [0; 4096];
    let length = connection.read(&mut answer).ok()?;
    String::from_utf8_lossy(&answer[..length])
        .split(' ')
        .nth(1)?
        .parse()
        .ok()
}

fn reissue(cluster: &Cluster, name: &str, flags: &str) {
    for kind in ["pem", "key"] {
        let _ = fs::remove_file(cluster.path(&format!("tls/{name}.{kind}")));
    }
    cluster
        .sandbox
        .expect(0, &format!("certs --dir tls {name}=127.0.0.1 {flags}"));
}

fn with_certificate(name: &str) -> String {
    format!("{OLD} {}", as_holder("tls", name))
}

#[test]
fn each_kind_has_only_its_own_powers() {
    let cluster = private(&["i1"]);
    for (request, allowed) in [
        ("PUT /kv/key", "app admin i1"),
        ("GET /kv/key", "app admin i1"),
        ("GET /status", "app admin i1"),
        ("POST /peer", "i1"),
        ("POST /expel", "admin"),
        ("POST /pin", "admin"),
        ("POST /unpin", "admin"),
        ("POST /leader", "admin"),
        ("GET /backup", "admin"),
        ("HEAD /backup", "admin"),
    ] {
        for holder in ["app", "admin", "i1"] {
            let status = ask(&mut Caller::new(&cluster, holder, "i1").connect(), request);
            assert_eq!(
                status.unwrap() != 403,
                allowed.contains(holder),
                "{holder}: {request}"
            );
        }
    }
    let refusal = cluster.run(1, &format!("unpin {}", as_holder("tls", "app")));
    assert_says(&refusal.stderr, "certs --operator");
    cluster.wait_for_log("i1", "admin at 127.0.0.1:");
}

#[test]
fn an_expel_revokes_every_key_that_the_member_has_held_and_spares_its_successor() {
    let mut cluster = private(&["i1", "i2"]);
    cluster.copy_directory("tls", "first");
    reissue(&cluster, "i2", "");
    cluster.wait_for_log("i2", "the renewed certificate is in use");
    cluster.restart("i2", &with_certificate("i2"));
    cluster.run_at("i1", 0, &format!("expel i2 {}", as_holder("tls", "admin")));
    assert_says(&cluster.exit(4, "i2"), "expelled");

    cluster.seat("successor").name = "i2".to_owned();
    for keys in [as_holder("first", "i2"), as_holder("tls", "i2")] {
        assert_says(
            &cluster.run_at("i1", 1, &format!("get key {keys}")).stderr,
            "was expelled",
        );
        assert_says(
            &cluster.refused(2, "successor", &format!("{OLD} {keys}")),
            "was expelled",
        );
    }
    reissue(&cluster, "i2", "");
    cluster.start("successor", &with_certificate("i2"));
}

#[test]
fn an_expired_certificate_writes_neither_on_its_connection_nor_in_its_session() {
    let cluster = private(&["i1"]);
    cluster
        .sandbox
        .expect(0, "certs --dir tls brief --valid-for 8s");
    let caller = Caller::new(&cluster, "brief", "i1");
    let mut kept = caller.connect();
    assert_eq!(ask(&mut kept, "PUT /kv/key"), Some(204));
    wait_for("its end", || {
        (ask(&mut kept, "PUT /kv/key") != Some(204)).then_some(())
    });
    assert_ne!(ask(&mut caller.connect(), "PUT /kv/key"), Some(204));
}

#[test]
fn a_cluster_warns_of_expiry_outlasts_it_and_takes_up_renewals_in_any_order() {
    let (mut cluster, admin) = (private(&["i1", "i2"]), as_holder("tls", "admin"));
    let status = |cluster: &Cluster| cluster.run_at("i1", 0, &format!("status {admin}")).stdout;
    assert!(!status(&cluster).contains("expires"));
    reissue(&cluster, "i2", "--valid-for 29d");
    cluster.wait_for_log("i2", "The certificate of i2 expires at");
    assert_says(&status(&cluster), "The certificate of i2 expires at");

    reissue(&cluster, "i2", "--valid-for 6s");
    wait_for("its end", || {
        let line = format!("get key {admin} --endpoint {}", cluster.port("i2"));
        let output = cluster.sandbox.command(&line).output().unwrap();
        String::from_utf8_lossy(&output.stderr)
            .contains("has expired")
            .then_some(())
    });
    cluster.stop("i1");
    cluster.spawn("i1", &with_certificate("i1"));
    cluster.wait_for_log("i1", "listens");
    reissue(&cluster, "i2", "");
    assert!(cluster.is_admitted("i1") && !cluster.has_exited("i2"));
    cluster.run_at("i2", 0, &format!("put key value {admin}"));
}
