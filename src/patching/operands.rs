//! The commits of the operand types.

use super::{
    Builder, TypeUsage,
    generated_lines::Origin,
    previous_series::PreviousSeries,
    type_transition::{TypeOnBase, TypeTransition},
    type_usage::needed_types,
};
use crate::{
    error::{Error, Problem, Result},
    generate::{self, Collision, Provision, Wanted},
    llvm::{Inventory, misuse::misuses},
    model::{Entry, Fate, Header, Name, Notice, Request, Step, StepState, TypeState},
};

impl Builder<'_> {
    pub(super) fn operands(&mut self, request: &Request) -> Result<()> {
        let own = TypeUsage::of_commits(self.repo, self.options.own)?;
        let usages = TypeUsage::of_request(request, self.version)?;
        let extensions: Vec<_> = request.extensions(self.version).collect();
        let is_taken =
            |name: &str| usages.iter().chain(&own).any(|it| it.names.defined.contains(name));
        let of_extensions =
            generate::extension_types(&self.repo.view(self.lines.tree()), &extensions, is_taken)?;
        let needed = needed_types(request, &of_extensions, &usages, &own);
        self.adds_tablegen = !usages.is_empty() || !own.is_empty();
        let missing = needed.iter().filter(|needed| needed.defined_by.is_none());
        let wanted: Vec<_> = missing.map(|needed| needed.wanted.clone()).collect();
        let mut provisions = match generate::operands(&self.repo.view(self.lines.tree()), &wanted) {
            Ok(provisions) => provisions.into_iter(),
            Err(error) => {
                let fail = |wanted| self.fail_operand(wanted, Fate::Conflict, error.clone());
                return wanted.iter().try_for_each(fail);
            }
        };
        for needed in needed {
            let (defined, wanted) = (needed.defined_state(), needed.wanted);
            let name = Name::from_words(wanted.ty.name());
            if let Some(state) = defined {
                self.record(Step { name, commit: None, state }, Fate::Clean);
                continue;
            }
            let is_guess = wanted.inferred && wanted.ty.shape().is_none();
            let was_there = self.moved_with(name.as_str()).next().is_some();
            match provisions.next() {
                // The name only looks like a type's. `check_uses` says so if nothing defines it.
                Some(Ok(Provision { state: TypeState::Defined, .. })) if is_guess && !was_there => {
                }
                Some(Err(_)) if is_guess && (!was_there || self.accepts(wanted.ty.name())) => {}
                Some(Ok(mut provision)) => {
                    if !usages.iter().chain(&own).any(|usage| usage.needs(wanted.ty.name())) {
                        provision.warnings.append(&mut provision.cautions);
                    }
                    self.provide(name, wanted, provision)?;
                }
                Some(Err(Collision(problem))) if wanted.ty.shape().is_none() && was_there => {
                    self.fail_missing_operand(&wanted, problem)?;
                }
                Some(Err(Collision(problem))) => {
                    self.fail_operand(&wanted, Fate::NameCollision, problem.refused())?
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Reads the TableGen that the series and the user's commits add, now that all of it is there.
    pub(super) fn check_uses(&mut self) -> Result<()> {
        if !self.adds_tablegen || !self.failures.is_empty() {
            return Ok(());
        }
        let (tree, base) = (self.repo.view(self.lines.tree()), self.repo.files(self.options.base)?);
        let inventory = match Inventory::scan_with_uses(&tree, &base) {
            Ok(inventory) => inventory,
            Err(error) => {
                self.notices.extend(error.problems.into_iter().map(Notice::from));
                return Ok(());
            }
        };
        self.notices.extend(misuses(&inventory).into_iter().map(|it| Notice::from(it.problem)));
        for step in self.steps.clone() {
            if let StepState::DefinedBy { ty, .. } = &step.state
                && let Some(theirs) = inventory.operand_or_leaf(ty.name())
                && theirs.meaning.range.is_some()
                && theirs.meaning.encoding.is_some()
                && let Some(message) = generate::differs_from(ty, theirs.meaning)
            {
                let hint = "remove this def so that the type is generated, or remove the type \
                            from the series";
                let error = Problem::new(message).at(theirs.place.clone()).hint(hint).refused();
                let entry = Entry::Operand(step.name);
                self.rows.retain(|row| row.entry != entry);
                self.fail(entry, Fate::NameCollision, error, None)?;
            }
        }
        Ok(())
    }

    /// The series on other bases that have this type. The manifest's base counts only for a type that
    /// was not applied before.
    fn moved_with(&self, name: &str) -> impl Iterator<Item = &PreviousSeries<'_>> {
        let (applied, as_written) = self.previous.split_at(self.options.previous.len());
        let all =
            if applied.iter().any(|it| it.operand(name).is_some()) { applied } else { as_written };
        all.iter().filter(move |series| series.operand(name).is_some() && self.moves(series))
    }

    /// The old base had this operand, and we cannot generate it.
    fn fail_missing_operand(&mut self, wanted: &Wanted, cause: Problem) -> Result<()> {
        let (ty, llvm) = (&wanted.ty, self.version);
        let old =
            self.previous.iter().find_map(|it| it.old_type(ty.name()).transpose()).transpose()?;
        let old = old.map(|old| format!("\n  {old}")).unwrap_or_default();
        let other = if wanted.inferred {
            format!("rebase with `--accept {ty}` and then use another operand")
        } else {
            format!("remove it with `seal5-patch revert {ty}`")
        };
        let hint = format!(
            "define a replacement under a new name in an `[[operand]]` table in the manifest, \
             and use that; or {other}"
        );
        let problem = Problem::new(format!("LLVM {llvm} has no usable operand `{ty}`{old}"));
        self.fail_operand(
            wanted,
            Fate::Conflict,
            Problem { place: cause.place, ..problem.hint(hint) }.refused(),
        )
    }

    fn fail_operand(&mut self, wanted: &Wanted, fate: Fate, error: Error) -> Result<()> {
        self.fail(Entry::Operand(Name::from_words(wanted.ty.name())), fate, error, None)
    }

    fn provide(&mut self, name: Name, wanted: Wanted, provision: Provision) -> Result<()> {
        let Provision { state, meaning, warnings, mut message, changes, .. } = provision;
        let flow = self.options.request.seal5.as_ref();
        if let Some(flow) = flow.filter(|flow| !flow.prefix.is_empty()) {
            message = format!("{} {message}", flow.prefix);
        }
        let author = flow.map(|flow| flow.author.clone());
        self.lines.push(self.repo.changed(self.lines.tree(), &changes)?, Origin::Operand);
        let commit = self.commit(&name, &Header { author, date: None, message: Some(message) })?;

        let ty = &wanted.ty;
        let mut fate =
            if matches!(state, TypeState::Aliased { .. }) { Fate::Aliased } else { Fate::Clean };
        let to = TypeOnBase { version: self.version, state: state.clone(), meaning };
        let moved = self.moved_with(ty.name());
        let from = moved.filter_map(|series| series.old_type(ty.name()).transpose()).next();
        if let Some(from) = from {
            let transition = TypeTransition { ty, from: from?, to };
            fate = transition.fate();
            if fate.is_failure() {
                if !self.accepts(ty.name()) {
                    return self.fail_operand(&wanted, fate, transition.problem().refused());
                }
                fate = transition.accepted_fate();
            }
            self.notices.extend(transition.losses());
        }
        let state =
            StepState::Operand { ty: ty.clone(), inferred: wanted.inferred, state, meaning };
        // A type's warnings are given once, and again only when something about it changes.
        let applied = &self.previous[..self.options.previous.len()];
        let mut old = applied.iter().filter_map(|previous| previous.operand(ty.name()));
        if old.all(|old| old.state != state) {
            for warning in warnings {
                let is_known =
                    |notice: &Notice| matches!(notice, Notice::Problem(it) if *it == warning);
                if !self.notices.iter().any(is_known) {
                    self.notices.push(warning.into());
                }
            }
        }
        self.record(Step { name, commit, state }, fate);
        Ok(())
    }
}
