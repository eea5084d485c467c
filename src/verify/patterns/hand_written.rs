//! Reads the user's patterns for generated instructions as terms, as far as they use plain nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;
use crate::{
    llvm::{Inventory, tablegen::PatternNode},
    model::{
        extension::Extension,
        imm::Values,
        term::{Op, Term, signed},
    },
    selection::{example_values, needed_extensions},
    verify::report::Tally,
};

/// Upstream's names for a few nodes together.
const FRAGMENTS: [(&str, &str); 20] = [
    ("not", "(xor $0 -1)"),
    ("ineg", "(sub 0 $0)"),
    ("setgt", "(setlt $1 $0)"),
    ("setle", "(setge $1 $0)"),
    ("setugt", "(setult $1 $0)"),
    ("setule", "(setuge $1 $0)"),
    ("sexti16", "(sext_inreg $0 16)"),
    ("sexti32", "(sext_inreg $0 32)"),
    ("zexti8", "(and $0 0xff)"),
    ("zexti16", "(and $0 0xffff)"),
    ("zexti32", "(and $0 0xffffffff)"),
    ("shiftMaskXLen", "(and $0 $last)"),
    ("shiftMask32", "(and $0 31)"),
    ("extloadi8", "(zextloadi8 $0)"),
    ("extloadi16", "(zextloadi16 $0)"),
    ("extloadi32", "(zextloadi32 $0)"),
    ("AddrRegImm", "(add $0 $1)"),
    ("add_like", "(add $0 $1)"),
    ("and_oneuse", "(and $0 $1)"),
    ("mul_oneuse", "(mul $0 $1)"),
];

/// The most arguments that registers hold.
const MAX_REGISTERS: usize = 6;

struct Reader<'a> {
    inventory: &'a Inventory,
    source: &'a PatternNode,
    xlen: u8,
    immediates: BTreeMap<Term, Values>,
}

impl Reader<'_> {
    /// `None` if it cannot be read, or is for the other XLEN.
    fn term(&mut self, node: &PatternNode) -> Option<Term> {
        let (name, operands) = match node {
            PatternNode::Number(value) => return Some(Term::Constant(signed(*value, self.xlen))),
            PatternNode::Leaf { def, name } if name.is_empty() => {
                return def.strip_prefix('i')?.parse().ok().map(Term::Constant);
            }
            PatternNode::Leaf { name, .. } => return self.leaf(name),
            PatternNode::Node(name, operands) => (name.as_str(), &operands[..]),
            PatternNode::Unknown => return None,
        };
        if let ("riscv_selectcc", [a, b, PatternNode::Leaf { def, .. }, then, otherwise]) =
            (name, operands)
        {
            let condition = PatternNode::Node(def.to_lowercase(), vec![a.clone(), b.clone()]);
            return Some(Term::new(
                Op::Select,
                [self.term(&condition)?, self.term(then)?, self.term(otherwise)?],
            ));
        }
        let operands = operands.iter().map(|it| self.term(it)).collect::<Option<Vec<_>>>()?;
        if ["XLenVT", "iPTR", &format!("i{}", self.xlen)].contains(&name) {
            return operands.into_iter().next();
        }
        if let Some((_, fragment)) = FRAGMENTS.iter().find(|it| it.0 == name) {
            let fragment: Term = fragment.parse().ok()?;
            let operand = |part: &Term| match part.name()? {
                "last" => Some(Term::Constant(i64::from(self.xlen) - 1)),
                index => operands.get(index.parse::<usize>().ok()?).cloned(),
            };
            return fragment
                .parts()
                .all(|part| part.name().is_none() || operand(part).is_some())
                .then(|| fragment.replace(&operand));
        }
        let is_whole =
            |op: &Op| op.arity() == operands.len() && (self.xlen == 64 || op.on_words().is_none());
        Op::named(name).filter(is_whole).map(|op| Term::new(op, operands))
    }

    fn leaf(&mut self, name: &str) -> Option<Term> {
        let (def, variable) = (self.source.def_of(name)?, Term::operand(name));
        if !def.contains("GPR") {
            let range = self.inventory.operand_or_leaf(def)?.meaning.range?;
            self.immediates
                .insert(variable.clone(), if self.xlen == 32 { range.rv32 } else { range.rv64 });
        }
        Some(variable)
    }

    /// With typical and extreme values for its immediates.
    fn terms(mut self) -> Option<Vec<Term>> {
        let term = self.term(self.source)?;
        let with = |choose: &dyn Fn(usize, &Values) -> i128| {
            term.replace(&|part| {
                let (at, (_, values)) =
                    self.immediates.iter().enumerate().find(|it| it.1.0 == part)?;
                Some(Term::Constant(signed(choose(at, values) as i64, self.xlen)))
            })
        };
        let typical = |round: usize| {
            with(&|at, values| {
                example_values(*values).into_iter().cycle().nth(round + at).unwrap_or(values.max)
            })
        };
        let all = BTreeSet::from_iter(
            (0..4).map(typical).chain([with(&|_, it| it.min), with(&|_, it| it.max)]),
        );
        let accesses = term.parts().filter_map(Term::op).filter(|op| op.accesses_memory()).count();
        let registers = BTreeSet::from_iter(term.parts().filter(|it| it.name().is_some())).len()
            - self.immediates.len();
        (accesses < 2 && registers <= MAX_REGISTERS).then(|| all.into_iter().collect())
    }
}

/// Also returns a tally for each pattern that cannot be read.
pub fn subjects<'a>(
    extension: &'a Extension,
    inventory: &Inventory,
) -> (Vec<Subject<'a>>, Vec<Tally>) {
    let records: BTreeMap<_, _> =
        extension.instructions.iter().map(|it| (extension.record(&it.name), it)).collect();
    let (mut subjects, mut unread) = (Vec::new(), Vec::new());
    for pattern in &inventory.definitions.patterns {
        let own = |part: &PatternNode| {
            if let PatternNode::Node(name, _) = part { records.get_key_value(name) } else { None }
        };
        let Some((record, &instruction)) = pattern.result.parts().into_iter().find_map(own) else {
            continue;
        };
        let (place, count) =
            (Some(inventory.files[pattern.at.0].place(pattern.at.1)), subjects.len());
        for xlen in [32, 64].into_iter().filter(|xlen| instruction.exists_on(*xlen)) {
            let reader =
                Reader { inventory, source: &pattern.source, xlen, immediates: BTreeMap::new() };
            let Some(terms) = reader.terms() else { continue };
            // The user may have made its nodes legal, or may count on a standard extension for that.
            let with_needs = |term: Term| {
                BTreeSet::from([(term.clone(), needed_extensions(&term, &[])), (term, Vec::new())])
            };
            let terms = terms.into_iter().flat_map(with_needs).collect();
            subjects.push(Subject {
                instruction,
                xlen,
                place: place.clone(),
                is_hand_written: true,
                terms,
            });
        }
        if subjects.len() == count {
            let reason =
                Some("your pattern has a node or a leaf that cannot be written in IR here".into());
            unread.push(Tally { reason, ..Tally::new(record, 32, place) });
        }
    }
    (subjects, unread)
}
