//! `skewgate explore` as a process: its flags, whom it answers, and its page in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::common::{Sandbox, blocks};
use serde_json::{Value, json};

const RACY: &str = "[cluster]\nmembers = 2\nreleases = ['24.7.1', '24.8.1']\n\
    [protocol]\njoin-check = 'request'\n";

struct Explorer {
    process: Child,
    address: String,
}

impl Explorer {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(&format!("explore --listen 0 {arguments}"));
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut url = String::new();
        let stdout = process.stdout.take().unwrap();
        BufReader::new(stdout).read_line(&mut url).unwrap();
        let address = url.trim_start_matches("http://").trim_end_matches("/\n");
        let address = address.to_owned();
        Self { process, address }
    }

    /// The whole response. An HTTP client would not send every `Host` that is needed here.
    fn send(&self, request: &str, headers: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        let text = format!("{request} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(text.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn post(&self, route: &str, body: &str) -> Value {
        let response = self.send(&format!("POST /api/{route}"), "Host: localhost\r\n", body);
        serde_json::from_str(response.lines().last().unwrap()).unwrap()
    }

    fn first_link(&self) -> String {
        let view = self.post("view", r#"{"link": "", "action": "show", "value": ""}"#);
        view["link"].as_str().unwrap().to_owned()
    }
}

impl Drop for Explorer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn the_page_opens_on_the_spec_the_profile_or_the_trace() {
    let sandbox = Sandbox::new().with("racy.toml", RACY);
    sandbox.expect(
        1,
        "check racy.toml --property inside-window --trace-out out",
    );
    let first_link = |arguments| Explorer::start(&sandbox, arguments).first_link();
    let racy = "v=3&profile=reference&members=2&releases=24.7.1,+24.8.1&join-check=request";
    assert_eq!(first_link(""), "v=3&profile=reference");
    assert_eq!(
        first_link("--profile etcd-3.4 --members 1"),
        "v=3&profile=etcd-3.4&members=1"
    );
    assert_eq!(first_link("racy.toml"), racy);

    let link = first_link("--trace out/racy-inside-window.itf.json");
    let run = link.strip_prefix(racy).unwrap();
    assert!(
        run.starts_with("&at=12&steps=start:i3:24.7.1,check:i3"),
        "{link}"
    );
    assert_eq!(
        first_link("--trace out/racy-inside-window.itf.json --profile picodata-24"),
        format!("v=3&profile=picodata-24&members=2{run}")
    );
}

#[test]
fn the_manuals_link_opens() {
    let shown = blocks("docs/explorer.md", "text").remove(0);
    let link = shown.trim().split_once('#').unwrap().1;
    let question = json!({ "link": link, "action": "show", "value": "" });
    let view = Explorer::start(&Sandbox::new(), "").post("view", &question.to_string());
    assert_eq!([&view["link"], &view["regions"]["misfit"]], [link, ""]);
}

#[test]
fn bad_arguments_are_explained_before_anything_listens() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let sandbox = Sandbox::new()
        .with("bad.toml", "[cluster]\nmember = 2")
        .with("bad.json", "{}");
    for (arguments, says) in [
        (
            format!("--listen {address}"),
            format!("{address} is already in use"),
        ),
        (
            format!("--listen localhost:{}", address.port()),
            "--listen 0".into(),
        ),
        (
            format!("--listen 0.0.0.0:{}", address.port()),
            "only on loopback".into(),
        ),
        ("--listen here".into(), "such as 127.0.0.1:7460".into()),
        ("bad.toml".into(), "did you mean `members`".into()),
        ("bad.json".into(), "put --trace before it".into()),
        ("--trace bad.json".into(), "not a Skewgate trace".into()),
    ] {
        let output = sandbox.expect(2, &format!("explore {arguments}"));
        assert!(output.stderr.contains(&says), "{}", output.stderr);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn other_origins_and_host_names_are_refused() {
    let explorer = Explorer::start(&Sandbox::new(), "");
    for (host, origin, status) in [
        (Some("127.0.0.1:7460"), None, 200),
        (Some("[::1]:7460"), Some("http://[::1]:7460"), 200),
        (Some("localhost:9000"), Some("http://localhost:9000"), 200),
        (None, None, 403),
        (
            Some("rebound.example:7460"),
            Some("http://rebound.example:7460"),
            403,
        ),
        (Some("127.0.0.1.example"), None, 403),
        (Some("localhost.example"), None, 403),
        (Some("localhost:7460"), Some("http://localhost:7461"), 403),
        (Some("localhost:7460"), Some("https://other.example"), 403),
        (Some("localhost:7460"), Some("null"), 403),
    ] {
        let header = |name, value: Option<&str>| value.map(|it| format!("{name}: {it}\r\n"));
        let headers = [header("Host", host), header("Origin", origin)];
        let headers: String = headers.into_iter().flatten().collect();
        for request in ["GET /", "GET /assets/explorer.js", "POST /api/view"] {
            let response = explorer.send(request, &headers, "");
            assert!(
                response.starts_with(&format!("HTTP/1.0 {status}")),
                "{headers}{response}"
            );
            assert!(response.contains("content-security-policy: default-src 'none'"));
        }
    }
}

#[test]
fn a_file_that_cannot_be_opened_says_why() {
    let explorer = Explorer::start(&Sandbox::new(), "");
    for (text, says) in [
        ("", "empty"),
        ("{\"states\": [", "not valid JSON"),
        ("<html>", "a page or a picture"),
        ("some notes", "not valid TOML"),
        ("[protocol]\nlowers = 3", "line 2: `lowers` takes a boolean"),
    ] {
        let answer = explorer.post("open", text);
        assert!(answer["error"].as_str().unwrap().contains(says), "{answer}");
    }
    let marked = explorer.post("open", "\u{feff}profile = 'etcd-3.4'\r\n");
    assert_eq!(marked["link"], "v=3&profile=etcd-3.4");
}

#[test]
fn a_connection_that_goes_quiet_is_hung_up_on() {
    let explorer = Explorer::start(&Sandbox::new(), "");
    let streams = ["", "GET / HT", "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"].map(|said| {
        let mut stream = TcpStream::connect(&explorer.address).unwrap();
        stream
            .set_read_timeout(Some(std::time::Duration::from_secs(120)))
            .unwrap();
        stream.write_all(said.as_bytes()).unwrap();
        stream
    });
    for mut stream in streams {
        stream
            .read_to_end(&mut Vec::new())
            .expect("the server hangs up");
    }
}

#[test]
#[ignore = "needs Chromium, Node and Python, and `npm ci` in model/web"]
fn the_page_works_in_a_browser() {
    let status = Command::new("npm")
        .arg("test")
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../model/web"))
        .env("SKEWGATE", env!("CARGO_BIN_EXE_skewgate"))
        .status();
    assert!(status.expect("npm is on the PATH").success());
}
