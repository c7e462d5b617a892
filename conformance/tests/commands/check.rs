//! `check` and `init`, as a script sees them.

use std::process::Stdio;

use crate::common::{Sandbox, assert_says};
use serde_json::{Value, json};

const SAFE: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_variations_on(SAFE);
    let racy = sandbox.read("racy.toml");
    sandbox
        .with("other/racy.toml", &racy)
        .with("bad.toml", "[cluster]\nmembres = 2")
}

#[test]
fn exit_codes() {
    let sandbox = sandbox();
    for (code, arguments) in [
        (0, "check safe.toml known.toml"),
        (0, "check racy.toml --property bounded-skew"),
        (1, "check racy.toml"),
        (1, "check fixed.toml"),
        (1, "check safe.toml --profile picodata-24"),
        (1, "check --profile etcd-3.4 --max-states 500"),
        (2, "check racy.toml bad.toml"),
        (2, "check missing.toml"),
        (2, "check ."),
        (2, "check etcd-3.5"),
        (2, "check --profile etcd"),
        (2, "check --property inside"),
        (2, "check --members 0"),
        (2, "check --members 18446744073709551615"),
        (2, "check --members many"),
        (2, "conform --members any"),
        (2, "explore --members any"),
        (2, "traces --out traces --members any"),
        (2, "check --threads 0"),
        (2, "check --timeout soon"),
        (2, "check --max-memory 4"),
        (2, "check --max-memory lots"),
        (2, "check safe.toml --trace-out safe.toml"),
        (3, "check safe.toml --max-states 50"),
        (3, "check --members 9 --no-folding --timeout 50ms"),
        (
            3,
            "check --members 9 --no-folding --timeout 50ms --threads 1",
        ),
    ] {
        let output = sandbox.expect(code, arguments);
        assert_eq!(output.stderr.contains("error"), code == 2, "{arguments}");
    }
}

#[test]
fn text_gives_the_bounds_the_assumptions_and_the_evidence() {
    insta::assert_snapshot!(sandbox().expect(1, "check racy.toml").stdout);
}

#[test]
fn an_unfinished_search_never_says_holds() {
    let sandbox = sandbox();
    let text = sandbox.expect(3, "check safe.toml --max-states 50").stdout;
    assert!(
        text.contains("stopped by --max-states") && !text.contains("hold"),
        "{text}"
    );
    let json = sandbox
        .expect(3, "check safe.toml --max-states 50 --format json")
        .json();
    assert_eq!(
        (&json["complete"], &json["states"]),
        (&json!(false), &json!(50))
    );
    let cases = sandbox
        .expect(3, "check safe.toml --max-states 50 --format junit")
        .junit();
    assert!(cases.len() == 7 && cases.iter().all(|(_, status)| status == "error"));
}

#[test]
fn json_is_a_line_a_spec_and_a_bad_one_hides_nothing() {
    let output = sandbox().expect(2, "check bad.toml known.toml --format json");
    let lines: Vec<Value> = output
        .stdout
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert_eq!(lines.len(), 2);
    assert_eq!(lines[0]["error"], "unknown [cluster] key `membres`");
    assert!(output.stderr.contains("bad.toml:2:1"));

    assert_eq!(
        (&lines[1]["spec"], &lines[1]["complete"]),
        (&json!("known.toml"), &json!(true))
    );
    assert!(lines[1]["transitions"].as_u64() > lines[1]["states"].as_u64());
    let [safety, holding, stall] = [0, 1, 4].map(|index| &lines[1]["properties"][index]);
    assert_eq!(
        [&safety["name"], &safety["verdict"], &safety["expected"]],
        ["inside-window", "violated", "violated"]
    );
    assert!(safety["counterexample"]["steps"][0]["action"].is_string());
    assert_eq!(safety["counterexample"]["loop_start"], Value::Null);
    assert_eq!(holding["counterexample"], Value::Null);
    let steps = stall["counterexample"]["steps"].as_array().unwrap();
    assert_eq!(stall["counterexample"]["loop_start"], steps.len());
}

#[test]
fn junit_has_a_case_a_property_and_names_stay_text() {
    let sandbox = sandbox().with("<a & b>.toml", SAFE);
    let cases = sandbox
        .expect(2, "check racy.toml '<a & b>.toml' bad.toml --format junit")
        .junit();
    assert_eq!(cases.len(), 7 + 7 + 1);
    let not_passed = cases.iter().filter(|(_, status)| status != "passed");
    assert_eq!(
        not_passed
            .map(|(name, status)| format!("{name}: {status}"))
            .collect::<Vec<_>>(),
        [
            "inside-window: failure",
            "eventually-bumps: failure",
            "read the spec: error"
        ]
    );
}

#[test]
fn an_untested_property_is_no_pass_in_any_format_unless_it_is_accepted() {
    const GAP: &str = "[cluster]\nmembers = 1\nreleases = ['25.5', '26.0']\n";
    let expect = "[expect]\neventually-bumps = 'untested'\nbumps-despite-churn = 'ignored'";
    let sandbox = Sandbox::new()
        .with("gap.toml", GAP)
        .with("meant.toml", &format!("{GAP}{expect}"));
    let text = sandbox.expect(3, "check gap.toml").stdout;
    assert_says(&text, "untested eventually-bumps premise never reached");
    assert_says(&text, r#"add bridges = [{ from = "25.5", to = "26.0" }]"#);
    let report = sandbox.expect(3, "check gap.toml --format json").json();
    assert_eq!(report["properties"][4]["verdict"], "untested");
    let cases = sandbox.expect(3, "check gap.toml --format junit").junit();
    assert_eq!(cases[4], ("eventually-bumps".into(), "error".into()));
    sandbox.expect(3, "check gap.toml --members any");

    for size in ["", "--members any"] {
        let report = sandbox
            .expect(0, &format!("check meant.toml --format json {size}"))
            .json();
        assert_eq!(report["properties"][5]["expected"], "ignored");
    }
}

#[test]
fn an_ignored_violation_is_shown_and_fails_nothing() {
    let sandbox = sandbox();
    let ignoring = sandbox.read("known.toml").replace("violated", "ignored");
    let sandbox = sandbox.with("ignoring.toml", &ignoring);
    let text = sandbox.expect(0, "check ignoring.toml").stdout;
    assert_says(&text, "violated inside-window in 8 steps, ignored");
    let cases = sandbox
        .expect(0, "check ignoring.toml --format junit")
        .junit();
    assert!(cases.iter().all(|(_, status)| status == "passed"));
}

#[test]
fn a_file_with_no_key_is_refused_and_reported_in_every_format() {
    for text in [
        "",
        "\u{feff}\r\n",
        "# members = 2\n",
        "[cluster]\n[protocol]\n",
    ] {
        let sandbox = Sandbox::new().with("empty.toml", text);
        for command in ["check empty.toml", "conform empty.toml"] {
            assert_says(&sandbox.expect(2, command).stderr, "sets no key");
            let report = sandbox
                .expect(2, &format!("{command} --format json"))
                .json();
            assert!(
                report["error"].to_string().contains("sets no key") && report["complete"] == false
            );
            let cases = sandbox
                .expect(2, &format!("{command} --format junit"))
                .junit();
            assert_eq!(cases, [("read the spec".into(), "error".into())]);
        }
    }
}

#[test]
fn failing_fast_counts_the_specs_that_it_leaves_out() {
    let cases = sandbox()
        .expect(
            1,
            "check known.toml racy.toml safe.toml --fail-fast --format junit",
        )
        .junit();
    assert!(cases[..7].iter().all(|(_, status)| status == "passed"));
    assert_eq!((cases.len(), &cases[14].1[..]), (15, "error"));
    sandbox().expect(2, "check racy.toml bad.toml --fail-fast");
}

#[test]
#[cfg(unix)]
fn a_signal_keeps_what_was_found() {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, Signal, kill_process};

    let endless =
        "cluster.members = 9\nenvironment.late-requests = 9\nprotocol.join-check = 'none'";
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = sandbox().with("endless.toml", endless);
        let mut command =
            sandbox.command("check endless.toml safe.toml --format json --trace-out out");
        let mut run = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut notes = BufReader::new(run.stderr.take().unwrap()).lines();
        assert!(notes.any(|it| it.unwrap().contains("inside-window is violated")));
        kill_process(Pid::from_child(&run), signal).unwrap();
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));

        let reports = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let reports: Vec<_> = reports.map(Result::unwrap).collect();
        assert_eq!(
            [&reports[0]["limit"], &reports[1]["limit"]],
            ["cancelled"; 2]
        );
        let trace = reports[0]["properties"][0]["trace"].as_str().unwrap();
        assert!(skewgate_model::Trace::decode(&sandbox.read(trace)).is_ok());
    }
}

#[test]
fn a_later_run_keeps_an_earlier_ones_trace_unless_it_is_the_same() {
    let sandbox = sandbox();
    let saved_as = |members: usize| {
        let arguments =
            format!("check racy.toml --members {members} --trace-out out --format json");
        sandbox.expect(1, &arguments).json()["properties"][0]["trace"].take()
    };
    let first = saved_as(1);
    let text = sandbox.read(first.as_str().unwrap());
    assert_ne!(saved_as(2), first);
    assert_eq!(saved_as(1), first);
    assert_eq!(sandbox.read(first.as_str().unwrap()), text);
    assert_eq!(sandbox.files_in("out").len(), 8);
}

#[test]
#[cfg(unix)]
fn a_file_that_does_not_fit_is_not_left_in_part() {
    let sandbox = sandbox();
    let script = "trap '' XFSZ; ulimit -f 2; skewgate check racy.toml --trace-out out";
    let output = crate::common::Output::of(&mut sandbox.shell(script), 2);
    assert_says(&output.stdout, "5 hold, 2 violated");
    assert_eq!(sandbox.files_in("out"), [""; 0]);
    assert_says(
        &output.stderr,
        "cannot write out/racy-inside-window.itf.json",
    );

    // There is room for a trace, but not for its page.
    let line = "check racy.toml --property inside-window --trace-out";
    sandbox.expect(1, &format!("{line} whole"));
    let blocks = sandbox.read("whole/racy-inside-window.itf.json").len() / 1024 + 1;
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; skewgate {line} out");
    let error = crate::common::Output::of(&mut sandbox.shell(&script), 2).stderr;
    assert_says(&error, "cannot write out/racy-inside-window.html");
    assert!(!error.contains(".skewgate-"), "{error}");
}

#[test]
fn specs_with_one_name_do_not_overwrite_each_others_traces() {
    let sandbox = sandbox();
    sandbox.expect(
        1,
        "check racy.toml other/racy.toml --property inside-window --trace-out out",
    );
    assert_eq!(
        sandbox.files_in("out"),
        [
            "racy-inside-window-2.html",
            "racy-inside-window-2.itf.json",
            "racy-inside-window.html",
            "racy-inside-window.itf.json"
        ]
    );
}

#[test]
fn what_init_prints_checks_as_its_profile_does() {
    let sandbox = Sandbox::new();
    let printed = sandbox.expect(0, "init --profile etcd-3.5").stdout;
    let sandbox = sandbox.with("mine.toml", &printed);
    let properties = |what| {
        sandbox
            .expect(1, &format!("check {what} --members 1 --format json"))
            .json()["properties"]
            .take()
    };
    assert_eq!(properties("mine.toml"), properties("--profile etcd-3.5"));
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = sandbox();
    let mut command = sandbox.command("check racy.toml");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(1), &b""[..])
    );
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let sandbox = sandbox();
    let has_colour = |variables: &[&str]| {
        let mut command = sandbox.command("check safe.toml");
        let output = command
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap();
        output.stdout.contains(&0x1b)
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]) && !has_colour(&[]));
}

#[test]
fn export_writes_a_module_and_its_configuration_and_keeps_an_edited_one() {
    let sandbox = sandbox();
    sandbox.expect(0, "export known.toml --out tla");
    assert_eq!(sandbox.files_in("tla"), ["known.cfg", "known.tla"]);
    let (module, config) = (sandbox.read("tla/known.tla"), sandbox.read("tla/known.cfg"));
    assert_says(&module, "FenceIncarnations == FALSE");
    assert_says(&config, "Members = {i1, i2} Workers = {} Founders = {i1}");
    assert_says(
        &config,
        "INVARIANT InsideWindow \\* The spec expects this one to be violated.",
    );
    sandbox.expect(0, "export known.toml --out tla");

    let sandbox = sandbox.with("tla/known.cfg", "mine");
    let refused = sandbox.expect(2, "export known.toml --set bump-guard=none --out tla");
    assert_says(
        &refused.stderr,
        "exists and differs, so nothing was written",
    );
    assert_eq!(
        [sandbox.read("tla/known.tla"), sandbox.read("tla/known.cfg")],
        [&*module, "mine"]
    );
    sandbox.expect(0, "export known.toml --out tla --force");
    assert_eq!(sandbox.read("tla/known.cfg"), config);

    for arguments in [
        "bad.toml --out none",
        "--members any --out none",
        "--set window=3000000000 --out none",
        "--out safe.toml",
    ] {
        sandbox.expect(2, &format!("export {arguments}"));
    }
    assert!(!sandbox.path().join("none").exists());
}

#[test]
fn set_overrides_a_key_on_every_command_that_takes_a_spec() {
    let sandbox = sandbox();
    sandbox.expect(0, "check racy.toml --set protocol.fence-incarnations=true");
    sandbox.expect(
        1,
        "check safe.toml --set protocol.bump-guard=commit --set 'bump-guard=\"none\"'",
    );
    sandbox.expect(0, "check safe.toml --set protocol.lowers=false --set protocol.bump-prepare=true --property inside-window");
    for command in [
        "check",
        "conform",
        "explore",
        "traces --out out",
        "export --out out",
        "audit -",
    ] {
        for (change, cause) in [
            ("protocol.bump-gaurd=none", "did you mean"),
            ("protocol.bump-guard=nothing", "with --set"),
            ("cluster.bump-guard=none", "write protocol.bump-guard"),
            ("lowers", "has no value"),
        ] {
            assert_says(
                &sandbox
                    .expect(2, &format!("{command} --set {change}"))
                    .stderr,
                cause,
            );
        }
    }
}

#[test]
fn each_suggestion_is_a_smallest_fix_that_can_be_pasted() {
    for (faults, size) in [
        ("bump-guard = 'none'", 1),
        ("bump-guard = 'none'\njoin-check = 'none'", 2),
    ] {
        let sandbox = Sandbox::new().with("spec.toml", &format!("{SAFE}[protocol]\n{faults}"));
        let report = sandbox
            .expect(1, "check spec.toml --suggest --format json")
            .json();
        let fixes = report["suggestions"]["fixes"].as_array().unwrap();
        let text = sandbox.expect(1, "check spec.toml --suggest").stdout;
        assert_says(&text, "bump-guard = \"commit\"");
        // That one is safe, but may never bump.
        assert!(!text.contains("bump-guard = \"revision\""), "{text}");
        for fix in fixes.iter().map(|it| it.as_array().unwrap()) {
            assert_eq!(fix.len(), size);
            let flags = String::from_iter(fix.iter().map(|it| {
                format!(
                    " --set '{}'",
                    it["line"].as_str().unwrap().replace(" = ", "=")
                )
            }));
            sandbox.expect(0, &format!("check spec.toml{flags}"));
        }
    }
    assert_eq!(
        sandbox()
            .expect(0, "check safe.toml --suggest --format json")
            .json()["suggestions"],
        Value::Null
    );
}

#[test]
fn a_property_that_is_no_longer_checked_is_not_mended() {
    let line = "check --members 2 --set restart-check=local --set bump-counts=running --set disk-check=true";
    let report = sandbox()
        .expect(
            1,
            &format!("{line} --property can-restart --suggest --format json"),
        )
        .json();
    let fixes = report["suggestions"]["fixes"].as_array().unwrap();
    assert!(!fixes.is_empty());
    for fix in fixes.iter().map(|it| it.as_array().unwrap()) {
        let flags = fix.iter().map(|it| {
            format!(
                " --set {}={}",
                it["key"].as_str().unwrap(),
                it["value"].as_str().unwrap()
            )
        });
        sandbox().expect(
            0,
            &format!("{line} --property can-restart{}", String::from_iter(flags)),
        );
    }
    let line = "check --members 1 --set disk-upgrade=start --suggest";
    let text = sandbox().expect(1, line).stdout;
    assert_says(&text, "disk-upgrade = \"admission\"");
    assert!(!text.contains("disk-upgrade = \"never\""), "{text}");
}

#[test]
fn a_verdict_that_rests_on_a_looser_design_says_so() {
    let line = "check --members 2 --set join-check=request";
    let text = sandbox().expect(1, line).stdout;
    assert_says(
        &text,
        "holds eventually-bumps premise reached; proved on a looser design, in which no check or disk refuses a start",
    );
    let reports = [
        "",
        " --no-folding --set late-requests=0 --spares 0",
        " --no-reductions --members 1",
    ];
    let [reduced, unfolded, plain] = reports.map(|it| {
        let line = if it.contains("--members") {
            line.replace(" --members 2", "")
        } else {
            line.to_owned()
        };
        sandbox()
            .expect(1, &format!("{line}{it} --format json"))
            .json()
    });
    let designs = |report: &Value| {
        let properties = report["properties"].as_array().unwrap().iter();
        Vec::from_iter(
            properties.filter_map(|it| Some(it["looser_design"]["name"].as_str()?.to_owned())),
        )
    };
    assert_eq!(designs(&reduced), ["no-checks", "no-checks"]);
    assert_eq!(
        [&reduced["complete"], &reduced["exhaustive"]],
        [true, false]
    );
    for whole in [unfolded, plain] {
        assert_eq!(
            (designs(&whole), &whole["exhaustive"]),
            (vec![], &Value::Bool(true))
        );
    }
}

#[test]
fn a_wider_window_is_no_fix() {
    let line = "check --members 1 --set upper-bound=false --set skew-check=false";
    sandbox().expect(0, &format!("{line} --set window=2"));
    let text = sandbox().expect(1, &format!("{line} --suggest")).stdout;
    assert_says(&text, "upper-bound = true");
    assert!(!text.contains("window = "), "{text}");
}

#[test]
#[cfg(unix)]
fn github_gets_an_annotation_and_a_summary_in_which_names_stay_text() {
    const NAME: &str = "a,b::%0A<img src=x>*x*.toml";
    let racy = sandbox()
        .read("racy.toml")
        .replace("[protocol]", "names = ['::error::</pre><b>']\n[protocol]");
    let sandbox = sandbox().with(NAME, &racy).with("summary", "earlier\n");
    let mut command = sandbox.command(&format!(
        "check '{NAME}' safe.toml bad.toml --format github"
    ));
    let output = crate::common::Output::of(command.env("GITHUB_STEP_SUMMARY", "summary"), 2);
    // The runner obeys commands there too.
    assert_eq!(output.stderr, "");
    let log = output.stdout;
    let commands = Vec::from_iter(
        log.lines()
            .filter(|it| it.trim_start().starts_with("::error")),
    );
    assert_eq!(commands.len(), 3, "{log}");
    assert!(
        commands[0].starts_with(
            "::error file=a%2Cb%3A%3A%250A<img src=x>*x*.toml,line=6,title=inside-window::"
        ),
        "{log}"
    );
    assert!(
        commands[2].starts_with("::error file=bad.toml,line=2,"),
        "{log}"
    );
    let summary = sandbox.read("summary");
    assert!(
        summary.starts_with("earlier\n") && !summary.contains("<img") && !summary.contains("<b>"),
        "{summary}"
    );
    assert_says(&summary, "expels ::error::&lt;/pre&gt;&lt;b&gt;.");
}

#[test]
fn an_annotation_is_at_the_key_at_fault_and_tells_the_story_and_the_tenth_counts_the_rest() {
    let spec = "[protocol]\nskew-check = false\ngranularity = 'series'\nbump-guard = 'none'\nupper-bound = true";
    let rollout = "[rollout]\nsteps = ['roll to 24.8.1']\ncrashes = 0\ngate = 'none'";
    let sandbox = Sandbox::new()
        .with("db/racy.toml", spec)
        .with("db/rollout.toml", rollout);
    let mut command = sandbox.command(&format!(
        "check rollout.toml {} --format github",
        "./racy.toml ".repeat(5)
    ));
    command
        .current_dir(sandbox.path().join("db"))
        .env("GITHUB_WORKSPACE", sandbox.path());
    let log = crate::common::Output::of(&mut command, 1).stdout;
    let annotations = Vec::from_iter(log.lines().filter(|it| it.starts_with("::error")));
    assert_eq!(annotations.len(), 10);
    assert_says(
        annotations[0],
        "file=db/rollout.toml,line=4,title=keeps-quorum::",
    );
    assert_says(
        annotations[1],
        "file=db/racy.toml,line=4,title=inside-window::",
    );
    assert_says(annotations[1], "The governor proposes to move the cluster");
    assert_says(annotations[9], " more, in the job's summary");
    assert!(!annotations[8].contains(" more, in"));
}

#[test]
fn a_profile_says_what_each_violation_is_and_an_intended_one_does_not_fail() {
    let sandbox = Sandbox::new();
    let said = sandbox
        .expect(0, "check --profile rabbitmq --suggest")
        .stdout;
    assert_says(
        &said,
        "intended: Flags cannot be enabled while a node is down.",
    );
    assert!(!said.contains("What would fix it"));
    sandbox.expect(
        1,
        "check --profile rabbitmq --set expect.bumps-despite-churn=holds",
    );
    let changed = sandbox.expect(1, "check --profile rabbitmq --set bump-guard=revision");
    assert!(!changed.stdout.contains("intended"));
}

#[test]
fn the_mildest_run_is_told_unless_the_shortest_is_asked_for() {
    let (sandbox, line) = (
        Sandbox::new(),
        "check --profile picodata-24 --property inside-window",
    );
    let takes = "It takes a rollback, and no expel, join or loss of quorum.";
    let said = sandbox.expect(1, &format!("{line} --trace-out out")).stdout;
    assert!(
        said.contains(takes) && !said.contains("operator expels"),
        "{said}"
    );
    assert!(
        sandbox
            .read("out/picodata-24-inside-window.html")
            .contains(takes)
    );
    let said = sandbox.expect(1, &format!("{line} --shortest")).stdout;
    assert!(
        said.contains("operator expels") && !said.contains("It takes"),
        "{said}"
    );
    let json = sandbox.expect(1, &format!("{line} --format json")).json();
    let result = &json["properties"][0];
    let length = |key: &str| result[key]["steps"].as_array().unwrap().len();
    assert_eq!((length("counterexample"), length("realistic")), (11, 18));
    assert_eq!(
        (&result["needs"][0], &result["finding"]["evidence"]),
        (&"rollback".into(), &"read".into())
    );
}
