//! What the manual shows is what the binary does.

mod common;

use std::path::Path;

use common::Sandbox;

fn repository_file(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    std::fs::read_to_string(root.join(path))
        .unwrap()
        .replace("\r\n", "\n")
}

fn first_block(page: &str, language: &str) -> String {
    let text = repository_file(page);
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_readmes_counterexample_is_real() {
    let spec = repository_file("model/specs/join-checked-early.toml");
    let output = Sandbox::new()
        .with("spec.toml", &spec)
        .expect(0, "check spec.toml");
    let shown = first_block("README.md", "text");
    assert!(
        shown.lines().count() > 10 && output.stdout.contains(&shown),
        "{}",
        output.stdout
    );
}

#[test]
fn the_example_spec_has_the_verdicts_that_it_expects() {
    let spec = first_block("docs/specs.md", "toml");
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
