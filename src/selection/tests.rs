//! Holds the rules and the nodes against the interpreter.

use fastrand::Rng;

use super::{
    known_bits::KnownBits,
    meaning::Meaning,
    rules::{Context, DEFINED, EQUIVALENT, EXPANDED, LOWERED, Rule, Rules, SIMPLER, WITH_ZBB},
};
use crate::{
    model::{
        extension::{Instruction, Selection, Semantics},
        term::{Op, Term, signed},
    },
    semantics::{Bits, Expr, Graph, Node, are_equal, values_of},
};

const REGISTERS: [&str; 3] = ["x", "y", "z"];

/// What `derive` finds if this row comes before the rules that make a term simpler.
pub fn derive_with_rule(
    row: &str,
    instruction: &Instruction,
    semantics: Semantics,
) -> Vec<Selection> {
    let rules =
        Rules::parse(&format!("{row}\n{}", include_str!("../../patches/selection/simpler.rules")));
    super::derive::derive_with(&rules, instruction, || Some(semantics))
}

fn number(random: &mut Rng, xlen: u8) -> i64 {
    let place = random.u32(..u32::from(xlen));
    let value = match random.u8(..10) {
        0 => random.i64(-2..=2),
        8 => 1 << (xlen - 1) ^ -i64::from(random.bool()),
        1 => random.choice([8, 16, 31, 32, 63, 64]).unwrap(),
        2 | 3 => random.i64(0..=xlen.into()),
        4 => 1 << place,
        9 => random.choice([0xffff, 0xffff_ffff]).unwrap() & -1 << place,
        5 => (1i64 << place).wrapping_sub(1) ^ -i64::from(random.bool()),
        _ => random.i64(..),
    };
    signed(value, xlen)
}

fn term(random: &mut Rng, xlen: u8, depth: u8) -> Term {
    if depth == 0 || random.u8(..6) == 0 {
        return Term::operand(random.choice(REGISTERS).unwrap());
    }
    let common = [Op::And, Op::Or, Op::Add, Op::Shl, Op::Srl, Op::Sra, Op::SextInReg, Op::Select];
    let ops = Op::ALL
        .iter()
        .filter(|op| !op.accesses_memory() && (xlen == 64 || op.on_words().is_none()));
    let op = if random.bool() {
        random.choice(common).unwrap()
    } else {
        *random.choice(Vec::from_iter(ops)).unwrap()
    };
    let mut operands: Vec<_> = (0..op.arity()).map(|_| term(random, xlen, depth - 1)).collect();
    match op {
        Op::SextInReg => operands[1] = Term::Constant(random.i64(1..=xlen.into())),
        Op::Select => {
            operands[0] = Term::new(Op::SetLt, [operands[0].clone(), term(random, xlen, 0)])
        }
        _ if op.arity() == 2 && random.bool() => operands[1] = Term::Constant(number(random, xlen)),
        _ => {}
    }
    Term::new(op, operands)
}

/// The terms as expressions of one graph, in which a load reads the bits of its address.
fn meanings<const N: usize>(terms: [&Term; N], xlen: u8) -> (Graph, [Expr; N]) {
    fn without_loads(term: &Term, xlen: u8) -> Term {
        let term = term.map(|operand| without_loads(operand, xlen));
        match term.op().and_then(|op| op.loaded(xlen)) {
            Some((width, true)) => {
                Term::new(Op::SextInReg, [term.operands()[0].clone(), Term::Constant(width.into())])
            }
            Some((width, false)) => Term::new(
                Op::And,
                [term.operands()[0].clone(), Term::Constant(signed((1 << width) - 1, xlen))],
            ),
            None => term,
        }
    }
    let mut graph = Graph::default();
    let variables: Vec<_> = (0..)
        .zip(REGISTERS)
        .map(|(at, name)| (Term::operand(name), graph.add(Node::Field(at), xlen.into())))
        .collect();
    let mut meaning = Meaning {
        graph: &mut graph,
        context: Context { xlen, immediates: &[] },
        variables: &variables,
    };
    let exprs = terms.map(|term| meaning.of(&without_loads(term, xlen)).unwrap());
    (graph, exprs)
}

/// Inputs for which the interpreter gives the two terms different values.
fn difference(a: &Term, b: &Term, xlen: u8, random: &mut Rng) -> Option<[i64; 3]> {
    let (graph, [first, second]) = meanings([a, b], xlen);
    let constants: Vec<_> = a.parts().filter_map(Term::constant).chain([0]).collect();
    let mut input = || {
        if random.bool() {
            signed(random.choice(&constants).unwrap().wrapping_add(random.i64(-1..=1)), xlen)
        } else {
            number(random, xlen)
        }
    };
    (0..16).map(|_| [input(), input(), input()]).find(|inputs| {
        let values = values_of(&graph, &inputs.map(|it| it as u64));
        values[first.index()] != values[second.index()]
    })
}

/// An error if the rule is wrong, or could not be tried.
fn check_rule(rule: &Rule) -> Result<(), String> {
    let mut random = Rng::with_seed(7);
    for xlen in [32, 64].into_iter().filter(|xlen| *xlen == 64 || !rule.left.is_for_rv64) {
        let (context, mut tried) = (Context { xlen, immediates: &[] }, 0);
        for _ in 0..20_000 {
            let mut variables: Vec<_> =
                rule.left.term.parts().filter(|it| it.name().is_some()).collect();
            variables.sort();
            let mut registers = REGISTERS.into_iter().cycle().map(Term::operand);
            let mut value = |variable: &Term| match variable.to_string() {
                name if name.starts_with("$is") => {
                    Term::new(Op::SetULt, [registers.next().unwrap(), registers.next().unwrap()])
                }
                name if name.starts_with('$') => registers.next().unwrap(),
                name if name == "#n" => Term::Constant(random.i64(1..=xlen.into())),
                _ => Term::Constant(number(&mut random, xlen)),
            };
            variables.dedup();
            let values: Vec<_> = variables.into_iter().map(|it| (it, value(it))).collect();
            let left = rule
                .left
                .term
                .replace(&|part| values.iter().find(|it| it.0 == part).map(|it| it.1.clone()));
            for right in rule.results(&left, context) {
                tried += 1;
                if let Some(inputs) = difference(&left, &right, xlen, &mut random) {
                    return Err(format!("{left} is not {right} for {inputs:x?} on RV{xlen}"));
                }
            }
            if tried >= 60 {
                break;
            }
        }
        if tried < 10 {
            return Err(format!("{} never fits on RV{xlen}", rule.left.term));
        }
    }
    Ok(())
}

#[test]
fn each_rule_keeps_the_value_of_a_term() {
    let rules = [&SIMPLER, &EQUIVALENT, &LOWERED, &EXPANDED, &WITH_ZBB]
        .into_iter()
        .flat_map(|table| &table.0);
    let wrong: Vec<_> = rules.filter_map(|rule| check_rule(rule).err()).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_rule_that_is_wrong_only_at_an_edge_is_found() {
    for row in [
        "(srl (shl $a #c) #c) => $a",
        "(setlt $a #c) => (setge (sub #c 1) $a)",
        "(sra $a #c) => (srl $a #c)",
    ] {
        assert!(
            check_rule(&Rules::parse(row).0[0]).is_err_and(|it| it.contains(" is not ")),
            "{row}"
        );
    }
}

/// That also tests each row of `defined.rules`.
#[test]
fn each_node_computes_what_it_means_to_the_interpreter() {
    let mut random = Rng::with_seed(1);
    assert!(!DEFINED.0.is_empty());
    for (op, xlen) in Op::ALL.iter().flat_map(|op| [(*op, 32), (*op, 64)]) {
        if op.accesses_memory() || op == Op::SextInReg || xlen == 32 && op.on_words().is_some() {
            continue;
        }
        let term = Term::new(
            op,
            Vec::from_iter(REGISTERS[..op.arity()].iter().map(|name| Term::operand(name))),
        );
        let (graph, [expr]) = meanings([&term], xlen);
        for _ in 0..200 {
            let inputs = [(); 3].map(|()| number(&mut random, xlen));
            let value = &values_of(&graph, &inputs.map(|it| it as u64))[expr.index()];
            assert_eq!(
                *value,
                Bits::from_signed(xlen.into(), op.apply(inputs, xlen).unwrap()),
                "{term} of {inputs:x?} on RV{xlen}"
            );
        }
    }
}

#[test]
fn trimming_keeps_the_value_of_any_term() {
    let (mut random, mut changed) = (Rng::with_seed(2), 0);
    for xlen in [32, 64].repeat(1500) {
        let term = term(&mut random, xlen, 3);
        let trimmed =
            KnownBits { context: Context { xlen, immediates: &[] }, variables: &[] }.trimmed(&term);
        changed += usize::from(trimmed.size() < term.size());
        assert_eq!(
            difference(&term, &trimmed, xlen, &mut random),
            None,
            "{term} became {trimmed} on RV{xlen}"
        );
    }
    assert!(changed > 300, "{changed}");
}

#[test]
fn a_proof_tells_terms_apart_that_differ_for_one_input() {
    let are_equal = |a: &str, b: &str| {
        let (graph, [a, b]) = meanings([&a.parse().unwrap(), &b.parse().unwrap()], 32);
        are_equal(&graph, a, b)
    };
    assert!(are_equal("(rotl $x $y)", "(or (shl $x (and $y 31)) (srl $x (sub 32 (and $y 31))))"));
    assert!(are_equal("(sdiv $x $y)", "(select (seteq $y 0) -1 (sdiv $x $y))"));
    assert!(!are_equal("(sdiv $x $y)", "(select (seteq $y 0) 0 (sdiv $x $y))"));
    assert!(!are_equal("(smin $x $y)", "(select (seteq $x 0x12345678) $y (smin $x $y))"));
    assert!(!are_equal("(mul $x $y)", "(mul $x $z)"));
}

#[test]
fn what_is_proved_holds_for_every_input_tried() {
    let (mut random, mut proved) = (Rng::with_seed(3), 0);
    for _ in 0..800 {
        let whole = term(&mut random, 32, 2);
        let part = Vec::from_iter(whole.parts())
            .swap_remove(random.usize(..whole.parts().count()))
            .clone();
        let other = whole
            .replace(&|it| (*it == part && it.op().is_some()).then(|| it.operands()[0].clone()));
        let (graph, [a, b]) = meanings([&whole, &other], 32);
        if a != b && are_equal(&graph, a, b) {
            proved += 1;
            assert_eq!(difference(&whole, &other, 32, &mut random), None, "{whole} and {other}");
        }
    }
    assert!(proved > 5, "{proved}");
}
