//! Merges two versions of a series three-way: entry by entry, and within an entry by variant, key,
//! placement and instruction.
//!
//! Nothing that either side added or changed is dropped. Where both changed one patch, theirs stays
//! the patch and our change to it becomes a commit on top.

mod placements;

use super::{BuildOptions, Change, previous_series::diff_change};
use crate::{
    error::{Error, Kind, Problem, Result},
    git::{Commit, Repo},
    model::{Header, Name, Notice, Patch, Recipe, Request, ThreeWay},
    tree::Id,
};

/// One version of the series, with the commits on top of it.
#[derive(Clone)]
pub struct Side {
    pub recipe: Recipe,
    pub own: Vec<Id>,
}

pub struct Combined {
    pub name: Name,
    pub base: Id,
    pub request: Request,
    pub own: Vec<Id>,
    pub previous: Vec<Recipe>,
    pub notices: Vec<Notice>,
}

impl Combined {
    /// One version alone, for another base.
    pub fn moved(Side { recipe, own }: Side, base: Id) -> Self {
        let (name, request) = (recipe.name.clone(), recipe.request.clone());
        Self { name, base, request, own, previous: vec![recipe], notices: Vec::new() }
    }

    pub fn options(&self) -> BuildOptions<'_> {
        let new = BuildOptions::new(self.name.clone(), self.request.clone(), self.base);
        BuildOptions { previous: self.previous.iter().collect(), own: &self.own, ..new }
    }
}

/// A variant, and its commit if it has one.
type Variant<'a> = (&'a Patch, Option<Id>);

struct Combiner<'a> {
    repo: &'a Repo,
    recipes: ThreeWay<&'a Recipe>,
    has_their_base: bool,
    /// Our changes that had to give way.
    follow_ups: Vec<Id>,
    copies: Vec<Patch>,
    notices: Vec<Notice>,
    problems: Vec<Problem>,
}

/// If no common version is known, `base` is empty and has no base of either side.
pub fn combine(repo: &Repo, sides: ThreeWay<&Side>) -> Result<Combined> {
    let recipes = sides.map(|side| &side.recipe);
    let ThreeWay { base: was, ours, theirs } = recipes;
    let mut combiner = Combiner {
        repo,
        recipes,
        has_their_base: false,
        follow_ups: Vec::new(),
        copies: Vec::new(),
        notices: Vec::new(),
        problems: Vec::new(),
    };
    let base = recipes.map(|recipe| recipe.base).resolve().unwrap_or_else(|| {
        let newer = if ours.llvm > theirs.llvm { ours } else { theirs };
        combiner.notices.push(Notice::RebasedOnBothSides(newer.llvm, newer.base));
        newer.base
    });
    combiner.has_their_base = base == theirs.base;
    let requests = recipes.map(|recipe| recipe.request.clone().with_variants_for(was.llvm));
    let requests = requests.as_ref();
    let seal5 = requests.map(|it| &it.seal5).resolve().unwrap_or(&theirs.request.seal5).clone();
    let mut request = Request { seal5, ..Request::default() };

    let types = requests.map(|it| Vec::from_iter(&it.operands));
    for ty in types.as_ref().map(Vec::as_slice).pair_by(|ty| ty.name()) {
        let what = format!("the type {}", ty.ours.or(ty.theirs).map_or("", |it| it.name()));
        request.operands.extend(combiner.agreed(ty, &what).map(|ty| (*ty).clone()));
    }
    for patch in requests.map(|it| &it.patches[..]).pair_by(|patch| &patch.name) {
        request.patches.extend(combiner.patch(patch)?);
    }
    for mut copy in std::mem::take(&mut combiner.copies) {
        copy.name = copy.name.unless_taken(|name| request.patch(name).is_some());
        request.patches.push(copy);
    }
    let own = combiner.own_commits(sides.map(|side| &side.own[..]))?;
    Error::check(Kind::Refused, combiner.problems)?;
    Ok(Combined {
        name: recipes.map(|it| &it.name).resolve().unwrap_or(&theirs.name).clone(),
        base,
        request,
        own: [combiner.follow_ups, own].concat(),
        previous: vec![theirs.clone(), ours.clone()],
        notices: combiner.notices,
    })
}

impl Combiner<'_> {
    fn refuse(&mut self, message: String) {
        let hint = "see the other version with `seal5-patch diff REV`, change or revert yours so \
                    that the two agree, and try again";
        self.problems.push(Problem::new(message).hint(hint));
    }

    /// What one side removed and the other changed stays.
    fn agreed<T: PartialEq + Copy>(&mut self, item: ThreeWay<Option<T>>, what: &str) -> Option<T> {
        item.resolve().unwrap_or_else(|| {
            if item.ours.is_some() && item.theirs.is_some() {
                self.refuse(format!("the two versions have changed {what} in different ways"));
            } else {
                self.notices.push(Notice::RemovedAndChanged(what.to_owned()));
            }
            item.theirs.or(item.ours)
        })
    }

    fn has_same_diff(&self, (a, a_commit): &Variant, (b, b_commit): &Variant) -> bool {
        let changes = || {
            let a = diff_change(self.repo, a, (*a_commit)?).ok()??;
            a.is_same_as(self.repo, diff_change(self.repo, b, (*b_commit)?).ok()??).ok()
        };
        a.last_diff() == b.last_diff() || changes().unwrap_or_else(|| a.hunks() == b.hunks())
    }

    fn is_same(&self, a: &Variant, b: &Variant) -> bool {
        a.0.stored_keys() == b.0.stored_keys() && self.has_same_diff(a, b)
    }

    fn patch(&mut self, patch: ThreeWay<Option<&Patch>>) -> Result<Option<Patch>> {
        let ThreeWay { base, ours, theirs } = self.recipes;
        let sides = ThreeWay {
            base: (patch.base, base),
            ours: (patch.ours, ours),
            theirs: (patch.theirs, theirs),
        };
        let variants = sides.map(|(patch, recipe)| {
            let commit =
                |it: &Patch| recipe.commit_of(&it.name).filter(|_| it.applies_to(recipe.llvm));
            Vec::from_iter(
                (0..).zip(patch.iter().flat_map(|it| it.all_variants()).map(|it| (it, commit(it)))),
            )
        });
        // The first is for the LLVM that both started on, whatever its range has become.
        let key = |(at, (it, _)): &(usize, Variant)| {
            (*at > 0).then(|| (it.llvm.as_ref().map(ToString::to_string), it.is_disabled))
        };
        let mut merged = None::<Patch>;
        for variant in variants.as_ref().map(Vec::as_slice).pair_by(key) {
            let Some(variant) = self.variant(variant.map(|it| it.map(|(_, variant)| *variant)))?
            else {
                continue;
            };
            let variant = Patch { variants: Vec::new(), ..variant };
            match &mut merged {
                None => merged = Some(variant),
                Some(first) if first.takes_as_variant(&variant) => first.variants.push(variant),
                Some(_) => self.keep_copy(variant),
            }
        }
        Ok(merged)
    }

    fn keep_copy(&mut self, patch: Patch) {
        self.notices.push(Notice::KeptAsCopy(patch.name.clone()));
        self.copies.push(Patch { is_disabled: true, variants: Vec::new(), ..patch });
    }

    fn variant(&mut self, variant: ThreeWay<Option<Variant>>) -> Result<Option<Patch>> {
        let is_same = |a: &Option<Variant>, b: &Option<Variant>| match (a, b) {
            (Some(a), Some(b)) => self.is_same(a, b),
            _ => a.is_none() && b.is_none(),
        };
        // Its text has been made to fit that base.
        if self.has_their_base && is_same(&variant.ours, &variant.theirs) {
            return Ok(variant.theirs.map(|it| it.0.clone()));
        }
        let (ours, theirs) = match (variant.resolve_by(is_same), variant.ours, variant.theirs) {
            (None, Some(ours), Some(theirs)) => (ours, theirs),
            (Some(resolved), ..) => return Ok(resolved.map(|it| it.0.clone())),
            (None, ours, theirs) => {
                let Some((kept, _)) = ours.or(theirs) else { return Ok(None) };
                self.notices.push(Notice::RemovedAndChanged(format!("the patch {}", kept.name)));
                return Ok(Some(kept.clone()));
            }
        };
        let blank = Patch::new(ours.0.name.clone());
        let all = ThreeWay { base: variant.base.unwrap_or((&blank, None)), ours, theirs };
        let patches = all.map(|(patch, _)| patch);
        let content = all.resolve_by(|a, b| self.has_same_diff(a, b));
        let placements = self.placements(patches)?;
        let header = patches.map(Patch::current_header).resolve();
        let range = patches.map(|it| (&it.llvm, it.is_disabled)).resolve();
        let rank = patches.map(|it| (it.stage, it.priority)).resolve();

        let mut merged = theirs.0.clone();
        if let Some(((content, _), placements)) = content.zip(placements) {
            merged = Patch { placements, ..content.clone() };
        } else if let Some(id) = ours.1.filter(|_| ours.0.extension().is_none()) {
            self.notices.push(Notice::ChangedOnBothSides(merged.name.clone()));
            self.follow_ups.push(follow_up(self.repo, merged.name.as_str(), id, all.base.1)?);
        } else {
            self.keep_copy(ours.0.clone());
        }
        if header.is_none() || range.is_none() || rank.is_none() {
            self.notices.push(Notice::KeysChangedOnBothSides(merged.name.clone()));
        }
        merged.set_revision(
            header.unwrap_or(theirs.0.current_header()).clone(),
            merged.current_diff().clone(),
        );
        let (llvm, is_disabled) = range.unwrap_or((&theirs.0.llvm, theirs.0.is_disabled));
        let (stage, priority) = rank.unwrap_or((theirs.0.stage, theirs.0.priority));
        Ok(Some(Patch { llvm: llvm.clone(), is_disabled, stage, priority, ..merged }))
    }

    /// Every command gives these commits new ids, so they are paired by their author and subject.
    fn own_commits(&mut self, own: ThreeWay<&[Id]>) -> Result<Vec<Id>> {
        let repo = self.repo;
        let is_same = |a: &Option<&Id>, b: &Option<&Id>| match (*a, *b) {
            (Some(a), Some(b)) if a != b => is_same_commit(repo, *a, *b) == Ok(true),
            _ => a == b,
        };
        let key = |id: &Id| {
            let commit = repo.commit(*id).ok()?;
            let Header { author, date, .. } = commit.header();
            Some((commit.subject(), author.map(|it| it.email), date))
        };
        let mut merged = Vec::new();
        for all in own.pair_by(key) {
            match (all.resolve_by(is_same), all.ours, all.theirs) {
                (Some(Some(ours)), _, Some(theirs)) if is_same(&Some(ours), &Some(theirs)) => {
                    merged.push(*theirs)
                }
                (Some(resolved), ..) => merged.extend(resolved),
                (None, Some(ours), Some(theirs)) if all.base.is_some() => {
                    let subject = repo.commit(*ours)?.subject();
                    merged.extend([*theirs, follow_up(repo, &subject, *ours, all.base.copied())?]);
                }
                (None, ours, theirs) => merged.extend(theirs.into_iter().chain(ours)),
            }
        }
        Ok(merged)
    }
}

fn is_same_commit(repo: &Repo, a: Id, b: Id) -> Result<bool> {
    Ok(repo.commit(a)?.message == repo.commit(b)?.message
        && Change::of(repo, a)?.is_same_as(repo, Change::of(repo, b)?)?)
}

/// A commit with what we changed in `ours` since it was `was`, or else with all of it.
fn follow_up(repo: &Repo, what: &str, ours: Id, was: Option<Id>) -> Result<Id> {
    let (commit, Change { mut before, after }) = (repo.commit(ours)?, Change::of(repo, ours)?);
    if let Some(was) = was.map(|was| Change::of(repo, was)).transpose()? {
        let merged = repo.merge(was.before, before, was.after, ["", ""])?;
        before = if merged.conflicts.is_empty() { merged.tree } else { before };
    }
    let parent = repo.add_commit(Commit::by_tool(before, Vec::new(), (0, 0), String::new()))?;
    let message =
        format!("Local changes to {what}\n\n{}\n", commit.header().message.unwrap_or_default());
    repo.add_commit(Commit {
        tree: after,
        parents: vec![parent],
        message: message.into(),
        ..commit
    })
}
