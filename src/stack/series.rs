//! The series that a commit has: its entries, the edits that git has made to them, and what is on
//! top.

use std::{collections::HashSet, rc::Rc};

use super::{
    Branch, Stack,
    find::{History, Line, Node, trace},
    old_formats::is_old,
};
use crate::{
    error::{Problem, Result},
    llvm::{detect_version, paths},
    model::{FOLDER, FORMAT, Facts, Notice, Recipe, Trailers, trailers::is_superseding},
    patching::{Change, Depth, MarkedCommit, code_of, from_commits, linear},
    tree::{Id, RepoPath},
};

/// How many new commits may stand where a reworded commit is expected.
const MAX_NEW_COMMITS: usize = 8;

pub struct Series {
    pub recipe: Rc<Recipe>,
    /// The version from which its patches have their text.
    pub(super) known: Option<Rc<Recipe>>,
    /// Oldest first. One without trailers is a commit of the user's among the entries.
    pub commits: Vec<MarkedCommit>,
    /// The user's commits on top, oldest first and without merges.
    pub own: Vec<Id>,
    /// The name, or else the id, of each commit that needs a `refresh`.
    pub edited: Vec<String>,
    /// The branch has a merge of ours, so it is kept a fast-forward.
    pub is_merged: bool,
    /// It is what a merge commit comes to, and its own commits exist nowhere else yet.
    pub is_implied: bool,
    /// That merge has other lines than the series gives, such as those for another LLVM.
    pub is_stale: bool,
}

impl Series {
    /// One that nobody has edited or merged, with nothing on top.
    pub(super) fn new(recipe: Rc<Recipe>, commits: Vec<MarkedCommit>) -> Self {
        Self {
            recipe,
            known: None,
            commits,
            own: Vec::new(),
            edited: Vec::new(),
            is_merged: false,
            is_implied: false,
            is_stale: false,
        }
    }

    pub fn has_commit(&self, commit: Id) -> bool {
        self.own.contains(&commit) || self.commits.iter().any(|(id, _)| *id == commit)
    }

    /// The version before the user's edits, if that is known.
    pub fn before_edits(&self) -> Option<&Recipe> {
        if self.edited.is_empty() { Some(&self.recipe) } else { self.known.as_deref() }
    }

    /// The last of the commits, once they are in one line.
    pub fn head(&self) -> Id {
        self.own.last().copied().unwrap_or(self.recipe.tip)
    }

    /// Whether it is all in the branch, as this release stores it.
    pub fn is_stored(&self) -> bool {
        !self.is_implied && is_current_format(&self.commits)
    }
}

pub(super) fn is_current_format(commits: &[MarkedCommit]) -> bool {
    !commits.is_empty() && !commits.iter().any(is_old)
}

impl History for Stack<'_> {
    fn node(&self, id: Id) -> Result<Option<Node>> {
        Ok(self.repo.find_commit(id)?.map(|commit| Node {
            trailers: Trailers::of(&commit.message).filter(|_| commit.parents.len() == 1),
            is_built: commit.committer.is_tool(),
            supersedes: commit.parents.len() > 1 && is_superseding(&commit.message),
            parents: commit.parents,
        }))
    }

    fn merge_base(&self, a: Id, b: Id) -> Result<Option<Id>> {
        Ok(self.repo.merge_bases(a, &[b])?.first().copied())
    }

    fn only_in(&self, tip: Id, other: Id) -> Result<Vec<Id>> {
        self.repo.commits_only_in(tip, &[other])
    }

    fn is_squash(&self, id: Id) -> Result<bool> {
        let (repo, commit) = (self.repo, self.repo.commit(id)?);
        let [parent] = commit.parents[..] else { return Ok(false) };
        let (message, facts) = (&commit.message, Facts::of(&commit.message));
        let own_sets = usize::from(Trailers::of(message).is_some());
        if Trailers::all(message).len() > own_sets || !facts.reused.is_empty() {
            return Ok(true);
        }
        let types = format!("{}/seal5/", paths::BACKEND);
        let has_types = |path: &RepoPath| path.as_str().starts_with(&types);
        Ok(repo.folder(commit.tree, FOLDER)? != repo.folder(repo.tree_of(parent)?, FOLDER)?
            || facts.generated().next().is_some()
                && Change::of(repo, id)?.paths(repo)?.iter().any(has_types))
    }

    fn shows_series(&self, id: Id) -> bool {
        let time = |id| self.repo.commit(id).ok().map(|commit| commit.committer.time().0);
        let is_below =
            |tip| time(tip) <= time(id) && self.repo.is_reachable(tip, &[id]) == Ok(true);
        let mut tips =
            self.records().into_iter().flatten().filter_map(|(_, record)| record.version()?.tip);
        self.has_generated_files(id)
            || *self.above_known_tip.borrow_mut().entry(id).or_insert_with(|| tips.any(is_below))
    }
}

impl Stack<'_> {
    /// For a command that only lists the entries.
    pub fn outline(&self, branch: &Branch) -> Result<Option<Series>> {
        self.series_at(branch.head.commit, self.known(branch)?, Depth::Outline)
    }

    pub fn series(&self, branch: &Branch) -> Result<Option<Series>> {
        self.series_at(branch.head.commit, self.known(branch)?, Depth::Whole)
    }

    /// The branch's series, unless rebuilding it would overwrite the user's edits.
    pub fn unedited_series(&self, branch: &Branch) -> Result<Option<Series>> {
        let Some(series) = self.series(branch)? else { return Ok(None) };
        if let Some(first) = series.edited.first() {
            let message =
                format!("the series was amended or reordered with git, starting at {first}");
            let hint =
                "run `seal5-patch refresh` to save those edits in the series, then try again";
            return Err(Problem::new(message).hint(hint).refused());
        }
        let (ours, here) =
            (series.recipe.llvm, detect_version(&self.repo.files(branch.head.commit)?)?);
        if ours.major != here.major {
            let message = format!(
                "a commit on top of the series moves it from LLVM {ours} to {here}, as a squashed \
                 merge would"
            );
            let hint = "take that commit back, and move the series with `seal5-patch merge REV`";
            return Err(Problem::new(message).hint(hint).refused());
        }
        Ok(Some(series))
    }

    pub fn has_series(&self, commit: Id) -> Result<bool> {
        let Line { mut commits, junction, .. } = trace(self, commit)?;
        Ok(junction.is_some() || self.divide(&mut commits, None)?.is_some())
    }

    /// What [`Series::head`] is at this commit, if a build made its series.
    pub fn linear_head(&self, commit: Id) -> Result<Option<Id>> {
        let series = self.series_at(commit, None, Depth::Whole)?;
        Ok(series.filter(|it| !it.is_implied).map(|it| it.head()))
    }

    /// The unedited series, for a command that needs one.
    pub fn required_series(&self, branch: &Branch) -> Result<Series> {
        self.unedited_series(branch)?.ok_or_else(|| self.no_series())
    }

    /// `known` is a version that this clone has made.
    pub(super) fn series_at(
        &self,
        head: Id,
        known: Option<Rc<Recipe>>,
        depth: Depth,
    ) -> Result<Option<Series>> {
        let Line { mut commits, junction, is_merged } = trace(self, head)?;
        if let Some(junction) = junction {
            let Some(series) = self.implied_series(junction, known)? else { return Ok(None) };
            let series = self.with_commits(series, junction.commit, &commits, depth)?;
            return Ok(series.map(|it| Series {
                is_merged: is_merged || it.is_merged,
                is_implied: true,
                ..it
            }));
        }
        let Some(mut own) = self.divide(&mut commits, known.as_deref())? else {
            return self.old_series_without_commits(head, known);
        };
        let base = self.repo.commit(commits[0].0)?.parents[0];
        if self.has_merge(commits.iter().map(|(id, _)| *id))? {
            let all: Vec<_> = commits.iter().map(|(id, _)| *id).chain(own).collect();
            let head = linear(self.repo, base, &all)?.pop().unwrap_or(base);
            let series = self.series_at(head, known, depth)?;
            return Ok(series.map(|series| Series { is_merged, is_implied: true, ..series }));
        }
        let tip = commits[commits.len() - 1].0;
        match depth {
            Depth::Whole => own = linear(self.repo, tip, &own)?,
            Depth::Outline => own.retain(|id| self.has_merge([*id]) == Ok(false)),
        }
        let mut edited = Vec::new();
        for (id, trailers) in &commits {
            if trailers.is_none() || !self.repo.commit(*id)?.committer.is_tool() {
                edited.push(trailers.as_ref().map_or(id.short(), |it| it.patch.to_string()));
            }
        }
        let known = self.old_recipe(&commits, known, &mut edited)?;
        let recipe = match &known {
            Some(known) if known.tip == tip => known.clone(),
            known => Rc::new(self.read(base, &commits, &own, known.as_deref(), depth)?.0),
        };
        Ok(Some(Series { known, own, edited, is_merged, ..Series::new(recipe, commits) }))
    }

    /// The series that a junction implies, with the commits that stand `above` that.
    fn with_commits(
        &self,
        mut series: Series,
        junction: Id,
        above: &[MarkedCommit],
        depth: Depth,
    ) -> Result<Option<Series>> {
        let (before, after) = (code_of(self.repo, series.head())?, code_of(self.repo, junction)?);
        series.is_stale = !Change { before, after }.line_counts(self.repo)?.is_empty();
        let has_entries =
            above.iter().any(|(id, it)| it.is_some() || self.is_squash(*id) == Ok(true));
        let above = linear(self.repo, junction, &Vec::from_iter(above.iter().map(|(id, _)| *id)))?;
        if !has_entries {
            series.own.extend(above);
            return Ok(Some(series));
        }
        let head = linear(self.repo, series.head(), &above)?.pop().unwrap_or(series.head());
        let read = self.series_at(head, Some(series.recipe), depth)?;
        Ok(read.map(|it| Series { is_merged: series.is_merged, is_stale: series.is_stale, ..it }))
    }

    fn has_generated_files(&self, commit: Id) -> bool {
        let has = |path: &str| {
            self.repo.tree_of(commit).and_then(|tree| self.repo.has_folder(tree, path))
        };
        has(FOLDER) == Ok(true) || has(&format!("{}/seal5", paths::BACKEND)) == Ok(true)
    }

    fn has_merge(&self, commits: impl IntoIterator<Item = Id>) -> Result<bool> {
        commits
            .into_iter()
            .try_fold(false, |found, id| Ok(found || self.repo.commit(id)?.parents.len() > 1))
    }

    /// The recipe of these commits, and what reading them has to say.
    pub fn read(
        &self,
        base: Id,
        commits: &[MarkedCommit],
        own: &[Id],
        known: Option<&Recipe>,
        depth: Depth,
    ) -> Result<(Recipe, Vec<Notice>)> {
        let mut all = commits.iter().filter_map(|(_, trailers)| trailers.as_ref());
        if let Some(format) = all.clone().filter_map(|it| it.format).find(|it| *it > FORMAT) {
            let message = format!(
                "the series is stored in format {format}, but this version of seal5-patch only \
                 reads formats up to {FORMAT}"
            );
            return Err(Problem::new(message).hint("update seal5-patch").refused());
        }
        let name = all.next().map(|it| it.series.clone()).unwrap_or_default();
        let blank = Recipe::empty(name, detect_version(&self.repo.files(base)?)?, base);
        let mut known = known.unwrap_or(&blank).clone();
        known.request = known.request.with_variants_for(blank.llvm);
        let commits = self.in_current_format(base, commits, &known)?;
        from_commits(self.repo, blank, &commits, own, &known, depth)
    }

    /// Leaves in `commits` those from the first entry to the last, and returns the ones above.
    fn divide(
        &self,
        commits: &mut Vec<MarkedCommit>,
        known: Option<&Recipe>,
    ) -> Result<Option<Vec<Id>>> {
        let mut names = HashSet::new();
        for (_, trailers) in commits.iter_mut() {
            trailers.take_if(|it| !names.insert(it.patch.clone()));
        }
        known.map_or(Ok(()), |known| self.name_reworded(known, commits))?;
        let first_squash = || {
            let head = commits.last().filter(|(head, _)| self.has_generated_files(*head));
            head.and_then(|_| commits.iter().position(|(id, _)| self.is_squash(*id) == Ok(true)))
        };
        let Some(first) = commits.iter().position(|(_, it)| it.is_some()).or_else(first_squash)
        else {
            return Ok(None);
        };
        commits.drain(..first);
        let mut own = Vec::new();
        while let Some(&(id, None)) = commits.last()
            && !self.is_squash(id)?
        {
            own.push(id);
            commits.pop();
        }
        own.reverse();
        Ok(Some(own))
    }

    /// A new message drops the trailers. Such a commit is recognised if it stands where the missing
    /// one stood, and resembles it.
    fn name_reworded(&self, known: &Recipe, commits: &mut [MarkedCommit]) -> Result<()> {
        let position = |commits: &[MarkedCommit], name| {
            commits.iter().position(|(_, it)| it.as_ref().is_some_and(|it| it.patch == name))
        };
        if commits.iter().any(|(id, _)| *id == known.tip) {
            return Ok(());
        }
        let reach = known.commits().count() + MAX_NEW_COMMITS;
        let above_base = commits.iter().position(|(id, _)| *id == known.base).map(|at| at + 1);
        let near_first =
            commits.iter().position(|(_, it)| it.is_some()).map(|at| at.saturating_sub(reach));
        let Some(mut next) = above_base.or(near_first) else { return Ok(()) };
        for (step, was) in known.commits() {
            if let Some(at) = position(commits, step.name.clone()) {
                next = at + 1;
                continue;
            }
            let Some(original) = self.repo.find_commit(was)? else { continue };
            let gap = commits.iter_mut().enumerate().skip(next).take(reach);
            for (at, (id, trailers)) in gap.take_while(|(_, (_, it))| it.is_none()) {
                if !self.has_merge([*id])?
                    && Change::of(self.repo, was)?
                        .resembles(self.repo, Change::of(self.repo, *id)?)?
                {
                    (*trailers, next) = (Trailers::of(&original.message), at + 1);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The version that the branch had, if `git reset` has since cut off some or all of its commits.
    pub fn cut_off(&self, branch: &Branch, series: Option<&Series>) -> Result<Option<Rc<Recipe>>> {
        let is_longer = |known: &Rc<Recipe>| match series {
            Some(series) => {
                series.recipe.tip != known.tip
                    && known.commits().any(|(_, id)| id == series.recipe.tip)
            }
            None => known.base == branch.head.commit,
        };
        Ok(self.known(branch)?.filter(is_longer))
    }
}
