//! Where the diagram's rows and lanes are.

use crate::base::text::is_not_text;
use crate::explorer::Scene;
use crate::protocol::{Binary, Member, Protocol, Release};

pub(super) const MARGIN: i32 = 8;
pub(super) const LINE_HEIGHT: i32 = 15;
pub(super) const TEXT_LEFT: i32 = 34;
const TEXT_WIDTH: i32 = 216;
/// SVG cannot wrap text or say how wide it is. This is a generous mean for the diagram's font.
const LETTER_WIDTH: i32 = 6;
const NAMED_LANE_WIDTH: i32 = 64;
const REMARK_WIDTH: i32 = 84;
const LOOP_TITLE_HEIGHT: i32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Member(Member),
    Governor,
    Registry,
}

impl Lane {
    /// Only the two ends of a long name fit, so its slot may have to tell it from another. The
    /// sentences have all of it.
    pub(super) fn name(self, protocol: &Protocol) -> String {
        let member = match self {
            Self::Member(member) => member,
            Self::Governor => return "governor".to_owned(),
            Self::Registry => return "registry".to_owned(),
        };
        let short = |it| ends_of(&protocol.name(it));
        let mut others = protocol
            .initial_state()
            .members()
            .filter(|&it| it != member);
        match others.any(|it| short(it) == short(member)) {
            true => format!("{} ({member})", short(member)),
            false => short(member),
        }
    }
}

fn ends_of(name: &str) -> String {
    const LETTERS_AT_AN_END: usize = 7;
    let letters = Vec::from_iter(name.chars());
    match letters.len().checked_sub(LETTERS_AT_AN_END) {
        Some(tail) if tail > LETTERS_AT_AN_END + 2 => String::from_iter(
            letters[..LETTERS_AT_AN_END]
                .iter()
                .chain(&['…'])
                .chain(&letters[tail..]),
        ),
        _ => name.to_owned(),
    }
}

pub(super) struct Row {
    pub(super) top: i32,
    pub(super) height: i32,
    /// The step's sentence.
    pub(super) lines: Vec<String>,
}

pub(super) struct Layout {
    /// The initial state, then one for each step.
    pub(super) rows: Vec<Row>,
    pub(super) width: i32,
    /// Where the lanes end.
    pub(super) bottom: i32,
    slots: i32,
    member_width: i32,
}

impl Layout {
    pub(super) fn new(scene: &Scene) -> Self {
        let (protocol, narrator) = (&scene.protocol, scene.narrator());
        let steps = (1..).zip(scene.run.events());
        let steps = steps
            .map(|(number, it)| scene.source(number).unwrap_or_default() + &narrator.sentence(it));
        let mut rows = Vec::new();
        let mut top = 0;
        for sentence in [narrator.opening()].into_iter().chain(steps) {
            if scene
                .loop_start()
                .is_some_and(|start| rows.len() == start + 1)
            {
                top += LOOP_TITLE_HEIGHT;
            }
            let lines = wrap(&sentence, TEXT_WIDTH);
            let height = (lines.len() as i32 * LINE_HEIGHT + 10).max(40);
            rows.push(Row { top, height, lines });
            top += height;
        }
        let tags = protocol
            .releases
            .binaries()
            .iter()
            .map(|&it| tag_width(&binary(protocol, it)));
        let lanes = scene.run.last_state().members().map(Lane::Member);
        let tags = tags.chain(lanes.map(|it| tag_width(&it.name(protocol))));
        let mut layout = Self {
            rows,
            width: 0,
            bottom: top + 3 * MARGIN,
            slots: scene.run.last_state().members().count() as i32,
            member_width: tags.max().unwrap_or_default().max(48) + 6,
        };
        layout.width = layout.x(Lane::Registry) + REMARK_WIDTH.max(layout.member_width + 30);
        layout
    }

    /// Where the lanes begin.
    pub(super) fn left(&self) -> i32 {
        TEXT_LEFT + TEXT_WIDTH
    }

    pub(super) fn x(&self, lane: Lane) -> i32 {
        let governor = self.slots * self.member_width + NAMED_LANE_WIDTH / 2;
        self.left()
            + match lane {
                Lane::Member(it) => it.index() as i32 * self.member_width + self.member_width / 2,
                Lane::Governor => governor,
                Lane::Registry => governor + NAMED_LANE_WIDTH,
            }
    }

    /// The middle of a row, or past the last, the end of the lanes.
    pub(super) fn y(&self, row: usize) -> i32 {
        self.rows
            .get(row)
            .map_or(self.bottom, |it| it.top + it.height / 2)
    }
}

/// Control characters go, because XML has no way to write them.
pub(super) fn wrap(text: &str, width: i32) -> Vec<String> {
    let options = textwrap::Options::new((width / LETTER_WIDTH) as usize)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = text.replace(is_not_text, " ");
    textwrap::wrap(&text, options)
        .into_iter()
        .map(String::from)
        .collect()
}

pub(super) fn tag_width(text: &str) -> i32 {
    text.chars().count() as i32 * LETTER_WIDTH + 10
}

/// Without its tail, which would not fit a lane. The sentence beside it has that.
pub(super) fn version(protocol: &Protocol, release: Release) -> String {
    let version = protocol.version(release);
    let number = || version.number().map(|it| it.to_string()).join(".");
    version.name().map_or_else(number, str::to_owned)
}

pub(super) fn binary(protocol: &Protocol, binary: Binary) -> String {
    version(protocol, binary.release) + if binary.flagged { " ⚑" } else { "" }
}
