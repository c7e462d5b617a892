//! What the manual shows is what the binary does.

mod common;

use common::{Sandbox, blocks, repository_file};
use skewgate_model::{CheckOptions, Profile, check};

#[test]
fn the_readmes_counterexample_is_real() {
    let spec = repository_file("model/specs/join-checked-early.toml");
    let output = Sandbox::new()
        .with("spec.toml", &spec)
        .expect(0, "check spec.toml");
    let shown = blocks("README.md", "text").remove(0);
    assert!(
        shown.lines().count() > 10 && output.stdout.contains(&shown),
        "{}",
        output.stdout
    );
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

#[test]
fn the_findings_give_every_violation_with_its_shortest_run() {
    let page = repository_file("docs/findings.md");
    for profile in Profile::ALL.iter().filter(|it| **it != Profile::Reference) {
        let section = page
            .split("\n## ")
            .find(|it| it.starts_with(&format!("`{profile}`")));
        let mut shown = Vec::new();
        for row in section.unwrap().lines().filter(|it| it.starts_with("| `")) {
            let cells: Vec<_> = row
                .split(" | ")
                .map(|it| it.replace(['|', '`'], ""))
                .collect();
            shown.extend(
                cells[0]
                    .split(',')
                    .map(|it| (it.trim().to_owned(), cells[1].clone())),
            );
        }

        let report = check(&profile.spec(), &CheckOptions::default());
        let found = report.properties.iter().filter_map(|it| {
            let events = it.counterexample.as_ref()?.events().iter();
            let labels: Vec<_> = events.map(|it| report.protocol.label(it.step)).collect();
            Some((it.property.to_string(), labels.join(" ")))
        });
        assert_eq!(shown, found.collect::<Vec<_>>(), "{profile}");
    }
}
