//! Proves that two expressions are equal for every value of their fields, bit by bit.
//!
//! A product or a quotient is too large for a decision diagram. It gets unknown bits, the same for
//! the same operands, so that what is proved holds whatever those bits are.

use rustc_hash::FxHashMap;

use super::{Condition, Expr, FieldSet, Graph, Node, Operator};

/// From the lowest bit up.
type Word = Vec<Condition>;

/// How many fields, products and quotients there may be. Their equal places are neighbours.
const WORDS: usize = 16;
/// The bits of a shift's amount that choose between places, and so must be decided first.
const AMOUNT_BITS: u32 = 7;
const MAX_WIDTH: u32 = 256;

/// False also if that is too hard to tell.
pub fn are_equal(graph: &Graph, first: Expr, second: Expr) -> bool {
    let mut is_needed = vec![false; graph.all().len()];
    (is_needed[first.index()], is_needed[second.index()]) = (true, true);
    let mut prover = Prover {
        graph,
        words: FxHashMap::default(),
        amounts: FieldSet::default(),
        unknown: Vec::new(),
    };
    for expr in graph.all().rev() {
        if is_needed[expr.index()] {
            graph.node(expr).operands().for_each(|operand| is_needed[operand.index()] = true);
            if let Node::Binary(Operator::ShiftLeft | Operator::ShiftRight { .. }, _, amount) =
                graph.node(expr)
            {
                prover.amounts = prover.amounts.union(graph.facts(*amount).fields);
            }
        }
    }
    for expr in graph.all().filter(|expr| is_needed[expr.index()]) {
        match prover.word(expr).filter(|word| word.iter().all(|bit| bit.size() > 0)) {
            Some(word) => prover.words.insert(expr, word),
            None => return false,
        };
    }
    are_same(&prover.words[&first], &prover.words[&second])
}

fn are_same(a: &[Condition], b: &[Condition]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| !a.xor(b).can_hold())
}

fn each(
    a: &[Condition],
    b: &[Condition],
    how: impl Fn(&Condition, &Condition) -> Condition,
) -> Word {
    a.iter().zip(b).map(|(a, b)| how(a, b)).collect()
}

fn choose(condition: &Condition, then: &[Condition], otherwise: &[Condition]) -> Word {
    each(then, otherwise, |then, otherwise| condition.choose(then, otherwise))
}

fn sum(a: &[Condition], b: &[Condition], subtracts: bool) -> Word {
    let mut carry = Condition::from(subtracts);
    let bit = |(a, b): (&Condition, &Condition)| {
        let differs = a.xor(&b.clone().is(!subtracts));
        let bit = differs.xor(&carry);
        carry = differs.choose(&carry, a);
        bit
    };
    a.iter().zip(b).map(bit).collect()
}

/// The highest bit in which they differ decides.
fn is_less(a: &[Condition], b: &[Condition], signed: bool) -> Condition {
    (0..a.len()).fold(false.into(), |below, at| {
        let if_different = if signed && at + 1 == a.len() { &a[at] } else { &b[at] };
        a[at].xor(&b[at]).choose(if_different, &below)
    })
}

fn shift(operator: Operator, value: &[Condition], amount: &[Condition]) -> Word {
    let fill = match (operator, value.last()) {
        (Operator::ShiftRight { signed: true }, Some(sign)) => sign.clone(),
        _ => false.into(),
    };
    let (mut word, mut is_too_far) = (value.to_vec(), Condition::from(false));
    for (place, is_set) in amount.iter().enumerate() {
        let Some(by) = 1usize.checked_shl(place as u32).filter(|by| *by < value.len()) else {
            is_too_far = is_too_far.or(is_set);
            continue;
        };
        let from = |at: usize| {
            if operator == Operator::ShiftLeft { at.checked_sub(by) } else { Some(at + by) }
        };
        let moved = (0..word.len())
            .map(|at| from(at).and_then(|from| word.get(from)).unwrap_or(&fill).clone());
        word = choose(is_set, &Vec::from_iter(moved), &word);
    }
    choose(&is_too_far, &vec![fill; value.len()], &word)
}

struct Prover<'a> {
    graph: &'a Graph,
    words: FxHashMap<Expr, Word>,
    /// The fields that the amount of some shift comes from.
    amounts: FieldSet,
    /// Each product and quotient, with its operands.
    unknown: Vec<(Operator, Word, Word)>,
}

impl Prover<'_> {
    fn word(&mut self, expr: Expr) -> Option<Word> {
        let (width, of) = (self.graph.width(expr), |operand| &self.words[&operand]);
        if width > MAX_WIDTH {
            return None;
        }
        Some(match *self.graph.node(expr) {
            Node::Constant(ref bits) => (0..width).map(|at| bits.bit(at).into()).collect(),
            Node::Field(field) if field < WORDS => {
                let bit = |at| {
                    if at < AMOUNT_BITS && self.amounts.contains(field) {
                        Condition::field_bit(field, at)
                    } else {
                        Condition::unknown_bit(at as usize * 2 * WORDS + field)
                    }
                };
                (0..width).map(bit).collect()
            }
            Node::Field(_) | Node::Pc | Node::Parameter(_) | Node::Result(_) => return None,
            Node::Not(inner) => of(inner).iter().map(Condition::not).collect(),
            Node::Select { condition, then, otherwise } => {
                choose(&of(condition)[0], of(then), of(otherwise))
            }
            Node::Extract { from, low } => of(from)[low as usize..][..width as usize].to_vec(),
            Node::Concat { high, low } => [&of(low)[..], of(high)].concat(),
            Node::SignExtend(inner) => {
                let mut word = of(inner).clone();
                word.resize(width as usize, word.last()?.clone());
                word
            }
            Node::Binary(operator, a, b) => self.binary(operator, of(a).clone(), of(b).clone())?,
        })
    }

    fn binary(&mut self, operator: Operator, a: Word, b: Word) -> Option<Word> {
        Some(match operator {
            Operator::And => each(&a, &b, Condition::and),
            Operator::Or => each(&a, &b, Condition::or),
            Operator::Xor => each(&a, &b, Condition::xor),
            Operator::Add | Operator::Subtract => sum(&a, &b, operator == Operator::Subtract),
            Operator::Equal => vec![Condition::any(each(&a, &b, Condition::xor)).not()],
            Operator::Less { signed } => vec![is_less(&a, &b, signed)],
            Operator::ShiftLeft | Operator::ShiftRight { .. } => shift(operator, &a, &b),
            Operator::Multiply => self.unknown(operator, a, b)?,
            Operator::Divide { signed } | Operator::Remainder { signed } => {
                // By 0 and by -1, the results are known. Any other needs no more bits than `a`.
                let (width, zeros) = (a.len(), vec![false.into(); a.len()]);
                let by_zero = Condition::any(b.clone()).not();
                let by_minus_one = Condition::all(b.clone()).and(&signed.into());
                let (if_zero, if_minus_one) = match operator {
                    Operator::Divide { .. } => (vec![true.into(); width], sum(&zeros, &a, true)),
                    _ => (a.clone(), zeros),
                };
                let repeats_sign = |pair: &&[Condition]| signed && are_same(&pair[..1], &pair[1..]);
                let needed = width - a.windows(2).rev().take_while(repeats_sign).count();
                let mut other = self.unknown(operator, a, b)?;
                other.truncate(needed);
                other.resize(width, other.last()?.clone());
                choose(&by_zero, &if_zero, &choose(&by_minus_one, &if_minus_one, &other))
            }
        })
    }

    fn unknown(&mut self, operator: Operator, a: Word, b: Word) -> Option<Word> {
        let width = a.len();
        let is_it = |it: &(Operator, Word, Word)| {
            it.0 == operator && are_same(&it.1, &a) && are_same(&it.2, &b)
        };
        let number = self.unknown.iter().position(is_it).unwrap_or(self.unknown.len());
        if number == self.unknown.len() {
            self.unknown.push((operator, a, b));
        }
        let bit = |at| Condition::unknown_bit(at * 2 * WORDS + WORDS + number);
        (number < WORDS).then(|| (0..width).map(bit).collect())
    }
}
