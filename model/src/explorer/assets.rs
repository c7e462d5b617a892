//! The page's styles and scripts, built into the binary from `web/`.

macro_rules! asset {
    ($name:literal) => {
        ($name, include_str!(concat!("../../web/page/", $name)))
    };
}

/// Each file's name and text.
pub(super) const ALL: &[(&str, &str)] = &[
    asset!("theme.css"),
    asset!("layout.css"),
    asset!("state.css"),
    asset!("controls.css"),
    asset!("diagram.css"),
    asset!("icon.svg"),
    asset!("dom.js"),
    asset!("player.js"),
    asset!("saved.js"),
    asset!("address.js"),
    asset!("server.js"),
    asset!("background.js"),
    asset!("files.js"),
    asset!("form.js"),
    asset!("notices.js"),
    asset!("explorer.js"),
];

pub(super) fn get(name: &str) -> Option<&'static str> {
    ALL.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// The texts of the files that are `wanted`, in the order of [`ALL`].
pub(super) fn joined(wanted: impl Fn(&str) -> bool) -> String {
    ALL.iter()
        .filter(|it| wanted(it.0))
        .map(|it| it.1)
        .collect()
}
