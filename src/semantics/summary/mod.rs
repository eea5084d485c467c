//! What a compiler must know of a behaviour: which registers, memory and other state it touches, in
//! what order, whether it jumps, and with which operands it traps.

mod demand;
mod distance;
mod numbers;
mod registers;
mod selection;

use std::collections::BTreeMap;

use self::demand::Demand;
pub use self::{
    distance::{Distance, distances},
    selection::{Selection, base_registers, selections},
};
use super::{Action, Behavior, Condition, FieldSet, File, Logic, Node, Space};

/// A field that names the register `offset` + its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterField {
    pub file: File,
    pub offset: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    #[default]
    Continues,
    MayJump,
    Jumps,
}

/// What a behaviour does with one register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterUse {
    /// Something is computed from its old value.
    pub is_read: bool,
    pub is_written: bool,
    /// It is written, but only in part or only sometimes.
    pub is_kept: bool,
    /// It is written, and would be wrong in the same register as some input.
    pub is_early_clobber: bool,
    /// The registers in which it would not do what it does in the others; bit N is register N.
    pub avoided: u32,
    /// How many of its low bits have a meaning.
    pub width: u32,
    /// Its number is handed to something opaque.
    pub is_passed_on: bool,
}

/// A use of registers that no list of inputs and outputs describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hidden {
    /// The field also selects registers other than its own.
    Neighbours(usize),
    /// What the instruction does depends on which register the field names.
    Number(usize),
    /// A register is chosen at run time, or by something opaque.
    Computed,
}

pub struct Summary {
    /// For each field; all false for one that is no register.
    pub operands: Vec<RegisterUse>,
    /// The registers of the standard files that no field names.
    pub fixed: BTreeMap<(File, u8), RegisterUse>,
    pub hidden: Vec<Hidden>,
    pub loads: bool,
    pub stores: bool,
    /// It may trap, or touches other state, or depends on its own address without jumping.
    pub has_other_effects: bool,
    pub flow: Flow,
    /// It writes the address of the next instruction to a register.
    pub links: bool,
    /// The values of the fields with which it is sure to trap. Everything else here assumes others.
    pub traps_for: Condition,
    /// The fields whose top bit matters to something.
    pub top_bits_used: FieldSet,
}

/// A behaviour, and what is known of when each effect happens.
struct Facts<'a> {
    behavior: &'a Behavior,
    registers: &'a [Option<RegisterField>],
    logic: Logic,
    /// The fields have values with which it need not trap.
    valid: Condition,
    traps: Condition,
    /// For each effect; `None` if it never happens with valid fields.
    guards: Vec<Option<Condition>>,
}

impl Summary {
    /// `registers` says which fields name registers.
    pub fn of(behavior: &Behavior, registers: &[Option<RegisterField>]) -> Self {
        let Behavior { graph, effects, .. } = behavior;
        let mut logic = Logic::default();
        let guards: Vec<_> = effects.iter().map(|it| logic.condition(graph, it.when)).collect();
        let where_it_does = |is_it: fn(&Action) -> bool| {
            let chosen = effects.iter().zip(&guards).filter(|(effect, _)| is_it(&effect.action));
            Condition::any(chosen.map(|(_, guard)| guard.clone()))
        };
        let traps = where_it_does(|action| matches!(action, Action::Raise(_)));
        let jumps = where_it_does(|action| matches!(action, Action::Jump(_)));
        // An instruction that always traps is there to do that.
        let traps_for = if traps.always_holds() || !traps.can_hold() {
            false.into()
        } else {
            traps.certain_for((0..behavior.fields.len()).collect())
        };
        let valid = traps_for.not();
        let flow = if !jumps.and(&valid).can_hold() {
            Flow::Continues
        } else if jumps.or(&traps).always_holds() {
            Flow::Jumps
        } else {
            Flow::MayJump
        };
        let guards = guards.into_iter().map(|it| it.and(&valid).can_hold().then_some(it)).collect();
        let mut facts = Facts { behavior, registers, logic, valid, traps, guards };
        let demand = Demand::of(&facts);

        let mut summary = Self {
            operands: vec![RegisterUse::default(); behavior.fields.len()],
            fixed: BTreeMap::new(),
            hidden: Vec::new(),
            loads: false,
            stores: false,
            has_other_effects: flow == Flow::Continues && demand.includes(&Node::Pc),
            flow,
            links: false,
            traps_for,
            top_bits_used: demand.top_bits_of_fields(),
        };
        summary.add_state(&facts);
        let selections = selections(behavior);
        registers::add(&mut summary, &mut facts, &selections, &demand);
        numbers::add(&mut summary, &mut facts, &selections, &demand);
        summary.hidden.sort_unstable();
        summary.hidden.dedup();
        summary
    }

    /// Everything but the registers of the standard files.
    fn add_state(&mut self, facts: &Facts) {
        let Behavior { graph, effects, size, .. } = facts.behavior;
        for (effect, guard) in effects.iter().zip(&facts.guards) {
            let Some(guard) = guard else { continue };
            let space = effect.action.location().map(|location| &location.space);
            let may_be_memory = matches!(space, Some(Space::Memory | Space::Unknown(_)));
            match &effect.action {
                Action::Read(_) => self.loads |= may_be_memory,
                Action::Write { value, .. } => {
                    self.stores |= may_be_memory;
                    self.links |= matches!(space, Some(Space::Registers(_)))
                        && graph.is_pc_plus(*value, 32, *size);
                }
                // A call that only leads up to a trap is a part of that trap.
                Action::Opaque(opaque)
                    if opaque.may_access_memory && !guard.implies(&facts.traps) =>
                {
                    self.loads = true;
                    self.stores = true;
                }
                _ => {}
            }
            self.has_other_effects |= matches!(effect.action, Action::Raise(_) | Action::Opaque(_))
                || matches!(
                    space,
                    Some(Space::State(_) | Space::Unknown(_) | Space::Registers(File::Other(_)))
                );
        }
    }
}

impl Facts<'_> {
    /// That the field does not name the integer register that is always zero.
    fn is_not_zero_register(&self, field: usize) -> Condition {
        match &self.registers[field] {
            Some(RegisterField { file: File::Integer | File::Other(_), offset: 0 }) => {
                Condition::field_is(field, self.behavior.fields[field].min(64), 0).not()
            }
            _ => true.into(),
        }
    }
}
