//! What the manual shows is what the binary does.

mod common;

use common::{Sandbox, blocks, repository_file};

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
    let spec = skewgate_model::Profile::Reference.spec().to_toml();
    for (key, _) in spec
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once(" = "))
    {
        assert!(page.contains(&format!("| `{key}` |")), "{key}");
    }
}
