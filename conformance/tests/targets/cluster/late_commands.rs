//! An operator's command that is delivered after it was given up on, and replacing a pin.

use serde_json::{Value, json};

use crate::cluster::harness::*;

/// Runs `command` through a link that loses its request, and returns that link.
fn give_up_on(cluster: &Cluster, command: &str) -> Proxy {
    let link = Proxy::to(cluster.port("i2"));
    link.lose("POST /");
    let line = format!("{command} --timeout 3s --endpoint {}", link.port);
    assert_says(&cluster.sandbox.expect(3, &line).stderr, "may or may not");
    link
}

fn pin_of(cluster: &Cluster) -> Option<String> {
    cluster.status().pin.map(|it| it.to_string())
}

#[test]
fn a_late_expel_spares_the_next_member_of_that_name() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    let link = give_up_on(&cluster, "expel i3");
    cluster.run(0, "expel i3");
    cluster.exit(4, "i3");
    cluster.seat("successor").name = "i3".to_owned();
    cluster.start("successor", OLD);
    assert_eq!(link.deliver_late(), 204);
    assert_eq!(cluster.status().members.len(), 3);
}

#[test]
fn a_late_unpin_spares_a_later_pin_even_of_the_same_version() {
    let cluster = Cluster::of(&[OLD; 3]);
    cluster.run(0, &format!("pin {OLD}"));
    let link = give_up_on(&cluster, "unpin");
    cluster.run(0, &format!("pin {OLD}"));
    assert_eq!(link.deliver_late(), 409);
    assert_eq!(pin_of(&cluster).unwrap(), OLD);
}

#[test]
fn a_late_pin_lands_unless_it_is_overtaken_even_across_a_restart() {
    for (is_overtaken, status) in [(false, 204), (true, 409)] {
        let mut cluster = Cluster::of(&[OLD; 2]);
        let link = give_up_on(&cluster, &format!("pin {OLD}"));
        if is_overtaken {
            cluster.run(0, "unpin");
            cluster.restart("i1", OLD);
            cluster.restart("i2", OLD);
        }
        assert_eq!(link.deliver_late(), status);
        assert_eq!(pin_of(&cluster).is_none(), is_overtaken);
    }
}

#[test]
fn over_http_a_command_names_what_it_is_for() {
    let cluster = Cluster::of(&[OLD; 2]);
    let port = cluster.port("i1");
    let get = |path: &str| {
        http(port, &format!("GET {path}"), "")
            .1
            .parse::<Value>()
            .unwrap()
    };
    let post = |path: &str, body: Value| http(port, &format!("POST {path}"), body.to_string());
    let revision = &get("/pin")["revision"];
    assert_eq!(
        post("/pin", json!({"version": OLD, "revision": revision})).0,
        204
    );
    assert_says(
        &post("/unpin", json!({"revision": revision})).1,
        r#""reason":"pin-changed""#,
    );
    assert_eq!(get("/pin")["version"], OLD);
    for (path, body, missing) in [
        ("/unpin", json!({}), "`revision`"),
        ("/pin", json!({"version": OLD}), "`revision`"),
        ("/expel", json!({"name": "i2"}), "`id`"),
    ] {
        let (status, answer) = post(path, body);
        assert_eq!(status, 400);
        assert_says(&answer, missing);
    }
    assert_eq!(
        post("/unpin", json!({"revision": get("/pin")["revision"]})).0,
        204
    );

    let ids = ["i1", "i2"].map(|it| get(&format!("/members/{it}"))["id"].clone());
    assert_says(
        &post("/expel", json!({"name": "i2", "id": ids[0]})).1,
        r#""reason":"unknown-member""#,
    );
    assert_eq!(post("/expel", json!({"name": "i2", "id": ids[1]})).0, 204);
    assert_eq!(get("/members/i2")["expelled"], true);
}

#[test]
fn a_pin_is_replaced_without_the_version_rising() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.run(0, &format!("pin {OLD} --replace"));
    cluster.restart("i1", NEW);
    assert_says(&cluster.run(1, "pin 24.6.1").stderr, "Add --replace");
    cluster.run(0, "pin 24.6.1 --replace");
    cluster.assert_held(OLD, &["i1"]);
    assert_eq!(pin_of(&cluster).unwrap(), "24.6.1");
}
