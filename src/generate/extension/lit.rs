//! Writes an extension's `lit` tests. The expected bytes come from its description.

use crate::{
    generate::template::TemplateVars,
    llvm::tablegen::Feature,
    model::extension::{Extension, Instruction, Operand, ShortForm, bytes},
    tree::RepoPath,
};

/// An instruction, and the others that bear on what its lines assemble to.
struct Subject<'a> {
    instruction: &'a Instruction,
    specials: Vec<&'a Instruction>,
    shorts: Vec<ShortForm<'a>>,
    /// The index of an offset that may be left out, and the instruction without it.
    implied_offset: Option<(usize, Instruction)>,
}

/// The lowest or the highest value of each immediate, with a different register for each operand.
fn extremes(instruction: &Instruction, is_high: bool) -> Vec<i128> {
    let value = |(index, operand): (i128, &Operand)| match (operand.ty(), is_high) {
        (Some(_), false) => operand.values().min,
        (Some(_), true) => operand.values().max,
        (None, false) => 10 + index % 6,
        (None, true) => operand.values().max - index % 8,
    };
    (0..).zip(&instruction.operands).map(value).collect()
}

fn encoding(instruction: &Instruction, values: &[i128]) -> String {
    format!("encoding: {}", bytes(instruction.encode(values), instruction.size))
}

fn error(text: &str) -> String {
    format!("\n# CHECK: :[[#@LINE+1]]:{{{{[0-9]+}}}}: error:\n{text}\n")
}

impl Subject<'_> {
    fn takes(&self, values: &[i128], xlens: &[u8]) -> bool {
        xlens.iter().all(|xlen| self.instruction.takes(values, *xlen))
    }

    /// How many short forms can stand for these operands.
    fn short_forms(&self, values: &[i128], xlen: u8) -> usize {
        let shorts = self.shorts.iter();
        shorts.filter_map(|(short, partners)| short.shorten(partners, values, xlen)).count()
    }

    /// Whether the line assembles to this very instruction, and disassembles to it.
    fn stays_itself(&self, values: &[i128], xlens: &[u8]) -> bool {
        let word = self.instruction.encode(values);
        self.takes(values, xlens)
            && !self.specials.iter().any(|special| special.matches(word))
            && xlens.iter().all(|xlen| self.short_forms(values, *xlen) == 0)
    }

    fn valid(&self, xlens: &[u8]) -> String {
        let instruction = self.instruction;
        let case = |values: &[i128], written: &Instruction| {
            let (text, line) = (instruction.text(values), written.text(values));
            let check = if text.contains("[[") { "CHECK{LITERAL}" } else { "CHECK" };
            format!("\n# {check}: {text}\n# ENC-SAME: {}\n{line}\n", encoding(instruction, values))
        };
        let is_wanted = |values: &[i128]| self.stays_itself(values, xlens);
        let starts = [false, true].map(|is_high| extremes(instruction, is_high));
        let mut samples: Vec<_> =
            starts.iter().filter_map(|start| instruction.find_operands(start, is_wanted)).collect();
        samples.dedup();
        let mut text: String = samples.iter().map(|values| case(values, instruction)).collect();
        if let Some((offset, bare)) = &self.implied_offset {
            let [_, mut start] = starts;
            start[*offset] = 0;
            let found = instruction.find_operands(&start, |it| it[*offset] == 0 && is_wanted(it));
            if let Some(values) = found {
                text += &case(&values, bare);
            }
        }
        text
    }

    /// Operands that it takes, if there are any.
    fn start(&self, xlens: &[u8]) -> Vec<i128> {
        let lowest = extremes(self.instruction, false);
        self.instruction
            .find_operands(&lowest, |values| self.takes(values, xlens))
            .unwrap_or(lowest)
    }

    fn invalid(&self, xlens: &[u8]) -> String {
        let (instruction, start) = (self.instruction, self.start(xlens));
        let too_high = |(index, operand): (usize, &Operand)| {
            let (mut values, shape) = (start.clone(), operand.ty()?.shape()?);
            // RV32 takes a number of 32 bits with either sign.
            values[index] = operand.values().max
                + if shape.bits < 32 { operand.values().step } else { 1 << shape.bits };
            Some(values)
        };
        let mut refused = instruction.operands_at_limits(&start);
        refused.retain(|values| xlens.iter().all(|xlen| !instruction.takes(values, *xlen)));
        let all = instruction.operands.iter().enumerate().filter_map(too_high).chain(refused);
        all.map(|values| error(&instruction.text(&values))).collect()
    }

    /// For each short form, a line of the long one that only it can stand for.
    fn compressed(&self, xlen: u8) -> String {
        let long = self.instruction;
        let case = |&(short, partners): &ShortForm| {
            let widen =
                |values: &[i128]| Vec::from_iter(partners.iter().map(|it| it.value(values)));
            let is_wanted = |values: &[i128]| {
                let wide = widen(values);
                short.shorten(partners, &wide, xlen).is_some()
                    && long.takes(&wide, xlen)
                    && !short.avoids(values)
                    && !long.avoids(&wide)
                    && self.short_forms(&wide, xlen) == 1
            };
            let values = short.find_operands(&extremes(short, false), is_wanted)?;
            Some(format!(
                "\n# CHECK: {}\n{}\n",
                encoding(short, &values),
                long.text(&widen(&values))
            ))
        };
        self.shorts.iter().filter(|_| long.exists_on(xlen)).filter_map(case).collect()
    }
}

/// The extension's name gives the ISA string all that it implies.
fn feature_test(extension: &Extension, implied: &[Feature], vars: &TemplateVars) -> String {
    let mut all = extension.instructions.iter();
    let is_rv64_only = all.len() > 0 && all.all(|instruction| !instruction.exists_on(32));
    let check =
        |feature: &Feature| format!("# CHECK-DAG: _{}{{{{[0-9]+p[0-9]+}}}}\n", feature.name);
    // The base's letter has no `_` before it.
    let checks: String = implied.iter().filter(|feature| feature.name != "i").map(check).collect();
    let mut vars = vars.clone();
    vars.set("xlen", if is_rv64_only { 64 } else { 32 }).set("implied", checks);
    vars.substitute(include_str!("../../../patches/extension/feature.s"))
}

pub fn tests(
    extension: &Extension,
    implied: &[Feature],
    implied_offsets: Vec<Option<(usize, Instruction)>>,
    vars: &TemplateVars,
) -> Vec<(RepoPath, String)> {
    let name = extension.name.lower();
    let related = extension.special_cases().into_iter().zip(extension.short_forms());
    let subjects: Vec<_> = (extension.instructions.iter().zip(related).zip(implied_offsets))
        .map(|((instruction, (specials, shorts)), implied_offset)| Subject {
            instruction,
            specials,
            shorts,
            implied_offset,
        })
        .collect();
    let mut files = vec![("feature".to_owned(), feature_test(extension, implied, vars))];
    for (infix, only, xlens) in
        [("", None, &[32, 64][..]), ("rv32-", Some(32), &[32]), ("rv64-", Some(64), &[64])]
    {
        let group = || subjects.iter().filter(move |subject| subject.instruction.xlen == only);
        let Some(first) = group().next() else { continue };
        let runs = |template: &str| -> String {
            xlens.iter().map(|xlen| vars.clone().set("xlen", xlen).substitute(template)).collect()
        };
        let cases: String = group().map(|subject| subject.valid(xlens)).collect();
        if !cases.is_empty() {
            let text = runs(include_str!("../../../patches/extension/valid.s")) + &cases;
            files.push((format!("{infix}valid"), text));
        }

        let mut text = runs("# RUN: not llvm-mc %s -triple=riscv${xlen} 2>&1 | FileCheck %s\n");
        text += &error(&first.instruction.text(&first.start(xlens)));
        text += &format!("\n.option arch, +{name}\n");
        text.extend(group().map(|subject| subject.invalid(xlens)));
        files.push((format!("{infix}invalid"), text));
    }
    for xlen in [32, 64] {
        let cases: String = subjects.iter().map(|subject| subject.compressed(xlen)).collect();
        if !cases.is_empty() {
            let run = format!(
                "# RUN: llvm-mc %s -triple=riscv{xlen} -mattr=+{name} -show-encoding \\\n# RUN:   \
                 | FileCheck %s\n"
            );
            files.push((format!("rv{xlen}-compress"), run + &cases));
        }
    }
    let path = |stem| format!("llvm/test/MC/RISCV/{name}-{stem}.s").parse().ok();
    files.into_iter().filter_map(|(stem, text)| Some((path(stem)?, text))).collect()
}
