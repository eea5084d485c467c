//! Pairs each patch in the manifest with its old and new version, and decides their order.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    inputs::{FromItem, ListedPatch, manifest::Manifest},
    model::{Name, Patch, Request},
};

/// Where the manifest lists a patch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListedIn {
    /// This item of `from`.
    FromList(usize),
    /// This `[[patch]]`.
    PatchTable(usize),
    Nowhere,
}

#[derive(Clone, Copy)]
pub struct PatchUpdate<'a> {
    pub listed_in: ListedIn,
    /// The patch as it is on disk.
    pub listed: Option<&'a ListedPatch>,
    /// The patch as last applied, and as it should be. Both are `None` if it is not in the series.
    pub old: Option<&'a Patch>,
    pub new: Option<&'a Patch>,
    pub name: &'a Name,
    pub stage: u8,
    pub priority: i32,
    /// It is a new variant of `listed`, whose files must not change.
    pub is_copy: bool,
}

pub type ByName<'a> = BTreeMap<&'a Name, &'a Patch>;

pub fn by_name(request: &Request) -> ByName<'_> {
    request.patches.iter().map(|patch| (&patch.name, patch)).collect()
}

/// Each list of patches that we may write to.
pub fn groups(manifest: &Manifest) -> impl Iterator<Item = (ListedIn, &[ListedPatch])> {
    let sources = manifest.sources.iter().enumerate().filter_map(|(index, source)| match source {
        FromItem::Patches(patches) => Some((ListedIn::FromList(index), &patches[..])),
        FromItem::ReadOnly(_) => None,
    });
    let entries = manifest.entries.iter().enumerate();
    sources.chain(entries.map(|(index, patches)| (ListedIn::PatchTable(index), &patches[..])))
}

impl<'a> PatchUpdate<'a> {
    pub fn listed(
        listed_in: ListedIn,
        listed: &'a ListedPatch,
        [old, now, new]: &[ByName<'a>; 3],
    ) -> Self {
        let Patch { ref name, stage, priority, .. } = listed.patch;
        let (mut old, mut new) = (old.get(name).copied(), new.get(name).copied());
        let is_for_other_llvm =
            now.get(name).is_some_and(|now| now.variants.contains(&listed.patch));
        if is_for_other_llvm && new.is_some() {
            [old, new] = [old, new].map(|patch| patch?.variant_like(&listed.patch));
            new = new.filter(|_| old.is_some());
        }
        let (listed, is_copy) = (Some(listed), false);
        let mut update = Self { listed_in, listed, old, new, name, stage, priority, is_copy };
        update.stage = update.changed(|patch| patch.stage).unwrap_or(stage);
        update.priority = update.changed(|patch| patch.priority).unwrap_or(priority);
        update
    }

    pub fn unlisted(patch: &'a Patch) -> Self {
        let Patch { ref name, stage, priority, .. } = *patch;
        let (listed_in, new) = (ListedIn::Nowhere, Some(patch));
        Self { listed_in, listed: None, old: None, new, name, stage, priority, is_copy: false }
    }

    /// The new value of a field, if the series changed it.
    pub fn changed<T: PartialEq>(&self, field: impl Fn(&'a Patch) -> T) -> Option<T> {
        self.new.map(&field).filter(|new| self.old.map(&field).as_ref() != Some(new))
    }

    /// Whether both the series and the files on disk changed a field, to different values.
    pub fn clashes<T: PartialEq>(&self, field: impl Fn(&'a Patch) -> T + Copy) -> bool {
        let (Some(listed), Some(new)) = (self.listed, self.changed(field)) else { return false };
        let now = field(&listed.patch);
        now != new && self.old.map(field) != Some(now)
    }

    /// Whether the patch needs keys that differ from those of the others in its list.
    pub fn needs_own_keys(&self) -> bool {
        self.listed.is_some_and(|ListedPatch { patch, .. }| {
            (patch.stage, patch.priority) != (self.stage, self.priority)
                || self.changed(|p| &p.llvm).is_some_and(|llvm| *llvm != patch.llvm)
                || self.changed(|p| p.is_disabled).is_some_and(|new| new != patch.is_disabled)
                || self.changed(|p| &p.placements).is_some_and(|new| *new != patch.placements)
        })
    }
}

/// The names of `request` that pass `keep`, in the order of their commits.
pub fn order(request: &Request, keep: impl Fn(&Name) -> bool) -> Vec<&Name> {
    request.ordered().into_iter().map(|patch| &patch.name).filter(|name| keep(name)).collect()
}

/// Reorders the series' patches so that those of equal stage and priority are ordered as in `new`.
pub fn arrange<'a>(updates: Vec<PatchUpdate<'a>>, new: &Request) -> Vec<PatchUpdate<'a>> {
    let rank: BTreeMap<_, _> = order(new, |_| true).into_iter().zip(0..).collect();
    let class =
        |update: &PatchUpdate| rank.get(update.name).map(|_| (update.stage, update.priority));
    let places: Vec<_> = updates.iter().map(class).collect();
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for update in updates.into_iter().rev() {
        classes.entry(class(&update)).or_default().push(update);
    }
    for class in classes.values_mut() {
        class.sort_by_key(|update| Reverse(rank.get(update.name)));
    }
    places.iter().filter_map(|place| classes.get_mut(place)?.pop()).collect()
}
