//! The tags of a series, and which of them a command may move.
//!
//! Labels, under `seal5/<series>/<llvm>/`, are for people and follow one branch. A recipe tag is
//! named after its content, so it never moves and never collides in a push or a fetch.

use std::collections::{BTreeSet, HashMap};

use super::{Branch, Series, Stack, recipes::SeriesVersion};
use crate::{
    error::{Error, Kind, Problem, Result},
    git::{Refs, Transaction},
    model::{Name, Notice, Recipe, Row, Trailers, Version},
    tree::Id,
};

pub const RECIPE_TAGS: &str = "refs/tags/seal5-recipes/";
const LABELS: &str = "refs/tags/seal5/";

/// The start of the full names of one series' labels on one LLVM version.
pub fn tag_prefix(series: &Name, llvm: Version) -> String {
    format!("{LABELS}{series}/{llvm}/")
}

pub fn short_tag(name: &str) -> &str {
    name.trim_start_matches("refs/tags/")
}

pub fn prefix_of(recipe: &Recipe) -> String {
    tag_prefix(&recipe.name, recipe.llvm)
}

pub fn recipe_tag(id: Id, recipe: &Recipe) -> String {
    format!("{RECIPE_TAGS}{}-{}", recipe.tip.short(), id.short())
}

pub fn is_our_tag(name: &str) -> bool {
    name.starts_with(LABELS) || name.starts_with("refs/tags/seal5-")
}

/// The `NN-<patch>` labels.
pub fn numbered_labels(recipe: &Recipe) -> impl Iterator<Item = (String, Id)> {
    let prefix = prefix_of(recipe);
    (1..)
        .zip(recipe.commits())
        .map(move |(n, (step, id))| (format!("{prefix}{n:02}-{}", step.name), id))
}

fn labels(id: Option<Id>, recipe: &Recipe) -> Refs {
    let named = [("base", Some(recipe.base)), ("recipe", id)].into_iter();
    let named = named.filter_map(|(name, id)| Some((format!("{}{name}", prefix_of(recipe)), id?)));
    numbered_labels(recipe).chain(named).collect()
}

/// Gives each row the label of its commit, if that `exists`.
pub fn label_rows(recipe: &Recipe, rows: &mut [Row], exists: impl Fn(&str, Id) -> bool) {
    let labels = numbered_labels(recipe).filter(|(name, id)| exists(name, *id));
    let labels: HashMap<_, _> =
        labels.map(|(name, id)| (id, short_tag(&name).to_owned())).collect();
    rows.iter_mut().for_each(|row| row.tag = row.commit.and_then(|id| labels.get(&id).cloned()));
}

impl Series {
    /// The step whose commit has this label, written in full or in part.
    pub fn labelled_step(&self, label: &str) -> Option<usize> {
        let prefix = prefix_of(&self.recipe);
        let (_, id) =
            numbered_labels(&self.recipe).find(|(name, _)| is_form_of(label, &prefix, name))?;
        self.recipe.steps[..self.applied].iter().position(|step| step.commit == Some(id))
    }

    pub fn is_base_label(&self, label: &str) -> bool {
        let prefix = prefix_of(&self.recipe);
        is_form_of(label, &prefix, &format!("{prefix}base"))
    }
}

fn is_form_of(label: &str, prefix: &str, name: &str) -> bool {
    [name, short_tag(name), &name[prefix.len()..]].contains(&label)
}

impl Stack<'_> {
    /// The recipes that `recipe` labels point at.
    pub(super) fn labelled_recipes(&self) -> impl Iterator<Item = Id> {
        let is_recipe = |name: &str| name.ends_with("/recipe") && name.matches('/').count() == 5;
        self.refs_under(LABELS).filter(move |(name, _)| is_recipe(name)).map(|(_, id)| id)
    }

    fn labelled(&self, prefix: &str) -> Result<Option<SeriesVersion>> {
        self.refs.get(&format!("{prefix}recipe")).map_or(Ok(None), |id| self.recipe(*id))
    }

    pub(super) fn has_ref(&self, name: &str, id: Id) -> bool {
        self.refs.get(name) == Some(&id)
    }

    /// The series' labels and Seal5's tags, as far as they exist and point at this series.
    pub fn tags_of(&self, series: &Series) -> Vec<String> {
        let mut tags = labels(series.id, &series.recipe);
        tags.extend(series.recipe.seal5_tags.clone());
        tags.into_iter()
            .filter(|(name, id)| self.has_ref(name, *id))
            .map(|(name, _)| name)
            .collect()
    }

    /// The tags with this prefix that we made, and Seal5's tags of the same series.
    fn our_labels(&self, prefix: &str) -> Result<Refs> {
        let mut ours = Refs::new();
        if let Some(version) = self.labelled(prefix)? {
            ours = labels(version.id, &version.recipe);
            ours.extend(version.recipe.seal5_tags.clone());
            ours.retain(|name, id| self.has_ref(name, *id));
        }
        // A fetch leaves labels behind when patches were removed or renumbered elsewhere.
        for (name, id) in self.refs_under(prefix) {
            if !ours.contains_key(name)
                && let Some((_, patch)) = name[prefix.len()..].split_once('-')
                && let Some(commit) = self.repo.find_commit(id)?
                && Trailers::of(&commit.message).is_some_and(|trailers| {
                    trailers.patch.as_str() == patch
                        && tag_prefix(&trailers.series, trailers.llvm) == prefix
                })
            {
                ours.insert(name.to_owned(), id);
            }
        }
        Ok(ours)
    }

    /// The tags of this recipe's Seal5 flow that we made. Their names have no version in them, so
    /// they move from whichever series has them.
    fn our_seal5_tags(&self, recipe: &Recipe, branch: &Branch) -> Result<Refs> {
        let Some(flow) = &recipe.request.seal5 else { return Ok(Refs::new()) };
        let (prefix, mut ours) = (format!("refs/tags/seal5-{}-", flow.name), Refs::new());
        for (id, _) in self.all_recipes(branch)? {
            let other = self.recipe(id).ok().flatten();
            let tags = other.iter().flat_map(|other| other.recipe.seal5_tags.clone());
            ours.extend(
                tags.filter(|(name, id)| name.starts_with(&prefix) && self.has_ref(name, *id)),
            );
        }
        Ok(ours)
    }

    /// `seal5 init` makes the base tag itself, and then it is not ours to move or delete.
    pub(super) fn leave_foreign_base_tag(
        &self,
        recipe: &mut Recipe,
        branch: &Branch,
    ) -> Result<()> {
        if let Some(name) = recipe.seal5_tags.keys().find(|name| name.ends_with("-base")).cloned()
            && let Some(&id) = self.refs.get(&name)
            && !self.our_seal5_tags(recipe, branch)?.contains_key(&name)
        {
            recipe.seal5_tags.remove(&name);
            let (tag, base) = (short_tag(&name).to_owned(), recipe.base);
            self.warn((id != base).then_some(Notice::ForeignBaseTag { tag, base }));
        }
        Ok(())
    }

    /// Whether the labels of `holder` may be replaced: no other branch has a better claim on them.
    /// `successor` is this branch's series, if the new labels are for a new version of it.
    fn may_take_labels(
        &self,
        holder: &SeriesVersion,
        branch: &Branch,
        successor: Option<Id>,
    ) -> Result<bool> {
        let Some(id) = holder.id else { return Ok(true) };
        if self.is_used_elsewhere(id, branch)? {
            return Ok(false);
        }
        if branch.record.recipe() == Some(id)
            || successor == Some(id)
            || !holder.recipe.has_commits()
        {
            return Ok(true);
        }
        let remote = self.remote_branches().filter(|(name, _)| !self.is_remote_of(name, branch));
        let tips: Vec<_> =
            self.other_heads(branch)?.into_iter().chain(remote.map(|(_, id)| id)).collect();
        Ok(!self.repo.is_reachable(holder.recipe.tip, &tips)?)
    }

    /// The commits of the other local branches and worktrees.
    pub(super) fn other_heads(&self, branch: &Branch) -> Result<Vec<Id>> {
        let worktrees = self.other_worktrees()?.iter().map(|(_, head)| head.commit);
        Ok(self.other_branches(branch).iter().map(|head| head.commit).chain(worktrees).collect())
    }

    /// Has `transaction` replace the labels of `old` by those of `new`. A series on another LLVM
    /// version keeps its labels. Returns the recipes that lose theirs.
    pub(super) fn move_labels(
        &self,
        transaction: &mut Transaction,
        branch: &Branch,
        old: Option<&Series>,
        new: Option<(Id, &Recipe)>,
    ) -> Result<Vec<Id>> {
        let (mut wanted, mut ours, mut displaced) = (Refs::new(), Refs::new(), Vec::new());
        let mut take = |prefix: &str, successor| {
            let holder = self.labelled(prefix)?;
            let is_free = match &holder {
                Some(holder) if holder.id != new.map(|(id, _)| id) => {
                    self.may_take_labels(holder, branch, successor)?
                }
                _ => true,
            };
            if is_free {
                ours.extend(self.our_labels(prefix)?);
                displaced.extend(holder.and_then(|holder| holder.id));
            }
            Ok::<_, Error>(is_free)
        };
        if let Some(old) = old.map(|series| &series.recipe)
            && new.is_none_or(|(_, new)| new.llvm == old.llvm && new.name != old.name)
        {
            take(&prefix_of(old), None)?;
        }
        if let Some((id, recipe)) = new {
            if take(&prefix_of(recipe), old.and_then(|old| old.id))? {
                wanted = labels(Some(id), recipe);
                wanted.extend(recipe.seal5_tags.clone());
                ours.extend(self.our_seal5_tags(recipe, branch)?);
            } else if old.and_then(|old| old.id) != Some(id) {
                self.warn([Notice::TagsInUse(short_tag(&prefix_of(recipe)).to_owned())]);
            }
        }

        let mut problems = Vec::new();
        for name in wanted.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
            let next = wanted.get(name).copied();
            if self.refs.get(name).is_some_and(|now| Some(*now) != next) && !ours.contains_key(name)
            {
                let tag = short_tag(name);
                let problem = Problem::new(format!(
                    "the tag {tag} already exists, and seal5-patch did not create it"
                ));
                problems.push(problem.hint(format!(
                    "give the series another name with --name, or delete the tag with `git tag \
                     -d {tag}`"
                )));
            } else {
                self.set_ref(transaction, name, next);
            }
        }
        Error::check(Kind::Refused, problems).map(|()| displaced)
    }

    /// Has `transaction` keep or make the tag of a recipe that the branch is leaving, if anything
    /// else still needs it, and else delete that tag. `new` is the branch's next recipe.
    pub(super) fn keep_or_delete_recipe_tag(
        &self,
        transaction: &mut Transaction,
        branch: &Branch,
        id: Id,
        new: Option<&Recipe>,
    ) -> Result<()> {
        let Some(SeriesVersion { recipe, .. }) =
            self.recipe(id)?.filter(|it| it.recipe.has_commits())
        else {
            return Ok(());
        };
        let label = format!("{}recipe", prefix_of(&recipe));
        let labelled =
            transaction.after.refs.get(&label).copied().unwrap_or(self.refs.get(&label).copied());
        let staying: BTreeSet<_> =
            new.iter().flat_map(|new| new.commits()).map(|(_, id)| id).collect();
        let first_lost = recipe.commits().map(|(_, id)| id).find(|id| !staying.contains(id));

        let mut tips = self.other_heads(branch)?;
        tips.extend(self.remote_branches().map(|(_, id)| id));
        let is_users = |name: &str| !is_our_tag(name) && !is_release_tag(name);
        tips.extend(
            self.refs_under("refs/tags/").filter(|(name, _)| is_users(name)).map(|(_, id)| id),
        );
        let is_needed = labelled == Some(id)
            || self.is_used_elsewhere(id, branch)?
            || self.repo.is_reachable(first_lost.unwrap_or(recipe.tip), &tips)?;
        self.set_ref(transaction, &recipe_tag(id, &recipe), is_needed.then_some(id));
        Ok(())
    }
}

/// Whether upstream made this tag.
pub fn is_release_tag(name: &str) -> bool {
    name.starts_with("refs/tags/llvmorg-")
}
