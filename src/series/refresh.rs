//! `refresh`: reads history back into the request, and the request back into the manifest.

use std::path::PathBuf;

use super::{
    Name, Report, Request, Session,
    build::{Order, build},
    history::{Edits, Series, Standing},
    message::Trailers,
    operands::{Passage, Side},
    reading::Reading,
    recipe::Recipe,
    session::MANIFEST,
};
use crate::{
    error::{Error, Kind, Problem, Result},
    git::Commit,
    inputs::{self, Options},
    tree::Id,
};

/// Which of the user's commits become patches.
pub enum Adopt {
    None,
    /// Those on top of the series.
    Own,
    /// All since this revision.
    Since(String),
}

impl Session<'_> {
    pub fn refresh(
        &self,
        adopt: &Adopt,
        manifest: Option<PathBuf>,
        name: Option<Name>,
    ) -> Result<Report> {
        self.check_idle()?;
        let standing = match adopt {
            // Adopting is the way on when a recipe is lost for good.
            Adopt::Since(_) => self.standing().unwrap_or(Standing::Bare),
            _ => self.standing()?,
        };
        let (series, edits) = match standing {
            Standing::Bare => (None, None),
            Standing::Applied(series) => (Some(series), None),
            Standing::Edited(series, edits) => (Some(series), Some(edits)),
        };
        let (Edits { base, commits }, own) = match (adopt, &series) {
            (Adopt::Since(rev), _) => (self.fork_since(rev, series.as_ref())?, Vec::new()),
            (_, Some(series)) => split(series, edits, matches!(adopt, Adopt::Own)),
            (_, None) => return Err(self.no_series()),
        };
        let llvm = crate::llvm::detect_version(&self.repo.view(self.repo.commit(base)?.tree))?;
        let old = series.as_ref().map(|series| &series.recipe);
        let name = name.or(old.map(|old| old.name.clone())).unwrap_or_default();
        let blank = Recipe {
            name,
            llvm,
            base,
            tip: base,
            request: Request::default(),
            steps: Vec::new(),
            seal5_tags: <_>::default(),
        };

        let wanted = (!matches!(adopt, Adopt::None)).then(|| MANIFEST.into());
        let manifest = manifest.or(self.known_manifest()?).or(wanted);
        let mut reading =
            Reading::new(self.repo, old.unwrap_or(&blank), blank.clone(), manifest.is_some())?;
        commits.iter().try_for_each(|(id, name)| reading.read(*id, name.as_ref()))?;
        let (read, warnings) = reading.finish();
        self.warn(warnings);
        let order = Order::new(read.name.clone(), read.request.clone(), base).after(&read, &own);
        let mut built = build(self.repo, &order)?.complete().map_err(|error| {
            error.hint(
                "nothing was changed; with `git rebase -i`, put the operands' commits first again",
            )
        })?;

        old.map_or(Ok(()), |old| check_meanings(old, &built.recipe))?;
        if manifest.is_none()
            && built.recipe.request.patches.iter().any(|patch| patch.revision.is_some())
        {
            let problem = Problem::new(
                "no manifest is known here, so only the recipe holds the changed patches",
            );
            self.warn([problem.hint("name one with -m to have its files written")]);
        }
        let mut files = Vec::new();
        if let Some(path) = &manifest {
            let (before, recipe) = (&old.unwrap_or(&blank).request, built.recipe.clone());
            let written = inputs::write_back(
                path,
                &recipe.name,
                before,
                &recipe.request,
                &Options::new(llvm),
            )?;
            self.warn(written.warnings);
            files = written.files;
            let order =
                Order::new(recipe.name.clone(), written.request, base).after(&recipe, &built.own);
            let again = build(self.repo, &order)?.complete()?;
            self.warn(std::mem::replace(&mut built, again).warnings);
        }
        let (mut transaction, mut report) = self.plan(&self.head, old, built)?;
        for (path, data) in files {
            transaction.write_document(self.repo, &path, data)?;
        }
        report.written =
            transaction.after.documents.keys().map(|path| path.display().to_string()).collect();
        report.changed |= !report.written.is_empty();
        self.commit_plan((transaction, report), manifest.as_deref())
    }

    /// The user's commits since `rev`, in one line. What their merges changed, and any commit that
    /// fits nowhere in that line, becomes a last commit, so the files end up as they are at HEAD.
    fn fork_since(&self, rev: &str, series: Option<&Series>) -> Result<Edits> {
        let repo = self.repo;
        let Some((base, listed)) = repo.fork(repo.resolve(rev)?, self.head.commit)? else {
            let problem = Problem::new(format!("`{rev}` and HEAD share no history"));
            return Err(problem.hint("name the LLVM commit that your commits stand on").refused());
        };
        if series.is_some_and(|series| {
            series.own.contains(&base) || series.recipe.commits().any(|(_, id)| id == base)
        }) {
            let problem =
                Problem::new(format!("`{rev}` is a commit of the series, or one on top of it"));
            return Err(problem
                .hint("without --base, `refresh --adopt` takes your commits on top")
                .bad_input());
        }
        let (mut commits, mut tip) = (Vec::new(), base);
        for id in listed {
            let commit = repo.commit(id)?;
            let name = Trailers::of(&commit).map(|trailers| trailers.patch);
            let Some(&parent) = commit.parents.first() else { continue };
            let merged = repo.merge(
                repo.commit(parent)?.tree,
                repo.commit(tip)?.tree,
                commit.tree,
                ["", ""],
            )?;
            if merged.conflicts.is_empty() {
                tip =
                    repo.add_commit(&Commit { tree: merged.tree, parents: vec![tip], ..commit })?;
                commits.push((tip, name));
            } else {
                let subject = commit.subject();
                self.warn([Problem::new(format!(
                    "{} \"{subject}\" fits only with a merge, so the last patch holds its change",
                    id.short()
                ))]);
            }
        }
        let head = repo.commit(self.head.commit)?;
        if head.tree != repo.commit(tip)?.tree {
            let rest = Commit::by_tool(
                head.tree,
                vec![tip],
                head.committer.time(),
                "Changes made in merges\n".into(),
            );
            commits.push((repo.add_commit(&rest)?, None));
        }
        Ok(Edits { base, commits })
    }
}

/// Git may have moved the series to a base on which a type means something else.
fn check_meanings(old: &Recipe, new: &Recipe) -> Result<()> {
    let changed = old.steps.iter().filter_map(|was| {
        let ty = was.operand()?;
        let now = new.steps.iter().find(|step| step.operand() == Some(ty))?;
        let passage = Passage { ty, from: Side::of(old.llvm, was)?, to: Side::of(new.llvm, now)? };
        let hint = format!(
            "go back with `git reset --keep {}`, and move with `seal5-patch rebase`",
            old.tip.short()
        );
        passage.fate().is_failure().then(|| passage.problem().hint(hint))
    });
    Error::check(Kind::Refused, changed.collect())
}

/// The commits that make the series, and those that stay the user's own.
fn split(series: &Series, edits: Option<Edits>, adopt: bool) -> (Edits, Vec<Id>) {
    let mut edits = edits.unwrap_or_else(|| {
        let steps = series.recipe.steps[..series.held].iter();
        let commits = steps.filter_map(|step| Some((step.commit?, Some(step.name.clone()))));
        Edits { base: series.recipe.base, commits: commits.collect() }
    });
    let mut own = series.own.clone();
    if adopt {
        edits.commits.extend(own.drain(..).map(|id| (id, None)));
    }
    (edits, own)
}
