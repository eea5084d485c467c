//! The commit of one patch: its placements afresh, then its diff, applied or merged.

use super::Builder;
use crate::{
    diff::Diff,
    error::{Error, Kind, Problem, Result},
    generate,
    git::Merged,
    llvm::Inventory,
    model::{Patch, Revision, imm::ImmType},
    series::{
        Fate, Row, RowKind,
        lineage::Origin,
        operands::Usage,
        port::Prior,
        recipe::{Outcome, Step},
    },
    tree::{Bytes, Id},
};

enum Ported {
    /// The tree, and whether the diff as it stands gives it.
    Done(Id, bool),
    /// Upstream took the patch earlier, and has edited its lines since.
    Outgrown,
    Conflict(Merged, &'static str),
    Rejected(Vec<Problem>),
}

impl Builder<'_> {
    /// Gives the patch's revision for the new recipe.
    pub(super) fn patch(&mut self, patch: &Patch) -> Result<Option<Revision>> {
        let (mut patch, name) = (patch.clone(), patch.name.to_string());
        let old = self.past.patch(&patch);
        let last = old.and_then(Step::last_commit);
        let answer = self.order.answers.resolved.get(&name).copied();
        if answer == Some(None) {
            self.rows.push(Row::bare(&name, RowKind::Patch, "dropped", Fate::Skipped));
            return Ok(None);
        }
        if patch.llvm.as_ref().is_some_and(|range| !range.contains(self.version)) {
            let outcome = Outcome::OutOfRange { last };
            self.record(Step { name: patch.name, commit: None, outcome }, Fate::OutOfRange);
            return Ok(patch.revision);
        }

        let of = format!("the patch {name}");
        let failed = |fate| Row::bare(&name, RowKind::Patch, "failed", fate);
        if let Err(mut error) = self.place(&patch) {
            error
                .problems
                .iter_mut()
                .for_each(|problem| problem.message = format!("{of}: {}", problem.message));
            return self.fail(failed(Fate::Conflict), Some(of), error, None).map(|()| None);
        }
        let (tree, as_it_stands) = match self.port(&patch, old, answer.flatten())? {
            Ported::Done(tree, as_it_stands) => (tree, as_it_stands),
            Ported::Outgrown => {
                let message = format!(
                    "{of} counts as upstream, which has edited its lines since it took them"
                );
                self.warnings.push(
                    Problem::new(message)
                        .hint(format!("if you no longer need it: `seal5-patch revert {name}`")),
                );
                (self.lineage.tree(), false)
            }
            Ported::Conflict(merged, cause) => {
                return self
                    .fail_merge((&name, RowKind::Patch), name.clone(), of, merged, cause)
                    .map(|()| None);
            }
            Ported::Rejected(mut problems) => {
                for problem in &mut problems {
                    problem.message = format!("{of} does not apply: {}", problem.message);
                }
                let error = Error { kind: Kind::Refused, problems }
                    .hint("update the patch, give it an `llvm` range, or apply on its own LLVM and `rebase`");
                return self.fail(failed(Fate::Conflict), Some(of), error, None).map(|()| None);
            }
        };
        if answer.is_none()
            && let Some(problem) = self.redefinition(&patch, tree)?
        {
            return self
                .fail(failed(Fate::NameCollision), Some(of), problem.refused(), None)
                .map(|()| None);
        }
        if !self.order.forecast {
            self.revise(&mut patch, tree, as_it_stands)?;
        }

        self.lineage.push(tree, Origin::Other);
        let commit = self.commit(&patch.name, patch.current_header())?;
        let (outcome, fate) = match commit {
            None => (Outcome::Upstream { last }, Fate::NowUpstream),
            Some(_) if old.is_some_and(|old| old.commit.is_none()) => {
                (Outcome::Applied, Fate::NewlyNeeded)
            }
            Some(_) => (Outcome::Applied, if as_it_stands { Fate::Clean } else { Fate::Merged }),
        };
        self.record(Step { name: patch.name, commit, outcome }, fate);
        Ok(patch.revision)
    }

    fn place(&mut self, patch: &Patch) -> Result<()> {
        let tree = self.lineage.tree();
        let view = self.repo.view(tree);
        if !patch.placements.is_empty()
            && !generate::is_placed(&view, self.version, &patch.placements)?
        {
            let changes = generate::place(&view, self.version, &patch.placements)?;
            self.lineage.push(self.repo.changed(tree, &changes)?, Origin::Insertion);
        }
        Ok(())
    }

    fn port(&self, patch: &Patch, old: Option<&Step>, resolution: Option<Id>) -> Result<Ported> {
        let (porter, here) = (self.porter(patch.name.as_str()), self.lineage.tree());
        let diff = Diff::parse(patch.last_diff())?;
        let absorbed = patch.current_diff().is_empty();
        if resolution.is_none() && diff.is_empty() {
            return Ok(Ported::Done(here, true));
        }
        if resolution.is_none() && absorbed && (!self.moves() || old.is_none()) {
            // An earlier patch may have changed, and left this one something to do again.
            let fit = porter.apply(&diff)?.ok().filter(|fit| fit.certain);
            return Ok(Ported::Done(fit.map_or(here, |fit| fit.tree), true));
        }
        let source = resolution.or(old.and_then(Step::last_commit));
        let mut prior = source.map(|commit| self.past.change(patch, commit)).transpose()?.flatten();
        let applied = porter.apply(&diff)?;
        if prior.is_none() && applied.is_err() && self.moves() {
            prior = self.past.as_written(&diff, here)?;
        }
        let fit = applied.as_ref().ok();
        let stands = |tree| fit.is_some_and(|fit| fit.tree == tree) && !absorbed;
        let outgrown = old.is_some_and(|old| matches!(old.outcome, Outcome::Upstream { .. }))
            && resolution.is_none()
            && porter.has_most_of(&diff, prior)?;

        let Some(prior) = prior else {
            return Ok(match applied {
                Ok(ref fit) => Ported::Done(fit.tree, stands(fit.tree)),
                Err(_) if porter.holds(&diff)? => Ported::Done(here, false),
                Err(_) if outgrown => Ported::Outgrown,
                Err(problems) => Ported::Rejected(problems),
            });
        };
        let sure = fit.filter(|fit| fit.certain && resolution.is_none());
        if let Some(fit) = sure
            && (prior.before == here || self.was_certain(&diff, prior)?)
        {
            return Ok(Ported::Done(fit.tree, stands(fit.tree)));
        }
        let merged = porter.merge(prior, &|| self.past.lineage(&[], prior.before))?;
        if merged.conflicts.is_empty() {
            let whole =
                merged.tree == here || stands(merged.tree) || resolution.is_some() || !self.moves();
            return Ok(match if whole { None } else { porter.partial(prior, merged.tree)? } {
                Some(_) if outgrown => Ported::Outgrown,
                Some(rest) => {
                    Ported::Conflict(rest, "is partly upstream; what is left of it is marked")
                }
                None => Ported::Done(merged.tree, stands(merged.tree)),
            });
        }
        Ok(if resolution.is_none() && applied.is_err() && porter.holds(&diff)? {
            Ported::Done(here, false)
        } else if outgrown {
            Ported::Outgrown
        } else {
            Ported::Conflict(merged, "conflicts")
        })
    }

    /// A hunk that had two places to go may now have one only because upstream edited the other.
    fn was_certain(&self, diff: &Diff, prior: Prior) -> Result<bool> {
        Ok(diff.apply(&self.repo.view(prior.before))?.is_ok_and(|applied| applied.certain))
    }

    /// Makes the patch's text give `tree` on this base with no merge, as a fresh build needs.
    fn revise(&self, patch: &mut Patch, tree: Id, as_it_stands: bool) -> Result<()> {
        let porter = self.porter("");
        if tree == self.lineage.tree() {
            let diff = Diff::parse(patch.current_diff())?;
            if !(diff.is_empty() || porter.apply(&diff)?.is_err() && porter.holds(&diff)?) {
                patch.revise(Bytes::default());
            }
        } else if patch.current_diff() != &patch.diff && porter.gives(&patch.diff, tree)? {
            patch.revise(patch.diff.clone());
        } else if !as_it_stands {
            patch.revise(porter.diff_to(tree)?);
        }
        Ok(())
    }

    /// A type that the patch defines, and that the new base has come to define too.
    fn redefinition(&self, patch: &Patch, tree: Id) -> Result<Option<Problem>> {
        let Some(previous) = self.order.previous.filter(|_| self.moves()) else { return Ok(None) };
        let usages = Usage::of_patch(patch, self.version)?;
        let defined = usages.iter().flat_map(|usage| &usage.names.defined);
        let types: Vec<_> = defined.filter(|name| name.parse::<ImmType>().is_ok()).collect();
        if types.is_empty() || tree == self.repo.commit(self.tip)?.tree {
            return Ok(None);
        }
        let scan = |base| Inventory::scan(&self.repo.view(self.repo.commit(base)?.tree));
        let (old, new) = (scan(previous.base)?, scan(self.order.base)?);
        let gained = types.into_iter().filter(|name| {
            old.operand(name).is_none() && !self.order.answers.accepted.contains(*name)
        });
        Ok(gained.filter_map(|name| new.operand(name)).next().map(|theirs| {
            let (name, patch) = (&theirs.name, &patch.name);
            Problem::new(format!("name collision: the patch {patch} defines `{name}`, and so does the new base: {}", theirs.meaning))
                .at(theirs.place.clone())
                .hint(format!("drop the def from the patch, so that it is generated where it is missing; or rebase with `--accept {name}` and mend the patch afterwards"))
        }))
    }
}
