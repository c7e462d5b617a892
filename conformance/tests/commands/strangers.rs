//! What a newcomer meets: help, completions, their own names and versions, and a small machine.

use crate::common::{Output, Sandbox, assert_says, subcommands};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn every_command_has_an_example_and_a_completion() {
    let sandbox = Sandbox::new();
    let scripts = ["bash", "zsh", "fish", "powershell", "elvish"]
        .map(|shell| sandbox.expect(0, &format!("completions {shell}")).stdout);
    for command in subcommands() {
        let help = sandbox.expect(0, &format!("{command} --help")).stdout;
        let (_, examples) = help.split_once("\nExample").expect(&command);
        assert!(
            examples.contains(&format!("skewgate {command}")),
            "{command}"
        );
        assert!(scripts.iter().all(|it| it.contains(&command)), "{command}");
    }
    let version = format!("skewgate {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(sandbox.expect(0, "--version").stdout, version);
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_a_flag() {
    let script = "source <(skewgate completions bash)
        COMP_WORDS=(skewgate check --max-m) COMP_CWORD=2
        _skewgate skewgate --max-m check
        echo ${COMPREPLY[@]}";
    let output = Output::of(&mut Sandbox::new().shell(script), 0);
    assert_eq!(output.stdout, "--max-memory\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_stays_text_on_a_terminal_and_in_every_file() {
    const NAME: &str = "<b>&\u{1b}]0;title\u{7}\u{9b}2J\r\n\u{202e}\u{ffff}";
    let racy = "[cluster]\nmembers = 1\n[protocol]\nbump-guard = 'none'";
    let (spec, bad) = (format!("{NAME}.toml"), format!("{NAME}-bad.toml"));
    let sandbox = Sandbox::new()
        .with(&spec, racy)
        .with(&bad, "\"\\u001b[2J\" = 1");
    let run = |code, arguments: &str| {
        let mut command = sandbox.command(arguments);
        let output = Output::of(command.arg(&spec).env("CLICOLOR_FORCE", "1"), code);
        let all = format!("{}{}", output.stdout, output.stderr);
        for fragment in [
            "\u{1b}]",
            "\u{1b}[2J",
            "\u{7}",
            "\u{9b}",
            "\r",
            "\u{202e}",
            "\u{ffff}",
        ] {
            assert!(!all.contains(fragment), "{arguments}: {all:?}");
        }
        output
    };
    let text = run(2, &format!("check --trace-out out '{bad}'")).stdout;
    assert!(text.contains(r"<b>&\u001b]0;title\u0007\u009b2J\u000d\u000a\u202e\uffff.toml"));
    assert_eq!(run(1, "check --format json").json()["spec"], spec);
    assert_eq!(
        run(2, &format!("check --format junit '{bad}'"))
            .junit()
            .len(),
        8
    );
    assert!(
        !run(1, "conform --max-traces 200 --format junit")
            .junit()
            .is_empty()
    );
    run(0, "traces --max-traces 1 --out traces");
    let page = sandbox.read(&format!("out/{NAME}-inside-window.html"));
    assert!(page.contains("&lt;b&gt;&amp;") && !page.contains("<b>&\u{1b}"));
}

#[test]
fn a_search_too_large_for_memory_is_incomplete_and_the_next_goes_on() {
    let sandbox = Sandbox::new()
        .with("large.toml", "[cluster]\nmembers = 9")
        .with("small.toml", "[cluster]\nmembers = 2");
    let output = sandbox.expect(
        3,
        "check large.toml small.toml --no-folding --max-memory 200MB --threads 2",
    );
    for phrase in [
        "run out of memory: lower members (now 9), or allow",
        "large.toml: 7 incomplete",
        "small.toml: 7 hold",
    ] {
        assert_says(&output.stdout, phrase);
    }
    let sandbox = sandbox.with(
        "wide.toml",
        "[cluster]\nreleases = ['1.0', '1.1', '1.2', '1.3']",
    );
    let text = sandbox
        .expect(3, "check wide.toml --no-folding --max-memory 1MB")
        .stdout;
    assert_says(&text, "lower members (now 3) or releases (now 4), or");
    for command in ["check --members any --no-folding", "conform --members 3"] {
        let report = sandbox.expect(3, &format!("{command} --max-memory 1MB --format json"));
        assert!(
            report.stdout.contains(r#""limit":"max-memory""#),
            "{command}"
        );
    }
}

/// Unguarded, this search aborts as an allocation fails.
#[test]
#[cfg(target_os = "linux")]
fn a_limit_that_the_system_sets_is_kept_to_unasked() {
    let script =
        "ulimit -v 600000; skewgate check --members 9 --no-folding --threads 200 --format json";
    let report = Output::of(&mut Sandbox::new().shell(script), 3).json();
    assert_eq!(report["limit"], "max-memory");
}

#[test]
#[cfg(target_os = "linux")]
fn many_threads_under_a_cap_on_memory_give_a_result() {
    for command in ["check", "conform --members 1"] {
        let script = format!("ulimit -v 1000000; skewgate {command} --threads 200");
        Output::of(&mut Sandbox::new().shell(&script), 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_trace_is_refused_in_a_small_multiple_of_its_size() {
    let sandbox = Sandbox::with_variations_on("[cluster]\nmembers = 1\n");
    sandbox.expect(1, "check racy.toml --property inside-window --trace-out .");
    let trace = sandbox.read("racy-inside-window.itf.json");
    let zeros = format!("[{}0]", "0,".repeat(31 << 20));
    let after = |key: &str, more: &str| trace.replacen(key, &format!("{key}{more}"), 1);
    for (text, cause) in [
        (zeros.clone(), "not a Skewgate trace"),
        (
            after(r#""states":["#, &format!("{zeros},")),
            "state 0 is larger than",
        ),
        (
            after(r#""states":["#, &zeros[1..zeros.len() - 2]),
            "keep to the first 5,000",
        ),
        (
            after("{", &format!(r#""loop":{zeros},"#)),
            "`loop` does not name",
        ),
        (
            after(
                r##""#meta":{"##,
                &format!(r#""skewgate-divergence":"{zeros}","#),
            ),
            "is not a divergence",
        ),
    ] {
        std::fs::write(sandbox.path().join("large.json"), text).unwrap();
        let script = "ulimit -v 400000; skewgate conform --trace large.json";
        assert_says(&Output::of(&mut sandbox.shell(script), 2).stderr, cause);
    }
}

#[test]
fn an_error_quotes_only_the_start_of_what_was_written_and_keeps_it_text() {
    let long = format!("\u{1b}[2J{}", "x".repeat(20_000));
    let spelt = long.replace('\u{1b}', "\\u001b");
    let sandbox = Sandbox::new()
        .with("key.toml", &format!("\"{spelt}\" = 1"))
        .with("value.toml", &format!("profile = \"{spelt}\""))
        .with("version.toml", &format!("cluster.releases = [\"{spelt}\"]"));
    for arguments in [
        "check key.toml".to_owned(),
        "check value.toml".to_owned(),
        "check version.toml".to_owned(),
        format!("check '{long}'"),
        format!("'{long}'"),
        format!("check '--{long}'"),
        format!("check --profile '{long}'"),
        format!("check --format '{long}'"),
        format!("node --binary-version '{long}'"),
        format!("status --endpoint '{long}'"),
        format!("conform --target etcd --binary '3.4={long}'"),
        format!("check --trace-out '{long}'"),
        format!(
            "node --name i1 --data-dir d --listen 0 --binary-version 1.0 --secret-file '{long}'"
        ),
    ] {
        let mut command = sandbox.command(&arguments);
        let stderr = Output::of(command.env("CLICOLOR_FORCE", "1"), 2).stderr;
        let shown = &stderr[..stderr.floor_char_boundary(2_000)];
        assert!(stderr == shown && !stderr.contains("\u{1b}[2J"), "{shown}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(2471),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The two parsers share no code, and a version may go from a spec to a node's command line.
    #[test]
    fn the_model_and_the_reference_read_a_version_alike(
        text in " ?[vV]?([0-9]{1,2}|[0-9]{20})([.][0-9]{0,2}){0,3}([-+.~a1]{0,3}|\\PC{0,2}|-a{62,65}) ?"
    ) {
        let model = text.parse::<skewgate_model::Version>().map(|it| it.to_string()).ok();
        match text.parse::<skewgate_reference::Version>() {
            // A spec that has one level is in order. A node cannot know that no other will come.
            Err(level) if level.to_string().contains("its levels") => {}
            reference => prop_assert_eq!(&model, &reference.map(|it| it.to_string()).ok()),
        }
        if let Some(written) = model {
            prop_assert_eq!(written.parse::<skewgate_model::Version>()?.to_string(), written);
        }
    }
}
