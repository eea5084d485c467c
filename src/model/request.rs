//! What the user asked for, free of any one LLVM and of any path on their machine.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use serde::{Deserialize, Serialize};

use super::{
    Name, Placement, Step, Version, VersionRange, extension::Extension, imm::ImmType, is_default,
};
use crate::tree::Bytes;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// Besides these, a series gets the types that its own TableGen text uses.
    pub operands: BTreeSet<ImmType>,
    /// As listed; [`Request::ordered`] gives the order of the commits.
    pub patches: Vec<Patch>,
    pub seal5: Option<Seal5Flow>,
}

impl Request {
    /// By stage, then by priority from high to low, then as listed.
    pub fn ordered(&self) -> Vec<&Patch> {
        let mut patches: Vec<_> = self.patches.iter().collect();
        patches.sort_by_key(|patch| patch.rank());
        patches
    }

    pub fn with_variants_for(mut self, version: Version) -> Self {
        self.patches.iter_mut().for_each(|patch| patch.choose_variant(version));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.operands.is_empty() && self.patches.is_empty()
    }

    pub fn patch(&self, name: &Name) -> Option<&Patch> {
        self.patches.iter().find(|patch| patch.name == *name)
    }

    /// The entries of this request that `other` lacks.
    pub fn missing_from(&self, other: &Self) -> Vec<Name> {
        let types = self.operands.difference(&other.operands).map(|ty| Name::from_words(ty.name()));
        let kept: BTreeSet<_> = other.patches.iter().map(|patch| &patch.name).collect();
        let patches = self.patches.iter().map(|patch| &patch.name);
        types.chain(patches.filter(|name| !kept.contains(name)).cloned()).collect()
    }

    pub fn remove(&mut self, step: &Step) {
        match step.operand() {
            Some(ty) => drop(self.operands.remove(ty)),
            None => self.patches.retain(|patch| patch.name != step.name),
        }
    }

    /// Adds `more`. An entry replaces the one of the same name. Returns the patches that changed.
    pub fn add(&mut self, more: Self) -> Vec<Name> {
        self.operands.retain(|old| more.operands.iter().all(|new| new.name() != old.name()));
        self.operands.extend(more.operands);
        let places: HashMap<_, _> =
            self.patches.iter().map(|patch| patch.name.clone()).zip(0..).collect();
        let mut replaced = Vec::new();
        for mut patch in more.patches {
            match places.get(&patch.name).and_then(|&at: &usize| self.patches.get_mut(at)) {
                Some(old) => {
                    let same = old.has_source_of(&patch) && old.placements == patch.placements;
                    if !same {
                        replaced.push(patch.name.clone());
                    }
                    // A patch with no range of its own takes the place of one variant.
                    if patch.llvm.is_none() && patch.variants.is_empty() && !old.variants.is_empty()
                    {
                        (patch.llvm, patch.variants) =
                            (old.llvm.take(), std::mem::take(&mut old.variants));
                    }
                    *old = patch;
                }
                None => self.patches.push(patch),
            }
        }
        self.list_extensions_first();
        if let Some(mut flow) = more.seal5 {
            flow.stages.extend(self.seal5.iter().flat_map(|old| &old.stages));
            flow.operands = flow.operands.or(self.seal5.take().and_then(|old| old.operands));
            self.seal5 = Some(flow);
        }
        replaced
    }

    /// Those that this LLVM gets.
    pub fn extensions(&self, llvm: Version) -> impl Iterator<Item = &Extension> {
        self.patches.iter().filter(move |patch| patch.applies_to(llvm)).filter_map(Patch::extension)
    }

    /// Patches build on extensions, so those come first wherever the user lists them.
    pub fn list_extensions_first(&mut self) {
        self.patches.sort_by_key(|patch| patch.extension().is_none());
    }

    /// Takes over the revisions of `old` for the patches whose own diff is unchanged. What has
    /// changed in a patch's own header since wins. Returns the patches that lose something.
    pub fn keep_revisions(&mut self, old: &Self) -> Vec<Name> {
        let old: HashMap<_, _> = old.patches.iter().map(|patch| (&patch.name, patch)).collect();
        let mut lost = Vec::new();
        for patch in &mut self.patches {
            let revised = old.get(&patch.name).into_iter().flat_map(|old| old.all_variants());
            for old in revised.filter(|old| old.revision.is_some()) {
                if !patch.keep_revision(old) {
                    lost.push(patch.name.clone());
                }
            }
        }
        lost
    }

    /// The stage of the operands' commits, and how many of the ordered patches come before them.
    pub fn operand_position(&self) -> (u8, usize) {
        let Some(position) = self.seal5.as_ref().and_then(|flow| flow.operands.as_ref()) else {
            return (0, 0);
        };
        let rank = (position.stage, Reverse(position.priority));
        let is_before =
            |patch: &&Patch| patch.rank() < rank || position.after.contains(&patch.name);
        (position.stage, self.ordered().into_iter().take_while(is_before).count())
    }
}

/// One commit: its placements in order, then its diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub name: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: u8,
    pub priority: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub llvm: Option<VersionRange>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub header: Header,
    #[serde(default, skip_serializing_if = "is_default")]
    pub placements: Vec<Placement>,
    /// Text for `Diff::parse`, which needs no further options; empty if there is none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub diff: Bytes,
    /// What a merge, a resolved conflict or an amended commit made of the patch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Option<Revision>,
    /// The revision of LLVM that the diff was written against, as the user named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_disabled: bool,
    /// The patches of this name for other LLVM versions. They have no variants of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Patch>,
}

impl Patch {
    pub const DEFAULT_PRIORITY: i32 = 10;

    pub fn new(name: Name) -> Self {
        Self {
            name,
            stage: 0,
            priority: Self::DEFAULT_PRIORITY,
            llvm: None,
            header: Header::default(),
            placements: Vec::new(),
            diff: Bytes::default(),
            revision: None,
            base: None,
            is_disabled: false,
            variants: Vec::new(),
        }
    }

    /// Whether no LLVM would get both `other` and this patch or one of its variants.
    pub fn takes_as_variant(&self, other: &Self) -> bool {
        let is_apart = |own: &Self| {
            let ranges = own.llvm.as_ref().zip(other.llvm.as_ref());
            own.is_disabled || other.is_disabled || ranges.is_some_and(|(a, b)| !a.overlaps(b))
        };
        self.extension().is_some() == other.extension().is_some()
            && self.all_variants().all(is_apart)
    }

    /// The variant for the same versions as `other`.
    pub fn variant_like(&self, other: &Self) -> Option<&Self> {
        self.all_variants()
            .find(|it| (&it.llvm, it.is_disabled) == (&other.llvm, other.is_disabled))
    }

    pub fn all_variants(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.variants)
    }

    /// Makes this the variant for `version`, if there is one. The result depends on the set of
    /// variants alone.
    pub fn choose_variant(&mut self, version: Version) {
        if self.variants.is_empty() {
            return;
        }
        let mut all = std::mem::take(&mut self.variants);
        all.push(self.clone());
        all.sort_by_cached_key(|it| {
            let in_range = it.llvm.as_ref().is_none_or(|range| range.contains(version));
            (!in_range, it.is_disabled, it.llvm.as_ref().map(ToString::to_string), it.diff.to_vec())
        });
        *self = all.remove(0);
        self.variants = all;
    }

    /// Makes this the next of its variants. Returns whether there is one.
    pub fn drop_variant(&mut self, version: Version) -> bool {
        let Some(next) = self.variants.pop() else { return false };
        *self = Self { variants: std::mem::take(&mut self.variants), ..next };
        self.choose_variant(version);
        true
    }

    pub fn extension(&self) -> Option<&Extension> {
        match self.placements.last()? {
            Placement::Extension(extension) => Some(extension),
            _ => None,
        }
    }

    /// Patches with a lower rank come first.
    pub fn rank(&self) -> (u8, Reverse<i32>) {
        (self.stage, Reverse(self.priority))
    }

    fn has_source_of(&self, other: &Self) -> bool {
        self.diff == other.diff && self.header == other.header
    }

    /// Gives the revision of `old` to the variant with the same diff. Returns whether all of it
    /// stays.
    pub fn keep_revision(&mut self, old: &Self) -> bool {
        let Some(revision) = &old.revision else { return true };
        let fit = |it: &Self| (it.diff == old.diff, it.llvm == old.llvm);
        let best = self.variants.iter().enumerate().filter(|(_, it)| fit(it) > fit(self));
        let patch = match best.max_by_key(|(_, it)| fit(it)) {
            Some((at, _)) => &mut self.variants[at],
            None => self,
        };
        if patch.diff != old.diff {
            return false;
        }
        let header = revision.header.amended(&old.header, &patch.header);
        let keeps_message = revision.header.message == old.header.message
            || revision.header.message == header.message;
        patch.set_revision(header, revision.diff.clone());
        keeps_message
    }

    pub fn applies_to(&self, version: Version) -> bool {
        !self.is_disabled && self.llvm.as_ref().is_none_or(|range| range.contains(version))
    }

    pub fn current_header(&self) -> &Header {
        self.revision.as_ref().map_or(&self.header, |revision| &revision.header)
    }

    /// The diff to apply; empty where a revision found all of it upstream.
    pub fn current_diff(&self) -> &Bytes {
        self.revision.as_ref().map_or(&self.diff, |revision| &revision.diff)
    }

    /// The newest diff that changes something.
    pub fn last_diff(&self) -> &Bytes {
        Some(self.current_diff()).filter(|diff| !diff.is_empty()).unwrap_or(&self.diff)
    }

    /// Replaces the patch's diff and keeps its header.
    pub fn revise(&mut self, diff: Bytes) {
        self.set_revision(self.current_header().clone(), diff);
    }

    pub fn set_revision(&mut self, header: Header, diff: Bytes) {
        let as_written = header == self.header && diff == self.diff;
        self.revision = (!as_written).then_some(Revision { header, diff });
    }
}

/// Replaces a patch's header and diff for as long as the diff in its source file is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub header: Header,
    pub diff: Bytes,
}

/// The author, date and message of a patch's commit. A missing one gets a fixed value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub author: Option<Author>,
    /// Seconds since 1970, and the zone's offset in seconds east of UTC.
    pub date: Option<(i64, i32)>,
    /// The subject, a blank line and the body.
    pub message: Option<String>,
}

impl Header {
    /// This header, with each part that differs between `old` and `new` as `new` has it.
    pub fn amended(&self, old: &Self, new: &Self) -> Self {
        Self {
            author: if old.author == new.author { self } else { new }.author.clone(),
            date: if old.date == new.date { self } else { new }.date,
            message: if old.message == new.message { self } else { new }.message.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// The settings of the Seal5 flow whose patch step this series performs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal5Flow {
    /// The `<name>` of the tags `seal5-<name>-base` and `seal5-<name>-stage<N>`.
    pub name: Name,
    /// Author and subject prefix of the operands' commits.
    pub author: Author,
    pub prefix: String,
    /// The stages that get a tag.
    pub stages: BTreeSet<u8>,
    /// False if Seal5 itself applied the first patches, and so owns the base tag.
    pub tags_base: bool,
    /// Where the operands' commits go. They come first if this is `None`.
    pub operands: Option<OperandPosition>,
}

/// The place of the operands' commits among the patches of a Seal5 flow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperandPosition {
    pub stage: u8,
    pub priority: i32,
    /// The patches of the same stage and priority that come before the operands.
    pub after: BTreeSet<Name>,
}

impl OperandPosition {
    /// The position of an entry that is listed after the patches `earlier`.
    pub fn new(stage: u8, priority: i32, earlier: &[Patch]) -> Self {
        let tied = earlier.iter().filter(|patch| patch.rank() == (stage, Reverse(priority)));
        Self { stage, priority, after: tied.map(|patch| patch.name.clone()).collect() }
    }
}
