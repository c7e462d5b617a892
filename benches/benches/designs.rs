//! `skewgate check` on faulty designs, beside an earlier build that `SKEWGATE_EARLIER` names.
//!
//! Each is timed as a whole process, one at a time. `SKEWGATE_SEED` draws other designs.

#[path = "../binary.rs"]
mod binary;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use comfy_table::{Table, presets};

const RANDOM_DESIGNS: usize = 40;
const MOST_SECONDS: f64 = 600.0;

/// Every key that changes a design, with its other values.
const CHANGES: [(&str, &[&str]); 20] = [
    ("window", &["2", "any"]),
    ("join-check", &["request", "none"]),
    ("restart-check", &["request", "local", "none"]),
    ("upper-bound", &["false"]),
    ("skew-check", &["false"]),
    ("fence-incarnations", &["false"]),
    ("version-source", &["polled"]),
    ("bump-guard", &["revision", "none"]),
    ("bump-target", &["any", "chosen"]),
    ("bump-counts", &["running", "all", "leader", "quorum"]),
    ("bump-wakes", &["register", "register,expel,leader-change"]),
    ("granularity", &["series"]),
    ("lowers", &["false"]),
    ("bump-prepare", &["true"]),
    ("disk-check", &["true"]),
    ("disk-upgrade", &["start", "admission"]),
    ("replays-log", &["true"]),
    ("cuts-off", &["true"]),
    ("pins", &["true"]),
    ("migrations", &["24.8"]),
];

struct Builds {
    ours: PathBuf,
    earlier: Option<PathBuf>,
}

/// What a run took, in seconds. One that was stopped would have taken longer.
#[derive(Clone, Copy)]
struct Time {
    seconds: f64,
    was_stopped: bool,
}

impl Time {
    /// `None` if the arguments make no sense together.
    fn of(build: &Path, arguments: &str, most_seconds: f64) -> Option<Self> {
        let (mut command, start) = (Command::new(build), Instant::now());
        command
            .current_dir(workspace())
            .args(arguments.split(' '))
            .args(["--timeout", &format!("{most_seconds:.0}s")]);
        let code = command.output().unwrap().status.code();
        let seconds = start.elapsed().as_secs_f64();
        let was_stopped = seconds >= most_seconds.round();
        (code != Some(2)).then_some(Self {
            seconds,
            was_stopped,
        })
    }

    fn shown(self) -> String {
        format!(
            "{}{:.2} s",
            if self.was_stopped { "over " } else { "" },
            self.seconds
        )
    }
}

impl Builds {
    /// Prints a row for each of `commands` that takes either build over `slow` seconds. The earlier
    /// build is stopped once it is clear that ours is `goal` times as fast.
    fn compare(
        &self,
        title: &str,
        commands: impl Iterator<Item = String>,
        (count, slow, goal): (usize, f64, f64),
    ) {
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN);
        table.set_header([title, "This build", "The earlier", "Speed"]);
        let timed = commands.filter_map(|it| Some((Time::of(&self.ours, &it, MOST_SECONDS)?, it)));
        let (mut times, mut ratios) = (Vec::new(), Vec::new());
        for (ours, command) in timed.take(count) {
            eprintln!("{}: {command}", ours.shown());
            times.push(ours.seconds);
            let most = (1.2 * goal * ours.seconds).max(slow + 1.0).ceil();
            let earlier = (self.earlier.as_ref()).and_then(|it| Time::of(it, &command, most));
            let mut row = vec![format!("`{}`", command.replace(" --set", "")), ours.shown()];
            if let Some(earlier) = earlier.filter(|it| it.seconds > slow) {
                let ratio = earlier.seconds / ours.seconds;
                ratios.push(ratio);
                row.extend([
                    earlier.shown(),
                    format!(
                        "{}{ratio:.1}×",
                        if earlier.was_stopped { "over " } else { "" }
                    ),
                ]);
            }
            if row.len() > 2 || ours.seconds > 1.0 {
                table.add_row(row);
            }
        }
        times.sort_by(f64::total_cmp);
        let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
        let quick = times.iter().filter(|&&it| it <= 1.0).count();
        println!(
            "\n{table}\n\n{quick} of {} take at most 1 s. The median is {median:.2} s, and the slowest {slowest:.2} s.",
            times.len()
        );
        let met = ratios.iter().filter(|&&it| it >= goal).count();
        println!(
            "{met} of the {} that take the earlier build over {slow} s are {goal} times as fast.",
            ratios.len()
        );
    }
}

fn of_one_key() -> impl Iterator<Item = String> {
    let of_key = |(key, values): (_, &'static [&str])| {
        values
            .iter()
            .map(move |it| format!("check --set {key}={it}"))
    };
    CHANGES.into_iter().flat_map(of_key)
}

fn of_two_to_four_keys(seed: u64) -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(move || {
        let count = random.usize(2..=4);
        let keys = random.choose_multiple(CHANGES, count).into_iter();
        let settings =
            keys.map(|(key, values)| format!(" --set {key}={}", random.choice(values).unwrap()));
        format!("check{}", String::from_iter(settings))
    })
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn main() {
    // `cargo test --all-targets` runs this too, and does not mean to wait minutes.
    if !std::env::args().any(|it| it == "--bench") {
        return;
    }
    let builds = Builds {
        ours: binary::build_skewgate(workspace()),
        earlier: std::env::var_os("SKEWGATE_EARLIER").map(|it| workspace().join(it)),
    };
    let seed = std::env::var("SKEWGATE_SEED").map_or(2027, |it| it.parse().unwrap());
    let one = |command: &str| [command.to_owned()].into_iter();
    builds.compare("One key", of_one_key(), (usize::MAX, 3.0, 20.0));
    builds.compare(
        "Two to four keys",
        of_two_to_four_keys(seed),
        (RANDOM_DESIGNS, 5.0, 10.0),
    );
    builds.compare("A large cluster", one("check --members 9"), (1, 0.0, 5.0));
    let rollout = one("check model/specs/rollouts/ten-members-through-two-series.toml");
    builds.compare("A large rollout", rollout, (1, 0.0, 1.0));
    builds.compare("The main job", one("verify"), (1, 0.0, 2.0));
    let unreduced = one("check --threads 1 --no-folding --no-symmetry");
    builds.compare("No reduction", unreduced, (1, 0.0, 3.0));
}
