//! A run as files that need no server.

use maud::{PreEscaped, html};

use super::assets;
use super::markup::{self, Diagram};
use super::scene::Scene;
use crate::trace::Trace;

/// The run as one HTML file.
pub(crate) fn page(scene: &Scene, title: &str, remark: &str) -> String {
    let style = assets::joined(|name| name.ends_with(".css"));
    // Joined into one module, the scripts have no need of their imports.
    let script = assets::joined(|name| matches!(name, "dom.js" | "player.js" | "saved.js"));
    let lines = script.lines().filter(|line| !line.starts_with("import "));
    let script = lines.collect::<Vec<_>>().join("\n");
    markup::pages::saved(
        scene,
        (title, remark),
        PreEscaped(style),
        PreEscaped(script),
    )
    .into_string()
}

pub(super) fn diagram(scene: &Scene) -> String {
    // Few programs that take SVG know CSS variables, so the light theme's values are written out.
    let mut style = assets::joined(|name| name == "diagram.css");
    for line in assets::joined(|name| name == "theme.css").lines() {
        if let Some((name, value)) = line.trim().split_once(": ") {
            style = style.replace(&format!("var({name})"), value.trim_end_matches(';'));
        }
    }
    Diagram::new(scene)
        .file(html! { style { (style) } })
        .into_string()
}

pub(super) fn trace(scene: &Scene) -> String {
    let description = "from the explorer";
    Trace::encode_with(
        &scene.protocol,
        &scene.run,
        description,
        scene.observed(),
        scene.audited(),
    )
}
