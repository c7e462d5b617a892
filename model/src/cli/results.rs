//! What `check` needs of a report, whether that is on one size or on every size.

use quick_junit::TestSuite;
use serde_json::Value;

use super::check::{SavedTraces, exit_for};
use super::terminal::Exit;
use super::{json, junit, text};
use crate::check::{CheckReport, PropertyReport};
use crate::protocol::Protocol;
use crate::run::Run;

pub(super) trait Results {
    fn verdicts(&self) -> &[PropertyReport];

    /// The counterexample of one of those, with the protocol that gives it meaning.
    fn counterexample<'a>(&'a self, result: &'a PropertyReport) -> Option<(&'a Protocol, &'a Run)>;

    /// A few words to stand beside a verdict.
    fn detail(&self, result: &PropertyReport) -> String;

    fn warnings(&self) -> Vec<String>;

    fn exit(&self) -> Exit;

    fn text(&self, name: &str, saved: &SavedTraces) -> String;

    fn json(&self, name: &str, saved: &SavedTraces) -> Value;

    fn junit(&self, name: &str) -> TestSuite;
}

impl Results for CheckReport {
    fn verdicts(&self) -> &[PropertyReport] {
        &self.properties
    }

    fn counterexample<'a>(&'a self, result: &'a PropertyReport) -> Option<(&'a Protocol, &'a Run)> {
        Some((&self.protocol, result.counterexample.as_ref()?))
    }

    fn detail(&self, result: &PropertyReport) -> String {
        text::detail(self, result)
    }

    fn warnings(&self) -> Vec<String> {
        CheckReport::warnings(self)
    }

    fn exit(&self) -> Exit {
        exit_for(self)
    }

    fn text(&self, name: &str, saved: &SavedTraces) -> String {
        text::check(name, self, saved)
    }

    fn json(&self, name: &str, saved: &SavedTraces) -> Value {
        json::check(name, self, saved)
    }

    fn junit(&self, name: &str) -> TestSuite {
        junit::check(name, self)
    }
}
