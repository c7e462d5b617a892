//! No answer of an adapter's can make the suite panic.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::replies::{self, Done, Hello, Judged, Observed};
use crate::{
    Answer, Aspect, Boot, Declaration, Feature, Level, Observation, Options, Start, Target,
    TargetError, conform_target,
};

const WORDS: &str = "protocol|level|name|supports|observes|quiet_ms|patience_ms|parallel|error|crashed|hung|\
    refused|cluster_version|pin|members|governor|process|record|steps|settle|running|1[.]0|\\PC{0,3}";

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        select(&[0, 1, u64::MAX][..]).prop_map(Value::from),
        any::<Option<bool>>().prop_map(Value::from),
        WORDS.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((WORDS, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Answers to `observe` that are well formed, and mostly nonsense.
fn any_observation() -> impl Strategy<Value = Value> {
    let version = || prop::option::weighted(0.8, "1[.]0|1[.]0|1[.]1|0[.]18446744073709551615");
    let number = || prop::option::of(select(&[0, 1, u64::MAX][..]));
    let member = ("down|starting|running", number(), version(), version()).prop_map(
        |(process, proposal, record, sees)| {
            let record = record.map(|it| json!({ "version": it }));
            json!({ "process": process, "proposal": proposal, "record": record, "sees": sees })
        },
    );
    let members = prop::collection::btree_map("i1|i2|i3|i0|i1-2|i99|\\PC{0,2}", member, 0..4);
    (version(), version(), members, number()).prop_map(|(version, pin, members, governor)| {
        json!({ "cluster_version": version, "pin": pin, "members": members, "governor": governor })
    })
}

/// Shows the truth as it boots, and `observation` from its first start or stop on.
struct Liar {
    level: Level,
    observation: Value,
    boot: Option<Value>,
}

impl Target for Liar {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        let declaration = Declaration::new("the liar", self.level).supporting([Feature::Settle]);
        Ok(declaration.observing(Aspect::ALL.iter().copied()))
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        let member = json!({ "process": "running", "sees": "1.0", "record": { "version": "1.0" } });
        let members = Value::from_iter(boot.members.iter().map(|it| (it.clone(), member.clone())));
        self.boot = Some(json!({ "cluster_version": "1.0", "members": members }));
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        self.stop(start.member).map(|()| Answer::NotRefused)
    }

    fn stop(&mut self, _: &str) -> Result<(), TargetError> {
        self.boot = None;
        Ok(())
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        let line = self.boot.as_ref().unwrap_or(&self.observation).to_string();
        let observation = replies::read::<Observed>(line.as_bytes(), &[]);
        Ok(observation.unwrap_or_else(|_| panic!("{line} is well formed")))
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        Ok(())
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        Ok(())
    }
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2471),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn only_an_object_with_no_error_is_ever_an_answer(json in any_json(), cut in 0..2usize) {
        let text = json.to_string();
        let line = &text.as_bytes()[..text.len() - cut];
        let understood = [
            replies::read::<Hello>(line, &[]).is_ok(),
            replies::read::<Done>(line, &[]).is_ok(),
            replies::read::<Judged>(line, &[]).is_ok(),
            replies::read::<Observed>(line, &[]).is_ok(),
        ];
        let may_be_one = cut == 0 && json.is_object() && json["error"].is_null();
        prop_assert!(may_be_one || understood == [false; 4]);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_target_that_shows_nonsense_diverges(
        level in select(Level::ALL),
        observation in any_observation(),
    ) {
        let spec = "[cluster]\nmembers = 3\nspares = 0\nreleases = ['1.0']\n\
                    [environment]\nexpels = false\nlate-requests = 0";
        let liar = || Liar { level, observation: observation.clone(), boot: None };
        let report = conform_target(&spec.parse()?, &Options::default(), liar)?;
        prop_assert!(!report.divergences.is_empty(), "{}", report);
        prop_assert!(report.to_string().starts_with("the liar "));
    }
}
