//! What holds for every key in the table.

use fastrand::Rng;
use proptest::prelude::*;

use super::*;
use crate::testing::{any_spec, any_value, seeded};

/// What the form shows.
fn fields(spec: &Spec) -> Vec<String> {
    KEYS.iter().map(|key| (key.value)(spec).plain()).collect()
}

fn edited(spec: Spec, edits: &[(&str, &str)]) -> Result<Spec, InputError> {
    edits
        .iter()
        .try_fold(spec, |spec, (key, value)| spec.with(key, value))
}

#[test]
fn a_bootstrap_that_nobody_chose_follows_the_releases() {
    let edits = [
        ("upper-bound", "false"),
        ("releases", "2.1.0, 2.2.0"),
        ("releases", "2.0.0, 2.1.0, 2.2.0"),
    ];
    let spec = edited(Profile::Reference.spec(), &edits).unwrap();
    assert_eq!(spec.bootstrap.version.to_string(), "2.0.0");
    assert!(spec.to_commented_toml().contains("\n# bootstrap = "));
}

#[test]
fn releases_that_conflict_with_a_chosen_bootstrap_or_a_flag_are_refused() {
    let refusal = |edits| edited(Profile::Etcd35.spec(), edits).unwrap_err();
    assert!(
        refusal(&[("releases", "3.4.32, 3.6.0")])
            .message()
            .contains("bootstrap 3.5.16")
    );
    assert!(
        refusal(&[("releases", "3.5.16, 3.6.0")])
            .message()
            .contains("series 3.4")
    );
}

#[test]
fn any_name_of_a_release_survives_a_file_and_a_form() {
    let text = r#"[cluster]
        numbering = "listed"
        releases = ["Jammy Jellyfish", "a, b", '"q"\', "[x] to y", "<é>:1%"]
        bootstrap = "a, b"
        bridges = [{ from = "Jammy Jellyfish", to = "[x] to y" }]
        next-cluster-version-compatible = ["a, b"]"#;
    let spec: Spec = text.parse().unwrap();
    assert_eq!(spec.releases[2].to_string(), r#""q"\"#);
    assert_eq!(spec.to_toml().parse::<Spec>().unwrap(), spec);
    assert_eq!(Spec::from_pairs(&spec.to_pairs()).unwrap(), spec);
    assert_eq!(spec.with("lowers", "true").unwrap(), spec);
}

#[test]
fn what_is_expected_outlasts_a_time_when_its_property_is_not_checked() {
    let text = "protocol.disk-check = true\n[expect]\ncan-restart = 'violated'";
    let spec = text.parse::<Spec>().unwrap();
    let unchecked = spec.with("disk-check", "false").unwrap();
    assert!(
        unchecked
            .to_toml()
            .parse::<Spec>()
            .unwrap()
            .expect
            .is_empty()
    );
    assert!(unchecked.with("can-roll-back", "violated").is_err());
    let by_link = Spec::from_pairs(&unchecked.to_pairs()).unwrap();
    assert_eq!(by_link.with("disk-check", "true").unwrap(), spec);
}

#[test]
fn a_value_is_read_as_people_type_it() {
    let spec = Profile::Reference
        .spec()
        .with("migrations", "24.8")
        .unwrap();
    for (key, typed, meant) in [
        ("releases", r#""24.7.1", '24.8.2'"#, "24.7.1 24.8.2"),
        ("names", r#""a", "b c""#, r#"["a", "b c"]"#),
        ("names", r#""a""#, "a"),
        ("called", r#""controller""#, "controller"),
        ("migrations", "None", ""),
        ("bridges", "none", ""),
        ("bump-wakes", "none", ""),
    ] {
        assert_eq!(
            spec.with(key, typed).unwrap(),
            spec.with(key, meant).unwrap(),
            "{typed}"
        );
    }
    let error = Profile::Kafka.spec().with("releases", "a, b").unwrap_err();
    assert!(error.message().ends_with("in `migrations`"), "{error}");
}

#[test]
fn a_letter_that_looks_like_a_digit_is_no_tail() {
    for typo in [
        "3.5.l6",
        "3.5.1O",
        "3.5.I6-rc1",
        "3.1O",
        "3.5.1l6",
        "3.5.OO",
    ] {
        assert!(typo.parse::<crate::Version>().is_err(), "{typo}");
    }
    for real in [
        "1.1.1l",
        "5.1.dev",
        "2.0.RC1",
        "4.1.local",
        "3.5.0.l6",
        "1.2.3-l6",
    ] {
        assert!(real.parse::<crate::Version>().is_ok(), "{real}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn what_is_written_reads_back(spec in any_spec()) {
        prop_assert_eq!(&spec.to_toml().parse::<Spec>().unwrap(), &spec);
        prop_assert_eq!(fields(&spec.to_commented_toml().parse().unwrap()), fields(&spec));
        prop_assert_eq!(fields(&Spec::from_pairs(&spec.to_pairs()).unwrap()), fields(&spec));
    }

    /// Each edit goes through a link, as it does in the explorer.
    #[test]
    fn any_order_of_edits_that_ends_in_the_same_fields_gives_the_same_spec(seed in any::<u64>().no_shrink()) {
        let mut random = Rng::with_seed(seed);
        let first = random.choice(Profile::ALL).unwrap().spec();
        let mut spec = first.clone();
        for _ in 0..40 {
            // Keys that name releases are the ones that can disturb each other.
            let most = if random.bool() { KEYS.len() } else { KEYS.iter().filter(|it| it.section == "cluster").count() };
            let edited = random.usize(..most);
            let key = &KEYS[edited];
            let Ok(next) = spec.with(key.name, &any_value(key, &spec, &mut random)) else {
                continue;
            };
            let next = Spec::from_pairs(&next.to_pairs()).unwrap();
            let mut expected = fields(&spec);
            expected[edited] = fields(&next).swap_remove(edited);
            // Another numbering reads the releases anew, and may spell them otherwise.
            if key.name != "numbering" {
                prop_assert_eq!(fields(&next), expected);
            }
            spec = next;
        }

        let mut edits: Vec<_> = KEYS.iter().map(|key| key.name).zip(fields(&spec)).collect();
        random.shuffle(&mut edits);
        let cleared = [("bootstrap", ""), ("bridges", ""), ("next-cluster-version-compatible", ""), ("migrations", "")];
        let mut other = edited(first, &cleared).unwrap();
        // These two say how every other name is spelt, so they go first.
        let naming = edits.iter().filter(|it| ["numbering", "releases"].contains(&it.0));
        // An edit that conflicts is refused, and is made again once the others are in.
        for (key, value) in naming.cycle().take(6).chain(edits.iter().cycle().take(5 * edits.len())) {
            let is_so = KEYS.iter().any(|it| it.name == *key && (it.value)(&other).plain() == *value);
            if !is_so {
                other = other.with(key, value).unwrap_or(other);
            }
        }
        prop_assert_eq!(other.to_commented_toml(), spec.to_commented_toml());
        prop_assert_eq!(other.to_pairs(), spec.to_pairs());
    }
}
