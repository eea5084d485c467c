//! Finds two lists that mirrored each other, such as an enum and the table that it indexes, and that
//! a merge has left in different orders.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    Clash,
    landing::{Landing, Source},
};
use crate::{
    error::Result,
    llvm::{
        lex::Language,
        positions::{Item, MIN_ITEMS, OrderedList, ordered_lists},
    },
    model::{Entry, Fate},
    patching::{Builder, Change},
    tree::{Id, RepoPath},
};

/// An enum may end in a few markers that have no row.
const MAX_MARKERS: usize = 3;

/// So each version of a file is lexed once in a build, however many patches follow.
pub type ListsByBlob = HashMap<Id, Vec<Rc<OrderedList>>>;

/// A list that the series has added to.
struct Extended {
    path: RepoPath,
    /// As the series had it up to this change, and has it now.
    patched: Rc<OrderedList>,
    merged: Rc<OrderedList>,
    /// On the old base and on the new one, unless the series made it.
    on_bases: Option<[Rc<OrderedList>; 2]>,
}

fn take(lists: &mut Vec<Rc<OrderedList>>, name: &str) -> Option<Rc<OrderedList>> {
    lists.iter().position(|list| list.name == name).map(|at| lists.remove(at))
}

impl Extended {
    fn added(&self) -> impl Iterator<Item = &Item> {
        let is_old =
            |item: &Item| self.on_bases.iter().any(|it| it[0].index_of(&item.text).is_some());
        self.patched.items.iter().filter(move |item| !is_old(item))
    }

    /// The index of each added item, as the series had it.
    fn places_before(&self) -> Vec<Option<i128>> {
        self.added().map(|item| self.patched.index_of(&item.text)).collect()
    }

    fn places_now(&self) -> Vec<Option<i128>> {
        self.added().map(|item| self.merged.index_of(&item.text)).collect()
    }

    /// Without names to go by: both bases have them equally long, and the series has added to both
    /// in the same places.
    fn has_shape_of(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.on_bases.as_ref().zip(other.on_bases.as_ref()) else {
            return false;
        };
        let markers =
            [0, 1].map(|base| theirs[base].items.len().checked_sub(ours[base].items.len()));
        ours[0].items.len() >= MIN_ITEMS
            && markers[0] == markers[1]
            && markers[0].is_some_and(|count| count <= MAX_MARKERS)
            && self.places_before() == other.places_before()
    }

    /// The row to move, if this table no longer mirrors `other`.
    fn misplaced_row(&self, other: &Self) -> Option<&Item> {
        let row_now = |row: &Item| self.merged.item(&row.text);
        if other.patched.is_enum && self.patched.is_indexed_by(&other.patched) {
            let bases = self.on_bases.as_ref().zip(other.on_bases.as_ref());
            let is_still_meant = bases.is_none_or(|(table, keys)| table[1].is_indexed_by(&keys[1]));
            let is_wrong = is_still_meant && !self.merged.is_indexed_by(&other.merged);
            return self.added().filter(|_| is_wrong).find_map(row_now);
        }
        let places = self.places_now().into_iter().zip(other.places_now());
        let mut rows = self.added().zip(places);
        let (row, _) =
            rows.find(|(_, (ours, theirs))| ours.is_some() && theirs.is_some() && ours != theirs)?;
        row_now(row).filter(|_| self.has_shape_of(other))
    }
}

impl Builder<'_> {
    fn lists_in(&self, tree: Id, path: &RepoPath) -> Result<Vec<Rc<OrderedList>>> {
        let Some(blob) = self.repo.blob_at(tree, path) else { return Ok(Vec::new()) };
        if let Some(lists) = self.known.lists.borrow().get(&blob) {
            return Ok(lists.clone());
        }
        let source = Source::read(self.repo, tree, path)?;
        let lists: Vec<_> = ordered_lists(source.lexed()).into_iter().map(Rc::new).collect();
        self.known.lists.borrow_mut().insert(blob, lists.clone());
        Ok(lists)
    }

    /// The two lists may be in different files, and have got their items from different patches.
    pub(super) fn lists_out_of_step(&self, entry: &Entry, landing: &Landing) -> Result<Vec<Clash>> {
        let is_cpp = |path: &RepoPath| Language::of_source(path) == Some(Language::Cpp);
        let count = |source: &Source| {
            ordered_lists(source.lexed()).iter().map(|list| list.items.len()).sum::<usize>()
        };
        let touched = landing.files.iter().filter(|file| is_cpp(&file.path));
        let touched = touched.filter(|file| count(&file.patched) > count(&file.old_base));
        let touched: BTreeSet<_> = touched.map(|file| &file.path).collect();
        if touched.is_empty() || landing.files.iter().any(|it| it.merged_for_upstream.is_some()) {
            return Ok(Vec::new());
        }

        let (repo, Landing { origin, change, .. }) = (self.repo, landing);
        let [old_base, new_base] = match self.old_ends()? {
            Some(old) => [old.base, repo.tree_of(self.options.base)?],
            None => [origin.before, change.before],
        };
        let mut all = Vec::new();
        let so_far = Change { before: new_base, after: change.after };
        for path in so_far.paths(repo)?.into_iter().filter(is_cpp) {
            let lists = |tree| self.lists_in(tree, &path);
            let (mut old, mut new) = (lists(old_base)?, lists(new_base)?);
            let mut merged = lists(change.after)?;
            for patched in lists(origin.after)? {
                let on_bases = take(&mut old, &patched.name).zip(take(&mut new, &patched.name));
                let Some(merged) = take(&mut merged, &patched.name) else { continue };
                let on_bases = on_bases.map(<[_; 2]>::from);
                all.push(Extended { path: path.clone(), patched, merged, on_bases });
            }
        }

        let mut found = Vec::new();
        let tables =
            all.iter().filter(|list| !list.patched.is_enum && list.added().next().is_some());
        for table in tables {
            let is_touched =
                |other: &&Extended| touched.contains(&table.path) || touched.contains(&other.path);
            let mut others = all.iter().filter(is_touched);
            let Some((row, other)) = others.find_map(|it| Some((table.misplaced_row(it)?, it)))
            else {
                continue;
            };
            let (name, keys) = (&table.merged.name, &other.merged);
            let added = other.added().find_map(|item| keys.item(&item.text));
            found.push(Clash {
                name: name.clone(),
                detail: format!("{:?} {:?}", table.places_now(), other.places_now()),
                fate: Fate::Conflict,
                message: format!(
                    "after applying {entry}, the table `{name}` no longer has the order of `{}`",
                    keys.name
                ),
                hint: "give the two lists the same order".into(),
                ours: (table.path.clone(), row.offset),
                other: added.or(keys.items.first()).map(|item| (other.path.clone(), item.offset)),
            });
        }
        Ok(found)
    }
}
