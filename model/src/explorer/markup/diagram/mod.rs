//! A run as a sequence diagram in SVG: a row for each step, and a lane for each party.

mod flights;
mod layout;
mod marks;

use maud::{Markup, html};

use crate::explorer::Scene;
use layout::{LINE_HEIGHT, Lane, Layout, MARGIN, TEXT_LEFT, wrap};

const HEAD_HEIGHT: i32 = 36;
/// A wider diagram scrolls instead, and stays legible.
const WIDEST_THAT_MAY_SHRINK: i32 = 800;

pub(in crate::explorer) struct Diagram<'a> {
    scene: &'a Scene,
    layout: Layout,
    /// How the run ends, as lines of text.
    ending: Vec<String>,
}

impl<'a> Diagram<'a> {
    pub(in crate::explorer) fn new(scene: &'a Scene) -> Self {
        let layout = Layout::new(scene);
        let ending = wrap_across(&layout, ending(scene));
        Self {
            scene,
            layout,
            ending,
        }
    }

    /// The lanes' names are apart from the rest, so that they stay in view as it scrolls.
    pub(in crate::explorer) fn in_page(&self) -> Markup {
        let fits = self.layout.width <= WIDEST_THAT_MAY_SHRINK;
        let view = |height| format!("0 0 {} {height}", self.layout.width);
        html! {
            svg.diagram.lane-names.fits[fits] viewBox=(view(HEAD_HEIGHT)) width=(self.layout.width) { (self.head()) }
            svg.diagram.fits[fits] viewBox=(view(self.height())) width=(self.layout.width) {
                (self.body())
                @for (number, row) in self.layout.rows.iter().enumerate() {
                    rect.row data-step=(number) y=(row.top) width=(self.layout.width) height=(row.height) {}
                }
                @let top = self.layout.rows.last().map_or(0, |it| it.top + it.height);
                rect.after-rows y=(top) width=(self.layout.width) height=(self.height() - top) {}
            }
        }
    }

    pub(in crate::explorer) fn file(&self, style: Markup) -> Markup {
        let origin = format!("A run of {}", self.scene.link.spec.describe_origin());
        let caption = wrap_across(&self.layout, vec![format!("{origin}.")]);
        let bottom = HEAD_HEIGHT + self.height();
        let (width, height) = (
            self.layout.width,
            bottom + caption.len() as i32 * LINE_HEIGHT + MARGIN,
        );
        html! {
            svg.diagram xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) }
            {
                title { (origin) }
                (style)
                rect.paper width=(width) height=(height) {}
                (self.head())
                g transform={ "translate(0 " (HEAD_HEIGHT) ")" } { (self.body()) }
                g.caption { (paragraph(&caption, 2 * MARGIN, bottom)) }
            }
        }
    }

    fn ending_height(&self) -> i32 {
        self.ending.len() as i32 * LINE_HEIGHT + 2 * MARGIN
    }

    fn height(&self) -> i32 {
        self.layout.bottom + self.ending_height() + 2 * MARGIN
    }

    fn lanes(&self) -> impl Iterator<Item = Lane> {
        let members = self.scene.run.last_state().members().map(Lane::Member);
        members.chain([Lane::Governor, Lane::Registry])
    }

    fn head(&self) -> Markup {
        html! {
            @for lane in self.lanes() {
                text.lane-name x=(self.layout.x(lane)) y=(HEAD_HEIGHT - 12) { (lane.name(&self.scene.protocol)) }
            }
        }
    }

    fn body(&self) -> Markup {
        let (scene, layout) = (self.scene, &self.layout);
        html! {
            (self.loop_frame())
            @for x in self.lanes().map(|it| layout.x(it)) {
                line.lifeline x1=(x) x2=(x) y2=(layout.bottom) {}
            }
            (marks::lives(scene, layout))
            (flights::draw(scene, layout))
            (marks::steps(scene, layout))
            @for (number, row) in layout.rows.iter().enumerate() {
                @let top = layout.y(number) - row.lines.len() as i32 * LINE_HEIGHT / 2;
                @if number > 0 { text.number x=(TEXT_LEFT - 6) y=(top + LINE_HEIGHT - 4) { (number) } }
                (paragraph(&row.lines, TEXT_LEFT, top))
            }
            @if !self.ending.is_empty() {
                g.ending.audit[scene.audited().is_some() && scene.broken_after(scene.last()).is_empty()] {
                    rect x=(MARGIN) y=(layout.bottom + MARGIN) rx="6"
                        width=(layout.width - 2 * MARGIN) height=(self.ending_height()) {}
                    (paragraph(&self.ending, 2 * MARGIN, layout.bottom + 2 * MARGIN))
                }
            }
        }
    }

    fn loop_frame(&self) -> Markup {
        let Some(start) = self.scene.loop_start() else {
            return html! {};
        };
        let (rows, last) = (&self.layout.rows, self.scene.last());
        let top = rows[start].top + rows[start].height + 2;
        let height = rows[last].top + rows[last].height - top;
        html! {
            g.loop {
                rect x="2" y=(top) width=(self.layout.width - 4) height=(height) rx="6" {}
                text x=(MARGIN) y=(top + LINE_HEIGHT + 1) {
                    "↻ Steps " (start + 1) " to " (last) " repeat for ever"
                }
            }
        }
    }
}

/// How the run ends: in a divergence, or else in whatever it violates.
fn ending(scene: &Scene) -> Vec<String> {
    if let Some(it) = scene.observed() {
        let differing = it.comparisons.iter().filter(|it| it[1] != it[2]);
        let rows = differing.map(|[what, expected, actual]| {
            format!("▸ {what}. Expected: {expected}. Actual: {actual}.")
        });
        let title = format!("≠ Here {} diverges: {}.", it.target, it.meaning);
        return [title].into_iter().chain(rows).collect();
    }
    if let Some(it) = scene
        .audited()
        .filter(|_| scene.broken_after(scene.last()).is_empty())
    {
        return vec![format!("The audit: {}", it.conclusion)];
    }
    let is_stall = scene.run.loop_start() == Some(scene.last());
    let stall = is_stall.then(|| "Stall: from here, nothing has to happen.".to_owned());
    let broken = scene.broken_after(scene.last()).into_iter();
    let broken = broken.map(|(property, how)| format!("✕ {property} is violated. {how}"));
    stall.into_iter().chain(broken).collect()
}

/// A long line strays less from the font's mean width than a short one, so it is allowed more.
fn wrap_across(layout: &Layout, sentences: Vec<String>) -> Vec<String> {
    let width = (layout.width - 4 * MARGIN) * 11 / 10;
    sentences.iter().flat_map(|it| wrap(it, width)).collect()
}

fn paragraph(lines: &[String], left: i32, top: i32) -> Markup {
    html! {
        @for (index, line) in (1..).zip(lines) {
            text x=(left) y=(top + index * LINE_HEIGHT - 4) { (line) " " }
        }
    }
}
