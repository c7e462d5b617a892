//! A spec that turns on what the target lacks.

use serde_json::json;

use crate::assert_says;
use crate::python::{OPERATIONS, SUPPORTS, template};

const ALL_ON: &str = "[cluster]\nreleases = ['1.0', '1.1']\nnext-cluster-version-compatible = ['1.0']\n\
                      [environment]\npins = true\nleader-changes = false\nlate-requests = 0";

#[test]
fn there_is_no_verdict_until_the_user_accepts_each_by_name() {
    let Some(sandbox) = template(&[(SUPPORTS, r#"["settle"]"#)]) else {
        return;
    };
    let sandbox = sandbox.with("on.toml", ALL_ON);
    let line = format!("conform on.toml {OPERATIONS}");
    let text = sandbox.expect(3, &line).stdout;
    assert_says(
        &text,
        "the spec turns on expel, pin and flag, which gate.py does not support",
    );
    assert_says(&text, "--allow-unsupported expel,pin,flag");
    let cases = sandbox.expect(3, &format!("{line} --format junit")).junit();
    assert_eq!(cases.last(), Some(&("unsupported".into(), "error".into())));

    let report = sandbox
        .expect(
            3,
            &format!("{line} --allow-unsupported pin,expel --format json"),
        )
        .json();
    assert_eq!(
        (&report["conforms"], &report["unsupported"]),
        (&json!(false), &json!(["flag"]))
    );
    let report = sandbox
        .expect(
            0,
            &format!("{line} --allow-unsupported expel,pin,flag --format json"),
        )
        .json();
    assert_eq!([&report["conforms"], &report["complete"]], [true, false]);

    // The built-in spec is not the user's.
    sandbox.expect(0, &format!("conform {OPERATIONS}"));
    assert_says(
        &sandbox
            .expect(2, &format!("{line} --allow-unsupported pins"))
            .stderr,
        "`pin`",
    );
}
