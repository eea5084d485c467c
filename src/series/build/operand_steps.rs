//! The commits of the operand types.

use super::Builder;
use crate::{
    error::{Error, Result},
    generate::{self, Collision, Provision, Wanted},
    model::{Header, Name, TypeState},
    series::{
        Fate, Row, RowKind,
        lineage::Origin,
        operands::{Passage, Side},
        recipe::{Outcome, Step},
    },
};

impl Builder<'_> {
    /// Each type comes with who defines it, if the user does.
    pub(super) fn operands(&mut self, needed: Vec<(Wanted, Option<String>)>) -> Result<()> {
        let wanted: Vec<_> = needed
            .iter()
            .filter(|(_, by)| by.is_none())
            .map(|(wanted, _)| wanted.clone())
            .collect();
        let planned = match wanted.as_slice() {
            [] => Ok(Vec::new()),
            wanted => generate::operands(&self.repo.view(self.lineage.tree()), wanted),
        };
        let mut provisions = match planned {
            Ok(provisions) => provisions.into_iter(),
            Err(error) => {
                return wanted.iter().try_for_each(|wanted| {
                    self.fail_operand(wanted, Fate::Conflict, error.clone())
                });
            }
        };
        for (wanted, by) in needed {
            let name = Name::from_words(wanted.ty.name());
            if let Some(patch) = by {
                let outcome = Outcome::DefinedBy { ty: wanted.ty, patch };
                self.record(Step { name, commit: None, outcome }, Fate::Clean);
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
        self.fail(Row::bare(&wanted.ty, RowKind::Operand, "failed", fate), None, error, None)
    }

    fn provide(&mut self, name: Name, wanted: Wanted, provision: Provision) -> Result<()> {
        let Provision { state: how, meaning, warnings, mut message, changes } = provision;
        let flow = self.order.request.seal5.as_ref();
        if let Some(flow) = flow.filter(|flow| !flow.prefix.is_empty()) {
            message = format!("{} {message}", flow.prefix);
        }
        let header = Header {
            author: flow.map(|flow| flow.author.clone()),
            date: None,
            message: Some(message),
        };
        self.lineage.push(self.repo.changed(self.lineage.tree(), &changes)?, Origin::Operand);
        let commit = self.commit(&name, &header)?;

        let aliased = matches!(how, TypeState::Aliased { .. });
        let outcome =
            Outcome::Operand { ty: wanted.ty.clone(), inferred: wanted.inferred, how, meaning };
        let step = Step { name, commit, outcome };
        let old = self.past.operand(wanted.ty.name());
        let from = if self.moves() { self.past.provision(wanted.ty.name())? } else { None };
        let passage = from.zip(Side::of(self.version, &step)).map(|(from, to)| Passage {
            ty: &wanted.ty,
            from,
            to,
        });
        let mut fate = if aliased { Fate::Aliased } else { Fate::Clean };
        if let Some(passage) = passage {
            let accepted = self.order.answers.accepted.contains(wanted.ty.name());
            fate = if accepted { passage.accepted_fate() } else { passage.fate() };
            if fate.is_failure() {
                return self.fail_operand(&wanted, fate, passage.problem().refused());
            }
            self.warnings.extend(passage.losses());
        }
        // What was said of a type when it came is not said again while nothing about it changes.
        if old.is_none_or(|old| old.outcome != step.outcome) {
            self.warnings.extend(warnings);
        }
        self.record(step, fate);
        Ok(())
    }
}
