//! A rebase that has stopped at a conflict: how it is stored, and the ways to go on.
//!
//! HEAD is detached at the last good commit; the branch and the tags stay where they were. Going on
//! builds the whole series again with the user's answers, so one state serves all stops.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Branch, Report, Stack, old_formats, plan::Plan};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    git::{Commit, Head, Logging, Record, State, Transaction},
    model::{Entry, Name, Notice},
    patching::{Answers, Change, Conflict, linear},
    tree::{Id, RepoPath, Tree},
};

const ABORT: &str = "cancel the rebase with `seal5-patch rebase --abort`";

/// A rebase that has begun.
#[derive(Clone, Serialize, Deserialize)]
pub struct RebaseState {
    pub command: String,
    pub from: Head,
    pub rev: String,
    pub onto: Id,
    /// A new name for the series.
    pub name: Option<Name>,
    pub answers: Answers,
    /// The last commit that the branch and `onto` both had, if their series are to be combined.
    #[serde(default)]
    pub shared: Option<Id>,
    /// It ends in a merge commit.
    #[serde(default)]
    pub merges: bool,
    /// By [`Entry::key`]: the commits that the user made at its stop, oldest first.
    #[serde(default)]
    pub committed: BTreeMap<String, Vec<Id>>,
}

#[derive(Serialize, Deserialize)]
pub struct StoppedRebase {
    pub rebase: RebaseState,
    pub at: Entry,
    /// That of the branch, which may be renamed meanwhile.
    #[serde(default)]
    record_ref: String,
    parent: Id,
    /// The files as the stop left them.
    tree: Id,
    /// All that the conflicting change touches.
    paths: Vec<RepoPath>,
    /// What the user had staged before, which is not part of the resolution.
    unrelated: BTreeSet<RepoPath>,
}

impl Record for StoppedRebase {
    const NAME: &str = "the stopped rebase";

    fn upgrade_format_1(record: &mut serde_json::Value) {
        old_formats::upgrade_stopped_rebase(record);
    }
}

/// The worktree as the user left it at a stop.
pub struct Resume {
    now: State,
    unrelated: BTreeSet<RepoPath>,
    /// To be said once the user's edits have left the worktree.
    set_aside: Option<Notice>,
}

impl Stack<'_> {
    pub fn command_line(&self) -> String {
        self.command.clone()
    }

    pub fn stopped_rebase(&self) -> Result<Option<StoppedRebase>> {
        let id = self.refs.get(&self.repo.private_ref("rebase"));
        let Some(mut stopped) = id.map_or(Ok(None), |id| self.repo.record::<StoppedRebase>(*id))?
        else {
            return Ok(None);
        };
        if let Some(name) = self.owner(&stopped.record_ref) {
            stopped.rebase.from.branch = Some(name.to_owned());
        }
        Ok(Some(stopped))
    }

    /// The branch that is checked out, or the one whose rebase has stopped.
    pub fn working_branch(&self) -> Result<Branch> {
        let stopped = self.stopped_rebase()?.filter(|_| self.head.branch.is_none());
        self.branch_at(stopped.map_or(self.head.clone(), |stopped| stopped.rebase.from))
    }

    fn required_stop(&self) -> Result<StoppedRebase> {
        self.check_no_git_command()?;
        self.stopped_rebase()?.ok_or_else(|| {
            Problem::new("no rebase is in progress")
                .hint("start one with `seal5-patch rebase REV`")
                .refused()
        })
    }

    /// The worktree, other than this one, in which the branch is checked out.
    pub(super) fn worktree_with(&self, branch: &str) -> Result<Option<&str>> {
        let found =
            self.other_worktrees()?.iter().find(|(_, head)| head.branch.as_deref() == Some(branch));
        Ok(found.map(|(path, _)| path.as_str()))
    }

    /// The stopped rebase, if HEAD is where it stopped or above that, and the branch has not moved.
    fn resumable(&self) -> Result<StoppedRebase> {
        let stopped = self.required_stop()?;
        let refuse = |message| Err(Problem::new(message).hint(ABORT).refused());
        if self.head.branch.is_some()
            || !self.repo.is_reachable(stopped.parent, &[self.head.commit])?
        {
            return refuse(format!(
                "HEAD has moved away from {}, where the rebase stopped",
                stopped.parent.short()
            ));
        }
        if let Head { branch: Some(branch), commit } = &stopped.rebase.from {
            let name = branch.trim_start_matches("refs/heads/");
            if let Some(path) = self.worktree_with(branch)? {
                let problem = Problem::new(format!("{name} is now checked out in {path}"));
                return Err(problem
                    .hint(format!("switch to another branch there, or {ABORT}"))
                    .refused());
            }
            if self.refs.get(branch).is_some_and(|now| now != commit) {
                return refuse(format!("{name} has moved since the rebase began"));
            }
        }
        Ok(stopped)
    }

    /// Takes what is staged as the resolution.
    pub fn take_resolution(&self) -> Result<(RebaseState, Resume)> {
        let StoppedRebase { mut rebase, at, parent, paths, unrelated, .. } = self.resumable()?;
        let mut staged = self.repo.staged_changes()?;
        staged.retain(|path, _| !unrelated.contains(path));
        let mut now = State::at(self.repo, self.head.clone())?;
        now.tree = self.repo.with_staged(now.tree, &staged)?;

        let on_disk = self.repo.view(self.repo.snapshot(self.head.clone(), &paths)?.tree);
        let mut problems = Vec::new();
        for path in &paths {
            let data = self.repo.view(now.tree).read(path)?.map(|file| file.data);
            let is_marker = |line: &[u8]| line.starts_with(b"<<<<<<< HEAD");
            let marker = data.as_ref().and_then(|data| data.lines().position(is_marker));
            let is_unmerged = staged.get(path).into_iter().flatten().any(|(stage, _)| *stage != 0);
            let (message, line) = match marker {
                _ if is_unmerged => ("this file is still unmerged", None),
                _ if on_disk.read(path)?.map(|file| file.data) != data => {
                    ("this file has edits that are not staged", None)
                }
                Some(line) => ("this file still has a conflict marker", Some(line + 1)),
                None => continue,
            };
            let hint = "resolve it, `git add` it, and run `seal5-patch rebase --continue` again";
            problems.push(Problem::new(message).at(Place { line, ..Place::file(path) }).hint(hint));
        }
        Error::check(Kind::Refused, problems)?;
        self.warn_if_failed(self.repo.rerere());

        let made = self.repo.commits_only_in(self.head.commit, &[parent])?;
        let mut made = linear(self.repo, parent, &Vec::from_iter(made.into_iter().rev()))?;
        // What is staged goes into the last of them.
        let last = made.pop().map(|id| self.repo.commit(id)).transpose()?;
        let is_committed = last.is_some();
        let last = last.unwrap_or(Commit::by_tool(now.tree, vec![parent], (0, 0), String::new()));
        made.push(self.repo.add_commit(Commit { tree: now.tree, ..last })?);
        rebase.answers.resolved.insert(at.key(), Some(made[0]));
        if is_committed {
            rebase.committed.insert(at.key(), made);
        }
        Ok((rebase, Resume { now, unrelated, set_aside: None }))
    }

    /// Drops the patch or commit that conflicts.
    pub fn skip_conflict(&self) -> Result<(RebaseState, Resume)> {
        let mut stopped = self.resumable()?;
        if self.head.commit != stopped.parent {
            let problem = Problem::new(
                "you have made commits since the rebase stopped, and --skip would drop them",
            );
            let hint = format!(
                "keep them with `seal5-patch rebase --continue`, or run `git reset --soft {}` \
                 and then skip",
                stopped.parent.short()
            );
            return Err(problem.hint(hint).refused());
        }
        let staged = self.repo.staged_changes()?.into_keys();
        stopped.unrelated.extend(staged.filter(|path| !stopped.paths.contains(path)));
        let (now, set_aside) = self.set_aside_resolution(&stopped)?;
        self.warn_if_failed(self.repo.clear_rerere());
        stopped.rebase.answers.resolved.insert(stopped.at.key(), None);
        Ok((stopped.rebase, Resume { now, unrelated: stopped.unrelated, set_aside }))
    }

    /// The state at a stop, for a command that will not log it. Makes a commit that has whatever the
    /// user has done there.
    fn set_aside_resolution(&self, stopped: &StoppedRebase) -> Result<(State, Option<Notice>)> {
        let now = self.repo.snapshot(self.head.clone(), &stopped.paths)?;
        if now.tree == stopped.tree {
            return Ok((now, None));
        }
        let message = "Half-resolved files of a rebase\n".to_owned();
        let id = self.repo.add_commit(Commit::by_tool(
            now.tree,
            vec![self.head.commit],
            (0, 0),
            message,
        ))?;
        self.repo.save(id).map(|()| (now, Some(Notice::ResolutionSetAside(id))))
    }

    /// Goes back to where the rebase began. If `logged`, `undo` can bring back the half-resolved
    /// files.
    pub fn abort_rebase(&self, logged: bool) -> Result<Report> {
        let stopped = self.required_stop()?;
        // A user who has left with git stays where they went.
        let has_left = self.head.branch.is_some();
        let (before, set_aside) = if has_left {
            (State::at(self.repo, self.head.clone())?, None)
        } else {
            self.set_aside_resolution(&stopped)?
        };
        let mut back = if has_left { self.head.clone() } else { stopped.rebase.from };
        let mut transaction =
            Transaction { command: self.command.clone(), after: before.clone(), before };
        if let Some(branch) = back.branch.take() {
            let now = self.refs.get(&branch).copied();
            back.commit = now.unwrap_or(back.commit);
            // Git allows a branch in only one worktree.
            if self.worktree_with(&branch)?.is_none() {
                transaction.before.refs.insert(branch.clone(), now);
                back.branch = Some(branch);
            }
        }
        transaction.after = State::at(self.repo, back.clone())?;
        let branch = self.branch_at(back)?;
        self.claim_record(&branch)?;
        self.write_record(&mut transaction, &branch.record_ref, branch.record.clone())?;
        self.set_ref(&mut transaction, &self.repo.private_ref("rebase"), None);
        self.run(transaction, if logged { Logging::Record(None) } else { Logging::Skip })?;
        self.warn(set_aside.filter(|_| !logged));
        self.warn_if_failed(self.repo.clear_rerere());
        let series = self.outline(&branch).ok().flatten();
        Ok(Report {
            changed: true,
            ..self.report(branch.head.commit, series.as_ref().map(|it| &*it.recipe))
        })
    }

    /// Takes the worktree to the conflict of `at`, and stores the rebase.
    pub fn stop_rebase(
        &self,
        branch: &Branch,
        rebase: RebaseState,
        at: Entry,
        conflict: Conflict,
        resume: Option<Resume>,
    ) -> Result<()> {
        let Conflict { parent, merged, paths } = conflict;
        let Resume { now, unrelated, set_aside } = match resume {
            Some(resume) => resume,
            None => Resume {
                now: State::at(self.repo, self.head.clone())?,
                unrelated: self.repo.staged_changes()?.into_keys().collect(),
                set_aside: None,
            },
        };
        let resolutions = rebase
            .answers
            .resolved
            .values()
            .flatten()
            .chain(rebase.committed.values().flatten())
            .copied();
        let ends = [rebase.from.commit, rebase.onto, parent].into_iter().chain(rebase.shared);
        let keep: Vec<_> = ends.chain(resolutions).collect();
        let record_ref = branch.record_ref.clone();
        let stopped =
            StoppedRebase { rebase, at, record_ref, parent, tree: merged.tree, paths, unrelated };
        let record = self.repo.add_record("A stopped rebase", (0, 0), &stopped, keep)?;

        let head = Head { branch: None, commit: parent };
        let conflicts: Vec<_> = merged.conflicts.keys().cloned().collect();
        let after = State {
            head: head.clone(),
            tree: merged.tree,
            staged: merged.conflicts,
            ..now.clone()
        };
        let mut transaction = Transaction { command: self.command.clone(), before: now, after };
        self.set_ref(&mut transaction, &self.repo.private_ref("rebase"), Some(record));
        self.claim_record(branch)?;
        self.run(transaction, Logging::Skip)?;
        self.warn(set_aside);
        self.warn_if_failed(self.reuse_resolutions(head, &conflicts));
        Ok(())
    }

    /// Runs `git rerere` at a stop, and names the files that it resolved.
    fn reuse_resolutions(&self, head: Head, conflicts: &[RepoPath]) -> Result<()> {
        let on_disk = || self.repo.snapshot(head.clone(), conflicts).map(|state| state.tree);
        let before = on_disk()?;
        self.repo.rerere()?;
        let resolved = Change { before, after: on_disk()? }.paths(self.repo)?;
        self.warn(resolved.into_iter().map(Notice::ResolutionReused));
        Ok(())
    }

    /// Publishes the result of a rebase that had stopped. `undo` takes it back as a whole.
    pub fn finish_rebase(&self, plan: Plan, rebase: RebaseState, resume: Resume) -> Result<Report> {
        let Plan { branch, mut transaction, rewritten, report } = plan;
        self.claim_record(branch)?;
        let undo_to = Box::new(transaction.before.clone());
        transaction.before = State { refs: transaction.before.refs, ..resume.now };
        if let Some(branch) = rebase.from.branch {
            // The user may have deleted it.
            transaction.before.refs.insert(branch.clone(), self.refs.get(&branch).copied());
        }
        transaction.command = rebase.command;
        self.set_ref(&mut transaction, &self.repo.private_ref("rebase"), None);
        self.run(transaction, Logging::Record(Some(undo_to)))?;
        self.warn(resume.set_aside);
        self.copy_notes(&rewritten);
        Ok(Report { changed: true, ..report })
    }
}
