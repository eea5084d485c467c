//! Keeps the last parse of each file, since a series scans nearly the same files for each extension.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use crate::tree::{File, RepoPath};

pub struct LastParse<T>(Mutex<BTreeMap<RepoPath, (File, Arc<T>)>>);

impl<T> LastParse<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// `parse` must depend on nothing but the path and the file.
    pub fn get(&self, path: &RepoPath, file: &File, parse: impl FnOnce() -> T) -> Arc<T> {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = all().get(path).cloned();
        if let Some((_, parsed)) = last.filter(|(last, _)| last == file) {
            return parsed;
        }
        let parsed = Arc::new(parse());
        all().insert(path.clone(), (file.clone(), parsed.clone()));
        parsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_parsed_again_only_if_it_has_changed() {
        let (lengths, path) = (LastParse::new(), RepoPath::known("a.td"));
        assert_eq!(*lengths.get(&path, &File::regular("a"), || 1), 1);
        assert_eq!(*lengths.get(&path, &File::regular("a"), || unreachable!()), 1);
        assert_eq!(*lengths.get(&path, &File::regular("ab"), || 2), 2);
    }
}
