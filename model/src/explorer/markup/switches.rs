//! The spec as a form. Each control's name is its key.
//!
//! The controls are made once and only their values change, so no answer disturbs a caret or an open list.

use maud::{Markup, html};
use serde_json::json;
use strum::VariantArray;

use crate::base::property::Property;
use crate::spec::value::Value;
use crate::spec::{Expectation, KEYS, Key, Profile, Spec, Topic};

pub(super) fn empty_form() -> Markup {
    html! {
        (setting("profile", "The design to start from", false, html! { select #key-profile name="profile" {} }))
        p #overrides {}
        fieldset #profile-keys { legend { "Set by this profile" } }
        @for &topic in Topic::VARIANTS {
            fieldset {
                legend { (topic) }
                @for key in KEYS.iter().filter(|it| it.topic == topic) { (key_setting(key)) }
            }
        }
        fieldset {
            legend { "Expected verdicts" }
            @for property in Property::ALL {
                (setting(property.name(), property.meaning(), false, html! { select #{ "key-" (property) } name=(property) {} }))
            }
        }
    }
}

fn setting(name: &str, meaning: &str, is_wide: bool, control: Markup) -> Markup {
    html! { .setting.wide[is_wide] { label for={ "key-" (name) } title=(meaning) { (name) } (control) } }
}

fn key_setting(key: &Key) -> Markup {
    let (id, name) = (&format!("key-{}", key.name), key.name);
    let narrow = |control| setting(name, &key.comment(), false, control);
    let text = |hint: &str| {
        setting(
            name,
            &key.comment(),
            true,
            html! { input #(id) name=(name) placeholder=(hint); },
        )
    };
    match (key.value)(&Profile::Reference.spec()) {
        Value::Switch(_) => narrow(html! { input #(id) name=(name) type="checkbox"; }),
        // The wheel and the arrow keys would change an input of the type `number`.
        Value::Count(_) => narrow(html! { input #(id) name=(name) inputmode="numeric"; }),
        Value::Choice(..) | Value::Release(..) => narrow(html! { select #(id) name=(name) {} }),
        Value::Text(_) | Value::Names(_) | Value::Releases(_) | Value::Series(_) => text("none"),
        Value::Lines(_) if key.in_file() == "from" => text("all run the bootstrap"),
        Value::Lines(_) => text("none; such as roll to 1.1, wait 1.1"),
        Value::Events(_, events) => text(&format!("none; or of {}", events.join(", "))),
        Value::Bridges(_) => text("none; such as 25.5 to 26.0"),
    }
}

fn options(values: impl IntoIterator<Item: ToString>) -> Markup {
    html! { @for it in values.into_iter().map(|it| it.to_string()) { option value=(it) { (it) } } }
}

fn bootstraps(spec: &Spec) -> String {
    html! { option value="" { "the lowest" } (options(&spec.releases)) }.0
}

/// The lists' choices, by name, while `changes` wait for another key to be mended.
pub(in crate::explorer) fn options_after(spec: &Spec, changes: &str) -> Option<serde_json::Value> {
    let releases = changes
        .lines()
        .find_map(|it| it.strip_prefix("releases="))?;
    let alone = [
        ("numbering", spec.numbering.to_string()),
        ("releases", releases.to_owned()),
    ];
    let alone = Profile::Reference
        .spec()
        .with_all(&alone.map(|(key, value)| (key.to_owned(), value)));
    Some(json!({ "bootstrap": bootstraps(&alone.ok()?) }))
}

/// What each control shows, by its name. `form.js` has the fields.
pub(in crate::explorer) fn settings(spec: &Spec) -> serde_json::Value {
    let (inherited, reference) = (spec.profile.spec(), Profile::Reference.spec());
    let mut all =
        json!({ "profile": { "value": spec.profile.name(), "options": options(Profile::ALL).0 } });
    for key in KEYS {
        let plain = |spec| (key.value)(spec).plain();
        all[key.name] = json!({
            "value": plain(spec),
            "isChanged": plain(spec) != plain(&inherited),
            "isHidden": match key.is_of_rollout() {
                true => key.in_file() != "steps" && !spec.mentions_rollout(),
                false => key.is_of_design() && !spec.is_designed_by(key),
            },
            "isOfProfile": plain(&inherited) != plain(&reference),
            "options": match (key.value)(spec) {
                Value::Choice(_, offered) => Some(options(offered).0),
                Value::Release(..) => Some(bootstraps(spec)),
                _ => None,
            },
        });
    }
    for &property in Property::ALL {
        let expectation = spec.expect.get(&property).map(Expectation::to_string);
        let is_excusable = spec.finding(property).is_some_and(|it| it.is_excuse());
        let usual = if is_excusable {
            String::new()
        } else {
            Expectation::Holds.to_string()
        };
        let value = expectation.unwrap_or(usual.clone());
        all[property.name()] = json!({
            "isChanged": value != usual,
            "value": value,
            "isHidden": !spec.reads().checks(property),
            "options": html! { @if is_excusable { option value="" { "excused" } } (options(Expectation::VARIANTS)) }.0,
        });
    }
    all
}

pub(in crate::explorer) fn overrides(spec: &Spec) -> Markup {
    html! {
        @if spec.changes_to_profile().is_empty() {
            "Change a key, and the verdicts follow."
        } @else {
            "● differs from the profile. "
            button.link data-do="set" data-with={ "profile=" (spec.profile) } title="The cluster keeps its size" { "Reset" }
        }
    }
}
