//! Where a file sets each key.

use std::path::Path;

use toml::de::DeTable;

use super::MAX_FILE_MIB;
use super::entry::entries;
use crate::base::text_file;

/// Each key's section, name and line. A key above every section is in the section `""`.
pub(crate) struct KeyLines(Vec<(String, String, usize)>);

impl KeyLines {
    pub(crate) fn read(path: &Path) -> Option<Self> {
        let text = text_file::read(path, MAX_FILE_MIB).ok()?;
        let (table, mut lines) = (DeTable::parse(&text).ok()?, Vec::new());
        for top in entries(table.get_ref()).ok()? {
            let (section, keys) = top
                .table("")
                .map_or((String::new(), vec![top]), |it| (top.key(), it));
            for key in keys {
                let line = text[..key.key_span().start].matches('\n').count() + 1;
                lines.push((section.clone(), key.key(), line));
            }
        }
        Some(Self(lines))
    }

    pub(crate) fn of(&self, section: &str, name: &str) -> Option<usize> {
        let found = self.0.iter().find(|it| it.0 == section && it.1 == name);
        found.map(|it| it.2)
    }
}
