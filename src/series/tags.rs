//! The tags of a series, and which of them a command may move.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Name, Session,
    history::Standing,
    message::Trailers,
    recipe::{Recipe, Step},
};
use crate::{
    error::{Error, Kind, Problem, Result},
    git::{Refs, Repo, Signature, Transaction},
    model::Version,
    tree::Id,
};

/// The start of the full names of one series' tags on one LLVM version.
pub fn namespace(series: &Name, llvm: Version) -> String {
    format!("refs/tags/seal5/{series}/{llvm}/")
}

impl Recipe {
    pub fn namespace(&self) -> String {
        namespace(&self.name, self.llvm)
    }

    /// The `NN-<patch>` tags.
    pub fn numbered_tags(&self) -> impl Iterator<Item = (String, Id)> {
        let namespace = self.namespace();
        let tag = move |(n, (step, id)): (usize, (&Step, Id))| {
            (format!("{namespace}{n:02}-{}", step.name), id)
        };
        (1..).zip(self.commits()).map(tag)
    }

    /// Every tag but the recipe's own.
    pub fn tags(&self) -> Refs {
        let base = (format!("{}base", self.namespace()), self.base);
        self.numbered_tags().chain([base]).chain(self.seal5_tags.clone()).collect()
    }

    /// The tags from which Seal5's later steps go on. `stage_tips` has the last commit of each
    /// stage that has any.
    pub fn make_seal5_tags(&self, repo: &Repo, stage_tips: &BTreeMap<u8, Id>) -> Result<Refs> {
        let Some(flow) = &self.request.seal5 else { return Ok(Refs::new()) };
        let time = repo.commit(self.base)?.committer.time();
        let tagger = Signature::new(&flow.author.name, &flow.author.email, time);
        let mut tags = Refs::new();
        if flow.tags_base {
            tags.insert(format!("refs/tags/seal5-{}-base", flow.name), self.base);
        }
        for &stage in &flow.stages {
            let commit = stage_tips.range(..=stage).next_back().map_or(self.base, |(_, id)| *id);
            let name = format!("seal5-{}-stage{stage}", flow.name);
            let tag =
                repo.add_tag(&name, commit, &tagger, &format!("Patches up to stage {stage}"))?;
            tags.insert(format!("refs/tags/{name}"), tag);
        }
        Ok(tags)
    }
}

impl Session<'_> {
    /// The recipe that a namespace holds, with its id.
    pub(super) fn recipe_in(&self, namespace: &str) -> Result<Option<(Id, Recipe)>> {
        let Some(&id) = self.refs.get(&format!("{namespace}recipe")) else { return Ok(None) };
        Ok(Recipe::read(self.repo, id)?.map(|recipe| (id, recipe)))
    }

    pub(super) fn namespaces(&self) -> impl Iterator<Item = (&str, Id)> {
        self.refs.iter().filter_map(|(name, id)| {
            let namespace = name.strip_suffix("recipe").filter(|start| start.ends_with('/'))?;
            (namespace.starts_with("refs/tags/seal5/") && namespace.matches('/').count() == 5)
                .then_some((namespace, *id))
        })
    }

    /// The tags that we made for the series in a namespace.
    fn our_tags(&self, namespace: &str) -> Result<Refs> {
        let mut listed = Refs::new();
        if let Some((id, recipe)) = self.recipe_in(namespace)? {
            listed = recipe.tags();
            listed.insert(format!("{namespace}recipe"), id);
        }
        let mut ours = Refs::new();
        for (name, &id) in &self.refs {
            // A fetch leaves such tags behind when patches were dropped or renumbered elsewhere.
            let left_over = || {
                let Some((_, patch)) =
                    name.strip_prefix(namespace).and_then(|tag| tag.split_once('-'))
                else {
                    return Ok(false);
                };
                let trailers = self.repo.find_commit(id)?.as_ref().and_then(Trailers::of);
                Ok::<_, Error>(trailers.is_some_and(|t| {
                    t.patch.as_str() == patch && self::namespace(&t.series, t.llvm) == namespace
                }))
            };
            if listed.get(name) == Some(&id) || left_over()? {
                ours.insert(name.clone(), id);
            }
        }
        Ok(ours)
    }

    /// The tags of this recipe's Seal5 flow that we made. Their names hold no version, so they
    /// move from whichever series has them.
    fn our_seal5_tags(&self, recipe: &Recipe) -> Result<Refs> {
        let Some(flow) = &recipe.request.seal5 else { return Ok(Refs::new()) };
        let (start, mut ours) = (format!("refs/tags/seal5-{}-", flow.name), Refs::new());
        for (namespace, _) in self.namespaces() {
            let tags =
                self.recipe_in(namespace)?.into_iter().flat_map(|(_, other)| other.seal5_tags);
            ours.extend(
                tags.filter(|(name, id)| {
                    name.starts_with(&start) && self.refs.get(name) == Some(id)
                }),
            );
        }
        Ok(ours)
    }

    /// `seal5 init` makes the base tag itself, and then it is not ours to move or delete.
    pub(super) fn leave_foreign_base_tag(&self, recipe: &mut Recipe) -> Result<()> {
        let Some(name) = recipe.seal5_tags.keys().find(|name| name.ends_with("-base")).cloned()
        else {
            return Ok(());
        };
        let Some(&id) = self.refs.get(&name) else { return Ok(()) };
        if !self.our_seal5_tags(recipe)?.contains_key(&name) {
            recipe.seal5_tags.remove(&name);
            if id != recipe.base {
                let tag = name.trim_start_matches("refs/tags/");
                let problem = Problem::new(format!(
                    "the tag {tag} is not ours, and is not at the series' base"
                ));
                self.warn([problem.hint(format!(
                    "if Seal5 should start there: git tag -f {tag} {}",
                    recipe.base.short()
                ))]);
            }
        }
        Ok(())
    }

    /// Has `transaction` replace the tags of `old` by those of `new`. A series on another LLVM
    /// version keeps its tags, and so does one that another worktree needs under its old name.
    pub(super) fn retag(
        &self,
        transaction: &mut Transaction,
        old: Option<&Recipe>,
        new: Option<&Recipe>,
    ) -> Result<()> {
        let (mut wanted, mut ours) = (Refs::new(), Refs::new());
        if let Some(new) = new {
            wanted = new.tags();
            wanted.insert(format!("{}recipe", new.namespace()), new.write(self.repo)?);
            ours = self.our_tags(&new.namespace())?;
            ours.extend(self.our_seal5_tags(new)?);
        }
        if let Some(old) = old {
            let gives_way = match new {
                Some(new) if new.namespace() == old.namespace() => false,
                Some(new) => new.llvm == old.llvm && !self.others()?.contains_key(&old.namespace()),
                None => true,
            };
            if gives_way {
                ours.extend(self.our_tags(&old.namespace())?);
            }
        }
        let mut problems = Vec::new();
        for name in wanted.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
            let (now, next) = (self.refs.get(name).copied(), wanted.get(name).copied());
            if now.is_some() && now != next && !ours.contains_key(name) {
                let tag = name.trim_start_matches("refs/tags/");
                let hint =
                    format!("give the series another name with --name, or `git tag -d {tag}`");
                problems.push(
                    Problem::new(format!("the tag {tag} exists, and seal5-patch did not make it"))
                        .hint(hint),
                );
            } else if now != next {
                transaction.move_ref(name.clone(), now, next);
            }
        }
        Error::check(Kind::Refused, problems)
    }

    /// The other worktrees' paths, by the namespace that each one's series stands on.
    fn others(&self) -> Result<BTreeMap<String, String>> {
        let mut others = BTreeMap::new();
        for (path, head) in self.repo.other_worktrees()? {
            // A worktree whose series cannot be read has no tags to lose.
            if let Ok(Standing::Applied(series) | Standing::Edited(series, _)) =
                self.standing_at(head)
                && series.recipe.tip != series.recipe.base
            {
                others.insert(series.recipe.namespace(), path);
            }
        }
        Ok(others)
    }

    /// Refuses to move tags on which another worktree's series stands, or to enter their namespace.
    pub(super) fn check_other_worktrees(
        &self,
        transaction: &Transaction,
        entered: Option<String>,
    ) -> Result<()> {
        let moved =
            transaction.moved_refs().filter(|(_, old, _)| old.is_some()).map(|(name, ..)| name);
        let tags: Vec<_> = moved.chain(entered.as_deref()).collect();
        let needed = self
            .others()?
            .into_iter()
            .filter(|(namespace, _)| tags.iter().any(|tag| tag.starts_with(namespace)));
        let problems = needed.map(|(namespace, path)| {
            let tags = namespace.trim_start_matches("refs/tags/");
            Problem::new(format!("the series of the worktree {path} stands on the tags {tags}*"))
                .hint("give this worktree's series its own name: `apply` and `rebase` take --name NAME")
        });
        Error::check(Kind::Refused, problems.collect())
    }
}
