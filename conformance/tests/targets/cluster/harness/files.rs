//! Members' directories.

use std::collections::BTreeMap;
use std::fs;

use rustix::process::Signal;

use super::{Cluster, OLD, assert_says};

impl Cluster {
    #[track_caller]
    pub fn assert_refused_unchanged(&mut self, label: &str, phrase: &str) {
        let directory = self.seat(label).data_dir.clone();
        let before = self.contents(&directory);
        assert_says(&self.refused(2, label, OLD), phrase);
        assert!(self.contents(&directory) == before, "it was changed");
    }

    pub fn copy_directory(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        fs::create_dir(self.path(to)).unwrap();
        for (name, bytes) in self.contents(from) {
            fs::write(self.path(to).join(name), bytes).unwrap();
        }
    }

    /// As when its disk is rolled back: the files are the same ones, with what they once held.
    pub fn roll_back(&self, label: &str, to: &str) {
        for (name, bytes) in self
            .contents(to)
            .into_iter()
            .filter(|it| it.0 != "member.json")
        {
            fs::write(self.path(label).join(name), bytes).unwrap();
        }
    }

    /// As a snapshot of its disk would be.
    pub fn copy_while_running(&self, label: &str, to: &str) {
        self.signal(label, Signal::STOP);
        self.copy_directory(label, to);
        self.signal(label, Signal::CONT);
    }

    pub fn contents(&self, directory: &str) -> BTreeMap<String, Vec<u8>> {
        let read = |name: String| {
            (
                name.clone(),
                fs::read(self.path(directory).join(name)).unwrap(),
            )
        };
        self.sandbox
            .files_in(directory)
            .into_iter()
            .map(read)
            .collect()
    }
}
