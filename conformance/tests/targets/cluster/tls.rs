//! Mutual TLS, and nothing in clear beyond loopback.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, SanType, date_time_ymd,
};

use crate::cluster::harness::*;

pub fn as_holder(directory: &str, name: &str) -> String {
    format!(
        "--tls-ca tls/ca.pem --tls-cert {directory}/{name}.pem --tls-key {directory}/{name}.key"
    )
}

pub fn private(members: &[&str]) -> Cluster {
    let mut cluster = Cluster::empty();
    cluster
        .sandbox
        .expect(0, "certs --dir tls app --operator admin");
    for name in members {
        cluster
            .sandbox
            .expect(0, &format!("certs --dir tls {name}=127.0.0.1"));
        cluster.start(name, &format!("{OLD} {}", as_holder("tls", name)));
    }
    cluster
}

#[test]
fn a_cluster_works_over_tls_and_serves_nobody_without() {
    let (cluster, admin) = (private(&["i1", "i2"]), as_holder("tls", "admin"));
    cluster.run_at("i2", 0, &format!("put key value {admin}"));
    assert_eq!(
        cluster.run_at("i1", 0, &format!("get key {admin}")).stdout,
        "value\n"
    );
    cluster.run_at("i1", 0, &format!("unpin {admin}"));
    cluster.wait_for_log("i1", "admin at 127.0.0.1:");
    assert_says(
        &cluster.run(3, "get key").stderr,
        "If it uses TLS, give a certificate",
    );
    for key in ["tls/ca.key", "tls/i1.key"] {
        assert_eq!(
            cluster.path(key).metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
    let before = cluster.contents("tls");
    for holders in ["i1=127.0.0.1", "i3 i3", "ca", "../i3", "i3=127.0.0.1:7470"] {
        cluster
            .sandbox
            .expect(2, &format!("certs --dir tls {holders}"));
    }
    assert!(cluster.contents("tls") == before);
}

#[test]
fn without_tls_nothing_listens_or_is_sent_beyond_loopback() {
    let cluster = Cluster::empty();
    fs::write(cluster.path("secret"), "open sesame").unwrap();
    // It is this test's own, by an address that is not loopback's. The host `0` is the same one.
    let listener = TcpListener::bind("0.0.0.0:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let beyond = listener.local_addr().unwrap();
    let node = "node --name i1 --data-dir i1 --binary-version 1.0.0";
    for line in [
        format!("{node} --listen 0.0.0.0:0"),
        format!("{node} --listen 0 --advertise 0:{}", beyond.port()),
        format!("{node} --listen 0 --join 0:{}", beyond.port()),
        format!("get key --endpoint {beyond}"),
    ] {
        let output = cluster
            .sandbox
            .expect(2, &format!("{line} --secret-file secret"));
        assert_says(&output.stderr, "needs TLS");
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!cluster.path("i1").exists());
}

#[test]
fn a_foreign_certificate_or_a_wrong_name_is_called_that() {
    let mut cluster = private(&["i1"]);
    cluster
        .sandbox
        .expect(0, "certs --dir other admin i2=127.0.0.1");
    cluster
        .sandbox
        .expect(0, "certs --dir tls i2=elsewhere.invalid");
    let foreign = as_holder("other", "admin");
    assert_says(
        &cluster.run(2, &format!("status {foreign}")).stderr,
        "admin.pem is from a foreign authority",
    );
    let mistrustful = foreign.replace("tls/ca", "other/ca");
    assert_says(
        &cluster.run(1, &format!("status {mistrustful}")).stderr,
        "foreign authority",
    );

    let both = [
        cluster.sandbox.read("other/ca.pem"),
        cluster.sandbox.read("tls/ca.pem"),
    ];
    fs::write(cluster.path("both.pem"), both.concat()).unwrap();
    let mistrusted = foreign.replace("tls/ca", "both");
    let error = cluster
        .run(1, &format!("put key value {mistrusted}"))
        .stderr;
    assert_says(
        &error,
        "says that the certificate that it was shown is from a foreign authority",
    );

    let by_name = format!(
        "status --endpoint localhost:{} {}",
        cluster.port("i1"),
        as_holder("tls", "admin")
    );
    assert_says(
        &cluster.sandbox.expect(1, &by_name).stderr,
        "is for the wrong name",
    );
    for (flags, phrase) in [
        (as_holder("tls", "i2"), "i2.pem is for the wrong name"),
        (as_holder("tls", "admin"), "admin.pem is for another use"),
        (
            as_holder("tls", "i1"),
            "is not a certificate of the member i2",
        ),
        (
            as_holder("tls", "i1").replace("i1.key", "i2.key"),
            "is not the key of",
        ),
        (
            as_holder("tls", "i1").replace("i1.pem", "i1.key"),
            "holds no certificate",
        ),
        (
            as_holder("other", "i2").replace("tls/ca", "other/ca"),
            "foreign authority",
        ),
    ] {
        assert_says(&cluster.refused(2, "i2", &format!("{OLD} {flags}")), phrase);
    }
}

#[test]
fn a_users_own_files_work_as_they_are_saved_until_they_expire() {
    let mut cluster = Cluster::empty();
    fs::create_dir(cluster.path("tls")).unwrap();
    let save = |name: &str, text: String| {
        let text = format!("\u{feff}{text}").replace('\n', "\r\n");
        fs::write(cluster.path("tls").join(name), text).unwrap();
    };
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    save("ca.pem", authority.pem());
    for (name, last_year) in [("current", 2999), ("expired", 2001)] {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        let uri = "urn:skewgate:member:i1".try_into().unwrap();
        params.subject_alt_names.push(SanType::URI(uri));
        params.not_after = date_time_ymd(last_year, 1, 1);
        let key = KeyPair::generate().unwrap();
        save(
            &format!("{name}.pem"),
            params.signed_by(&key, &authority).unwrap().pem(),
        );
        save(&format!("{name}.key"), key.serialize_pem());
    }
    let (current, expired) = (as_holder("tls", "current"), as_holder("tls", "expired"));
    assert_says(
        &cluster.refused(2, "i1", &format!("{OLD} {expired}")),
        "expired.pem has expired",
    );
    cluster.start("i1", &format!("{OLD} {current}"));
    cluster.run(0, &format!("put key value {current}"));
    assert_says(
        &cluster.run(2, &format!("get key {expired}")).stderr,
        "has expired",
    );
}
