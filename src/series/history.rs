//! Finds out from the commits which series is applied, how much of it, and what stands on top.

use std::collections::{HashMap, HashSet};

use super::{
    Header, Name, Request, Session, message::Trailers, port::Prior, recipe::Recipe, tags::namespace,
};
use crate::{
    error::{Error, Problem, Result},
    git::{Commit, Id},
};

/// How far below HEAD to look for a series when no recipe says where one could be.
const HORIZON: usize = 1000;

pub struct Series {
    pub recipe: Recipe,
    /// How many of the recipe's steps history holds; fewer than all after a `git reset`.
    pub held: usize,
    /// The user's own commits on top, oldest first.
    pub own: Vec<Id>,
}

impl Series {
    /// The request that gives what is applied.
    pub fn request(&self) -> Request {
        self.recipe.request_up_to(self.held)
    }

    pub fn is_whole(&self) -> bool {
        self.held == self.recipe.steps.len()
    }
}

/// The commits of a series that the user has amended, reordered or moved with git.
pub struct Edits {
    pub base: Id,
    /// Oldest first, each with the name of the step that it was.
    pub commits: Vec<(Id, Option<Name>)>,
}

pub enum Standing {
    Bare,
    Applied(Series),
    Edited(Series, Edits),
}

impl Standing {
    /// The series, unless rebuilding it would overwrite the user's edits.
    pub fn unedited(self) -> Result<Option<Series>> {
        match self {
            Self::Bare => Ok(None),
            Self::Applied(series) => Ok(Some(series)),
            Self::Edited(series, edits) => {
                let first = edits.changed(&series.recipe).next().unwrap_or_default();
                let message =
                    format!("the series was amended or reordered with git, from {first} on");
                Err(Problem::new(message)
                    .hint("keep your edits with `seal5-patch refresh`")
                    .refused())
            }
        }
    }
}

impl Edits {
    /// The commits that are not the recipe's, by name.
    pub fn changed(&self, recipe: &Recipe) -> impl Iterator<Item = String> {
        let known: HashSet<_> = recipe.commits().map(|(_, id)| id).collect();
        let changed = self.commits.iter().filter(move |(id, _)| !known.contains(id));
        changed.map(|(id, name)| name.as_ref().map_or(id.short(), ToString::to_string))
    }
}

impl Session<'_> {
    pub(super) fn standing(&self) -> Result<Standing> {
        self.standing_at(self.head.commit)
    }

    /// `from` and its first parents, as far as the repository has them.
    fn ancestors(&self, from: Option<Id>) -> impl Iterator<Item = Result<(Id, Commit)>> {
        let mut next = from;
        std::iter::from_fn(move || {
            let id = next.take()?;
            let commit = self.repo.find_commit(id).transpose()?;
            next = commit.as_ref().ok().and_then(|commit| commit.parents.first().copied());
            Some(commit.map(|commit| (id, commit)))
        })
    }

    /// The first-parent commits from `head` down to `base`, newest first. If `base` is not on
    /// the way, the walk ends at the horizon.
    pub(super) fn commits_above(&self, base: Id, head: Id) -> Result<Vec<Id>> {
        let (mut commits, floor) = (Vec::new(), self.repo.commit(base)?.committer.time().0);
        for ancestor in self.ancestors(Some(head)) {
            let (id, commit) = ancestor?;
            if id == base || commits.len() >= HORIZON && commit.committer.time().0 < floor {
                break;
            }
            commits.push(id);
        }
        Ok(commits)
    }

    pub(super) fn standing_at(&self, head: Id) -> Result<Standing> {
        let (mut tips, mut oldest) = (HashMap::<_, Vec<_>>::new(), i64::MAX);
        for (namespace, id) in self.namespaces() {
            if let Some(record) = self.repo.find_commit(id)? {
                oldest = oldest.min(record.committer.time().0);
                record.parents.iter().for_each(|tip| tips.entry(*tip).or_default().push(namespace));
            }
        }
        let mut own = Vec::new();
        for ancestor in self.ancestors(Some(head)) {
            let (id, commit) = ancestor?;
            let trailers = Trailers::of(&commit);
            let claimed = trailers.as_ref().map(|t| namespace(&t.series, t.llvm));
            for namespace in
                tips.get(&id).into_iter().flatten().filter(|n| Some(**n) != claimed.as_deref())
            {
                // A series that needed no commit is applied wherever its base is.
                if let Some((_, recipe)) = self.recipe_in(namespace)?.filter(|(_, r)| r.base == id)
                {
                    own.reverse();
                    return Ok(Standing::Applied(Series { held: recipe.steps.len(), recipe, own }));
                }
            }
            if let Some(namespace) = claimed {
                let Some((_, recipe)) = self.recipe_in(&namespace)? else {
                    return Err(self.no_recipe(&namespace, id, "is missing"));
                };
                own.reverse();
                return self.compare(recipe, id, own);
            }
            if let Some(standing) = self.reworded_first(id, &own)? {
                return Ok(standing);
            }
            if own.len() >= HORIZON && commit.committer.time().0 < oldest {
                break;
            }
            own.push(id);
        }
        Ok(Standing::Bare)
    }

    /// A series whose only commit left stands on `base` with a new message, and so no trailers.
    fn reworded_first(&self, base: Id, above: &[Id]) -> Result<Option<Standing>> {
        for (namespace, _) in self.namespaces().filter(|_| !above.is_empty()) {
            if self.refs.get(&format!("{namespace}base")) == Some(&base)
                && let Some((_, recipe)) = self.recipe_in(namespace)?
                && let edited @ Standing::Edited(..) =
                    self.compare(recipe, base, above.iter().rev().copied().collect())?
            {
                return Ok(Some(edited));
            }
        }
        Ok(None)
    }

    /// `top` is the newest commit with our trailers, or the base.
    fn compare(&self, recipe: Recipe, top: Id, mut own: Vec<Id>) -> Result<Standing> {
        let positions: HashMap<Id, usize> =
            recipe.commits().map(|(_, id)| id).zip(1..).chain([(recipe.base, 0)]).collect();
        let (mut rewritten, mut intact) = (Vec::new(), None);
        let mut lowest = 0;
        for ancestor in self.ancestors(Some(top)) {
            let (id, commit) = ancestor?;
            intact = positions.get(&id).copied();
            if intact.is_some() || rewritten.len() > lowest + HORIZON {
                break;
            }
            let trailers = Trailers::of(&commit);
            if trailers.is_some() {
                if commit.committer.is_tool() {
                    return Err(self.no_recipe(&recipe.namespace(), top, "is stale"));
                }
                lowest = rewritten.len() + 1;
            }
            rewritten.push((id, trailers.map(|trailers| trailers.patch)));
        }
        // Below the lowest commit of ours, others belong to the series only if more of it follows.
        let mut base = recipe.base;
        if intact.unwrap_or(0) == 0 && lowest > 0 {
            rewritten.truncate(lowest);
            let first = rewritten.last().map(|(id, _)| self.repo.commit(*id)).transpose()?;
            base = first.and_then(|commit| commit.parents.first().copied()).unwrap_or(base);
        }
        let intact = intact.unwrap_or(0);
        let mut commits: Vec<_> =
            recipe.commits().take(intact).map(|(step, id)| (id, Some(step.name.clone()))).collect();
        commits.extend(rewritten.into_iter().rev());

        // `commit --amend -m` drops the trailers, but keeps the author and the date.
        if let Some((step, was)) =
            recipe.commits().nth(commits.len()).filter(|_| commits.len() == intact)
            && let Some(&first) = own.first()
            && self.is_reworded(was, first)?
        {
            commits.push((own.remove(0), Some(step.name.clone())));
        }

        let held = match recipe.commits().nth(intact) {
            Some((_, next)) => {
                recipe.steps.iter().take_while(|step| step.commit != Some(next)).count()
            }
            None => recipe.steps.len(),
        };
        let series = Series { recipe, held, own };
        Ok(if commits.len() == intact {
            Standing::Applied(series)
        } else {
            Standing::Edited(series, Edits { base, commits })
        })
    }

    /// Whether `now` is `was` under another message. A `git am` of the same patch file has its
    /// author, date and lines too, but also its message.
    fn is_reworded(&self, was: Id, now: Id) -> Result<bool> {
        let (Some(old), new) = (self.repo.find_commit(was)?, self.repo.commit(now)?) else {
            return Ok(false);
        };
        if old.author != new.author || Header::of(&old) == Header::of(&new) {
            return Ok(false);
        }
        let lines = |id| Prior::of(self.repo, id)?.balance(self.repo);
        let (old, new) = (lines(was)?, lines(now)?);
        Ok(old.keys().any(|line| new.contains_key(line)))
    }

    fn no_recipe(&self, namespace: &str, top: Id, state: &str) -> Error {
        let tag = format!("{}recipe", namespace.trim_start_matches("refs/tags/"));
        let mut hint =
            format!("fetch it: git fetch {} '+{namespace}*:{namespace}*'", self.repo.remote());
        if let Some(id) = self.logged_recipe(&format!("{namespace}recipe"), top) {
            hint +=
                &format!("\nor bring back the one that this worktree made: git tag -f {tag} {id}");
        }
        Problem::new(format!("history holds a series, but its recipe {tag} {state}"))
            .hint(hint)
            .refused()
    }

    /// A recipe for the series that ends in `tip`, from the undo log.
    fn logged_recipe(&self, tag: &str, tip: Id) -> Option<Id> {
        let entries = self.repo.log_entries(HORIZON).ok()?;
        let states = entries.iter().flat_map(|entry| [&entry.after, &entry.before]);
        let mut recipes = states.filter_map(|state| *state.refs.get(tag)?);
        recipes.find(|id| self.repo.commit(*id).is_ok_and(|record| record.parents == [tip]))
    }
}
