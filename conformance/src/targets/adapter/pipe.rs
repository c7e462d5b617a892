//! The adapter's process: a line in, a line out, and an error that shows both if that goes wrong.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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
/// How long an adapter gets to exit once its input or its output has closed, or to end a line
/// that holds a whole answer.
const GRACE: Duration = Duration::from_secs(2);
/// How long its input is left open after its time is up, so that a late answer shows as one.
const FOR_A_LATE_ANSWER: Duration = Duration::from_secs(3);
/// Short, so that an answer that was only slow is seldom taken for one that was not flushed.
const WHILE_EXITING: Duration = Duration::from_millis(500);

/// How long to wait for one answer.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// To take longer breaks the protocol.
    Own(Duration),
    /// The run has no more time, which is no fault of the adapter's.
    RunsLimit(Duration),
}

/// What the thread that does the exchange lets others reach, while it waits for a line.
struct Ends {
    /// Taken out while it is written to.
    input: Option<ChildStdin>,
    /// What has come of the line so far.
    unfinished: Vec<u8>,
}

fn lock(ends: &Mutex<Ends>) -> MutexGuard<'_, Ends> {
    ends.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Pipe {
    ends: Arc<Mutex<Ends>>,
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
        let ends = Arc::new(Mutex::new(Ends {
            input: Some(input),
            unfinished: Vec::new(),
        }));
        let shared = Arc::clone(&ends);
        std::thread::spawn(move || exchange(&shared, output, &asked, &answers));
        Ok(Self {
            ends,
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
            None => match self.cause_of_silence(timeout) {
                Some(cause) => cause,
                None if matches!(self.patience, Patience::RunsLimit(_)) => {
                    let problem = silence() + ", which is all that --timeout allows";
                    return Err(self.explain(&problem, request, None).into());
                }
                None => (
                    silence(),
                    None,
                    "if it is only slow, raise --adapter-timeout; if the system hangs, give up \
                     before that, and answer {\"hung\": \"WHY\"}",
                ),
            },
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
                Err(Unusable::Breakdown(breakdown)) => return Err(breakdown.into()),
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

    /// Looks for an answer that was written and did not arrive. That ends the conversation.
    fn cause_of_silence(
        &mut self,
        timeout: Duration,
    ) -> Option<(String, Option<Vec<u8>>, &'static str)> {
        self.requests = None;
        let unfinished = lock(&self.ends).unfinished.clone();
        if !unfinished.trim_ascii().is_empty() {
            let problem = "printed an answer with no newline after it".to_owned();
            return Some((
                problem,
                Some(unfinished),
                "end each answer with a newline, then flush",
            ));
        }
        let began = Instant::now();
        if let Ok(line) = self.lines.recv_timeout(FOR_A_LATE_ANSWER)
            && !line.is_empty()
        {
            let (took, limit) = (
                timeout + began.elapsed(),
                humantime::format_duration(timeout),
            );
            let problem = format!(
                "answered late, after {:.1} s, where {limit} is allowed",
                took.as_secs_f32()
            );
            let is_at_fault = matches!(self.patience, Patience::Own(_));
            return is_at_fault.then_some((problem, Some(line), "raise --adapter-timeout"));
        }
        // A program writes out its buffers as it exits, which it does once its input closes.
        lock(&self.ends).input = None;
        let line = self
            .lines
            .recv_timeout(WHILE_EXITING)
            .ok()
            .filter(|it| !it.is_empty())?;
        let help = match line.ends_with(b"\n") {
            true => {
                "flush standard output after each answer, as print(answer, flush=True) does; and \
                     read one line at a time, not all of the input"
            }
            false => "end each answer with a newline, and flush standard output after it",
        };
        let problem = "did not flush: its answer came only once its input was closed".to_owned();
        Some((problem, Some(line), help))
    }

    /// Empty if the adapter has ended, and `None` if it has hung.
    fn next_line(&mut self, timeout: Duration) -> Option<Vec<u8>> {
        let began = Instant::now();
        let (mut has_ended, mut whole_since) = (false, None);
        loop {
            match self.lines.recv_timeout(BETWEEN_LOOKS.min(timeout)) {
                Ok(line) => return Some(line),
                // A child of its own may be holding its output open.
                Err(_) if has_ended => return Some(Vec::new()),
                Err(_) if began.elapsed() >= timeout => return None,
                Err(_) => has_ended = self.child.exit().is_some(),
            }
            let unfinished = serde_json::from_slice::<Value>(&lock(&self.ends).unfinished);
            if unfinished.is_ok() && whole_since.get_or_insert_with(Instant::now).elapsed() > GRACE
            {
                return None;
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
        (self.requests, lock(&self.ends).input) = (None, None);
        self.child.exit_within(GRACE);
    }
}

fn exchange(
    ends: &Mutex<Ends>,
    output: ChildStdout,
    asked: &Receiver<String>,
    answers: &Sender<Vec<u8>>,
) {
    let mut output = BufReader::new(output);
    for request in asked {
        let mut input = lock(ends).input.take();
        // One that has ended may have printed something first, which is the more useful error.
        let _ = input.as_mut().map(|it| it.write_all(request.as_bytes()));
        lock(ends).input = input;
        while let Ok(arrived @ [_, ..]) = output.fill_buf() {
            let taken = arrived
                .split_inclusive(|&it| it == b'\n')
                .next()
                .unwrap_or_default();
            let line = &mut lock(ends).unfinished;
            line.extend_from_slice(taken);
            let length = taken.len();
            output.consume(length);
            match (line.ends_with(b"\n"), line.len() > MAX_LINE_BYTES) {
                (true, false) if line.trim_ascii().is_empty() => line.clear(),
                (false, false) => {}
                _ => break,
            }
        }
        let line = std::mem::take(&mut lock(ends).unfinished);
        if answers.send(line).is_err() {
            break;
        }
    }
    lock(ends).input = None;
}
