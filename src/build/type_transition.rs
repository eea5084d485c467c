//! Whether an operand type still means on the new base what it meant on the old one.

use std::fmt;

use crate::{
    error::Problem,
    model::{
        Fate, Notice, Recipe, Step, StepState,
        TypeState::{self, Aliased, Completed, Defined, Generated, Reused},
        Version,
        imm::{ImmType, Meaning, PREFIX},
    },
};

/// What a type's name stands for on one base.
pub struct TypeOnBase {
    pub version: Version,
    pub state: TypeState,
    pub meaning: Option<Meaning>,
}

impl TypeOnBase {
    pub fn of(version: Version, step: &Step) -> Option<Self> {
        let StepState::Operand { state, meaning, .. } = &step.state else { return None };
        Some(Self { version, state: state.clone(), meaning: *meaning })
    }
}

impl fmt::Display for TypeOnBase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.state == Generated { "ours" } else { "upstream's" };
        let meaning = self.meaning.map_or("not an operand".into(), |meaning| meaning.to_string());
        write!(f, "on {}, {whose}: {meaning}", self.version)
    }
}

pub struct TypeTransition<'a> {
    pub ty: &'a ImmType,
    pub from: TypeOnBase,
    pub to: TypeOnBase,
}

/// An error for each type that means something else in `new` than in `old`.
pub fn changed_meanings(old: &Recipe, new: &Recipe) -> Vec<Problem> {
    let changed = old.steps.iter().filter_map(|was| {
        let ty = was.operand()?;
        let now = new.steps.iter().find(|step| step.operand() == Some(ty))?;
        let (from, to) = (TypeOnBase::of(old.llvm, was)?, TypeOnBase::of(new.llvm, now)?);
        let transition = TypeTransition { ty, from, to };
        transition.fate().is_failure().then(|| transition.problem())
    });
    changed.collect()
}

impl TypeTransition<'_> {
    pub fn fate(&self) -> Fate {
        match (&self.from.state, &self.to.state) {
            (Defined, Defined) => Fate::Clean,
            (_, Defined) => Fate::NameCollision,
            _ if self.differs() => Fate::MeaningChanged,
            _ => self.accepted_fate(),
        }
    }

    /// The fate once the user has agreed to the new meaning.
    pub fn accepted_fate(&self) -> Fate {
        match (&self.from.state, &self.to.state) {
            (_, Aliased { .. }) => Fate::Aliased,
            (Generated, Generated) | (Completed, Completed) => Fate::Clean,
            (Generated, _) | (Completed, Reused) => Fate::NowUpstream,
            (_, Generated | Completed) => Fate::NewlyNeeded,
            _ => Fate::Clean,
        }
    }

    /// Between our type and upstream's, what cannot be read counts as different.
    fn differs(&self) -> bool {
        let (Some(old), Some(new)) = (self.from.meaning, self.to.meaning) else { return false };
        let changes_owner = (self.from.state == Generated) != (self.to.state == Generated);
        let range = old.range.zip(new.range).map_or(changes_owner, |(old, new)| old != new);
        // Upstream's branch targets leave their layout to the instruction's format.
        let label = old.label.is_some() && old.label != new.label;
        let argument = old.target_leaf && !new.target_leaf;
        range
            || label
            || argument
            || old.encoding.zip(new.encoding).map_or(changes_owner, |(old, new)| old != new)
    }

    /// Both meanings, and what the user can do.
    pub fn problem(&self) -> Problem {
        let (ty, sides) = (self.ty, format!("\n  {}\n  {}", self.from, self.to));
        let keep = if ty.is_in_grammar()
            && self
                .from
                .meaning
                .is_some_and(|meant| meant.encoding == ty.shape().map(|it| it.encoding))
        {
            format!("write `{PREFIX}{ty}` in your instructions and list of types")
        } else {
            "state it in an [[operand]] table under a name of your own, and use that".to_owned()
        };
        let keep = format!("to keep the old meaning, {keep}; apply, and rebase again");
        if self.fate() == Fate::NameCollision {
            let message = format!("name collision: the new base uses `{ty}` for something else");
            return Problem::new(message + &sides).hint(keep);
        }
        let message = format!("`{ty}` would change its meaning, and with it your machine code");
        Problem::new(message + &sides).hint(format!(
            "{keep}\nto take the new one, rebase with `--accept {ty}` and adapt your instructions"
        ))
    }

    /// What the type can no longer do.
    pub fn losses(&self) -> Vec<Notice> {
        let Some((old, new)) = self.from.meaning.zip(self.to.meaning) else { return Vec::new() };
        let leaf = (old.leaf && !new.leaf).then_some(Notice::NoLongerLeaf as fn(_, _) -> _);
        let had_symbols = old.symbols == Some(true) && new.symbols != Some(true);
        let losses =
            leaf.into_iter().chain(had_symbols.then_some(Notice::NoLongerTakesSymbols as _));
        losses.map(|notice| notice(self.ty.clone(), self.to.version)).collect()
    }
}
