//! The adapter's process: a line in, a line out, and an error that shows both if that goes wrong.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use skewgate_model::InputError;
use tempfile::NamedTempFile;

use super::replies::Unusable;
use crate::target::{TargetError, end_of_log, last_lines, printable};
use crate::targets::children::Child;

const MAX_LINE_BYTES: usize = 1 << 20;
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const STDERR_LINES: usize = 15;
/// How long an adapter gets to exit, once its input or its output has closed.
const GRACE: Duration = Duration::from_secs(2);

/// How long to wait for one answer.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// To take longer breaks the protocol.
    Own(Duration),
    /// The run has no more time, which is no fault of the adapter's.
    RunsLimit(Duration),
}

pub(super) struct Pipe {
    child: Child,
    /// `None` once the two ends are out of step. That closes the adapter's input.
    requests: Option<Sender<String>>,
    /// An empty line is the end of its output.
    lines: Receiver<Vec<u8>>,
    stderr: NamedTempFile,
    patience: Patience,
}

impl Pipe {
    pub(super) fn open(command: &str, patience: Patience, scratch: &Path) -> io::Result<Self> {
        let stderr = tempfile::Builder::new().append(true).tempfile_in(scratch)?;
        let (shell, flag) = if cfg!(windows) {
            ("cmd", "/C")
        } else {
            ("sh", "-c")
        };
        let mut shell = Command::new(shell);
        shell
            .args([flag, command])
            .stderr(stderr.as_file().try_clone()?);
        let mut child = Child::spawn(shell.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let ends = child.process.stdin.take().zip(child.process.stdout.take());
        let (input, output) = ends.expect("both are piped");
        let ((requests, asked), (answers, lines)) = (channel(), channel());
        // Writing can block as well as reading, so both are done where they can be given up on.
        std::thread::spawn(move || exchange(input, output, &asked, &answers));
        Ok(Self {
            child,
            requests: Some(requests),
            lines,
            stderr,
            patience,
        })
    }

    /// Forgets what is on its standard error so far.
    pub(super) fn log_afresh(&mut self) -> io::Result<()> {
        File::create(self.stderr.path()).map(drop)
    }

    /// Lets its standard error be read at `path` too.
    pub(super) fn link_log(&self, path: &Path) {
        // Without links, a divergence keeps the members' logs but not this.
        let _ = std::fs::hard_link(self.stderr.path(), path);
    }

    pub(super) fn ask<T>(
        &mut self,
        request: &Value,
        read: impl FnOnce(&[u8]) -> Result<T, Unusable>,
    ) -> Result<T, TargetError> {
        let requests = self.requests.as_ref().ok_or("it has broken the protocol")?;
        // If that fails, so does the wait for the answer.
        let _ = requests.send(format!("{request}\n"));
        let (Patience::Own(timeout) | Patience::RunsLimit(timeout)) = self.patience;
        let silence = || format!("gave no answer in {}", humantime::format_duration(timeout));
        let (problem, line, help) = match self.next_line(timeout) {
            None if matches!(self.patience, Patience::RunsLimit(_)) => {
                self.requests = None;
                let problem = silence() + ", which is all that --timeout allows";
                return Err(self.explain(&problem, request, None).into());
            }
            None => (
                silence(),
                None,
                "it must answer each request with one line, and flush it; if it is only slow, \
                 raise --adapter-timeout",
            ),
            Some(line) if line.is_empty() => (
                match self.child.exit_within(GRACE) {
                    Some(exit) => format!("ended ({exit}) without answering"),
                    None => "closed its standard output without answering".to_owned(),
                },
                None,
                "it must keep answering until its standard input closes",
            ),
            Some(line) if line.len() > MAX_LINE_BYTES => (
                "printed a line of more than 1 MiB".to_owned(),
                Some(line),
                "standard output is for answers alone, one a line",
            ),
            Some(line) => match read(&line) {
                Ok(meaning) => return Ok(meaning),
                Err(Unusable::Error(message)) => {
                    return Err(self
                        .explain(&format!("said: {message}"), request, None)
                        .into());
                }
                Err(Unusable::NotJson) => (
                    "printed a line that is not a JSON object".to_owned(),
                    Some(line),
                    "standard output is for answers alone, one a line: send logs, and its \
                     children's output, to standard error",
                ),
                Err(Unusable::Wrong(why)) => (
                    format!("gave an answer that does not fit: {why}"),
                    Some(line),
                    "docs/adapters.md gives the answer to each request",
                ),
            },
        };
        self.requests = None;
        let message = self.explain(&problem, request, line.as_deref());
        Err(InputError::new(message, help).into())
    }

    /// Empty if the adapter has ended, and `None` if it has hung.
    fn next_line(&mut self, timeout: Duration) -> Option<Vec<u8>> {
        let began = Instant::now();
        let mut has_ended = false;
        loop {
            match self.lines.recv_timeout(BETWEEN_LOOKS.min(timeout)) {
                Ok(line) => return Some(line),
                // A child of its own may be holding its output open.
                Err(_) if has_ended => return Some(Vec::new()),
                Err(_) if began.elapsed() >= timeout => return None,
                Err(_) => has_ended = self.child.exit().is_some(),
            }
        }
    }

    fn explain(&self, problem: &str, request: &Value, line: Option<&[u8]>) -> String {
        let mut text = format!("the adapter {}\n  request: {request}", printable(problem));
        if let Some(line) = line {
            let line = String::from_utf8_lossy(line);
            text += &format!("\n  answer:  {}", printable(line.trim_end()));
        }
        let stderr = end_of_log(self.stderr.path()).unwrap_or_default();
        match last_lines(&stderr, STDERR_LINES) {
            end if end.is_empty() => text + "\n  its standard error is empty",
            end => format!("{text}\n  the end of its standard error:\n{end}"),
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.requests = None;
        self.child.exit_within(GRACE);
    }
}

fn exchange(
    mut input: ChildStdin,
    output: ChildStdout,
    asked: &Receiver<String>,
    answers: &Sender<Vec<u8>>,
) {
    let mut output = BufReader::new(output);
    for request in asked {
        // One that has ended may have printed something first, which is the more useful error.
        let _ = input.write_all(request.as_bytes());
        let mut line = Vec::new();
        let mut limited = output.by_ref().take(MAX_LINE_BYTES as u64 + 1);
        while line.trim_ascii().is_empty() {
            line.clear();
            if !limited.read_until(b'\n', &mut line).is_ok_and(|it| it > 0) {
                break;
            }
        }
        if answers.send(line).is_err() {
            return;
        }
    }
}
