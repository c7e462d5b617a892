//! Runs the real binary in a directory of its own.
#![allow(dead_code)]

use std::path::Path;
use std::process::Command;

pub fn repository_file(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    std::fs::read_to_string(root.join(path))
        .unwrap()
        .replace("\r\n", "\n")
}

/// A page's code blocks in one language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let (text, fence) = (repository_file(page), format!("```{language}\n"));
    let rests = text.split(&fence).skip(1);
    rests
        .map(|rest| rest.split_once("```").unwrap().0.to_owned())
        .collect()
}

pub struct Sandbox(tempfile::TempDir);

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skewgate"));
        command.args(shlex::split(arguments).unwrap());
        command.current_dir(self.path()).env("TMPDIR", self.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
            .env_remove("SKEWGATE_SECRET")
            .env_remove("SKEWGATE_LOG");
        command
    }

    /// Runs `skewgate` with `arguments`, which must end with this exit `code`.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> Output {
        let raw = self.command(arguments).output().unwrap();
        let output = Output {
            code: raw.status.code().unwrap(),
            stdout: String::from_utf8(raw.stdout).unwrap(),
            stderr: String::from_utf8(raw.stderr).unwrap(),
        };
        assert_eq!(
            output.code, code,
            "{arguments}\n{}{}",
            output.stdout, output.stderr
        );
        output
    }

    pub fn files_in(&self, dir: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path().join(dir)).unwrap();
        let mut names: Vec<_> = entries
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

impl Output {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Each JUnit case's name, with `failure`, `error` or `passed`.
    pub fn junit(&self) -> Vec<(String, String)> {
        let document = roxmltree::Document::parse(&self.stdout).unwrap();
        document
            .descendants()
            .filter(|node| node.has_tag_name("testcase"))
            .map(|case| {
                let status = case
                    .first_element_child()
                    .map_or("passed", |it| it.tag_name().name());
                (
                    case.attribute("name").unwrap().to_owned(),
                    status.to_owned(),
                )
            })
            .collect()
    }
}
