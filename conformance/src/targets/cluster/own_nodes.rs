//! This executable, as a system that the command line can name.

use std::path::{Path, PathBuf};

use skewgate_model::InputError;

use super::Cluster;
use crate::target::Target;
use crate::targets::list::System;

pub(crate) struct OwnNodes(PathBuf);

impl OwnNodes {
    pub(crate) fn find() -> Result<Self, InputError> {
        std::env::current_exe().map(Self).map_err(|error| {
            InputError::new(
                format!("cannot find this executable, to run it as a node: {error}"),
                "run skewgate by its full path",
            )
        })
    }
}

impl System for OwnNodes {
    fn new_target<'a>(&'a self, _: &'a Path) -> Box<dyn Target + 'a> {
        Box::new(Cluster::new(&self.0))
    }

    fn crosses_bridges(&self) -> bool {
        true
    }
}
