//! The commits of the operand types.

use super::{
    Builder, TypeUsage,
    generated_lines::Origin,
    type_transition::{TypeOnBase, TypeTransition},
    type_usage::needed_types,
};
use crate::{
    error::{Error, Result},
    generate::{self, Collision, Provision, Wanted},
    model::{Entry, Fate, Header, Name, Notice, Request, Step, StepState, TypeState},
};

impl Builder<'_> {
    pub(super) fn operands(&mut self, request: &Request) -> Result<()> {
        let own = TypeUsage::of_commits(self.repo, self.options.own)?;
        let needed = needed_types(request, &TypeUsage::of_request(request, self.version)?, &own);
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
            match provisions.next() {
                Some(Ok(provision)) => self.provide(name, wanted, provision)?,
                Some(Err(Collision(problem))) => {
                    self.fail_operand(&wanted, Fate::NameCollision, problem.refused())?
                }
                None => {}
            }
        }
        Ok(())
    }

    fn fail_operand(&mut self, wanted: &Wanted, fate: Fate, error: Error) -> Result<()> {
        self.fail(Entry::Operand(Name::from_words(wanted.ty.name())), fate, error, None)
    }

    fn provide(&mut self, name: Name, wanted: Wanted, provision: Provision) -> Result<()> {
        let Provision { state, meaning, warnings, mut message, changes } = provision;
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
        let moved = self.previous.iter().filter(|previous| self.moves(previous));
        if let Some(from) = moved.filter_map(|series| series.old_type(ty.name()).transpose()).next()
        {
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
        let mut old = self.previous.iter().filter_map(|previous| previous.operand(ty.name()));
        if old.all(|old| old.state != state) {
            self.notices.extend(warnings.into_iter().map(Notice::from));
        }
        self.record(Step { name, commit, state }, fate);
        Ok(())
    }
}
