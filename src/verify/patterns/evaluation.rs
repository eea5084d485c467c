//! What LLVM's own `opt` makes of a term: the optimised function, and its value for given inputs.

use std::{fmt, path::Path, process::Command};

use crate::{
    error::{Problem, Result},
    model::term::{Op, Term, signed, unsigned},
    selection::ir::{Module, parameters},
    semantics::{Cell, File, Space, State},
    verify::process::{self, TIMEOUT},
};

const TRIALS: u64 = 64;
pub const FIRST_ARGUMENT: u64 = 10;

/// What a function does.
#[derive(PartialEq, Eq)]
pub struct Effect {
    /// What it returns, or else what it stores.
    pub value: u64,
    /// The addresses that it reads, and those that it writes.
    pub read: Vec<u64>,
    pub written: Vec<u64>,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.value)?;
        for (verb, addresses) in [("loads", &self.read), ("stores", &self.written)] {
            addresses.iter().take(1).try_for_each(|first| {
                write!(f, ", and {verb} {} bytes at {first:#x}", addresses.len())
            })?;
        }
        Ok(())
    }
}

pub struct Trial {
    /// With the arguments in their registers.
    pub state: State,
    /// In words.
    pub inputs: String,
    pub is_store: bool,
    pub expected: Effect,
}

pub fn register(number: u64) -> Cell {
    (Space::Registers(File::Integer), number)
}

fn opt(program: &Path, xlen: u8, flag: &str, module: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.args([&format!("-mtriple=riscv{xlen}"), flag, "-S"]);
    let output = process::run_with_timeout(&mut command, module, TIMEOUT)?;
    if !output.succeeded() {
        let cause = output
            .stderr
            .lines()
            .rfind(|line| line.contains("error"))
            .unwrap_or("it gave no result");
        let problem = Problem::new(format!("{} failed: {cause}", program.display()));
        return Err(problem.hint("check that the prebuilt LLVM is whole").refused());
    }
    Ok(output.stdout)
}

pub fn optimise(program: &Path, xlen: u8, module: &str) -> Result<String> {
    opt(program, xlen, "-O2", module)
}

/// The address of each byte of an access, in rising order.
fn addresses(start: u64, width: u8, xlen: u8) -> Vec<u64> {
    let mut all: Vec<_> =
        (0..width / 8).map(|at| unsigned(start.wrapping_add(at.into()) as i64, xlen)).collect();
    all.sort_unstable();
    all
}

/// The load or the store of a term.
fn access(term: &Term) -> Option<(Op, &Term)> {
    term.parts()
        .find_map(|part| part.op().filter(|op| op.accesses_memory()).zip(part.operands().last()))
}

/// With constants for its registers and its load: the value, and the address.
fn with_constants(term: &Term, state: &State, xlen: u8) -> [Term; 2] {
    let arguments: Vec<_> = parameters(term).into_iter().zip(FIRST_ARGUMENT..).collect();
    let term = term.replace(&|part| {
        let (_, number) = arguments.iter().find(|it| it.0 == part)?;
        Some(Term::Constant(signed(
            state.get(&register(*number), xlen.into()).low_u64() as i64,
            xlen,
        )))
    });
    let Some((op, address)) = access(&term) else { return [term, Term::Constant(0)] };
    let Some((width, is_signed)) = op.loaded(xlen) else {
        return [term.operands()[0].clone(), address.clone()];
    };
    let start = address.evaluate(xlen, &|_| None).unwrap_or_default();
    let byte = |at: u8| {
        state.get(&(Space::Memory, unsigned(start.wrapping_add(at.into()), xlen)), 8).low_u64()
            << (8 * at)
    };
    let bits = Term::Constant(signed((0..width / 8).map(byte).sum::<u64>() as i64, xlen));
    let loaded = if is_signed {
        Term::new(Op::SextInReg, [bits, Term::Constant(width.into())])
    } else {
        bits
    };
    [term.replace(&|part| (part.op() == Some(op)).then(|| loaded.clone())), address.clone()]
}

/// For each term, edge and random inputs for which LLVM defines its value.
pub fn trials<'a>(
    program: &Path,
    xlen: u8,
    terms: impl Iterator<Item = &'a Term>,
) -> Result<Vec<Vec<Trial>>> {
    let (mut module, mut cases) = (Module::new(xlen), Vec::new());
    module.text += &format!("declare void @result(i{xlen}, i{xlen})\n");
    for (at, term) in terms.enumerate() {
        let constants: Vec<_> =
            term.parts().filter_map(Term::constant).map(|it| it as u64).collect();
        let states: Vec<_> = (0..TRIALS).map(|seed| State::for_trial(seed, &constants)).collect();
        module.text += &format!("define void @f{at}() {{\n");
        let mut body = module.body();
        for state in &states {
            let [value, address] = with_constants(term, state, xlen).map(|term| body.value(&term));
            body.line(&format!("call void @result(i{xlen} {value}, i{xlen} {address})"));
        }
        module.text += "  ret void\n}\n";
        cases.push((term, states));
    }
    let folded = opt(program, xlen, "-passes=instsimplify", &module.finish())?;
    let mut results =
        folded.lines().filter_map(|line| line.trim().strip_prefix("call void @result("));
    let mut trial = |term: &Term, state: State| {
        let number =
            |argument: &str| Some(unsigned(argument.rsplit(' ').next()?.parse().ok()?, xlen));
        let (value, address) = results.next()?.trim_end_matches(')').split_once(',')?;
        let (mut expected, address) = (
            Effect { value: number(value)?, read: Vec::new(), written: Vec::new() },
            number(address)?,
        );
        let op = access(term).map(|it| it.0);
        if let Some((width, _)) = op.and_then(|op| op.loaded(xlen)) {
            expected.read = addresses(address, width, xlen);
        }
        if let Some(width) = op.and_then(|op| op.stored(xlen)) {
            // One that wraps around has its bytes in another order.
            expected.written =
                Some(addresses(address, width, xlen)).filter(|all| all[0] == address)?;
            expected.value = unsigned(expected.value as i64, width);
        }
        let input = |(variable, number): (&Term, u64)| {
            format!(", {variable} = {:#x}", state.get(&register(number), xlen.into()).low_u64())
        };
        let inputs = parameters(term).into_iter().zip(FIRST_ARGUMENT..).map(input).collect();
        Some(Trial { is_store: !expected.written.is_empty(), state, inputs, expected })
    };
    Ok(cases
        .into_iter()
        .map(|(term, states)| states.into_iter().filter_map(|state| trial(term, state)).collect())
        .collect())
}
