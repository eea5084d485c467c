//! Operands to test an instruction with, and the other lines and encodings that the assembler has
//! for them.

use std::collections::HashMap;

use super::{Extension, Form, Instruction, Operand, Partner, ReservedOperands, Word, words};

/// How many combinations of operands are tried before the search gives up.
const ATTEMPTS: u64 = 2000;

/// A 16-bit instruction, and what each operand of its long form is in it.
pub type ShortForm<'a> = (&'a Instruction, &'a [Partner]);

/// A number that looks random, and is the same in every run.
fn scatter(attempt: u64, index: usize) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (attempt << 8 | index as u64).wrapping_mul(ODD);
    (mixed ^ mixed >> 32).wrapping_mul(ODD) >> 32
}

impl Extension {
    /// For each instruction, its short forms.
    pub fn short_forms(&self) -> Vec<Vec<ShortForm<'_>>> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for short in &self.instructions {
            if let Some(pair) = &short.compresses {
                by_name.entry(&pair.long).or_default().push((short, &pair.operands[..]));
            }
        }
        self.instructions.iter().map(|it| by_name.remove(&it.name).unwrap_or_default()).collect()
    }

    pub fn short_forms_of(&self, long: &Instruction) -> impl Iterator<Item = &Instruction> {
        self.instructions
            .iter()
            .filter(|it| it.compresses.as_ref().is_some_and(|pair| pair.long == long.name))
    }

    /// For each instruction, [`Instruction::without_offset`] if no other is written like that.
    /// `is_taken` knows the mnemonics and forms outside the extension.
    pub fn implied_offsets(
        &self,
        is_taken: impl Fn(&str, &Form) -> bool,
    ) -> Vec<Option<(usize, Instruction)>> {
        let mut by_mnemonic = HashMap::<_, Vec<_>>::new();
        for instruction in &self.instructions {
            by_mnemonic.entry(&instruction.mnemonic).or_default().push(instruction);
        }
        let implied = |instruction: &Instruction| {
            let (index, bare) = instruction.without_offset()?;
            let form = bare.form();
            let is_rival = |other: &&Instruction| {
                other.name != instruction.name
                    && other.meets(instruction)
                    && (other.form() == form
                        || other.without_offset().is_some_and(|(_, it)| it.form() == form))
            };
            let has_rival = by_mnemonic[&instruction.mnemonic].iter().any(is_rival);
            (!has_rival && !is_taken(&instruction.mnemonic, &form)).then_some((index, bare))
        };
        self.instructions.iter().map(implied).collect()
    }
}

impl Operand {
    pub fn avoids(&self, value: i128) -> bool {
        (0..32).contains(&value) && self.limits.avoided >> value & 1 == 1
    }

    /// The value that is so many steps above `start`, and goes on from the lowest after the highest.
    fn step_from(&self, start: i128, steps: u64) -> i128 {
        let values = self.values();
        let count = (values.max - values.min) / values.step + 1;
        let position = (start - values.min) / values.step + i128::from(steps);
        values.min + position.rem_euclid(count) * values.step
    }

    /// Its value in an encoding.
    pub fn decode(&self, word: u64) -> i128 {
        let field = i128::from(self.bits.field(word));
        let values = self.values();
        let span = values.step << self.bits.width();
        values.min + (field * values.step - values.min).rem_euclid(span)
    }
}

impl Instruction {
    /// The index of the offset in `4(a0)`, if that may be 0, and the instruction written without it.
    fn without_offset(&self) -> Option<(usize, Self)> {
        let offset = |item: &str| match Vec::from_iter(words(item))[..] {
            [Word::Operand(name), Word::Text("("), base, Word::Text(")")] => {
                let has_register = match base {
                    Word::Operand(base) => self.operand(base)?.ty().is_none(),
                    Word::Register(..) => true,
                    Word::Text(_) => false,
                };
                let index = self.operands.iter().position(|operand| operand.name == name)?;
                let operand = &self.operands[index];
                let is_number = operand.ty().is_some() && operand.label().is_none();
                (has_register && is_number && operand.takes(0)).then_some(index)
            }
            _ => None,
        };
        let mut items: Vec<_> = self.syntax.split(',').map(str::trim).collect();
        let (item, index) = items.iter_mut().find_map(|item| offset(item).map(|at| (item, at)))?;
        *item = &item[item.find('(')?..];
        Some((index, Self { syntax: items.join(", "), ..self.clone() }))
    }

    /// `start` if it is wanted, or else operands that are, with as little changed as is easily found.
    pub fn find_operands(
        &self,
        start: &[i128],
        is_wanted: impl Fn(&[i128]) -> bool,
    ) -> Option<Vec<i128>> {
        let moved = |steps_of: &dyn Fn(usize) -> u64| -> Vec<i128> {
            let all = self.operands.iter().zip(start).enumerate();
            all.map(|(index, (operand, start))| operand.step_from(*start, steps_of(index)))
                .collect()
        };
        let count = self.operands.len();
        let one_moved = (0..32).flat_map(|steps| {
            (0..count.max(1)).map(move |one| moved(&|index| if index == one { steps } else { 0 }))
        });
        let all_moved = (0..ATTEMPTS).map(|attempt| moved(&|index| scatter(attempt, index)));
        one_moved.chain(all_moved).find(|values| is_wanted(values))
    }

    /// Variations of `start` that hit each of its limits: the lowest and the highest register that
    /// an operand refuses or avoids, and each entry of `reserved`.
    pub fn operands_at_limits(&self, start: &[i128]) -> Vec<Vec<i128>> {
        let with = |indices: &[usize], value: i128| {
            let all = start.iter().enumerate();
            Vec::from_iter(all.map(|(at, old)| if indices.contains(&at) { value } else { *old }))
        };
        let mut found = Vec::new();
        for (index, operand) in self.operands.iter().enumerate() {
            for set in [operand.limits.refused, operand.limits.avoided] {
                if set != 0 {
                    let ends = [set.trailing_zeros(), set.ilog2()];
                    found.extend(ends.map(|number| with(&[index], number.into())));
                }
            }
        }
        for reserved in &self.reserved {
            match reserved.operands {
                ReservedOperands::SameRegister(a, b) => found.push(with(&[a, b], 9)),
                ReservedOperands::Encoded { mask, bits } => {
                    let word = self.encode(start) & !mask | bits;
                    found.push(self.operands.iter().map(|operand| operand.decode(word)).collect());
                }
            }
        }
        found.dedup();
        found
    }

    /// The operands that this short form has for those of its long form, if it can stand for them.
    pub fn shorten(&self, partners: &[Partner], long: &[i128], xlen: u8) -> Option<Vec<i128>> {
        let value = |index| {
            long.get(partners.iter().position(|partner| *partner == Partner::Operand(index))?)
        };
        let short: Vec<_> =
            (0..self.operands.len()).map(|index| value(index).copied()).collect::<Option<_>>()?;
        let agrees = partners.iter().zip(long).all(|(it, value)| it.value(&short) == *value);
        (agrees && self.exists_on(xlen) && self.takes(&short, xlen)).then_some(short)
    }

    /// Whether the compiler avoids one of these registers. The assembler need not compress then.
    pub fn avoids(&self, values: &[i128]) -> bool {
        self.operands.iter().zip(values).any(|(operand, value)| operand.avoids(*value))
    }
}
