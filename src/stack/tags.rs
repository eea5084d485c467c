//! The tags of a series, and which of them a command may move. They are labels for people, made
//! from the commits, and follow one branch.

use std::collections::{BTreeSet, HashMap};

use super::{Branch, Series, Stack, branch::BranchRecord, old_formats::KEPT};
use crate::{
    error::{Error, Kind, Problem, Result},
    git::{Refs, Transaction},
    model::{Entry, Notice, Recipe, Row, Trailers},
    tree::Id,
};

pub fn short_tag(name: &str) -> &str {
    name.trim_start_matches("refs/tags/")
}

/// The start of the full names of one series' labels on one LLVM version.
fn prefix_of(recipe: &Recipe) -> String {
    format!("refs/tags/seal5/{}/{}/", recipe.name, recipe.llvm)
}

/// The `NN-<patch>` labels.
fn numbered_labels(recipe: &Recipe) -> impl Iterator<Item = (String, Id)> {
    let prefix = prefix_of(recipe);
    (1..)
        .zip(recipe.commits())
        .map(move |(n, (step, id))| (format!("{prefix}{n:02}-{}", step.name), id))
}

fn labels(recipe: &Recipe) -> Refs {
    let ends = [("base", recipe.base), ("recipe", recipe.tip)]
        .map(|(name, id)| (format!("{}{name}", prefix_of(recipe)), id));
    numbered_labels(recipe).chain(ends).chain(recipe.seal5_tags.clone()).collect()
}

/// Gives each row the label of its commit, if that `exists`.
pub fn label_rows(recipe: &Recipe, rows: &mut [Row], exists: impl Fn(&str, Id) -> bool) {
    let labels = numbered_labels(recipe).filter(|(name, id)| exists(name, *id));
    let labels: HashMap<_, _> =
        labels.map(|(name, id)| (id, short_tag(&name).to_owned())).collect();
    let extensions = recipe.request.extensions(recipe.llvm);
    let counts: Vec<_> =
        extensions.map(|it| (Entry::Patch(it.name.patch()), it.instructions.len())).collect();
    for row in rows {
        row.tag = row.commit.and_then(|id| labels.get(&id).cloned());
        row.instructions = counts.iter().find(|it| it.0 == row.entry).map_or(0, |it| it.1);
    }
}

impl Series {
    /// The commit that has this label, written in full or in part, whether or not the tag exists.
    pub fn labelled(&self, label: &str) -> Option<Id> {
        let prefix = prefix_of(&self.recipe);
        let all =
            numbered_labels(&self.recipe).chain([(format!("{prefix}base"), self.recipe.base)]);
        all.into_iter()
            .find(|(name, _)| [name, short_tag(name), &name[prefix.len()..]].contains(&label))
            .map(|it| it.1)
    }
}

impl Stack<'_> {
    pub(super) fn has_ref(&self, name: &str, id: Id) -> bool {
        self.refs.get(name) == Some(&id)
    }

    /// The series' labels and Seal5's tags, as far as they exist and point at this series.
    pub fn tags_of(&self, series: &Series) -> Vec<String> {
        labels(&series.recipe)
            .into_iter()
            .filter(|(name, id)| self.has_ref(name, *id))
            .map(|it| it.0)
            .collect()
    }

    /// The labels that we made for any version of this series on this LLVM.
    fn our_labels(&self, recipe: &Recipe) -> Result<Refs> {
        let (prefix, mut ours) = (prefix_of(recipe), Refs::new());
        for (name, id) in self.refs_under(&prefix) {
            let (label, Some(commit)) = (&name[prefix.len()..], self.repo.find_commit(id)?) else {
                continue;
            };
            let is_its_label = |it: Trailers| {
                label.split_once('-').is_some_and(|(_, patch)| patch == it.patch.as_str())
            };
            if label == "recipe" && commit.committer.is_tool()
                || Trailers::of(&commit.message).is_some_and(is_its_label)
            {
                ours.insert(name.to_owned(), id);
            }
        }
        let base = self.refs.get_key_value(&format!("{prefix}base")).filter(|_| !ours.is_empty());
        ours.extend(base.map(|(name, id)| (name.clone(), *id)));
        Ok(ours)
    }

    /// Whether another branch or worktree has the labels, and still has what they name.
    fn are_labels_taken(&self, recipe: &Recipe, branch: &Branch) -> Result<bool> {
        let Some(&tip) = self.refs.get(&format!("{}recipe", prefix_of(recipe))) else {
            return Ok(false);
        };
        let has_them = |(name, record): &&(String, BranchRecord)| {
            *name != branch.record_ref
                && record.has_labels
                && record.version().is_some_and(|it| it.tip == Some(tip))
        };
        for (name, record) in self.records()?.iter().filter(has_them) {
            let heads = match &record.branch {
                Some(_) => Vec::from_iter(self.owner(name).map(|owner| self.refs[owner])),
                None => self
                    .other_worktrees()?
                    .iter()
                    .filter(|it| it.1.branch.is_none())
                    .map(|it| it.1.commit)
                    .collect(),
            };
            if self.repo.is_reachable(tip, &heads)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those of the flows of `old` and `new`. Seal5's tags have no version in their names, so they
    /// move from whichever series has them.
    fn our_seal5_tags(
        &self,
        branch: &Branch,
        old: Option<&Recipe>,
        new: Option<&Recipe>,
    ) -> Result<Refs> {
        let flows = old.into_iter().chain(new).filter_map(|it| it.request.seal5.as_ref());
        let prefixes: Vec<_> =
            flows.map(|flow| format!("refs/tags/seal5-{}-", flow.name)).collect();
        if prefixes.is_empty() {
            return Ok(Refs::new());
        }
        let records = self.records()?.iter().map(|it| &it.1).chain([&branch.record]);
        let recipes = records.filter_map(|it| self.recipe(it.version()?.recipe?).ok()?);
        let stored = recipes.flat_map(|it| it.seal5_tags.clone());
        let tags = stored.chain(old.into_iter().flat_map(|it| it.seal5_tags.clone()));
        let is_of_flow = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Ok(tags.filter(|(name, id)| is_of_flow(name) && self.has_ref(name, *id)).collect())
    }

    /// `seal5 init` makes the base tag itself, and then it is not ours to move or delete.
    fn leave_foreign_base_tag(&self, recipe: &mut Recipe, ours: &Refs) -> Result<()> {
        let Some(first) = recipe.seal5_tags.first_entry() else { return Ok(()) };
        if let Some(&now) = self.refs.get(first.key())
            && first.key().ends_with("-base")
            && !ours.contains_key(first.key())
        {
            let (name, base) = first.remove_entry();
            if self.repo.peel(now)? != base {
                self.warn([Notice::ForeignBaseTag { tag: short_tag(&name).to_owned(), base }]);
            }
        }
        Ok(())
    }

    /// Has `transaction` replace the labels of `old` by those of `new`. A series on another LLVM
    /// version keeps its labels. Returns whether the branch has labels then.
    pub(super) fn move_labels(
        &self,
        transaction: &mut Transaction,
        branch: &Branch,
        old: Option<&Series>,
        mut new: Option<&mut Recipe>,
    ) -> Result<bool> {
        let old = old.map(|series| &*series.recipe);
        let of_seal5 = self.our_seal5_tags(branch, old, new.as_deref())?;
        if let Some(new) = &mut new {
            self.leave_foreign_base_tag(new, &of_seal5)?;
        }

        let (mut wanted, mut ours) = (Refs::new(), Refs::new());
        if let Some(old) = old
            && new.as_ref().is_none_or(|new| new.llvm == old.llvm && new.name != old.name)
            && !self.are_labels_taken(old, branch)?
        {
            ours = self.our_labels(old)?;
            ours.extend(of_seal5.clone());
        }
        match new {
            Some(new) if !self.are_labels_taken(new, branch)? => {
                wanted = labels(new);
                ours.extend(self.our_labels(new)?.into_iter().chain(of_seal5));
            }
            Some(new) if old.is_none_or(|old| old.tip != new.tip) => {
                self.warn([Notice::TagsInUse(short_tag(&prefix_of(new)).to_owned())]);
            }
            _ => {}
        }

        let mut problems = Vec::new();
        for name in wanted.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
            let (now, next) = (self.refs.get(name).copied(), wanted.get(name).copied());
            if now.is_some() && now != next && !ours.contains_key(name) {
                problems.push(foreign_tag(short_tag(name)));
            }
            if let Some(id) = now
                && name.ends_with("/recipe")
                && let Ok(Some(_)) = self.recipe(id)
            {
                self.set_ref(transaction, &format!("{KEPT}{id}"), Some(id));
            }
            self.set_ref(transaction, name, next);
        }
        Error::check(Kind::Refused, problems).map(|()| !wanted.is_empty())
    }
}

fn foreign_tag(tag: &str) -> Problem {
    let hint = format!(
        "give the series another name with --name, or delete the tag with `git tag -d {tag}`"
    );
    Problem::new(format!("the tag {tag} already exists, and seal5-patch did not create it"))
        .hint(hint)
}
