//! Folders import one way, as `docs/architecture.md` says.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|it| sources(&it.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each file of `folder` that names one of `forbidden`, and which.
fn imports(root: &str, folder: &str, forbidden: &[&str]) -> Vec<String> {
    let folder = workspace().join(root).join(folder);
    assert!(folder.is_dir(), "{}", folder.display());
    let mut found = Vec::new();
    for file in sources(&folder) {
        let text = std::fs::read_to_string(&file).unwrap();
        let is_top = file == folder.join("mod.rs");
        for line in text.lines().filter(|it| !it.trim().starts_with("//")) {
            let prefixes = [
                "crate::",
                "crate::raft::",
                if is_top { "super::" } else { "crate::" },
            ];
            let is_named = |it: &&&str| {
                let rests = prefixes
                    .iter()
                    .flat_map(|prefix| line.split(prefix).skip(1));
                rests
                    .filter_map(|rest| rest.split([':', ';']).next())
                    .any(|first| first == **it)
            };
            found.extend(
                forbidden
                    .iter()
                    .filter(is_named)
                    .map(|it| format!("{}: {it}", file.display())),
            );
        }
    }
    found
}

#[test]
fn a_folder_imports_only_those_above_it() {
    for (root, layers) in [
        (
            "model/src",
            "base search spec protocol rollout run property reduce check trace history audit plan tla report explorer cli",
        ),
        (
            "conformance/src",
            "target compare replay levels races report targets suite cli",
        ),
        ("reference/src", "core runtime raft cli"),
        (
            "reference/src/raft",
            "base security report replica store http peer consensus client node",
        ),
    ] {
        let layers: Vec<_> = layers.split(' ').collect();
        let entries = workspace().join(root).read_dir().unwrap();
        let folders = entries.filter(|it| it.as_ref().unwrap().path().is_dir());
        assert_eq!(
            folders.count(),
            layers.len(),
            "give each folder of {root} its place"
        );
        for (place, layer) in layers.iter().enumerate() {
            assert_eq!(imports(root, layer, &layers[place + 1..]), [""; 0]);
        }
    }
}

#[test]
fn targets_import_only_the_trait() {
    let others = ["compare", "replay", "levels", "races", "report"];
    assert_eq!(imports("conformance/src", "targets", &others), [""; 0]);
    assert_ne!(imports("conformance/src", "targets", &["target"]), [""; 0]);
}
