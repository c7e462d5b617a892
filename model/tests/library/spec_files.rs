//! Reading and writing spec files.

use crate::common::{random_run, seeded};
use proptest::prelude::*;
use skewgate_model::{InputError, Profile, Protocol, Spec, Version};

fn spec(text: &str) -> Spec {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn load(bytes: &[u8], profile: Option<Profile>) -> Result<Spec, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Spec::load(file.path(), profile)
}

#[test]
fn an_empty_file_is_the_reference_profile() {
    assert_eq!(spec(""), Profile::Reference.spec());
}

#[test]
fn what_init_prints_reads_back_as_its_profile() {
    for profile in Profile::ALL {
        assert_eq!(spec(&profile.spec().to_commented_toml()), profile.spec());
    }
}

#[test]
fn the_bootstrap_that_init_prints_follows_an_edit_of_the_releases() {
    let printed = Profile::Reference.spec().to_commented_toml();
    let edited = printed.replace(r#"["24.7.1", "24.8.1", "24.9.1"]"#, "['2.4', '2.3']");
    assert!(spec(&edited).to_toml().contains("bootstrap = \"2.3.0\""));
}

#[test]
fn keys_override_the_profile_wherever_it_is_named() {
    let keys = "[protocol]\nlowers = true\n";
    let named = spec(&format!("profile = 'picodata-24'\n{keys}"));
    assert!(named.to_toml().contains("lowers = true"));
    assert!(named.to_toml().contains("bump-guard = \"none\""));
    let overridden = format!("profile = 'etcd-3.4'\n{keys}");
    assert_eq!(
        load(overridden.as_bytes(), Some(Profile::Picodata24)).unwrap(),
        named
    );
}

#[test]
fn new_releases_bootstrap_from_the_lowest_by_number() {
    let spec = spec("profile = 'etcd-3.5'\n[cluster]\nreleases = ['3.10', '3.9.2']");
    assert_eq!(
        spec.describe_cluster(),
        "3 members and 1 spare; releases 3.9.2 and 3.10.0; bootstrap 3.9.2"
    );
}

#[test]
fn listed_releases_keep_their_order_and_their_spelling() {
    let spec = spec(
        "[cluster]\nnumbering = 'listed'\nreleases = ['9', '10', '3.7-IV2', 'v1.0']\nbootstrap = '10'",
    );
    assert!(
        spec.describe_cluster()
            .ends_with("releases 9, 10, 3.7-IV2 and v1.0; bootstrap 10")
    );
}

#[test]
fn a_window_reaches_over_bridges_and_through_series_that_were_never_released() {
    const RELEASES: &str = "[cluster]\nreleases = ['1.0', '1.2', '1.9', '2.1', '3.0']\n\
                            bridges = [{ from = '1.1', to = '2.0' }]\n";
    for (window, reached) in [
        ("1", "1.0.0"),
        ("2", "1.0.0 1.2.0"),
        ("3", "1.0.0 1.2.0 2.1.0"),
        ("9223372036854775807", "1.0.0 1.2.0 1.9.0 2.1.0"),
        ("'any'", "1.0.0 1.2.0 1.9.0 2.1.0 3.0.0"),
    ] {
        let protocol = Protocol::new(&spec(&format!("{RELEASES}[protocol]\nwindow = {window}")));
        let state = protocol.initial_state();
        let binaries = protocol.enabled_steps(&state).filter_map(|it| it.binary());
        let inside = binaries.filter(|&it| protocol.in_window(it, state.cluster_version()));
        let names = Vec::from_iter(inside.map(|it| protocol.version(it.release).to_string()));
        assert_eq!(names.join(" "), reached, "{window}");
    }
}

#[test]
fn each_profile_says_how_it_is_known_and_what_it_leaves_out() {
    for profile in &Profile::ALL[1..] {
        let text = profile.spec().to_commented_toml().replace("\n# ", " ");
        assert!(
            (text.contains(": read from") || text.contains(": observed on"))
                && text.contains("It leaves out"),
            "{profile}"
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    const CLEAN: &str =
        "[protocol]\nbump-guard = \"none\"\n[expect]\ninside-window = \"violated\"\n";
    let utf16 = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
    for saved in [
        format!("\u{feff}{CLEAN}").into_bytes(),
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('-', "_").to_uppercase().into_bytes(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(load(&saved, None).unwrap(), spec(CLEAN));
    }
}

#[test]
fn a_file_that_is_not_a_spec_is_refused() {
    let message = |bytes: &[u8]| load(bytes, None).unwrap_err().to_string();
    assert!(message(b"# caf\xe9").contains("save it as UTF-8"));
    assert!(message(&vec![b'#'; 2 << 20]).contains("limit of 1 MiB"));
    assert!(message(format!("a = {}", "[".repeat(100_000)).as_bytes()).contains("not valid TOML"));
    let missing = Spec::load("no-such.toml".as_ref(), None).unwrap_err();
    assert!(missing.message().starts_with("cannot read no-such.toml"));
}

#[test]
fn an_error_points_at_its_line() {
    let error = "[protocol]\nlowers = true\nbump-gaurd = 'none'".parse::<Spec>();
    insta::assert_snapshot!(error.unwrap_err());
}

#[test]
#[rustfmt::skip]
fn each_mistake_names_its_cause_and_fix() {
    let too_many = format!("[cluster]\nreleases = {:?}", (0..17).map(|n| format!("1.{n}")).collect::<Vec<_>>());
    let long_tail = format!("[cluster]\nreleases = ['1.0.0-{}']", "a".repeat(64));
    for (text, cause, fix) in [
        ("profile = 'ectd-3.4'", "unknown profile", "did you mean `etcd-3.4`"),
        ("[protocl]", "unknown key `protocl`", "did you mean `protocol`"),
        ("cluster = 3", "takes a table", "[cluster]"),
        ("members = 3", "does not belong here", "under [cluster]"),
        ("[protocol]\npins = true", "does not belong here", "under [environment]"),
        ("[cluster]\nprofile = 'reference'", "does not belong here", "above the first section"),
        ("[environment]\ninside-window = 'violated'", "does not belong here", "under [expect]"),
        ("[protocol]\njoin-check = 'local'", "unknown join-check value", "commit, request, none"),
        ("[protocol]\nbump-guard = false", "takes a name", "\"none\""),
        ("[protocol]\nlowers = 'yes'", "takes a boolean", "true or false"),
        ("[protocol]\nskew-check = true\nskew_check = false", "set twice", "keep one"),
        ("[expect]\ninside-widow = 'holds'", "unknown property", "did you mean `inside-window`"),
        ("[expect]\ninside-window = 'incomplete'", "unknown inside-window value", "holds, violated"),
        ("[cluster]\nmembers = 0", "needs a member", "1 or more"),
        ("[cluster]\nmembers = -1", "out of range", "0 or more"),
        ("[cluster]\nspares = 8", "exceed 10", "lower them"),
        ("[cluster]\nreleases = []", "0 releases", "from 1 to 16"),
        (&too_many, "17 releases", "from 1 to 16"),
        ("[cluster]\nreleases = '3.5'", "takes a list", "square brackets"),
        ("[cluster]\nreleases = [3.9, '3.10']", "without quotes", "\"3.9\""),
        ("[cluster]\nreleases = [3.5.1]", "not valid TOML", "need quotes"),
        ("[protocol]\nbump-guard = none", "nor in quotes", "need quotes"),
        ("[cluster]\nreleases = [“3.5”]", "not valid TOML", "curly quotes"),
        ("[cluster]\nmembers\u{a0}= 2", "not valid TOML", "U+00A0"),
        ("[cluster]\nmembers: 2", "not valid TOML", "key = value"),
        ("[cluster]\rmembers = 2", "not valid TOML", "LF or CRLF"),
        ("[\0c\0", "not valid TOML", "UTF-16"),
        ("```toml\n[cluster]\n```", "not valid TOML", "remove the lines"),
        ("{\"states\": []}", "not valid TOML", "--trace"),
        ("[protocol]\nlowers = False", "not valid TOML", "lower case"),
        ("[protocol]\n[protocol]", "not valid TOML", "one heading"),
        (&long_tail, "longer than 64", "shorten it"),
        ("[cluster]\nreleases = ['3.x']", "`3.x` is not a version", "major.minor.patch"),
        ("[cluster]\nreleases = ['3.5', 'v3.5.0-rc1']", "`3.5` and `v3.5.0-rc1` are one", "keep one"),
        ("[cluster]\nreleases = ['7', '9']", "`7` is not a version", "numbering = \"listed\""),
        ("[cluster]\nreleases = [7, 9]", "takes a quoted version", "numbering = \"listed\""),
        ("[cluster]\nreleases = ['3.7-IV1', '3.7-IV2']", "are one version", "numbering = \"listed\""),
        ("[cluster]\nnumbering = 'listed'\nreleases = ['a', 'b', 'a']", "listed twice", "keep one"),
        ("[cluster]\nnumbering = 'listed'\nreleases = ['']", "cannot name a release", "visible characters"),
        ("[cluster]\nnumbering = 'listed'\nreleases = [\"a\\nb\"]", "cannot name a release", "one line"),
        ("profile = 'ceph'\ncluster.numbering = 'semver'", "`mimic` is not a version", "listed"),
        ("profile = 'ceph'\ncluster.bootstrap = 'squid'", "not one of the releases", "mimic, nautilus"),
        ("profile = 'ceph'\ncluster.bridges = [{ from = 'pacific', to = 'mimic' }]", "from pacific to mimic does not", "older"),
        ("[protocol]\nwindow = 0", "from 1 up", "window = 2"),
        ("[protocol]\nwindow = 'all'", "or \"any\"", "window = 2"),
        ("[environment]\npins = 'up'", "a kind of pin", "\"hold\" or \"lower\""),
        ("[protocol]\nbump-target = 'chosen'\nbump-wakes = []", "nothing sleeps", "\"always\""),
        ("[protocol]\nbump-prepare = true", "only rises", "lowers = false"),
        ("profile = 'cockroach'\nprotocol.bump-counts = 'leader'", "names others", "\"retained\""),
        ("[expect]\ncan-restart = 'holds'", "is not checked", "disk-check"),
        ("[cluster]\nbootstrap = '1.0'", "not one of the releases", "24.7.1, 24.8.1 and 24.9.1"),
        ("[cluster]\nbridges = [{ from = '26.0', to = '25.5' }]", "does not go forwards", "older series"),
        ("[cluster]\nbridges = [{ from = '25.5' }]", "needs `from` and `to`", "to = \"26.0\""),
        ("[cluster]\nbridges = [{ from = '25.5.9', to = '26.0' }]", "is not a series", "major.minor"),
        ("[cluster]\nnext-cluster-version-compatible = ['3.4']", "no release is of series 3.4", "add one"),
    ] {
        let error = text.parse::<Spec>().expect_err(text);
        assert!(error.message().contains(cause) && error.help().contains(fix), "{error}");
        assert!(error.to_string().contains('^'), "{error}");
    }
}

#[test]
fn versions_are_read_as_builds_write_them() {
    for (text, number) in [
        (" v3.5.12 ", [3, 5, 12]),
        ("3.5", [3, 5, 0]),
        ("22.07.0", [22, 7, 0]),
        ("24.7.0-1156-g52dbd9f96", [24, 7, 0]),
        ("26.2.1rc1", [26, 2, 1]),
        ("3.6.0-alpha.0", [3, 6, 0]),
        ("1.2.3+build", [1, 2, 3]),
        ("2.27.0.0-b537", [2, 27, 0]),
        ("25.3.8.30001.vendor", [25, 3, 8]),
        ("4.1.100.Final", [4, 1, 100]),
        ("5.1.dev", [5, 1, 0]),
        ("3.2.rc3", [3, 2, 0]),
    ] {
        let written = text.parse::<Version>().unwrap().to_string();
        assert_eq!(written.parse::<Version>().unwrap().number(), number);
    }
    for text in [
        "",
        "3",
        "3.",
        "3.5.",
        "3.5.x",
        "24.1O.3",
        "1.2.3 4",
        "1.99999999999999999999",
    ] {
        assert!(text.parse::<Version>().is_err(), "{text}");
    }
}

fn any_value() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        "true|false|-?[0-9]{1,2}|[0-9]{18,21}|0x[0-9a-f]{1,17}|[0-9][.][0-9]|nan|1979-05-27",
        "'(v?(3|0|18446744073709551615)[.](4|5|18446744073709551615)([.][0-9])?(-rc1)?)'",
        "'(commit|NONE|any|holds|etcd_3.4|\\PC{0,3})'",
    ];
    leaf.prop_recursive(2, 6, 3, |inner| {
        let list = prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![
            list.prop_map(|it| format!("[{}]", it.join(", "))),
            (inner.clone(), inner).prop_map(|(a, b)| format!("{{ from = {a}, to = {b} }}")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Damage at random seldom gets past the parser, so this gives real keys the wrong values.
    #[test]
    fn any_value_of_any_key_is_usable_or_explained(at in any::<prop::sample::Index>(), value in any_value()) {
        let text = Profile::Etcd35.spec().to_toml() + "inside-window = 'holds'";
        let settings: Vec<_> = text.lines().filter(|it| it.contains(" = ")).collect();
        let old = at.get(&settings);
        let new = format!("{} = {value}", old.split_once(" = ").unwrap().0);
        match text.replace(old, &new).parse::<Spec>() {
            Ok(read) => {
                random_run(&Protocol::new(&read), &[3, 1, 4, 1, 5, 9, 2, 6]);
                prop_assert_eq!(spec(&read.to_toml()), read);
            }
            Err(error) => prop_assert!(error.to_string().contains('^'), "{}", error),
        }
    }

    #[test]
    fn any_bytes_are_read_or_explained(bytes: Vec<u8>) {
        if let Err(error) = load(&bytes, None) {
            prop_assert!(error.to_string().contains("help: "));
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_explained(at in any::<prop::sample::Index>(), junk in "[\\PC\n\r\t]{0,4}") {
        let mut text = Profile::Picodata26.spec().to_toml();
        let at = at.index(text.len());
        text.replace_range(at..=at, &junk);
        match text.parse::<Spec>() {
            Ok(read) => prop_assert_eq!(spec(&read.to_toml()), read),
            Err(error) => prop_assert!(error.to_string().contains("help: ")),
        }
    }
}
