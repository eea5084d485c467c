//! Follows a behaviour's reads and writes of registers in their order, bit by bit, to see which old
//! values matter and which registers must not be shared.

use std::{collections::BTreeMap, ops::Range};

use super::{Demand, Facts, Hidden, RegisterField, RegisterUse, Selection, Summary};
use crate::semantics::{Action, Bit, Bits, Condition, Expr, FieldSet, File, Graph};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Register {
    Operand(usize),
    Fixed(File, u8),
}

/// The bits of one register in runs, each with the condition under which it has been written.
struct Written(Vec<(Range<u32>, Condition)>);

impl Written {
    fn add(&mut self, bits: Range<u32>, when: &Condition, facts: &mut Facts) {
        for edge in [bits.start, bits.end] {
            let is_cut = |(run, _): &(Range<u32>, _)| run.start < edge && edge < run.end;
            if let Some(at) = self.0.iter().position(is_cut) {
                let (run, condition) = self.0[at].clone();
                self.0[at].0.end = edge;
                self.0.insert(at + 1, (edge..run.end, condition));
            }
        }
        for (_, condition) in self.0.iter_mut().filter(|(run, _)| bits.contains(&run.start)) {
            *condition = facts.logic.charge(condition.or(when));
        }
    }

    fn of<'a>(&'a self, mask: &'a Bits) -> impl Iterator<Item = &'a Condition> {
        let is_in_mask = |run: &Range<u32>| !mask.extract(run.start, run.end - run.start).is_zero();
        self.0.iter().filter(move |(run, _)| is_in_mask(run)).map(|(_, condition)| condition)
    }
}

struct Walk<'a, 'b> {
    summary: &'a mut Summary,
    facts: &'a mut Facts<'b>,
    written: BTreeMap<Register, Written>,
    /// The fields are valid, and no result goes to the zero register.
    assumed: Condition,
    /// The operands whose registers are read back after they were written.
    read_back: FieldSet,
}

pub(super) fn add(
    summary: &mut Summary,
    facts: &mut Facts,
    selections: &[Option<Selection>],
    demand: &Demand,
) {
    let behavior = facts.behavior;
    let mut assumed = facts.valid.clone();
    let results = behavior.effects.iter().zip(selections).filter_map(|both| match both {
        (effect, Some(Selection::Field { field, .. })) if is_write(&effect.action) => Some(*field),
        _ => None,
    });
    for field in FieldSet::from_iter(results).iter() {
        assumed = assumed.and(&facts.is_not_zero_register(field));
    }
    let mut walk =
        Walk { summary, facts, written: BTreeMap::new(), assumed, read_back: FieldSet::default() };
    for (index, (effect, selection)) in behavior.effects.iter().zip(selections).enumerate() {
        let Some(guard) = &walk.facts.guards[index] else { continue };
        let when = guard.and(&walk.assumed);
        if matches!(&effect.action, Action::Opaque(opaque) if !opaque.files.is_empty()) {
            walk.summary.hidden.push(Hidden::Computed);
        }
        let (Some((file, _)), Some(selection)) = (effect.action.register(), *selection) else {
            continue;
        };
        match (&effect.action, demand.of_result(index)) {
            (Action::Write { location, low, width, value }, _) => {
                if let Some(register) = walk.register(file, selection, true) {
                    let meant = if *width == location.width() {
                        meaningful_width(&behavior.graph, *value, *width)
                    } else {
                        low + width
                    };
                    walk.write(register, location.width(), *low..low + width, meant, &when);
                }
            }
            (_, Some(mask)) => {
                if let Some(register) = walk.register(file, selection, false) {
                    walk.read(register, file, mask, &when);
                }
            }
            _ => {}
        }
    }
    walk.finish();
}

fn is_write(action: &Action) -> bool {
    matches!(action, Action::Write { .. })
}

/// A float of 16 or 32 bits in a wider register has ones or nothing above it.
fn meaningful_width(graph: &Graph, value: Expr, register_width: u32) -> u32 {
    let width = graph.width(value);
    let is_boxed = |narrow: u32| {
        let is_one = |index| matches!(graph.bit(value, index), Bit::Constant(true));
        narrow < width && (narrow..width).all(is_one) && graph.as_constant(value).is_none()
    };
    let narrow = [16, 32].into_iter().find(|narrow| *narrow == width || is_boxed(*narrow));
    narrow.unwrap_or(register_width)
}

impl Walk<'_, '_> {
    fn usage(&mut self, register: &Register) -> &mut RegisterUse {
        match register {
            Register::Operand(field) => &mut self.summary.operands[*field],
            Register::Fixed(file, number) => {
                self.summary.fixed.entry((file.clone(), *number)).or_default()
            }
        }
    }

    fn file<'r>(&'r self, register: &'r Register) -> Option<&'r File> {
        match register {
            Register::Operand(field) => self.facts.registers[*field].as_ref().map(|it| &it.file),
            Register::Fixed(file, _) => Some(file),
        }
    }

    /// `None` for one that is neither an operand nor a fixed standard register.
    fn register(&mut self, file: &File, selection: Selection, is_write: bool) -> Option<Register> {
        let is_standard = !matches!(file, File::Other(_));
        let fields = match selection {
            Selection::Fixed(number) => {
                return is_standard.then(|| Register::Fixed(file.clone(), number));
            }
            Selection::Field { field, offset } => {
                if self.facts.registers[field] == Some(RegisterField { file: file.clone(), offset })
                {
                    return Some(Register::Operand(field));
                }
                FieldSet::of(field)
            }
            Selection::Computed(fields) => fields,
        };
        if !is_standard {
            return None;
        }
        let operands: Vec<_> =
            fields.iter().filter(|it| self.facts.registers[*it].is_some()).collect();
        if operands.is_empty() {
            self.summary.hidden.push(Hidden::Computed);
        }
        for field in operands {
            self.summary.hidden.push(Hidden::Neighbours(field));
            let usage = &mut self.summary.operands[field];
            usage.is_written |= is_write;
            usage.is_read |= !is_write;
        }
        None
    }

    fn write(
        &mut self,
        register: Register,
        size: u32,
        bits: Range<u32>,
        meant: u32,
        when: &Condition,
    ) {
        let usage = self.usage(&register);
        usage.is_written = true;
        usage.width = usage.width.max(meant);
        let untouched = || Written(vec![(0..size, false.into())]);
        self.written.entry(register).or_insert_with(untouched).add(bits, when, self.facts);
    }

    fn read(&mut self, register: Register, file: &File, mask: &Bits, when: &Condition) {
        let own = self.written.get(&register);
        let sees_old_value = own.is_none_or(|own| own.of(mask).any(|it| !when.implies(it)));
        let usage = self.usage(&register);
        usage.is_read |= sees_old_value;
        usage.width = usage.width.max(mask.significant_width());

        let mut earlier = Vec::new();
        for (other, written) in &self.written {
            let is_before = |written: &Condition| written.and(when).can_hold();
            if self.file(other) == Some(file) && written.of(mask).any(is_before) {
                earlier.push(other.clone());
            }
        }
        for other in earlier {
            match (other, &register) {
                (Register::Operand(result), &Register::Operand(field)) if result == field => {
                    self.read_back = self.read_back.union(FieldSet::of(field));
                }
                // It is a result too, and two results never share a register.
                _ if !sees_old_value => {}
                (Register::Operand(result), _) => {
                    self.summary.operands[result].is_early_clobber = true
                }
                (Register::Fixed(File::Integer, number), &Register::Operand(field)) => {
                    self.summary.operands[field].avoided |= 1 << number;
                }
                (Register::Fixed(..), &Register::Operand(field)) => {
                    self.summary.hidden.push(Hidden::Number(field));
                }
                (Register::Fixed(..), Register::Fixed(..)) => {}
            }
        }
    }

    fn finish(mut self) {
        let completes = if self.facts.traps.always_holds() {
            self.assumed.clone()
        } else {
            self.assumed.and(&self.facts.traps.not())
        };
        let written = std::mem::take(&mut self.written);
        for (register, Written(runs)) in &written {
            self.usage(register).is_kept = runs.iter().any(|(_, when)| !completes.implies(when));
        }
        let Summary { operands, loads, stores, has_other_effects, flow, .. } = self.summary;
        let does_more = written.len() > 1
            || *loads
            || *stores
            || *has_other_effects
            || *flow != super::Flow::Continues;
        for (field, usage) in operands.iter_mut().enumerate() {
            // Only its neighbours are written.
            usage.is_kept |= usage.is_written && !written.contains_key(&Register::Operand(field));
            // The zero register would not give back what was written to it.
            let may_be_zero = self.facts.registers[field]
                == Some(RegisterField { file: File::Integer, offset: 0 });
            if self.read_back.contains(field) && does_more && may_be_zero {
                usage.avoided |= 1;
            }
        }
    }
}
