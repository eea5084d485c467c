//! Merges two people's versions of a series three-way, entry by entry.
//!
//! Nothing that either side added or changed is dropped. Where both changed one patch, theirs stays
//! the patch and our change to it becomes a commit on top.

use std::collections::BTreeSet;

use super::{BuildOptions, Change};
use crate::{
    error::{Error, Result},
    git::{Commit, Repo},
    model::{Name, Notice, Patch, Recipe, Request},
    tree::Id,
};

/// One version of the series, with the commits on top of it.
pub struct Side {
    pub recipe: Recipe,
    pub own: Vec<Id>,
}

pub struct Combined {
    name: Name,
    base: Id,
    request: Request,
    own: Vec<Id>,
    pub notices: Vec<Notice>,
}

impl Combined {
    pub fn options<'a>(&'a self, ours: &'a Recipe, theirs: &'a Recipe) -> BuildOptions<'a> {
        let new = BuildOptions::new(self.name.clone(), self.request.clone(), self.base);
        BuildOptions { previous: vec![theirs, ours], own: &self.own, ..new }
    }
}

/// Ours if only we changed it, and else theirs.
fn pick<T: PartialEq>([ours, theirs]: [T; 2], ancestor: Option<T>) -> T {
    if ancestor.as_ref() == Some(&theirs) { ours } else { theirs }
}

fn commit_of(recipe: &Recipe, patch: &Name) -> Option<Id> {
    recipe.commits().find(|(step, _)| step.name == *patch).map(|(_, id)| id)
}

/// `ancestor` is the last version that both had, if it is known.
pub fn combine(
    repo: &Repo,
    ours: &Side,
    theirs: &Side,
    ancestor: Option<&Side>,
) -> Result<Combined> {
    let (old, sides) = (ancestor.map(|side| &side.recipe), [&ours.recipe, &theirs.recipe]);
    let mut combined = Combined {
        name: pick(sides.map(|recipe| &recipe.name), old.map(|old| &old.name)).clone(),
        base: pick(sides.map(|recipe| recipe.base), old.map(|old| old.base)),
        request: Request::default(),
        own: own_commits(repo, ours, theirs, ancestor)?,
        notices: Vec::new(),
    };
    if sides.iter().all(|side| old.is_none_or(|old| old.base != side.base))
        && sides[0].base != sides[1].base
    {
        let newer = if sides[0].llvm > sides[1].llvm { sides[0] } else { sides[1] };
        combined.base = newer.base;
        combined.notices.push(Notice::RebasedOnBothSides(newer.llvm, newer.base));
    }
    // Variants are compared as one LLVM gets them.
    let request = |recipe: &Recipe| recipe.request.clone().with_variants_for(theirs.recipe.llvm);
    let ([our, their], was) = (&sides.map(request), &old.map(request).unwrap_or_default());
    // A push cannot notice an entry that has no commit, so the other side may never have seen it.
    let had_commit = |name: &str| {
        old.iter().flat_map(|old| old.commits()).any(|(step, _)| step.name.as_str() == name)
    };
    let kept = our.operands.union(&their.operands).filter(|ty| {
        !was.operands.contains(ty)
            || !had_commit(ty.name())
            || our.operands.contains(ty) && their.operands.contains(ty)
    });
    combined.request.operands = kept.cloned().collect();
    combined.request.seal5 = pick([&our.seal5, &their.seal5], Some(&was.seal5)).clone();

    let is_common = |name: &&Name| [our, their, was].iter().all(|side| side.patch(name).is_some());
    let names = |side: &Request| {
        Vec::from_iter(side.patches.iter().map(|p| &p.name).filter(is_common).cloned())
    };
    let we_reordered = names(their) == names(was) && names(our) != names(was);
    let (first, second) = if we_reordered { (our, their) } else { (their, our) };
    let (mut seen, mut follow_ups) = (BTreeSet::new(), Vec::new());
    for listed in first.patches.iter().chain(&second.patches).filter(|p| seen.insert(&p.name)) {
        let name = &listed.name;
        let (Some(our_patch), Some(their_patch)) = (our.patch(name), their.patch(name)) else {
            // One side removed it, and that counts unless the other changed it.
            combined.request.patches.extend(
                (was.patch(name) != Some(listed) || !had_commit(name.as_str()))
                    .then(|| listed.clone()),
            );
            continue;
        };
        let (patch, lost_ours) = merge_patch([our_patch, their_patch], was.patch(name));
        combined.request.patches.push(patch);
        if !lost_ours {
            continue;
        }
        combined.notices.push(Notice::ChangedOnBothSides(name.clone()));
        match commit_of(&ours.recipe, name) {
            Some(id) => follow_ups.push(follow_up(
                repo,
                name,
                id,
                old.and_then(|old| commit_of(old, name)),
            )?),
            None => {
                let name = name
                    .clone()
                    .unless_taken(|name| our.patch(name).or(their.patch(name)).is_some());
                combined.request.patches.push(Patch { name, ..our_patch.clone() });
            }
        }
    }
    combined.own.splice(..0, follow_ups);
    Ok(combined)
}

/// The patch with both sides' changes, and whether one of ours had to give way.
fn merge_patch(sides: [&Patch; 2], was: Option<&Patch>) -> (Patch, bool) {
    let content = |patch: &Patch| (patch.current_diff().clone(), patch.placements.clone());
    let header = |patch: &Patch| patch.current_header().clone();
    let keys = |Patch { stage, priority, llvm, is_disabled, variants, .. }: &Patch| {
        (*stage, *priority, llvm.clone(), *is_disabled, variants.clone())
    };
    let [ours, theirs] = sides;
    let mut patch =
        if was.map(content) == Some(content(theirs)) && content(ours) != content(theirs) {
            ours
        } else {
            theirs
        }
        .clone();
    (patch.stage, patch.priority, patch.llvm, patch.is_disabled, patch.variants) =
        pick(sides.map(keys), was.map(keys));
    patch.set_revision(pick(sides.map(header), was.map(header)), patch.current_diff().clone());
    let lost = |same: &dyn Fn(&Patch) -> bool| !same(&patch) && !was.is_some_and(same);
    let lost_ours = lost(&|other| content(other) == content(ours))
        || lost(&|other| header(other) == header(ours))
        || lost(&|other| keys(other) == keys(ours));
    (patch, lost_ours)
}

/// A commit with what we changed in a patch since its commit was `was`, or else with all of it.
fn follow_up(repo: &Repo, name: &Name, ours: Id, was: Option<Id>) -> Result<Id> {
    let (commit, mut before) = (repo.commit(ours)?, Change::of(repo, ours)?.before);
    if let Some(was) = was.map(|was| Change::of(repo, was)).transpose()? {
        let merged = repo.merge(was.before, before, was.after, ["", ""])?;
        before = if merged.conflicts.is_empty() { merged.tree } else { before };
    }
    let parent = repo.add_commit(Commit::by_tool(before, Vec::new(), (0, 0), String::new()))?;
    let message =
        format!("Local changes to {name}\n\n{}\n", commit.header().message.unwrap_or_default());
    repo.add_commit(Commit { parents: vec![parent], message: message.into(), ..commit })
}

/// Their commits and then ours, without those that both have or that one side removed.
fn own_commits(
    repo: &Repo,
    ours: &Side,
    theirs: &Side,
    ancestor: Option<&Side>,
) -> Result<Vec<Id>> {
    // Every command gives these commits new ids, so they are compared by what they are.
    let has = |commits: &[Id], id: Id| {
        for &other in commits {
            if repo.commit(other)?.message == repo.commit(id)?.message
                && Change::of(repo, other)?.is_same_as(repo, Change::of(repo, id)?)?
            {
                return Ok(true);
            }
        }
        Ok::<_, Error>(false)
    };
    let (was, mut own) = (ancestor.map_or(&[][..], |side| &side.own), Vec::new());
    for &id in &theirs.own {
        own.extend((has(&ours.own, id)? || !has(was, id)?).then_some(id));
    }
    for &id in &ours.own {
        own.extend((!has(&theirs.own, id)? && !has(was, id)?).then_some(id));
    }
    Ok(own)
}
