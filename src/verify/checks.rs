//! Checks that each tool handles a probe as the meaning of its operand type requires.

use super::{
    batch::Answer,
    labels::{self, Expected},
    mc::Encode,
    probe::Probe,
    report::Tally,
    tools::Tools,
    values::{self, Field},
};
use crate::{
    error::{Problem, Result},
    llvm::Part,
    model::imm::Values,
};

/// A type that takes symbols must accept at least one of these; any other type must accept none.
const SYMBOLS: [&str; 5] = ["sym", "%lo(sym)", "%hi(sym)", "%pcrel_hi(sym)", "%qc.abs20(sym)"];

struct Checker<'a> {
    tools: &'a Tools<'a>,
    probe: &'a Probe,
    tally: Tally,
    warnings: Vec<Problem>,
}

/// Runs every check of one probe at one XLEN. Also returns warnings.
pub fn check(tools: &Tools, llc: bool) -> Result<(Tally, Vec<Problem>)> {
    let probe = tools.probe;
    let mut tally = Tally::new(&probe.name, tools.xlen, None);
    tally.reason = Some("only patterns can use it, which takes --llc and a known range".into());
    let mut checker = Checker { tools, probe, tally, warnings: Vec::new() };
    let range = probe.meaning.range;
    let values = range.map(|range| if tools.xlen == 32 { range.rv32 } else { range.rv64 });
    checker.misuses();
    if !probe.is_operand {
        values.filter(|_| llc).map(|values| checker.selection(values)).transpose()?;
        return Ok((checker.tally, checker.warnings));
    }
    match values {
        Some(values) => checker.assembler(values)?,
        None => checker.check_no_crash("assemble", |inputs| tools.assemble(inputs, Encode::No))?,
    }
    checker.symbols(values)?;
    if let Some((values, field)) = values.zip(probe.field) {
        checker.disassembler(values, field)?;
        checker.labels(values, field)?;
    }
    match values {
        Some(values) if llc => checker.code_generator(values)?,
        None if llc => checker.check_no_crash("verify", |inputs| tools.verify(inputs))?,
        _ if probe.verified => checker.has_verifier_case(),
        _ => {}
    }
    Ok((checker.tally, checker.warnings))
}

/// A warning that lists the checks skipped because the type's meaning does not cover them.
pub fn unchecked(probe: &Probe, llc: bool) -> Option<Problem> {
    let meaning = probe.meaning;
    let gaps = [
        (meaning.range.is_none(), "all values (the range could not be determined)"),
        (
            meaning.range.is_some() && meaning.encoding.is_none(),
            "encoding (it could not be determined)",
        ),
        (!probe.is_operand, "the assembler (it is not an Operand)"),
        (meaning.target_leaf && !llc, "an intrinsic's argument (that needs --llc)"),
        (meaning.symbols.is_none(), "symbol operands (could not determine if it takes them)"),
        (
            llc && !probe.verified && probe.is_operand && meaning.label.is_none(),
            "invalid values in machine IR (the verifier ignores this type)",
        ),
    ];
    let gaps: Vec<_> = gaps.into_iter().filter_map(|(open, gap)| open.then_some(gap)).collect();
    let message = format!("skipped checks for `{}`: {}", probe.name, gaps.join("; "));
    (!gaps.is_empty()).then(|| Problem::new(message).at(probe.place.clone()))
}

fn is_accepted(answer: &Answer) -> bool {
    answer.parsed().is_some()
}

fn is_rejected(answer: &Answer) -> bool {
    matches!(answer, Answer::Refused { .. })
}

fn did_not_crash(answer: &Answer) -> bool {
    !matches!(answer, Answer::Crashed(_))
}

fn describe(answer: &Answer) -> String {
    match answer {
        Answer::Accepted(parsed) => match (parsed.word(), parsed.operands()) {
            (Some(word), _) => format!("bits {word:#x}"),
            (None, "") => "accepted".to_owned(),
            (None, operand) => format!("accepted as {operand}"),
        },
        Answer::Refused { message, .. } if message.ends_with("encoding") => message.clone(),
        Answer::Refused { message, at_operand: true } => format!("rejected: {message}"),
        Answer::Refused { message, .. } => format!("rejected at the mnemonic: {message}"),
        Answer::Crashed(cause) => cause.clone(),
    }
}

/// Returns a description of the expected range error, and a predicate that recognizes it.
fn range_error(values: Values) -> (String, impl Fn(&Answer) -> bool) {
    let (min, max) = values.stated_bounds();
    let range = format!("[{min}, {max}]");
    let expected = format!("an error at the operand that states {range}");
    let is_range_error = move |answer: &Answer| match answer {
        Answer::Refused { message, at_operand: true } => message.contains(&range),
        _ => false,
    };
    (expected, is_range_error)
}

impl Checker<'_> {
    /// Counts one check per answer. `expect` returns the expected result if the answer is
    /// wrong.
    fn check_each<T: ToString>(
        &mut self,
        action: &str,
        (inputs, answers): (&[T], Vec<Answer>),
        expect: impl Fn(&T, &Answer) -> Option<String>,
    ) {
        self.tally.blank.kind += 1;
        let part = if action == "assemble" { Part::DIAGNOSTIC } else { Part::VERIFIER };
        let abort_hint = self.missing_part_hint(part).filter(|_| action != "disassemble");
        for (input, answer) in inputs.iter().zip(&answers) {
            let Some(expected) = expect(input, answer) else {
                self.tally.pass();
                continue;
            };
            let hint = abort_hint.clone().filter(|_| !did_not_crash(answer));
            let input = format!("{action} {}", input.to_string());
            self.tally.fail(input, expected, describe(answer), hint);
        }
    }

    /// Checks a batch in which every input should have the same result.
    fn check_batch<T: ToString>(
        &mut self,
        action: &str,
        batch: (&[T], Vec<Answer>),
        (expected, holds): (&str, &dyn Fn(&Answer) -> bool),
    ) {
        self.check_each(action, batch, |_, answer| (!holds(answer)).then(|| expected.to_owned()));
    }

    fn missing_part_hint(&self, part: Part) -> Option<String> {
        let name = &self.probe.name;
        let remedy = if self.probe.ours {
            "revert the edit that removed it".to_owned()
        } else {
            format!("`seal5-patch apply {name}` adds it")
        };
        self.probe.missing.contains(&part).then(|| format!("`{name}` has no {part} case; {remedy}"))
    }

    fn check_no_crash(
        &mut self,
        action: &str,
        run: impl Fn(&[i128]) -> Result<Vec<Answer>>,
    ) -> Result<()> {
        let inputs = values::spread(32);
        self.check_batch(action, (&inputs, run(&inputs)?), ("no abort", &did_not_crash));
        Ok(())
    }

    fn assembler(&mut self, values: Values) -> Result<()> {
        let (members, field) = (values::members(values), self.probe.field);
        let encode = if field.is_some() { Encode::Yes } else { Encode::No };
        let answers = self.tools.assemble(&members, encode)?;
        let printed = |(value, answer): (&i128, &Answer)| match answer {
            Answer::Accepted(parsed) if parsed.operands() != value.to_string() => {
                Some(Printed(parsed.operands().to_owned(), *value, parsed.word()))
            }
            _ => None,
        };
        let printed: Vec<_> = members.iter().zip(&answers).filter_map(printed).collect();
        let texts: Vec<_> = printed.iter().map(|Printed(text, ..)| text).collect();
        let again = self.tools.assemble(&texts, encode)?;
        self.check_each("assemble", (&printed, again), |Printed(.., bits), answer| {
            let right = answer.parsed().is_some_and(|it| it.word() == *bits);
            (!right).then(|| "the same instruction".to_owned())
        });
        self.check_each("assemble", (&members, answers), |&value, answer| {
            let bits = field.map(|field| field.encode(value));
            let right = answer.parsed().is_some_and(|it| it.word() == bits);
            (!right).then(|| bits.map_or("accepted".to_owned(), |bits| format!("bits {bits:#x}")))
        });
        let (non_members, (expected, holds)) =
            (values::non_members(values, self.tools.xlen), range_error(values));
        let answers = self.tools.assemble(&non_members, Encode::No)?;
        self.check_batch("assemble", (&non_members, answers), (&expected, &holds));
        Ok(())
    }

    fn symbols(&mut self, values: Option<Values>) -> Result<()> {
        // Before LLVM 21, the last form is not a valid expression.
        let common = &SYMBOLS[..SYMBOLS.len() - 1];
        match (self.probe.meaning.symbols, values.map(range_error)) {
            (Some(false), Some((expected, holds))) => {
                let answers = self.tools.assemble(common, Encode::No)?;
                self.check_batch("assemble", (common, answers), (&expected, &holds));
            }
            (Some(false), None) => {
                let answers = self.tools.assemble(common, Encode::No)?;
                self.check_batch("assemble", (common, answers), ("an error", &is_rejected));
            }
            (claim, _) => {
                let answers = self.tools.assemble(&SYMBOLS, Encode::No)?;
                if claim == Some(true) {
                    let best = answers.iter().find(|o| is_accepted(o)).or(answers.first()).cloned();
                    let batch = (&["a symbol, bare or under a modifier"][..], Vec::from_iter(best));
                    self.check_batch("assemble", batch, ("accepted", &is_accepted));
                }
                self.check_batch("assemble", (&SYMBOLS, answers), ("no abort", &did_not_crash));
            }
        }
        Ok(())
    }

    fn disassembler(&mut self, values: Values, field: Field) -> Result<()> {
        let run = |values: &[i128]| {
            let fields: Vec<_> = values.iter().map(|&value| field.encode(value)).collect();
            let inputs: Vec<_> = values.iter().zip(&fields).map(|(&v, &f)| Bits(f, v)).collect();
            self.tools.disassemble(&fields).map(|answers| (inputs, answers))
        };
        let (members, excluded) = (run(&values::members(values))?, run(&field.excluded(values))?);
        self.check_each("disassemble", (&members.0, members.1), |Bits(_, value), answer| {
            let right =
                answer.parsed().is_some_and(|it| it.operands().parse() == Ok(*value as i64));
            (!right).then(|| value.to_string())
        });
        let lax = excluded.0.iter().zip(&excluded.1).find(|(_, answer)| is_accepted(answer));
        if let Some((bits, answer)) = lax.filter(|_| !self.probe.ours) {
            let (name, xlen) = (&self.probe.name, self.tools.xlen);
            let message = format!(
                "the decoder of `{name}` is too permissive on RV{xlen}: \
                 {bits} is {}, outside {values}",
                describe(answer)
            );
            self.warnings.push(Problem::new(message).at(self.probe.place.clone()));
        }
        let holds: &dyn Fn(&Answer) -> bool =
            if self.probe.ours { &is_rejected } else { &did_not_crash };
        self.check_batch("disassemble", (&excluded.0, excluded.1), ("an invalid encoding", holds));
        if self.probe.ours && field.bits < 63 {
            let wider = [Bits(field.encode(values.max) | 2 << field.bits, 0)];
            let answers = self.tools.disassemble(&[wider[0].0])?;
            self.check_batch("disassemble", (&wider, answers), ("an invalid encoding", holds));
        }
        Ok(())
    }

    fn labels(&mut self, values: Values, field: Field) -> Result<()> {
        for cases in labels::batches(self.probe.meaning, values, field) {
            let lines: Vec<_> = cases.iter().map(|case| case.line.clone()).collect();
            let answers = self.tools.assemble_object(&lines)?;
            self.check_each("assemble", (&cases, answers), |case, answer| {
                match (case.expected, answer) {
                    (Expected::Bits(bits), Answer::Accepted(it)) if it.word() == Some(bits) => None,
                    (Expected::Error(text), Answer::Refused { message, .. })
                        if message.contains(text) =>
                    {
                        None
                    }
                    (Expected::Accepted, Answer::Accepted(_)) => None,
                    (Expected::Bits(bits), _) => Some(format!("bits {bits:#x}")),
                    (Expected::Error(""), _) => Some("an error".into()),
                    (Expected::Error(text), _) => Some(format!("an error with `{text}`")),
                    (Expected::Accepted, _) => Some("accepted".into()),
                }
            });
        }
        Ok(())
    }

    /// These are read from the series' TableGen, and are the same on both XLENs.
    fn misuses(&mut self) {
        for Problem { message, place, hint } in
            self.probe.misuses.iter().filter(|_| self.tools.xlen == 32)
        {
            self.tally.blank.kind += 1;
            let input =
                format!("read {}", place.as_ref().map(ToString::to_string).unwrap_or_default());
            self.tally.fail(
                input,
                "a use that the type supports".into(),
                message.clone(),
                hint.clone(),
            );
        }
    }

    fn code_generator(&mut self, values: Values) -> Result<()> {
        let (members, non_members) =
            (values::members(values), values::non_members(values, self.tools.xlen));
        self.check_batch(
            "verify",
            (&members, self.tools.verify(&members)?),
            ("accepted", &is_accepted),
        );
        if self.probe.verified {
            let batch = (&non_members[..], self.tools.verify(&non_members)?);
            self.check_batch("verify", batch, ("rejected by the machine verifier", &is_rejected));
        }
        self.selection(values)
    }

    fn selection(&mut self, values: Values) -> Result<()> {
        if self.probe.has_pattern() {
            // Instruction selection sees a constant as a signed number of XLEN bits.
            let is_constant = |&value: &i128| self.tools.xlen == 64 || i32::try_from(value).is_ok();
            let (mut members, mut non_members) =
                (values::boundaries(values), values::non_members(values, self.tools.xlen));
            members.retain(is_constant);
            non_members.retain(is_constant);
            let (inside, outside) =
                (self.tools.select(&members)?, self.tools.select(&non_members)?);
            self.check_batch(
                "select",
                (&members, inside),
                ("matched by the pattern", &is_accepted),
            );
            self.check_batch(
                "select",
                (&non_members, outside),
                ("not matched by the pattern", &is_rejected),
            );
        }
        Ok(())
    }

    /// Without `llc`, the verifier case can only be checked in the sources.
    fn has_verifier_case(&mut self) {
        self.tally.blank.kind += 1;
        let Some(hint) = self.missing_part_hint(Part::VERIFIER) else { return self.tally.pass() };
        let (expected, happened) = ("a verifier case", "there is none, so llc would abort");
        self.tally.fail(
            "read verifyInstruction".into(),
            expected.into(),
            happened.into(),
            Some(hint),
        );
    }
}

/// How the assembler printed a value, the value, and the bits that it gave.
struct Printed(String, i128, Option<u64>);

impl std::fmt::Display for Printed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, which was printed for {}", self.0, self.1)
    }
}

/// A field's bits, and the value that they encode.
struct Bits(u64, i128);

impl std::fmt::Display for Bits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
