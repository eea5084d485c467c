//! Calls each intrinsic and each builtin. The instruction must get the arguments in their places, and
//! Clang must refuse a constant that it does not take.

use std::{collections::HashMap, path::Path, process::Command};

use super::{
    OnProgress,
    batch::Answer,
    in_parallel,
    llc::{Code, Llc},
    process::{self, ProcessOutput, TIMEOUT},
    report::Tally,
};
use crate::{
    error::{Problem, Result},
    model::{
        extension::{CType, Extension, Instruction, Parameter, RegisterFile, Signature},
        imm::Values,
    },
    selection::example_values,
};

/// How many builtins one run of a tool takes.
const BATCH: usize = 100;
/// The number of `a0` and of `fa0`.
const FIRST_ARGUMENT: i128 = 10;

struct Subject<'a> {
    instruction: &'a Instruction,
    name: &'a str,
    signature: Signature,
}

/// A subject, and a value for each of its immediates.
struct Call<'a> {
    subject: usize,
    constants: HashMap<&'a str, i128>,
}

struct Checker<'a> {
    extension: &'a Extension,
    tools: &'a Path,
    xlen: u8,
    subjects: &'a [Subject<'a>],
}

/// With a `clang` among the tools, the calls start from C.
pub fn check(extension: &Extension, tools: &Path, progress: &OnProgress) -> Result<Vec<Tally>> {
    let subjects = [32, 64].map(|xlen| {
        let instructions = extension.instructions.iter().filter(|it| it.exists_on(xlen));
        let all = instructions.filter_map(|instruction| {
            Some(Subject {
                instruction,
                name: instruction.builtin.as_ref()?,
                signature: instruction.builtin_signature().ok()?,
            })
        });
        (xlen, all.collect::<Vec<_>>())
    });
    let checkers = subjects.iter().flat_map(|(xlen, all)| {
        all.chunks(BATCH).map(|subjects| Checker { extension, tools, xlen: *xlen, subjects })
    });
    let found = in_parallel(progress, "builtins", &Vec::from_iter(checkers), Checker::check)?;
    Ok(found.into_iter().flatten().collect())
}

impl Subject<'_> {
    fn immediates(&self) -> impl Iterator<Item = (&str, Values)> {
        self.instruction
            .operands
            .iter()
            .filter(|it| it.ty().is_some())
            .map(|it| (&*it.name, it.values()))
    }
}

impl Checker<'_> {
    fn check(&self) -> Result<Vec<Tally>> {
        let tally = |it: &Subject| {
            Tally::new(&self.extension.builtin(it.name), self.xlen, it.instruction.place())
        };
        let mut tallies: Vec<_> = self.subjects.iter().map(tally).collect();
        let mut calls = Vec::new();
        for (at, subject) in self.subjects.iter().enumerate() {
            let call = |choose: &dyn Fn(usize, Values) -> i128| {
                let constants = subject
                    .immediates()
                    .enumerate()
                    .map(|(index, (name, values))| (name, choose(index, values)));
                Call { subject: at, constants: constants.collect() }
            };
            calls.push(call(&|index, values| {
                example_values(values).into_iter().cycle().nth(index).unwrap_or(values.max)
            }));
            if subject.immediates().next().is_some() {
                calls.extend([call(&|_, values| values.min), call(&|_, values| values.max)]);
            }
        }
        let feature = self.extension.name.lower();
        let llc = Llc { dir: self.tools, xlen: self.xlen, feature: &feature };
        let mut runs =
            vec![("intrinsic", llc.compile(&calls, &|calls| Ok(self.intrinsic_calls(calls)))?)];
        if self.tools.join("clang").is_file() {
            runs.push(("builtin", llc.compile(&calls, &|calls| self.builtin_calls(calls))?));
            self.check_refusals(&mut tallies)?;
        }
        for (what, answers) in runs {
            for (call, answer) in calls.iter().zip(answers) {
                let happened = match &answer {
                    Answer::Accepted(parsed) => Some(Code::read(&parsed.text))
                        .filter(|code| !self.has_arguments(call, code))
                        .map(|it| format!("`{it}`")),
                    failure => Some(failure.to_string()),
                };
                let (tally, subject) = (&mut tallies[call.subject], &self.subjects[call.subject]);
                let Some(happened) = happened else {
                    tally.pass();
                    continue;
                };
                let argument = |it: &Parameter| {
                    call.constants.get(&*it.name).map_or(it.name.clone(), i128::to_string)
                };
                let input = format!(
                    "call the {what} with ({})",
                    Vec::from_iter(subject.signature.inputs().map(argument)).join(", ")
                );
                tally.fail(
                    input,
                    format!("`{}` with these operands", subject.instruction.mnemonic),
                    happened,
                    None,
                );
            }
        }
        Ok(tallies)
    }

    fn intrinsic_calls(&self, calls: &[Call]) -> String {
        let (mut text, mut declared) = (String::new(), Vec::new());
        for (at, Call { subject, constants }) in calls.iter().enumerate() {
            let Subject { name, signature, .. } = &self.subjects[*subject];
            let call = self.extension.intrinsic_call(name, signature, self.xlen, &|it| {
                constants.get(&*it.name).copied()
            });
            if !declared.contains(subject) {
                declared.push(*subject);
                text += &call.declaration();
            }
            text += &call.function(&format!("f{at}"), "");
        }
        text + &format!(
            "\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"target-abi\", !\"{}\"}}\n",
            self.abi()
        )
    }

    fn clang(&self, flags: &[&str], source: &str) -> Result<ProcessOutput> {
        let (xlen, name) = (self.xlen, self.extension.name.lower());
        let mut command = Command::new(self.tools.join("clang"));
        command.args([format!("--target=riscv{xlen}"), format!("-march=rv{xlen}i_{name}")]);
        command.arg(format!("-mabi={}", self.abi()));
        command.args(["-x", "c", "-", "-ferror-limit=0", "-fno-caret-diagnostics"]).args(flags);
        process::run_with_timeout(&mut command, source, TIMEOUT)
    }

    fn builtin_calls(&self, calls: &[Call]) -> Result<String> {
        let function = |(at, Call { subject, constants }): (usize, &Call)| {
            let Subject { name, signature, .. } = &self.subjects[*subject];
            self.extension.builtin_call(name, signature, &format!("f{at}"), &|it| {
                constants.get(&*it.name).map(|value| format!("{value}LL"))
            })
        };
        let output = self.clang(
            &["-O2", "-w", "-S", "-emit-llvm", "-o", "-"],
            &String::from_iter(calls.iter().enumerate().map(function)),
        )?;
        if !output.succeeded() {
            let cause = output
                .stderr
                .lines()
                .find(|line| line.contains("error"))
                .unwrap_or("it gave no result");
            let problem = Problem::new(format!(
                "the built clang fails on the builtins of {}: {cause}",
                self.extension.name
            ));
            return Err(problem
                .hint("apply the extension again, if its generated code has been edited")
                .refused());
        }
        Ok(output.stdout)
    }

    /// Follows the arguments from their registers through the moves before the instruction.
    fn has_arguments(&self, call: &Call, code: &Code) -> bool {
        let Subject { instruction, signature, .. } = &self.subjects[call.subject];
        let Some((at, form)) = code.find(self.extension, instruction) else { return false };
        let Some(word) = code.lines[at].word else { return false };
        let mut values: Vec<_> = form.operands.iter().map(|it| it.decode(word)).collect();
        if let Some(pair) = &form.compresses {
            values = pair.operands.iter().map(|partner| partner.value(&values)).collect();
        }
        let place = |parameter: &Parameter, number: i128| {
            (if matches!(parameter.ty, CType::Float(_)) { 'f' } else { 'x' }, number)
        };
        let mut holders = HashMap::new();
        for parameter in signature.inputs().filter(|it| it.ty != CType::Constant) {
            let free = (FIRST_ARGUMENT..)
                .map(|number| place(parameter, number))
                .find(|it| !holders.contains_key(it));
            holders.extend(free.map(|register| (register, &parameter.name)));
        }
        for line in
            code.lines[..at].iter().filter(|line| ["mv", "fmv.s", "fmv.d"].contains(&line.mnemonic))
        {
            let registers = line.operands.iter().filter_map(|name| RegisterFile::find(name));
            let registers: Vec<_> =
                registers.map(|(file, number)| (file.letter(), i128::from(number))).collect();
            if let [to, from] = registers[..] {
                match holders.get(&from).copied() {
                    Some(name) => holders.insert(to, name),
                    None => holders.remove(&to),
                };
            }
        }
        signature.inputs().all(|it| {
            let value = it.operand.map(|index| values[index]);
            match call.constants.get(&*it.name) {
                Some(constant) => value == Some(*constant),
                None => value.and_then(|number| holders.get(&place(it, number))) == Some(&&it.name),
            }
        })
    }

    /// One that passes floats in their own registers.
    fn abi(&self) -> String {
        let has = |name: &str| self.extension.implies.contains(name);
        let floats = if has("d") {
            "d"
        } else if has("f") {
            "f"
        } else {
            ""
        };
        format!("{}{floats}", if self.xlen == 32 { "ilp32" } else { "lp64" })
    }

    fn check_refusals(&self, tallies: &mut [Tally]) -> Result<()> {
        let (mut source, mut cases) = ("extern int variable;\n".to_owned(), Vec::new());
        for (at, subject) in self.subjects.iter().enumerate() {
            for (name, values @ Values { min, max, step, .. }) in subject.immediates() {
                let numbers = [min - step, max + step, min + 1, 0, min + (1 << 32)]
                    .into_iter()
                    .filter(|it| !values.contains(*it));
                for wrong in numbers
                    .filter(|it| i64::try_from(*it).is_ok())
                    .map(|it| format!("{it}LL"))
                    .chain(["variable".into()])
                {
                    let given = |it: &Parameter| match subject
                        .immediates()
                        .find(|other| other.0 == it.name)?
                    {
                        (other, _) if other == name => Some(wrong.clone()),
                        (_, values) => Some(values.max.to_string()),
                    };
                    let function = self.extension.builtin_call(
                        subject.name,
                        &subject.signature,
                        &format!("f{}", cases.len()),
                        &given,
                    );
                    source += &(function.replace('\n', " ") + "\n");
                    cases.push((
                        at,
                        format!("call the builtin with {name} = {}", wrong.trim_end_matches("LL")),
                    ));
                }
            }
        }
        let output = self.clang(&["-fsyntax-only"], &source)?;
        for (line, (at, input)) in (2..).zip(cases) {
            let start = format!("<stdin>:{line}:");
            if output.stderr.lines().any(|it| it.starts_with(&start) && it.contains(" error: ")) {
                tallies[at].pass()
            } else {
                tallies[at].fail(input, "an error at the call".into(), "no error".into(), None)
            }
        }
        Ok(())
    }
}
