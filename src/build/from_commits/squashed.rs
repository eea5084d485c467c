//! Finds an extension that the user has squashed into another commit, so that it stays generated.

use super::NamedCommit;
use crate::{
    build::Change,
    error::Result,
    generate,
    git::{Commit, Repo},
    model::Recipe,
    tree::{RepoPath, Tree},
};

/// `commits`, with such a commit split in two. One that does not come apart cleanly stays whole.
pub fn split_extensions(
    repo: &Repo,
    old: &Recipe,
    commits: &[NamedCommit],
) -> Result<Vec<NamedCommit>> {
    let mut commits = commits.to_vec();
    for (step, was) in old.commits().collect::<Vec<_>>().into_iter().rev() {
        let name = Some(step.name.clone());
        let Some(extension) = old.request.patch(&step.name).and_then(|it| it.extension()) else {
            continue;
        };
        if commits.iter().any(|commit| commit.1 == name) {
            continue;
        }
        let (path, own) = (generate::extension_file(extension)?, Change::of(repo, was)?);
        for at in 0..commits.len() {
            let (id, both) = (commits[at].0, Change::of(repo, commits[at].0)?);
            if !adds(repo, both, &path)? {
                continue;
            }
            let rest = repo.merge(own.after, both.after, own.before, ["", ""])?;
            if rest.tree == both.before {
                commits[at].1 = name;
            } else if rest.conflicts.is_empty() {
                let first = repo.add_commit(Commit { tree: rest.tree, ..repo.commit(id)? })?;
                let second = Commit { tree: both.after, parents: vec![first], ..repo.commit(was)? };
                commits[at].0 = first;
                commits.insert(at + 1, (repo.add_commit(second)?, name));
            }
            break;
        }
    }
    Ok(commits)
}

fn adds(repo: &Repo, change: Change, path: &RepoPath) -> Result<bool> {
    let has = |tree| repo.view(tree).read(path).map(|file| file.is_some());
    Ok(has(change.after)? && !has(change.before)?)
}
