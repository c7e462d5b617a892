//! The spec as a form. Each control's name is its key.

use maud::{Markup, html};

use crate::spec::settings::{Setting, Value};
use crate::spec::{Profile, Spec};

/// Each key is a region of its own, so that an answer to one edit does not disturb the next.
pub(super) fn empty_form() -> Markup {
    let settings = Profile::Reference.spec().settings();
    html! {
        label #setting-profile.setting.profile {}
        p #overrides {}
        @for section in ["protocol", "environment", "cluster"] {
            fieldset {
                legend { (section) }
                @for setting in settings.iter().filter(|it| it.section == section) {
                    @let is_wide = matches!(setting.value, Value::List(_) | Value::Bridges(_));
                    label #(region(setting)).setting.wide[is_wide] title=(setting.comment) {}
                }
            }
        }
    }
}

fn region(setting: &Setting) -> String {
    format!("setting-{}", setting.key)
}

/// What fills each region of the form, by its id.
pub(in crate::explorer) fn switches(spec: &Spec) -> Vec<(String, Markup)> {
    let (settings, inherited) = (spec.settings(), spec.profile.spec().settings());
    let settings = || settings.iter().zip(&inherited);
    let profile = html! {
        span { "profile" }
        select #key-profile name="profile" {
            @for profile in Profile::ALL { option selected[*profile == spec.profile] { (profile) } }
        }
    };
    let overrides = html! {
        @if settings().any(|(own, inherited)| own.value.plain() != inherited.value.plain()) {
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
    regions.extend(settings().map(|(own, inherited)| {
        let name =
            html! { span.overridden[own.value.plain() != inherited.value.plain()] { (own.key) } };
        (region(own), html! { (name) (control(own)) })
    }));
    regions
}

fn control(Setting { key, value, .. }: &Setting) -> Markup {
    let id = format!("key-{key}");
    html! {
        @match value {
            Value::Switch(on) => input #(id) name=(key) type="checkbox" checked[*on];,
            Value::Count(count) => input #(id) name=(key) type="number" min="0" value=(count);,
            Value::Choice(chosen, options) => select #(id) name=(key) {
                @for option in options { option selected[option == chosen] { (option) } }
            },
            Value::List(_) => input #(id) name=(key) value=(value.plain()) placeholder="none";,
            Value::Bridges(_) => {
                input #(id) name=(key) value=(value.plain()) placeholder="none; such as 25.5 to 26.0";
            },
        }
    }
}
