//! `status`: what history says is applied, and what waits for the user.

use serde::Serialize;

use super::{
    Fate, Row, RowKind, Session, Summary,
    history::Standing,
    message::Trailers,
    recipe::{Outcome, Recipe},
};
use crate::{
    error::Result,
    model::{Version, imm::Meaning},
    tree::{Id, RepoPath},
};

#[derive(Serialize)]
pub struct Status {
    #[serde(skip)]
    pub llvm: Version,
    pub head: Id,
    pub series: Option<Summary>,
    pub patches: Vec<Row>,
    /// The user's own commits on top, oldest first.
    pub commits: Vec<Row>,
    pub tags: Vec<String>,
    /// The commits of the series that were changed with git, and need a `refresh`.
    pub edited: Vec<String>,
    /// What is in progress.
    pub operation: Option<String>,
    /// The command that shares the series.
    pub push: Option<String>,
}

impl Session<'_> {
    /// HEAD, or where it was before a rebase that has stopped.
    pub(super) fn settled_head(&self) -> Result<Id> {
        Ok(self.pending()?.map_or(self.head.commit, |pending| pending.old_head()))
    }

    pub fn status(&self) -> Result<Status> {
        let operation = match self.pending()? {
            Some(pending) => {
                Some(format!("rebase onto {}, stopped at {}", pending.rev(), pending.at))
            }
            None => self.repo.unfinished_git_command()?.map(|command| format!("git {command}")),
        };
        let mut status = Status {
            llvm: self.version()?,
            head: self.head.commit,
            series: None,
            patches: Vec::new(),
            commits: Vec::new(),
            tags: Vec::new(),
            edited: Vec::new(),
            operation,
            push: None,
        };
        let (series, edits) = match self.standing_at(self.settled_head()?)? {
            Standing::Bare => return Ok(status),
            Standing::Applied(series) => (series, None),
            Standing::Edited(series, edits) => (series, Some(edits)),
        };
        let recipe = &series.recipe;
        status.series = Some(recipe.into());
        status.patches = recipe.rows();
        match edits {
            Some(edits) => status.edited = edits.changed(recipe).collect(),
            None => status
                .patches
                .iter_mut()
                .skip(series.held)
                .for_each(|row| row.state = "not applied"),
        }
        for &id in &series.own {
            let row =
                Row::bare(self.repo.commit(id)?.subject(), RowKind::Commit, "kept", Fate::Clean);
            status.commits.push(Row { commit: Some(id), ..row });
        }
        let tags = recipe.tags().into_keys().chain([format!("{}recipe", recipe.namespace())]);
        let tags = tags.filter(|tag| self.refs.contains_key(tag));
        status.tags = tags.map(|tag| tag.trim_start_matches("refs/tags/").to_owned()).collect();
        status.push = Some(self.push_command(recipe));
        Ok(status)
    }

    fn push_command(&self, recipe: &Recipe) -> String {
        let (remote, tags) = (self.repo.remote(), recipe.namespace());
        let branch = self.head.branch.as_deref().map(|name| {
            let name = shlex::try_quote(name).unwrap_or_default();
            format!(" --force-with-lease={name} HEAD")
        });
        let branch = branch.unwrap_or_default();
        let seal5: String = recipe.seal5_tags.keys().map(|tag| format!(" +{tag}")).collect();
        format!("git push --prune {remote}{branch} '+{tags}*:{tags}*'{seal5}")
    }

    /// The recipe of the series in history, edited or not.
    fn recipe(&self) -> Result<Option<Recipe>> {
        Ok(match self.standing()? {
            Standing::Bare => None,
            Standing::Applied(series) | Standing::Edited(series, _) => Some(series.recipe),
        })
    }

    /// The operand types that the series uses, with what it takes them to mean.
    pub fn operand_types(&self) -> Result<Vec<(String, Option<Meaning>)>> {
        let steps = self.recipe()?.into_iter().flat_map(|recipe| recipe.steps);
        let types = steps.filter_map(|step| match step.outcome {
            Outcome::Operand { ty, meaning: Some(meaning), .. } => {
                Some((ty.name().to_owned(), Some(meaning)))
            }
            Outcome::DefinedBy { ty, .. } => Some((ty.name().to_owned(), None)),
            _ => None,
        });
        Ok(types.collect())
    }

    /// Something that names the patch or commit that brought a line of a file in the worktree.
    pub fn blamer(&self) -> Result<impl Fn(&RepoPath, usize) -> Option<String> + Sync> {
        let (repo, base) =
            (self.repo, self.recipe()?.map_or(self.head.commit, |recipe| recipe.base));
        Ok(move |path: &RepoPath, line| {
            let id = repo.blame(path, line, base).filter(|id| *id != base)?;
            Some(match repo.find_commit(id).ok()? {
                None => "an edit that is not committed".to_owned(),
                Some(commit) => match Trailers::of(&commit) {
                    Some(trailers) => format!("the patch {}", trailers.patch),
                    None => format!("your commit {} \"{}\"", id.short(), commit.subject()),
                },
            })
        })
    }
}
