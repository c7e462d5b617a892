//! The shared secret, and web pages.

use std::fs;

use crate::cluster::harness::*;

const WITH_SECRET: &str = "24.7.1 --secret-file secret";

fn guarded() -> Cluster {
    let mut cluster = Cluster::empty();
    fs::write(cluster.path("secret"), "open sesame\n").unwrap();
    fs::write(cluster.path("wrong"), "open sesamf\n").unwrap();
    cluster.start("i1", WITH_SECRET);
    cluster
}

#[test]
fn every_route_needs_the_secret() {
    let cluster = guarded();
    let reads = [
        "/health",
        "/version",
        "/status",
        "/metrics",
        "/pin",
        "/members/i1",
        "/kv/key",
        "/other",
    ]
    .map(|it| format!("GET {it}"));
    let writes = ["/peer", "/kv", "/expel", "/pin", "/unpin"].map(|it| format!("POST {it}"));
    for route in reads
        .iter()
        .chain(&writes)
        .map(|it| &**it)
        .chain(["PUT /kv/key"])
    {
        let status = |secret: &str| http(cluster.port("i1"), &format!("{route}\n{secret}"), "").0;
        assert_eq!(status(""), 401, "{route}");
        assert_eq!(status("Authorization: Bearer open sesam"), 401, "{route}");
        assert_ne!(status("Authorization: Bearer open sesame"), 401, "{route}");
    }
}

#[test]
fn members_and_clients_take_it_from_a_file_or_the_environment() {
    let mut cluster = guarded();
    for binary in [OLD, "24.7.1 --secret-file wrong"] {
        assert_says(
            &cluster.refused(2, "i2", binary),
            "secret is missing or wrong",
        );
    }
    cluster.start("i2", WITH_SECRET);
    assert_says(
        &cluster.run(1, "put key value").stderr,
        "secret is missing or wrong",
    );
    cluster.run(0, "put key value --secret-file secret");
    let mut get = cluster
        .sandbox
        .command(&format!("get key --endpoint {}", cluster.port("i2")));
    let output = get.env("SKEWGATE_SECRET", "open sesame").output().unwrap();
    assert_eq!(output.stdout, b"value\n");
    assert!(!cluster.log("i2").contains("sesame"));
}

#[test]
fn an_empty_secret_is_an_error_and_not_no_secret() {
    let mut cluster = Cluster::empty();
    fs::write(cluster.path("secret"), "\n").unwrap();
    assert_says(
        &cluster.refused(2, "i1", WITH_SECRET),
        "secret: the secret must be",
    );
}

#[test]
fn a_member_without_a_secret_refuses_web_pages_and_members_that_have_one() {
    let mut cluster = Cluster::of(&[OLD]);
    let from_a_page = "PUT /kv/key\nOrigin: http://localhost";
    assert_eq!(http(cluster.port("i1"), from_a_page, "value").0, 401);
    fs::write(cluster.path("secret"), "open sesame").unwrap();
    assert_says(
        &cluster.refused(2, "i2", WITH_SECRET),
        "this member has none",
    );
}

#[test]
fn a_restart_is_refused_if_every_other_member_rejects_its_secret_but_not_for_one_stranger() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    fs::write(cluster.path("secret"), "open sesame").unwrap();
    cluster.stop("i3");
    assert_says(
        &cluster.refused(2, "i3", WITH_SECRET),
        "this member has none",
    );

    cluster.stop("i1");
    cluster.stop("i2");
    let stranger = cluster.seat("i3");
    (stranger.data_dir, stranger.flags) = ("stranger".to_owned(), String::new());
    cluster.start("i3", WITH_SECRET);
    cluster.spawn("i1", OLD);
    cluster.start("i2", OLD);
}

#[test]
fn a_member_on_loopback_refuses_a_foreign_host() {
    let cluster = Cluster::of(&[OLD]);
    cluster.run(0, "put key value");
    for (host, status) in [
        ("localhost", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:1", 200),
        ("rebound.invalid", 403),
        ("localhost.invalid:1", 403),
        ("", 403),
    ] {
        let answer = http(
            cluster.port("i1"),
            &format!("GET /kv/key\nHost: {host}"),
            "",
        );
        assert_eq!(
            (answer.0, answer.1 == "value"),
            (status, status == 200),
            "{host}"
        );
    }
}
