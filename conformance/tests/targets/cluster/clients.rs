//! `put`, `get`, `status`, `pin` and the HTTP routes.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::cluster::harness::*;

#[test]
fn a_read_through_any_member_sees_the_last_write_through_any_other() {
    let cluster = Cluster::of(&[OLD; 3]);
    let clients = ["i1", "i2", "i3"].map(|it| client_of([cluster.port(it)]));
    for round in 0..270 {
        let value = round.to_string().into_bytes();
        block_on(clients[round % 3].put("key", value.clone())).unwrap();
        assert_eq!(
            block_on(clients[round / 3 % 3].get("key")).unwrap(),
            Some(value)
        );
    }
}

#[test]
fn keys_and_values_come_back_exactly() {
    let cluster = Cluster::of(&[OLD]);
    let bytes: Vec<u8> = (0..=255).collect();
    for key in ["a/b", "/", ".", "..", "a b?c#d", "%41", "A", "ключ", "\n"] {
        let value = [key.as_bytes(), &bytes].concat();
        assert_eq!(block_on(cluster.client().get(key)).unwrap(), None, "{key}");
        block_on(cluster.client().put(key, value.clone())).unwrap();
        assert_eq!(block_on(cluster.client().get(key)).unwrap(), Some(value));
    }
    cluster.run(0, "put empty ''");
    assert_eq!(cluster.run(0, "get empty --raw").stdout, "");
    assert_says(&cluster.run(1, "get missing").stderr, "has no value");
}

#[test]
fn sizes_are_accepted_up_to_their_limits_and_refused_beyond() {
    let cluster = Cluster::of(&[OLD; 2]);
    let port = cluster.port("i2");
    for (extra, code, status) in [(0, 0, 204), (1, 2, 413)] {
        let (key, value) = ("k".repeat(1024 + extra), "v".repeat((1 << 20) + extra));
        fs::write(cluster.path("value"), &value).unwrap();
        cluster.run(code, &format!("put {key} value"));
        cluster.run(code, "put large --from-file value");
        assert_eq!(http(port, &format!("PUT /kv/{key}"), "").0, status);
        assert_eq!(http(port, "PUT /kv/large", &value).0, status);

        let most = "v".repeat((1 << 20) - 100);
        let batch = json!({"a": most, "b": most, "c": most, "d": most}).to_string();
        let padding = " ".repeat((4 << 20) + extra - batch.len());
        assert_eq!(http(port, "POST /kv", batch + &padding).0, status);
    }
    assert_eq!(cluster.run(0, "get large --raw").stdout.len(), 1 << 20);
    assert_says(&cluster.run(2, "put '' value").stderr, "the key is empty");
}

#[test]
fn status_shows_the_version_who_holds_it_and_every_member() {
    let mut cluster = Cluster::of(&[OLD, "24.8.1-82-g79a5b6f0", &format!("{NEW} {FLAG}")]);
    cluster.run(0, &format!("pin {OLD}"));
    cluster.run(0, "put key value");
    cluster.kill("i3");
    cluster.run_at("i2", 0, "get key");
    let status = cluster.run_at("i2", 0, "status --format json").json();
    assert_eq!(status["cluster_version"], OLD);
    assert_eq!(status["pin"], OLD);
    assert_eq!(status["held_by"], json!(["i1"]));
    assert_eq!(status["members"][0]["name"], "i1");
    assert_eq!(status["members"][0]["version"], OLD);
    assert_eq!(status["members"][0]["leader"], true);

    let mut table = cluster.run_at("i2", 0, "status").stdout;
    for name in ["i1", "i2", "i3"] {
        table = table.replace(&format!(":{}", cluster.port(name)), ":_____");
    }
    // How many entries it takes to form a cluster varies.
    let index = format!("  {}  ", status["members"][0]["log_index"]);
    insta::assert_snapshot!(table.replace(&index, "  __  ").replace(&index, "  __  "));
}

#[test]
fn without_a_quorum_status_says_so_and_nothing_is_served() {
    let mut cluster = Cluster::of(&[OLD, NEW]);
    cluster.run(0, "put key value");
    cluster.kill("i2");
    let output = cluster.run(3, "status --timeout 2s");
    assert_says(
        &output.stdout,
        "No quorum has confirmed this. It is what i1 last knew",
    );
    assert_says(&output.stdout, "Held back by     i1");
    assert_eq!(
        cluster.run(3, "status --format json").json()["quorum"],
        false
    );
    assert_eq!(cluster.run(3, "get key --timeout 4s").stdout, "");
    assert_eq!(http(cluster.port("i1"), "GET /health", "").0, 503);
    assert_says(&http(cluster.port("i1"), "GET /version", "").1, OLD);
    assert_says(&cluster.run_at("i2", 3, "status").stderr, "cannot reach");
}

#[test]
fn a_client_passes_over_a_frozen_member() {
    let cluster = Cluster::of(&[OLD; 3]);
    cluster.signal("i3", Signal::STOP);
    let client = client_of([cluster.port("i3"), cluster.port("i2")]);
    block_on(client.put("key", "value")).unwrap();
}

#[test]
fn a_pin_holds_an_upgrade_open_until_it_is_cleared() {
    let mut cluster = Cluster::of(&[OLD]);
    assert_says(&cluster.run(1, "pin 1.0.0").stderr, "pin-out-of-range");
    cluster.run(0, &format!("pin {OLD}"));
    cluster.restart("i1", NEW);
    cluster.assert_held(OLD, &[]);
    assert_says(&cluster.run(0, "status").stdout, "Held back by     the pin");
    cluster.run(0, "unpin");
    cluster.wait_for_version(NEW);
}

#[test]
fn routes_answer_in_json_and_bad_calls_do_no_harm() {
    let cluster = Cluster::of(&[OLD]);
    let call = |head: &str, body: &[u8]| {
        let (status, body) = http(cluster.port("i1"), head, body);
        (status, body.parse::<serde_json::Value>().unwrap())
    };
    for (head, body, status, error) in [
        ("GET /kv/missing", &b""[..], 404, "not-found"),
        ("GET /kv/%ff", b"", 400, "invalid"),
        ("PUT /kv/a?b", b"", 400, "invalid"),
        (
            "POST /expel",
            br#"{"name": "i\u202e1", "id": 1}"#,
            400,
            "invalid",
        ),
        ("DELETE /kv/key", b"", 404, "invalid"),
        ("POST /kv", b"[1]", 400, "invalid"),
        ("POST /pin", br#"{"version": "soon"}"#, 400, "invalid"),
        ("POST /expel", br#"{"name": "i1", "id": 1}"#, 409, "refused"),
        ("POST /peer", b"", 400, "unknown-format"),
        ("POST /peer", b"\x01\x09", 400, "unknown-format"),
        ("POST /peer", b"\x03\x00\x00\x00", 400, "unknown-format"),
    ] {
        let answer = call(head, body);
        assert_eq!(
            (answer.0, &answer.1["error"]),
            (status, &json!(error)),
            "{head}"
        );
    }
    assert_eq!(call("GET /health", b""), (200, json!({"healthy": true})));
    let versions = json!({"name": "i1", "binary_version": OLD, "flagged": false, "cluster_version": OLD, "serving": true});
    assert_eq!(call("GET /version", b""), (200, versions));
}
