//! Members' directories.

use std::collections::BTreeMap;
use std::fs;

use rustix::process::Signal;

use super::Cluster;

impl Cluster {
    pub fn copy_directory(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        fs::create_dir(self.path(to)).unwrap();
        for (name, bytes) in self.contents(from) {
            fs::write(self.path(to).join(name), bytes).unwrap();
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
