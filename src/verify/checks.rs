//! Checks that each tool handles a probe as the meaning of its operand type requires.

use super::{
    labels::{self, Expected},
    probe::Probe,
    report::Failure,
    tools::{ToolResponse, Tools},
    values::{self, Field},
};
use crate::{
    error::{Problem, Result},
    llvm::Part,
    model::imm::Values,
};

/// The most failures shown per batch.
const MAX_SHOWN: usize = 3;

/// A type that takes symbols must accept at least one of these; any other type must accept none.
const SYMBOLS: [&str; 5] = ["sym", "%lo(sym)", "%hi(sym)", "%pcrel_hi(sym)", "%qc.abs20(sym)"];

#[derive(Default)]
pub struct Findings {
    pub checks: usize,
    pub failed: usize,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Problem>,
}

struct Checker<'a> {
    tools: &'a Tools<'a>,
    probe: &'a Probe,
    found: Findings,
}

/// Runs every check of one probe at one XLEN.
pub fn check(tools: &Tools, llc: bool) -> Result<Findings> {
    let probe = tools.probe;
    let mut checker = Checker { tools, probe, found: Findings::default() };
    let range = probe.meaning.range;
    let values = range.map(|range| if tools.xlen == 32 { range.rv32 } else { range.rv64 });
    checker.misuses();
    if !probe.is_operand {
        values.filter(|_| llc).map(|values| checker.selection(values)).transpose()?;
        return Ok(checker.found);
    }
    match values {
        Some(values) => checker.assembler(values)?,
        None => checker.check_no_crash("assemble", |inputs| tools.assemble(inputs, false))?,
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
    Ok(checker.found)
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

fn is_accepted(response: &ToolResponse) -> bool {
    matches!(response, ToolResponse::Accepted { .. })
}

fn is_rejected(response: &ToolResponse) -> bool {
    matches!(response, ToolResponse::Rejected { .. })
}

fn did_not_crash(response: &ToolResponse) -> bool {
    !matches!(response, ToolResponse::Crashed(_))
}

fn describe(response: &ToolResponse) -> String {
    match response {
        ToolResponse::Accepted { word: Some(word), .. } => format!("bits {word:#x}"),
        ToolResponse::Accepted { operand, .. } if !operand.is_empty() => {
            format!("accepted as {operand}")
        }
        ToolResponse::Accepted { .. } => "accepted".to_owned(),
        ToolResponse::Rejected { message, at_operand: true } => format!("rejected: {message}"),
        ToolResponse::Rejected { message, .. } if message.ends_with("encoding") => message.clone(),
        ToolResponse::Rejected { message, .. } => format!("rejected at the mnemonic: {message}"),
        ToolResponse::Crashed(cause) => cause.clone(),
    }
}

/// Returns a description of the expected range error, and a predicate that recognizes it.
fn range_error(values: Values) -> (String, impl Fn(&ToolResponse) -> bool) {
    let (min, max) = values.stated_bounds();
    let range = format!("[{min}, {max}]");
    let expected = format!("an error at the operand that states {range}");
    let is_range_error = move |response: &ToolResponse| match response {
        ToolResponse::Rejected { message, at_operand: true } => message.contains(&range),
        _ => false,
    };
    (expected, is_range_error)
}

impl Checker<'_> {
    /// Counts one check per response. `expect` returns the expected result if the response is
    /// wrong.
    fn check_each<T: ToString>(
        &mut self,
        action: &str,
        (inputs, responses): (&[T], Vec<ToolResponse>),
        expect: impl Fn(&T, &ToolResponse) -> Option<String>,
    ) {
        let before = self.found.failed;
        for (input, response) in inputs.iter().zip(&responses) {
            self.found.checks += 1;
            let Some(expected) = expect(input, response) else { continue };
            if self.found.failed - before < MAX_SHOWN {
                let part = if action == "assemble" { Part::DIAGNOSTIC } else { Part::VERIFIER };
                let hint = self
                    .missing_part_hint(part)
                    .filter(|_| !did_not_crash(response) && action != "disassemble");
                self.add_failure(
                    format!("{action} {}", input.to_string()),
                    expected,
                    describe(response),
                    hint,
                );
            }
            self.found.failed += 1;
        }
    }

    /// Checks a batch in which every input should have the same result.
    fn check_batch<T: ToString>(
        &mut self,
        action: &str,
        batch: (&[T], Vec<ToolResponse>),
        (expected, holds): (&str, &dyn Fn(&ToolResponse) -> bool),
    ) {
        self.check_each(action, batch, |_, response| {
            (!holds(response)).then(|| expected.to_owned())
        });
    }

    fn add_failure(
        &mut self,
        input: String,
        expected: String,
        happened: String,
        hint: Option<String>,
    ) {
        let (subject, xlen, place) = (self.probe.name.clone(), self.tools.xlen, None);
        self.found.failures.push(Failure { subject, xlen, input, expected, happened, hint, place });
    }

    fn missing_part_hint(&self, part: Part) -> Option<String> {
        let name = &self.probe.name;
        let remedy = match self.probe.ours {
            true => "revert the edit that removed it".to_owned(),
            false => format!("`seal5-patch apply {name}` adds it"),
        };
        self.probe.missing.contains(&part).then(|| format!("`{name}` has no {part} case; {remedy}"))
    }

    fn check_no_crash(
        &mut self,
        action: &str,
        run: impl Fn(&[i128]) -> Result<Vec<ToolResponse>>,
    ) -> Result<()> {
        let inputs = values::spread(32);
        self.check_batch(action, (&inputs, run(&inputs)?), ("no abort", &did_not_crash));
        Ok(())
    }

    fn assembler(&mut self, values: Values) -> Result<()> {
        let (members, field) = (values::members(values), self.probe.field);
        let responses = self.tools.assemble(&members, field.is_some())?;
        let printed = |(value, response): (&i128, &ToolResponse)| match response {
            ToolResponse::Accepted { operand, word } if *operand != value.to_string() => {
                Some(Printed(operand.clone(), *value, *word))
            }
            _ => None,
        };
        let printed: Vec<_> = members.iter().zip(&responses).filter_map(printed).collect();
        let texts: Vec<_> = printed.iter().map(|Printed(text, ..)| text).collect();
        let again = self.tools.assemble(&texts, field.is_some())?;
        self.check_each("assemble", (&printed, again), |Printed(.., bits), response| {
            let right = matches!(response, ToolResponse::Accepted { word, .. } if word == bits);
            (!right).then(|| "the same instruction".to_owned())
        });
        self.check_each("assemble", (&members, responses), |&value, response| {
            let bits = field.map(|field| field.encode(value));
            let right = matches!(response, ToolResponse::Accepted { word, .. } if *word == bits);
            (!right).then(|| bits.map_or("accepted".to_owned(), |bits| format!("bits {bits:#x}")))
        });
        let (non_members, (expected, holds)) =
            (values::non_members(values, self.tools.xlen), range_error(values));
        let responses = self.tools.assemble(&non_members, false)?;
        self.check_batch("assemble", (&non_members, responses), (&expected, &holds));
        Ok(())
    }

    fn symbols(&mut self, values: Option<Values>) -> Result<()> {
        // Before LLVM 21, the last form is not a valid expression.
        let common = &SYMBOLS[..SYMBOLS.len() - 1];
        match (self.probe.meaning.symbols, values.map(range_error)) {
            (Some(false), Some((expected, holds))) => {
                let responses = self.tools.assemble(common, false)?;
                self.check_batch("assemble", (common, responses), (&expected, &holds));
            }
            (Some(false), None) => {
                let responses = self.tools.assemble(common, false)?;
                self.check_batch("assemble", (common, responses), ("an error", &is_rejected));
            }
            (claim, _) => {
                let responses = self.tools.assemble(&SYMBOLS, false)?;
                if claim == Some(true) {
                    let best =
                        responses.iter().find(|o| is_accepted(o)).or(responses.first()).cloned();
                    let batch = (&["a symbol, bare or under a modifier"][..], Vec::from_iter(best));
                    self.check_batch("assemble", batch, ("accepted", &is_accepted));
                }
                self.check_batch("assemble", (&SYMBOLS, responses), ("no abort", &did_not_crash));
            }
        }
        Ok(())
    }

    fn disassembler(&mut self, values: Values, field: Field) -> Result<()> {
        let run = |values: &[i128]| {
            let fields: Vec<_> = values.iter().map(|&value| field.encode(value)).collect();
            let inputs: Vec<_> = values.iter().zip(&fields).map(|(&v, &f)| Bits(f, v)).collect();
            self.tools.disassemble(&fields).map(|responses| (inputs, responses))
        };
        let (members, excluded) = (run(&values::members(values))?, run(&field.excluded(values))?);
        self.check_each("disassemble", (&members.0, members.1), |Bits(_, value), response| {
            let right = match response {
                ToolResponse::Accepted { operand, .. } => operand.parse() == Ok(*value as i64),
                _ => false,
            };
            (!right).then(|| value.to_string())
        });
        let lax = excluded.0.iter().zip(&excluded.1).find(|(_, response)| is_accepted(response));
        if let Some((bits, response)) = lax.filter(|_| !self.probe.ours) {
            let (name, xlen) = (&self.probe.name, self.tools.xlen);
            let message = format!(
                "the decoder of `{name}` is too permissive on RV{xlen}: \
                 {bits} is {}, outside {values}",
                describe(response)
            );
            self.found.warnings.push(Problem::new(message).at(self.probe.place.clone()));
        }
        let holds: &dyn Fn(&ToolResponse) -> bool =
            if self.probe.ours { &is_rejected } else { &did_not_crash };
        self.check_batch("disassemble", (&excluded.0, excluded.1), ("an invalid encoding", holds));
        if self.probe.ours && field.bits < 63 {
            let wider = [Bits(field.encode(values.max) | 2 << field.bits, 0)];
            let responses = self.tools.disassemble(&[wider[0].0])?;
            self.check_batch("disassemble", (&wider, responses), ("an invalid encoding", holds));
        }
        Ok(())
    }

    fn labels(&mut self, values: Values, field: Field) -> Result<()> {
        for cases in labels::batches(self.probe.meaning, values, field) {
            let lines: Vec<_> = cases.iter().map(|case| case.line.clone()).collect();
            let responses = self.tools.assemble_object(&lines)?;
            self.check_each("assemble", (&cases, responses), |case, response| {
                match (case.expected, response) {
                    (Expected::Bits(bits), ToolResponse::Accepted { word, .. })
                        if *word == Some(bits) =>
                    {
                        None
                    }
                    (Expected::Error(text), ToolResponse::Rejected { message, .. })
                        if message.contains(text) =>
                    {
                        None
                    }
                    (Expected::Accepted, ToolResponse::Accepted { .. }) => None,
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
            (self.found.checks, self.found.failed) = (self.found.checks + 1, self.found.failed + 1);
            let input =
                format!("read {}", place.as_ref().map(ToString::to_string).unwrap_or_default());
            self.add_failure(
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
        self.found.checks += 1;
        if let Some(hint) = self.missing_part_hint(Part::VERIFIER) {
            self.found.failed += 1;
            let (expected, happened) = ("a verifier case", "there is none, so llc would abort");
            self.add_failure(
                "read verifyInstruction".into(),
                expected.into(),
                happened.into(),
                Some(hint),
            );
        }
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
