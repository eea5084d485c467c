//! Finds out from the commits which series is applied, how much of it, and what stands on top.

use std::collections::{HashMap, HashSet};

use super::{
    Header, Name, Request, Session,
    message::Trailers,
    port::Prior,
    recipe::{Recipe, Step},
    tags::namespace,
};
use crate::{
    error::{Error, Problem, Result},
    git::Commit,
    tree::Id,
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
                    return self.overtake(recipe, &own).map(Standing::Applied);
                }
            }
            if let Some(namespace) = claimed {
                match self.recipe_in(&namespace)? {
                    Some((_, recipe)) => {
                        if let Some(standing) = self.compare(recipe, id, &own)? {
                            return Ok(standing);
                        }
                    }
                    None if commit.committer.is_tool() => {
                        return Err(self.no_recipe(&namespace, id, "is missing"));
                    }
                    // Picked from a series that this repository does not have.
                    None => {}
                }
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

    /// A series without commits has nothing to hold it in place, so it moves up over what the user
    /// has pulled since: published commits of other people. `above` is newest first.
    fn overtake(&self, mut recipe: Recipe, above: &[Id]) -> Result<Series> {
        let mut own = Vec::new();
        if let Some(&head) = above.first() {
            let (private, user) =
                (self.repo.private_commits(head, recipe.base)?, self.repo.user_email());
            for &id in above {
                if !private.contains(&id)
                    && Some(self.repo.commit(id)?.committer.identity().1) != user
                {
                    (recipe.base, recipe.tip) = (id, id);
                    break;
                }
                own.push(id);
            }
        }
        own.reverse();
        Ok(Series { held: recipe.steps.len(), recipe, own })
    }

    /// A series on `base` whose commits all have new messages, and so no trailers.
    fn reworded_first(&self, base: Id, above: &[Id]) -> Result<Option<Standing>> {
        for (namespace, _) in self.namespaces().filter(|_| !above.is_empty()) {
            if self.refs.get(&format!("{namespace}base")) == Some(&base)
                && let Some((_, recipe)) = self.recipe_in(namespace)?
                && let edited @ Some(Standing::Edited(..)) = self.compare(recipe, base, above)?
            {
                return Ok(edited);
            }
        }
        Ok(None)
    }

    /// Holds history against a recipe. `top` is the newest commit with its trailers, or its base,
    /// and `above` is newest first. `None` if `top` was only picked from that series.
    fn compare(&self, recipe: Recipe, top: Id, above: &[Id]) -> Result<Option<Standing>> {
        let positions: HashMap<Id, usize> =
            recipe.commits().map(|(_, id)| id).zip(1..).chain([(recipe.base, 0)]).collect();
        let mut line: Vec<(Id, Option<Name>)> = above.iter().map(|id| (*id, None)).collect();
        let (mut intact, mut lowest) = (None, line.len());
        for ancestor in self.ancestors(Some(top)) {
            let (id, commit) = ancestor?;
            intact = positions.get(&id).copied();
            if intact.is_some() || line.len() > lowest + HORIZON {
                break;
            }
            let trailers = Trailers::of(&commit);
            match &trailers {
                Some(other) if namespace(&other.series, other.llvm) != recipe.namespace() => {
                    return Ok(None);
                }
                Some(_) if commit.committer.is_tool() => {
                    return Err(self.no_recipe(&recipe.namespace(), top, "is stale"));
                }
                Some(_) => lowest = line.len(),
                None => {}
            }
            line.push((id, trailers.map(|trailers| trailers.patch)));
        }
        line.reverse();
        let on_old_base = intact.is_some();
        let intact = intact.unwrap_or(0);
        let gone = self.name_reworded(&recipe, intact, &mut line)?;

        let end = line.iter().rposition(|(_, name)| name.is_some()).map_or(0, |last| last + 1);
        let own = line.split_off(end).into_iter().map(|(id, _)| id).collect();
        let held = match recipe.commits().nth(intact) {
            Some((_, next)) => {
                recipe.steps.iter().take_while(|step| step.commit != Some(next)).count()
            }
            None => recipe.steps.len(),
        };
        if line.is_empty() {
            return Ok(Some(Standing::Applied(Series { recipe, held, own })));
        }

        let mut base = recipe.base;
        if intact == 0 {
            // Below our lowest commit, only the user's unpublished ones are part of the series.
            let private =
                if on_old_base { self.repo.private_commits(top, base)? } else { Vec::new() };
            let start = line.iter().position(|(id, name)| name.is_some() || private.contains(id));
            line.drain(..start.unwrap_or(0));
            base = self.repo.commit(line[0].0)?.parents.first().copied().unwrap_or(base);
            let version =
                crate::llvm::detect_version(&self.repo.view(self.repo.commit(base)?.tree));
            if version != Ok(recipe.llvm) && gone.iter().any(|step| step.operand().is_none()) {
                return Ok(None);
            }
        }
        let kept = recipe.commits().take(intact).map(|(step, id)| (id, Some(step.name.clone())));
        let commits = kept.chain(line).collect();
        Ok(Some(Standing::Edited(Series { recipe, held, own }, Edits { base, commits })))
    }

    /// A new message drops the trailers. Names such commits in `line`, and gives the steps past
    /// the first `intact` that it still lacks.
    fn name_reworded<'r>(
        &self,
        recipe: &'r Recipe,
        intact: usize,
        line: &mut [(Id, Option<Name>)],
    ) -> Result<Vec<&'r Step>> {
        let named: HashSet<_> = line.iter().filter_map(|(_, name)| name.clone()).collect();
        let mut gone = Vec::new();
        for (step, was) in
            recipe.commits().skip(intact).filter(|(step, _)| !named.contains(&step.name))
        {
            let mut found = false;
            for (id, name) in line.iter_mut().filter(|(_, name)| name.is_none()) {
                found = self.is_reworded(was, *id)?;
                if found {
                    *name = Some(step.name.clone());
                    break;
                }
            }
            gone.extend((!found).then_some(step));
        }
        Ok(gone)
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
        Ok(2 * old.keys().filter(|line| new.contains_key(*line)).count() >= old.len().max(1))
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
