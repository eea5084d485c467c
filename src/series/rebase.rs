//! `rebase`: changes the base, and keeps the request.
//!
//! A conflict detaches HEAD at the last good commit; the branch and the tags stay where they were.
//! Going on builds the whole series again with the user's answers, so one state serves all stops.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{
    Name, Report, Session,
    build::{Answers, Built, Conflict, Order, build},
    history::Series,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    git::{Commit, Head, Logging, State, Transaction},
    tree::{Id, RepoPath, Tree},
};

/// Where to take a series.
pub struct Move {
    pub rev: String,
    /// Another name for the series on the new base.
    pub name: Option<Name>,
    /// Types whose new meaning is welcome.
    pub accept: Vec<String>,
}

/// A rebase that has begun.
#[derive(Clone, Serialize, Deserialize)]
struct Journey {
    command: String,
    from: Head,
    rev: String,
    onto: Id,
    name: Name,
    answers: Answers,
}

/// A rebase that waits for the user.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    journey: Journey,
    /// "the patch x" or "your commit y".
    pub at: String,
    key: String,
    parent: Id,
    /// The files as the stop left them.
    tree: Id,
    /// All that the conflicting change touches.
    paths: Vec<RepoPath>,
    /// What the user had staged before, and is no part of the resolution.
    unrelated: BTreeSet<RepoPath>,
}

impl Pending {
    pub fn rev(&self) -> &str {
        &self.journey.rev
    }

    pub fn old_head(&self) -> Id {
        self.journey.from.commit
    }
}

impl Session<'_> {
    fn pending_ref(&self) -> (String, Option<Id>) {
        let name = self.repo.private_ref("rebase");
        let id = self.refs.get(&name).copied();
        (name, id)
    }

    pub(super) fn pending(&self) -> Result<Option<Pending>> {
        self.pending_ref().1.map_or(Ok(None), |id| self.repo.record(id, "the stopped rebase"))
    }

    fn stopped(&self) -> Result<Pending> {
        self.check_no_git_command()?;
        self.pending()?.ok_or_else(|| {
            Problem::new("no rebase is in progress")
                .hint("start one with `seal5-patch rebase REV`")
                .refused()
        })
    }

    pub fn rebase(&self, to: Move) -> Result<Report> {
        self.check_idle()?;
        let (onto, series) = (self.repo.resolve(&to.rev)?, self.series()?);
        if self.commits_above(series.recipe.base, self.head.commit)?.contains(&onto)
            && series.recipe.tip != series.recipe.base
        {
            let problem = Problem::new(format!(
                "`{}` is a commit of the series, or one on top of it",
                to.rev
            ));
            return Err(problem.hint("name an LLVM commit").bad_input());
        }
        if let [newest, older @ ..] = &self.repo.private_commits(series.recipe.base, onto)?[..] {
            let (subject, count) = (self.repo.commit(*newest)?.subject(), older.len() + 1);
            let message = format!(
                "{count} commit(s) below the series are on no tag or remote branch and stay behind; the newest is {} \"{subject}\"",
                newest.short()
            );
            let hint = "to take them along: `seal5-patch undo`, then `seal5-patch refresh --adopt --base REV` with the LLVM commit below them";
            self.warn([Problem::new(message).hint(hint)]);
        }
        let journey = Journey {
            command: self.command.clone(),
            from: self.head.clone(),
            rev: to.rev,
            onto,
            name: to.name.unwrap_or_else(|| series.recipe.name.clone()),
            answers: Answers { accepted: to.accept.into_iter().collect(), ..Answers::default() },
        };
        self.advance(journey, &series, State::at(self.repo, self.head.clone())?, None)
    }

    /// Takes what is staged as the resolution, and goes on.
    pub fn continue_rebase(&self) -> Result<Report> {
        let mut pending = self.resumable()?;
        let mut staged = self.repo.staged_changes()?;
        staged.retain(|path, _| !pending.unrelated.contains(path));
        let mut now = State::at(self.repo, self.head.clone())?;
        now.tree = self.repo.with_staged(now.tree, &staged)?;

        let on_disk = self.repo.view(self.repo.snapshot(self.head.clone(), &pending.paths)?.tree);
        let mut problems = Vec::new();
        for path in &pending.paths {
            let file = self.repo.view(now.tree).read(path)?;
            let label = |line: &[u8]| line.starts_with(b"<<<<<<< HEAD");
            let marker = file.as_ref().and_then(|file| file.data.lines().position(label));
            let (message, line) = if staged
                .get(path)
                .is_some_and(|stages| stages.iter().any(|(stage, _)| *stage != 0))
            {
                ("is still unmerged", None)
            } else if on_disk.read(path)?.map(|file| file.data) != file.map(|file| file.data) {
                ("has edits that are not staged", None)
            } else if let Some(line) = marker {
                ("still holds a conflict marker", Some(line + 1))
            } else {
                continue;
            };
            let problem = Problem::new(message).at(Place { file: path.to_string(), line });
            problems.push(
                problem.hint(
                    "resolve it, `git add` it, and run `seal5-patch rebase --continue` again",
                ),
            );
        }
        Error::check(Kind::Refused, problems)?;

        let resolution =
            Commit::by_tool(now.tree, vec![pending.parent], (0, 0), "Resolution\n".into());
        pending
            .journey
            .answers
            .resolved
            .insert(pending.key, Some(self.repo.add_commit(&resolution)?));
        self.resume(pending.journey, now, pending.unrelated)
    }

    /// Drops the patch or commit that conflicts, and goes on.
    pub fn skip_rebase(&self) -> Result<Report> {
        let mut pending = self.resumable()?;
        if self.head.commit != pending.parent {
            let problem = Problem::new(
                "you have committed since the rebase stopped, and skipping would drop that",
            );
            let hint =
                format!("use `--continue`, or first `git reset --soft {}`", pending.parent.short());
            return Err(problem.hint(hint).refused());
        }
        let staged = self.repo.staged_changes()?.into_keys();
        pending.unrelated.extend(staged.filter(|path| !pending.paths.contains(path)));
        let now = self.leave_stop(&pending)?;
        pending.journey.answers.resolved.insert(pending.key, None);
        self.resume(pending.journey, now, pending.unrelated)
    }

    /// The state at a stop, for a command that will not log it. Names a commit that holds whatever
    /// the user has done there.
    fn leave_stop(&self, pending: &Pending) -> Result<State> {
        let now = self.repo.snapshot(self.head.clone(), &pending.paths)?;
        if now.tree != pending.tree {
            let message = "Half-resolved files of a rebase\n".to_owned();
            let id = self.repo.add_commit(&Commit::by_tool(
                now.tree,
                vec![self.head.commit],
                (0, 0),
                message,
            ))?;
            self.repo.save(id)?;
            let problem = Problem::new("your edits to the files that conflicted are set aside");
            self.warn([problem
                .hint(format!("until the next `git gc`, `git show {}` has them", id.short()))]);
        }
        Ok(now)
    }

    /// Goes back to where the rebase began. If `logged`, `undo` can bring back the half-resolved files.
    pub fn abort_rebase(&self, logged: bool) -> Result<Report> {
        let pending = self.stopped()?;
        let (before, mut back) = if self.head.branch.is_some() {
            // The user has left with git, and stays where they went.
            (State::at(self.repo, self.head.clone())?, self.head.clone())
        } else if logged {
            (self.repo.snapshot(self.head.clone(), &pending.paths)?, pending.journey.from)
        } else {
            (self.leave_stop(&pending)?, pending.journey.from)
        };
        let mut transaction =
            Transaction { command: self.command.clone(), after: before.clone(), before };
        if let Some(branch) = back.branch.clone() {
            let now = self.repo.refs(&[&branch])?.get(&branch).copied();
            back.commit = now.unwrap_or(back.commit);
            transaction.before.refs.insert(branch, now);
        }
        transaction.after = State::at(self.repo, back.clone())?;
        let (name, id) = self.pending_ref();
        transaction.move_ref(name, id, None);
        self.publish(
            transaction,
            if logged { Logging::Record { undo_to: None, manifest: None } } else { Logging::Skip },
        )?;
        let series =
            self.standing_at(back.commit).and_then(|standing| standing.unedited()).ok().flatten();
        Ok(Report {
            changed: true,
            ..Report::unchanged(back.commit, series.as_ref().map(|series| &series.recipe))
        })
    }

    /// The stopped rebase, if HEAD is still where it stopped, or above that by commits of the user's.
    fn resumable(&self) -> Result<Pending> {
        let pending = self.stopped()?;
        let lowest = self.commits_above(pending.parent, self.head.commit)?.pop();
        let on_top = lowest.map_or(Ok(true), |id| {
            self.repo.commit(id).map(|commit| commit.parents == [pending.parent])
        })?;
        if self.head.branch.is_some() || !on_top {
            let problem = Problem::new(format!(
                "HEAD has left {}, where the rebase stopped",
                pending.parent.short()
            ));
            return Err(problem.hint("end the rebase with `seal5-patch rebase --abort`").refused());
        }
        Ok(pending)
    }

    fn resume(
        &self,
        journey: Journey,
        now: State,
        unrelated: BTreeSet<RepoPath>,
    ) -> Result<Report> {
        let series =
            self.standing_at(journey.from.commit)?.unedited()?.ok_or_else(|| self.no_series())?;
        self.advance(journey, &series, now, Some(unrelated))
    }

    fn build_journey(&self, journey: &Journey, series: &Series) -> Result<Built> {
        let order = Order::new(journey.name.clone(), series.request(), journey.onto);
        let order =
            Order { answers: journey.answers.clone(), ..order.after(&series.recipe, &series.own) };
        let built = build(self.repo, &order)?;
        if journey.answers.resolved.is_empty() || !built.failures.is_empty() {
            return Ok(built);
        }
        // A resolution may use other operand types than the patch did.
        let order = Order::new(journey.name.clone(), built.recipe.request.clone(), journey.onto);
        let again = build(self.repo, &order.after(&built.recipe, &built.own))?;
        Ok(if again.head == built.head { built } else { again })
    }

    /// Builds the series on the new base, and takes the worktree from `now` to the end or to the
    /// next conflict. `unrelated` is known once the rebase has stopped.
    fn advance(
        &self,
        journey: Journey,
        series: &Series,
        now: State,
        unrelated: Option<BTreeSet<RepoPath>>,
    ) -> Result<Report> {
        let mut built = self.build_journey(&journey, series)?;
        let stoppable = built.can_be_resolved();
        let first = built.failures.first_mut().filter(|_| stoppable);
        let conflict = first.and_then(|failure| {
            Some((failure.conflict.take()?, failure.of.clone()?, failure.error.clone()))
        });
        if !built.failures.is_empty() {
            let report = Report {
                patches: built.rows.clone(),
                ..Report::unchanged(self.head.commit, Some(&series.recipe))
            };
            let Some((conflict, at, error)) = conflict else {
                let stuck = Problem::new("the rebase cannot go on")
                    .hint("`seal5-patch rebase --abort` first");
                let failure = built
                    .complete()
                    .err()
                    .map(|error| error.and(unrelated.map(|_| stuck.refused())));
                return Ok(Report { failure, ..report });
            };
            // Better to hear of a taken tag now than after the conflicts are resolved.
            drop(self.plan(&journey.from, Some(&series.recipe), built)?);
            let head = conflict.parent;
            self.stop(journey, conflict, at, now, unrelated)?;
            let ways = "resolve the conflicts and `git add` the files, then `seal5-patch rebase --continue`\n\
                        `--skip` drops it from the series; `--abort` goes back to where you began";

            return Ok(Report { head, changed: true, failure: Some(error.hint(ways)), ..report });
        }

        let (mut transaction, mut report) =
            self.plan(&journey.from, Some(&series.recipe), built)?;
        let (name, stopped) = self.pending_ref();
        let mut undo_to = None;
        if stopped.is_some() {
            // `undo` takes back the rebase as a whole.
            undo_to = Some(Box::new(transaction.before.clone()));
            transaction.before = State { refs: transaction.before.refs, ..now };
            transaction.command = journey.command;
            transaction.move_ref(name, stopped, None);
            report.changed = true;
        }
        if report.changed {
            self.publish(transaction, Logging::Record { undo_to, manifest: None })?;
        }
        self.warn_of_manifest(&report.removed, series.recipe.llvm)?;
        Ok(report)
    }

    fn stop(
        &self,
        journey: Journey,
        conflict: Conflict,
        at: String,
        now: State,
        unrelated: Option<BTreeSet<RepoPath>>,
    ) -> Result<()> {
        let Conflict { key, parent, merged, paths } = conflict;
        let unrelated = match unrelated {
            Some(known) => known,
            None => self.repo.staged_changes()?.into_keys().collect(),
        };
        let resolutions = journey.answers.resolved.values().flatten().copied();
        let keep: Vec<_> =
            [journey.from.commit, journey.onto, parent].into_iter().chain(resolutions).collect();
        let pending = Pending { journey, at, key, parent, tree: merged.tree, paths, unrelated };
        let record = self.repo.add_record("A stopped rebase", (0, 0), &pending, keep)?;

        let head = Head { branch: None, commit: parent };
        let after = State { head, tree: merged.tree, staged: merged.conflicts, ..now.clone() };
        let mut transaction = Transaction { command: self.command.clone(), before: now, after };
        let (name, old) = self.pending_ref();
        transaction.move_ref(name, old, Some(record));
        self.publish(transaction, Logging::Skip)
    }
}
