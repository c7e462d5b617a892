//! The spec as a form. Each control's name is its key.

use maud::{Markup, html};

use crate::spec::value::Value;
use crate::spec::{KEYS, Key, Profile, Spec};

/// Each key is a region of its own, so that an answer to one edit does not disturb the next.
pub(super) fn empty_form() -> Markup {
    let reference = Profile::Reference.spec();
    let mut sections: Vec<_> = KEYS.chunk_by(|a, b| a.section == b.section).collect();
    // The cluster goes last, since the design is what people come to change.
    sections.rotate_left(1);
    html! {
        label #setting-profile.setting.profile {}
        p #overrides {}
        @for section in sections {
            fieldset {
                legend { (section[0].section) }
                @for key in section {
                    @let value = (key.value)(&reference);
                    @let is_wide = matches!(value, Value::Releases(_) | Value::Series(_) | Value::Bridges(_) | Value::Events(..));
                    label #(region(key)).setting.wide[is_wide] title=(key.comment()) {}
                }
            }
        }
    }
}

fn region(key: &Key) -> String {
    format!("setting-{}", key.name)
}

/// What fills each region of the form, by its id.
pub(in crate::explorer) fn switches(spec: &Spec) -> Vec<(String, Markup)> {
    let inherited = spec.profile.spec();
    let differs = |key: &Key| (key.value)(spec).plain() != (key.value)(&inherited).plain();
    let profile = html! {
        span { "profile" }
        select #key-profile name="profile" {
            @for profile in Profile::ALL { option selected[*profile == spec.profile] { (profile) } }
        }
    };
    let overrides = html! {
        @if KEYS.iter().any(differs) {
            "● differs from the profile. "
            button.link data-do="set" data-with={ "profile=" (spec.profile) } { "Reset" }
        } @else {
            "Change a key, and the verdicts follow."
        }
    };
    let mut regions = vec![
        ("setting-profile".into(), profile),
        ("overrides".into(), overrides),
    ];
    regions.extend(KEYS.iter().map(|key| {
        let name = html! { span.overridden[differs(key)] { (key.name) } };
        (region(key), html! { (name) (control(key, spec)) })
    }));
    regions
}

fn control(key: &Key, spec: &Spec) -> Markup {
    let (value, key) = (&(key.value)(spec), key.name);
    let id = format!("key-{key}");
    html! {
        @match value {
            Value::Switch(on) => input #(id) name=(key) type="checkbox" checked[*on];,
            Value::Count(count) => input #(id) name=(key) type="number" min="0" value=(count);,
            Value::Choice(chosen, options) => select #(id) name=(key) {
                @for option in options { option selected[option == chosen] { (option) } }
            },
            Value::Release(..) => select #(id) name=(key) {
                option value="" { "the lowest" }
                @for it in &spec.releases { option selected[it.to_string() == value.plain()] { (it) } }
            },
            Value::Releases(_) | Value::Series(_) => {
                input #(id) name=(key) value=(value.plain()) placeholder="none";
            },
            Value::Events(_, events) => {
                input #(id) name=(key) value=(value.plain()) placeholder={ "none; or of " (events.join(", ")) };
            },
            Value::Bridges(_) => {
                input #(id) name=(key) value=(value.plain()) placeholder="none; such as 25.5 to 26.0";
            },
        }
    }
}
