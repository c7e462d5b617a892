//! The rules that the model does not cover: names, takeover, repeats, messages and `held_by`.

use crate::common::{Cluster, binary, member, pin, reason, refusal};
use skewgate_reference::{
    Binary, Command, Founding, Identity, Outcome, Reason, Registration, Registry, Series,
};

fn register(identity: Identity, incarnation: u64, text: &str) -> Command {
    Command::Register(Registration::new(identity, incarnation, binary(text)))
}

fn founding(binaries: &[&str]) -> Founding {
    let first = Founding::new(member(1), binary(binaries[0]));
    (2..).zip(&binaries[1..]).fold(first, |all, (id, text)| {
        all.with_member(member(id), binary(text))
    })
}

#[tokio::test(start_paused = true)]
async fn a_takeover_counts_members_that_have_not_started() {
    let mut cluster = Cluster::found(founding(&["5.1.0", "5.0.3", "5.0.1"]))
        .await
        .unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("5.0.1".into(), vec![2, 3])
    );
    cluster.start(3, "5.1.0").await.unwrap();
    assert_eq!(cluster.version(), "5.0.3");
}

#[tokio::test(start_paused = true)]
async fn a_takeover_keeps_the_version_that_the_cluster_had() {
    let existing = founding(&["3.5.1", "3.5.1"]).at_cluster_version("3.4.0".parse().unwrap());
    let mut registry = Registry::new();
    registry.apply(&Command::Bootstrap(existing));
    assert_eq!(registry.cluster_version().unwrap().to_string(), "3.4.0");
    assert_eq!(registry.target().unwrap().to_string(), "3.5.1");
}

#[test]
fn a_takeover_that_is_already_unsafe_is_refused_whole() {
    let at = |version: &str| version.parse().unwrap();
    for (bad, expected) in [
        (founding(&["1.0", "1.2"]), Reason::TooNew),
        (
            founding(&["1.0", "1.1"]).at_cluster_version(at("1.1")),
            Reason::TooOld,
        ),
        (founding(&["25.5.0", "26.0.0", "26.1.0"]), Reason::Skew),
        (
            founding(&["1.0"]).with_member(member(1), binary("1.0")),
            Reason::BadFounding,
        ),
        (
            founding(&["1.0"]).with_member(Identity::new(2, "i1"), binary("1.0")),
            Reason::NameTaken,
        ),
    ] {
        let mut registry = Registry::new();
        let outcome = registry.apply(&Command::Bootstrap(bad));
        assert!(
            matches!(outcome, Outcome::Refused(it) if it.reason() == expected),
            "{expected}"
        );
        assert_eq!(registry, Registry::new());
    }
}

#[test]
fn every_command_is_safe_to_repeat() {
    let mut registry = Registry::new();
    for command in [
        Command::Bootstrap(founding(&["1.0", "1.0"])),
        register(member(1), 1, "1.1"),
        Command::Expel(2),
        Command::Advance,
        pin("1.0"),
        Command::Advance,
        Command::Unpin,
    ] {
        assert_eq!(registry.apply(&command), Outcome::Changed, "{command:?}");
        let once = registry.clone();
        assert_eq!(registry.apply(&command), Outcome::Unchanged, "{command:?}");
        assert_eq!(registry, once);
    }
}

#[test]
fn nothing_is_accepted_before_bootstrap() {
    let outcome = Registry::new().apply(&register(member(1), 1, "1.0"));
    assert!(matches!(outcome, Outcome::Refused(it) if it.reason() == Reason::NotBootstrapped));
}

#[tokio::test(start_paused = true)]
async fn one_start_number_cannot_register_two_binaries() {
    let cluster = Cluster::of(&["1.0"]).await;
    assert_eq!(
        reason(cluster.submit(register(member(1), 1, "1.1")).await),
        Reason::Superseded
    );
}

#[tokio::test(start_paused = true)]
async fn a_name_is_free_again_after_an_expel_and_an_id_never_is() {
    let mut cluster = Cluster::of(&["1.0", "1.0"]).await;
    let namesake = || register(Identity::new(3, "i2"), 1, "1.0");
    assert_eq!(reason(cluster.submit(namesake()).await), Reason::NameTaken);
    cluster.submit(Command::Expel(2)).await.unwrap();
    cluster.submit(namesake()).await.unwrap();
    assert_eq!(reason(cluster.start(2, "1.0").await), Reason::Expelled);
}

#[tokio::test(start_paused = true)]
async fn a_bridge_stays_once_accepted_and_a_refused_one_never_lands() {
    let undeclared =
        |id| Command::Register(Registration::new(member(id), 1, "26.1.0".parse().unwrap()));
    let mut cluster = Cluster::of(&["25.5.9", "26.0.0"]).await;
    assert_eq!(reason(cluster.start(3, "26.1.0").await), Reason::Skew);
    cluster.submit(Command::Expel(2)).await.unwrap();
    assert_eq!(reason(cluster.submit(undeclared(4)).await), Reason::TooNew);

    cluster.start(3, "26.1.0").await.unwrap();
    cluster.submit(Command::Expel(3)).await.unwrap();
    cluster.submit(undeclared(4)).await.unwrap();
}

#[test]
fn a_binary_declares_only_bridges_that_it_can_know_of() {
    let binary: Binary = "26.1.0".parse().unwrap();
    let (old, own, future) = (Series::new(25, 5), Series::new(26, 1), Series::new(27, 0));
    assert!(binary.clone().with_bridge(old, Series::new(26, 0)).is_ok());
    assert!(binary.clone().with_bridge(own, future).is_err());
    assert!(binary.clone().upgrade_from(own).is_err());
    assert!(binary.upgrade_from(future).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_pin_holds_an_upgrade_open_for_rollback() {
    let mut cluster = Cluster::of(&["1.0"]).await;
    cluster.submit(pin("1.0")).await.unwrap();
    cluster.start(1, "1.1").await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("1.0.0".into(), vec![])
    );
    cluster.start(1, "1.0").await.unwrap();
    cluster.start(1, "1.1").await.unwrap();
    cluster.submit(Command::Unpin).await.unwrap();
    assert_eq!(cluster.version(), "1.1.0");
}

#[tokio::test(start_paused = true)]
async fn a_member_two_series_above_a_pin_is_named_as_blocking_it() {
    let mut cluster = Cluster::of(&["1.1", "1.2"]).await;
    cluster.submit(pin("1.0")).await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("1.1.0".into(), vec![2])
    );
    cluster.start(2, "1.1").await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("1.0.0".into(), vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn within_one_series_older_patches_hold_the_version() {
    let cluster = Cluster::of(&["5.0.3", "5.0.1", "5.0.5"]).await;
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("5.0.1".into(), vec![1, 2])
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_start_names_the_binary_the_version_the_window_and_what_to_do() {
    let cluster = Cluster::of(&["3.5.16", "3.6.0", "3.6.0"]).await;
    cluster.submit(Command::Expel(3)).await.unwrap();
    for (identity, incarnation, text, remedy) in [
        (member(4), 1, "3.3.1", "Start a 3.5 binary."),
        (member(4), 1, "3.7.0", "bring every member to 3.6"),
        (
            member(4),
            1,
            "flagged 3.4.32",
            "other members are on 3.5 or 3.6",
        ),
        (member(3), 2, "3.6.0", "join as a new member"),
        (member(2), 0, "3.6.0", "Leave this one stopped"),
        (Identity::new(4, "i1"), 1, "3.6.0", "Choose another"),
    ] {
        let refusal = refusal(cluster.submit(register(identity, incarnation, text)).await);
        assert_eq!(refusal.window(), cluster.registry().window().as_ref());
        let message = refusal.to_string();
        for part in [text, "Cluster version 3.5.16 allows 3.5 or 3.6", remedy] {
            assert!(message.contains(part), "{message}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_operators_mistakes_are_refused_with_what_to_do() {
    let cluster = Cluster::of(&["3.5.16"]).await;
    let message = async |command| refusal(cluster.submit(command).await).to_string();
    assert!(
        message(Command::Expel(7))
            .await
            .contains("no member has id 7")
    );
    assert!(
        message(Command::Expel(1))
            .await
            .contains("i1 is the only member")
    );
    assert_eq!(
        message(pin("3.5.1")).await,
        "refused (pin-out-of-range): 3.5.1 cannot be pinned. Pin 3.5.16 to keep the cluster \
         version from rising, or a release of 3.4 to lower it."
    );
    cluster.submit(pin("3.5.16")).await.unwrap();
    assert!(message(pin("3.4.1")).await.contains("Replace that pin"));
}

#[tokio::test(start_paused = true)]
async fn a_pinned_takeover_keeps_rollback_open() {
    let existing = founding(&["3.6.0"]).at_cluster_version("3.5.0".parse().unwrap());
    let mut cluster = Cluster::found(existing.pinned()).await.unwrap();
    cluster.start(1, "3.6.0").await.unwrap();
    cluster.start(1, "3.5.0").await.unwrap();
    assert_eq!(cluster.version(), "3.5.0");
}

#[tokio::test(start_paused = true)]
async fn advice_fits_the_pin_and_the_major() {
    let mut cluster = Cluster::of(&["3.5.0", "3.6.0"]).await;
    cluster.submit(pin("3.5.0")).await.unwrap();
    let too_new = refusal(cluster.start(3, "3.7.0").await).to_string();
    assert!(
        too_new.contains("unpin 3.5.0") && !too_new.contains("declare"),
        "{too_new}"
    );
    assert!(
        refusal(cluster.start(3, "4.0.0").await)
            .to_string()
            .contains("must declare")
    );
    assert!(
        refusal(cluster.start(3, "3.4.0").await)
            .to_string()
            .contains("unpin and pin a 3.4")
    );

    cluster.submit(Command::Unpin).await.unwrap();
    cluster.submit(pin("3.4.0")).await.unwrap();
    assert!(
        refusal(cluster.start(3, "3.4.0").await)
            .to_string()
            .contains("3.4.0 is pinned")
    );

    let unfit = Cluster::found(founding(&["1.0", "1.2"])).await.map(drop);
    assert!(
        refusal(unfit)
            .to_string()
            .contains("no cluster was founded")
    );
}

#[test]
fn the_registry_lists_the_expelled_and_names_only_who_is_a_series_behind() {
    let mut registry = Registry::new();
    let founders = founding(&["1.0.0", "1.1.0", "1.1.1", "1.0.0"]);
    for command in [Command::Bootstrap(founders), Command::Expel(4)] {
        assert_eq!(registry.apply(&command), Outcome::Changed);
    }
    let held_by: Vec<_> = registry.held_by().iter().map(|it| it.identity.id).collect();
    assert_eq!((held_by, registry.records().count()), (vec![1], 4));

    let Outcome::Refused(refusal) = registry.apply(&pin("7.0")) else {
        panic!("a pin out of range was accepted");
    };
    assert_eq!(refusal.window(), registry.window().as_ref());
}
