//! What the manual shows is what the binary does.

#[cfg(unix)]
use std::io::{BufRead, BufReader};
#[cfg(unix)]
use std::process::Stdio;

use crate::common::*;
use skewgate_model::Profile;

#[test]
fn the_readmes_counterexample_is_real() {
    let sandbox = Sandbox::new().with("spec.toml", "[protocol]\njoin-check = 'request'");
    let output = sandbox.expect(1, "check spec.toml").stdout;
    let shown = blocks("README.md", "text").remove(0);
    assert!(
        shown.lines().count() > 10 && output.contains(&shown),
        "{output}"
    );
}

/// Runs one line of a `sh` block, and returns what it prints. The explorer is only started.
#[cfg(unix)]
fn paste(sandbox: &Sandbox, line: &str) -> String {
    let (command, comment) = line.split_once("    #").unwrap_or((line, ""));
    if let Some(arguments) = command.strip_prefix("skewgate explore") {
        let mut explorer = sandbox.command(&format!("explore {arguments} --listen 0"));
        let mut explorer = explorer.stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(explorer.stdout.take().unwrap())
            .lines()
            .next();
        explorer.kill().unwrap();
        explorer.wait().unwrap();
        return address.expect(line).unwrap();
    }
    let code = comment
        .strip_prefix(" exits ")
        .map_or(0, |it| it.parse().unwrap());
    Output::of(&mut sandbox.shell(command), code).stdout
}

/// Its `toml` blocks are edits to `mine.toml`, and its `text` blocks are of the last command's output.
#[test]
#[cfg(unix)]
fn the_tutorial_goes_as_it_says() {
    let (mut sandbox, mut printed, mut shown) = (Sandbox::new(), String::new(), 0);
    let page = repository_file("docs/tutorial.md");
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => printed = lines.lines().map(|it| paste(&sandbox, it)).collect(),
            ("toml", edits) => {
                let mut spec = sandbox.read("mine.toml");
                for edit in edits.lines() {
                    let key = edit.split_inclusive('=').next().unwrap();
                    spec = spec.replace(spec.lines().find(|it| it.starts_with(key)).unwrap(), edit);
                }
                sandbox = sandbox.with("mine.toml", &spec);
            }
            (_, text) => {
                assert!(printed.contains(text), "{text}\nis not in\n{printed}");
                shown += 1;
            }
        }
    }
    assert_eq!(shown, 4);
    assert!(
        sandbox
            .read("traces/mine-inside-window.html")
            .contains("<svg")
    );
}

#[test]
#[cfg(unix)]
fn the_runbook_gets_the_verdict_that_its_page_shows() {
    let [spec, command, story] =
        ["toml", "sh", "text"].map(|it| blocks("docs/rollouts.md", it).remove(0));
    let printed = paste(&Sandbox::new().with("upgrade.toml", &spec), command.trim());
    assert!(printed.contains(&story), "{printed}");
    assert!(printed.contains("gate = \"all-serving\""), "{printed}");
}

/// The tutorial, the clusters, real etcd and MongoDB have tests of their own.
#[test]
#[cfg(unix)]
fn every_other_command_in_the_manual_runs() {
    const TEMPLATE: &str = "conformance/adapters/python";
    let racy = "[cluster]\nmembers = 1\n[protocol]\nbump-guard = 'none'";
    let mut sandbox = Sandbox::new().with("mine.toml", racy);
    sandbox.expect(1, "check mine.toml --trace-out traces");
    for name in ["adapter.py", "gate.py"] {
        let path = format!("{TEMPLATE}/{name}");
        sandbox = sandbox
            .with(name, &repository_file(&path))
            .with(&path, &repository_file(&path));
    }
    let example = "model/specs/bump-unguarded.toml";
    sandbox = sandbox.with(example, &repository_file(example));
    sandbox = sandbox.with("upgrade.toml", &blocks("docs/rollouts.md", "toml")[0]);

    let pages = pages().into_iter().filter(|it| it != "docs/tutorial.md");
    let mut lines: Vec<_> = pages.flat_map(|it| blocks(&it, "sh")).collect();
    lines.retain(|it| !it.contains("skewgate node") && !it.contains("--binary "));
    let lines: Vec<_> = lines
        .iter()
        .flat_map(|it| it.lines())
        .filter(|it| it.starts_with("skewgate "))
        .collect();
    assert!(lines.len() >= 10);
    for line in lines {
        if !line.contains("python3") || has_python_for(line) {
            paste(&sandbox, line);
        }
    }
}

fn pages() -> Vec<String> {
    let names = std::fs::read_dir(repository().join("docs")).unwrap();
    let names = names.map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    let mut pages: Vec<_> = names.filter(|it| it.ends_with(".md")).collect();
    pages.push("README.md".to_owned());
    pages.sort();
    pages
}

#[test]
fn every_link_leads_somewhere_and_the_readme_has_one_to_every_page() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(['`', ',', '\''], "").replace(' ', "-")
    };
    for page in pages() {
        assert!(
            page == "README.md" || repository_file("README.md").contains(&format!("]({page})"))
        );
        for rest in repository_file(&page).split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let mut path = repository().join(&page);
            if !file.is_empty() {
                path.set_file_name(file);
            }
            assert!(
                link.starts_with("https:") || path.exists(),
                "{page}: {link}"
            );
            if !wanted.is_empty() {
                let text = std::fs::read_to_string(path).unwrap();
                let mut headings = text.lines().filter(|it| it.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == wanted), "{page}: {link}");
            }
        }
    }
}

#[test]
fn every_command_and_flag_is_documented() {
    let manual: String = pages().iter().map(|it| repository_file(it)).collect();
    for command in subcommands() {
        assert!(
            repository_file("docs/commands.md").contains(&format!("`{command}")),
            "{command}"
        );
        let help = Sandbox::new().expect(0, &format!("{command} -h")).stdout;
        let flags = help.lines().filter_map(|it| it.strip_prefix("      --"));
        for flag in flags.filter_map(|it| it.split(' ').next()) {
            assert!(manual.contains(&format!("--{flag}")), "{command} --{flag}");
        }
    }
}

#[test]
fn the_example_spec_has_the_verdicts_that_it_expects() {
    let spec = blocks("docs/specs.md", "toml").remove(0);
    Sandbox::new()
        .with("spec.toml", &spec)
        .expect(0, "check spec.toml");
}

#[test]
fn every_spec_key_is_documented() {
    let page = repository_file("docs/specs.md");
    let spec = Profile::Reference.spec().to_toml();
    for (key, _) in spec
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once(" = "))
    {
        assert!(page.contains(&format!("| `{key}` |")), "{key}");
    }
}
