//! What `check` needs of a report, whether that is on one size or on every size.

use std::collections::BTreeMap;
use std::path::PathBuf;

use quick_junit::TestSuite;
use serde_json::Value;

use super::exit::Exit;
use super::{json, junit, text};
use crate::base::property::Property;
use crate::check::{CheckReport, PropertyReport};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::Spec;

/// Where each property's counterexample was saved.
pub type SavedTraces = BTreeMap<Property, PathBuf>;

pub(crate) trait Results {
    /// What the search will cover, which is known before it begins.
    fn header(name: &str, spec: &Spec) -> Vec<String>;

    fn spec(&self) -> &Spec;

    /// What it did cover.
    fn extent(&self) -> Vec<String>;

    fn verdicts(&self) -> &[PropertyReport];

    /// The counterexample to show for one of those, with the protocol that gives it meaning.
    fn counterexample<'a>(&'a self, result: &'a PropertyReport) -> Option<(&'a Protocol, &'a Run)>;

    /// A few words to stand beside a verdict.
    fn detail(&self, result: &PropertyReport) -> String;

    fn warnings(&self) -> Vec<String>;

    fn exit(&self) -> Exit;

    fn json(&self, name: &str, saved: &SavedTraces) -> Value;

    fn junit(&self, name: &str) -> TestSuite;
}

impl Results for CheckReport {
    fn header(name: &str, spec: &Spec) -> Vec<String> {
        text::spec_header(name, spec)
    }

    fn spec(&self) -> &Spec {
        self.protocol.spec()
    }

    fn extent(&self) -> Vec<String> {
        text::evidence(self)
    }

    fn verdicts(&self) -> &[PropertyReport] {
        &self.properties
    }

    fn counterexample<'a>(&'a self, result: &'a PropertyReport) -> Option<(&'a Protocol, &'a Run)> {
        Some((&self.protocol, result.story()?))
    }

    fn detail(&self, result: &PropertyReport) -> String {
        text::detail(result)
    }

    fn warnings(&self) -> Vec<String> {
        CheckReport::warnings(self)
    }

    fn exit(&self) -> Exit {
        Exit::of_all(&self.properties)
    }

    fn json(&self, name: &str, saved: &SavedTraces) -> Value {
        json::check(name, self, saved)
    }

    fn junit(&self, name: &str) -> TestSuite {
        junit::check(name, self)
    }
}
