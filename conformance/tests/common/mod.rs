//! Runs the real binary in a directory of its own.
#![allow(dead_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn repository_file(path: &str) -> String {
    std::fs::read_to_string(repository().join(path))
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

/// However its lines are wrapped.
#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    let unwrapped = |it: &str| it.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        unwrapped(text).contains(&unwrapped(phrase)),
        "expected {phrase:?} in:\n{text}"
    );
}

/// Whether there is Python. If not, says that `what` is skipped.
pub fn has_python_for(what: &str) -> bool {
    let found = Command::new("python3").arg("--version").output().is_ok();
    if !found {
        // Not `eprintln!`, which the test runner would hide.
        let note = format!("SKIPPED {what}: it needs python3\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }
    found
}

pub struct Sandbox(tempfile::TempDir);

pub struct Output {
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

    /// `safe.toml`, which is `safe`; `racy.toml`, without fencing; `known.toml`, which expects that
    /// fault; and `fixed.toml`, which still expects it.
    pub fn with_variations_on(safe: &str) -> Self {
        let racy = format!("{safe}[protocol]\nfence-incarnations = false\n");
        let expected = "[expect]\ninside-window = 'violated'\neventually-bumps = 'violated'";
        Self::new()
            .with("safe.toml", safe)
            .with("racy.toml", &racy)
            .with("known.toml", &format!("{racy}{expected}"))
            .with("fixed.toml", &format!("{safe}{expected}"))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skewgate"));
        command.args(shlex::split(arguments).unwrap());
        self.isolate(command)
    }

    /// Runs `script` as if it were pasted into bash, with `skewgate` installed.
    pub fn shell(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_skewgate")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-e", "-c", script]).env("PATH", path);
        self.isolate(shell)
    }

    fn isolate(&self, mut command: Command) -> Command {
        command.current_dir(self.path()).env("TMPDIR", self.path());
        for name in [
            "CLICOLOR_FORCE",
            "GITHUB_STEP_SUMMARY",
            "GITHUB_WORKSPACE",
            "NO_COLOR",
            "SKEWGATE_SECRET",
            "SKEWGATE_LOG",
        ] {
            command.env_remove(name);
        }
        command
    }

    /// Runs `skewgate` with `arguments`, which must end with this exit `code`.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments), code)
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
    /// Runs `command`, which must end with this exit `code`.
    #[track_caller]
    pub fn of(command: &mut Command, code: i32) -> Self {
        let raw = command.output().unwrap();
        let [stdout, stderr] = [raw.stdout, raw.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(
            raw.status.code(),
            Some(code),
            "{command:?}\n{stdout}{stderr}"
        );
        Self { stdout, stderr }
    }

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

/// Those that `--help` lists.
pub fn subcommands() -> Vec<String> {
    let help = Sandbox::new().expect(0, "--help").stdout;
    let rows = help.lines().skip_while(|it| *it != "Commands:").skip(1);
    let rows = rows
        .take_while(|it| !it.is_empty())
        .filter(|it| !it.starts_with("   "));
    let names = rows.filter_map(|it| it.split_whitespace().next());
    let names: Vec<_> = names
        .filter(|it| *it != "help")
        .map(str::to_owned)
        .collect();
    assert!(names.len() >= 14, "{help}");
    names
}
