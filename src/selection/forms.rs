//! From an instruction's term to the forms of it that instruction selection may meet.

use std::collections::{BTreeMap, HashSet};

use super::{
    form::{Argument, Form, Leaf},
    legal::provider,
    rules::{Context, EXPANDED, SIMPLER, WITH_ZBB},
    simplify::Simplifier,
    standard::{SIMM12, Standard, standard},
};
use crate::model::{
    extension::{Instruction, Operand, ReservedOperands},
    imm::Values,
    term::{Op, Term, signed},
};

/// How many combinations of values of its immediates may each get patterns of their own.
const MAX_INSTANCES: i128 = 4096;
/// How many equivalent forms are sought: for one term, and for all of an instruction's.
const MAX_EQUIVALENTS: usize = 32;
const MAX_IN_ALL: usize = 256;

/// The term for some fixed immediates.
pub struct Instance {
    pub term: Term,
    pub fixed: BTreeMap<String, i128>,
    pub forms: Vec<Form>,
}

pub enum NoForms {
    Standard(&'static Standard),
    /// LLVM takes this node apart.
    Expanded(Op),
    Immediates,
    Trivial,
}

pub struct Forms<'a> {
    instruction: &'a Instruction,
    simplifier: Simplifier<'static>,
    /// The nodes that the extension keeps whole.
    pub(super) legal: &'a [Op],
    /// The standard extensions that it turns on.
    implied: &'a [&'a str],
}

/// The immediate cannot be read off a constant of the form, so each of its values needs its own.
struct NeedsValue(String);

/// The standard instructions that compute a term.
#[derive(Default)]
struct Rivals {
    /// The extensions that have one.
    unless: Vec<&'static str>,
    /// One of the base set does so while this immediate has 12 bits.
    limited: Option<(&'static Standard, String)>,
}

impl<'a> Forms<'a> {
    pub fn new(
        instruction: &'a Instruction,
        xlen: u8,
        legal: &'a [Op],
        implied: &'a [&'a str],
    ) -> Self {
        Self {
            instruction,
            simplifier: Simplifier::new(&SIMPLER, &instruction.operands, xlen),
            legal,
            implied,
        }
    }

    pub fn context(&self) -> Context<'_> {
        self.simplifier.context()
    }

    fn immediates(&self) -> impl Iterator<Item = &'a Operand> {
        self.instruction.operands.iter().filter(|it| it.ty().is_some())
    }

    /// Each has at least one form.
    pub fn instances(&self, term: &Term) -> Result<Vec<Instance>, NoForms> {
        let is_restricted = |operand: &&Operand| {
            let mut reserved = self.instruction.reserved.iter();
            reserved.any(|it| matches!(it.operands, ReservedOperands::Encoded { mask, .. } if mask & operand.mask() != 0))
        };
        let mut fixed: Vec<_> = self.immediates().filter(is_restricted).collect();
        loop {
            match self.with_fixed(term, &fixed)? {
                Ok(instances) => return Ok(instances),
                Err(NeedsValue(name)) => {
                    fixed.push(self.instruction.operand(&name).ok_or(NoForms::Immediates)?)
                }
            }
        }
    }

    /// Each combination of values of these immediates that the instruction takes.
    fn combinations(&self, fixed: &[&Operand]) -> Result<Vec<BTreeMap<String, i128>>, NoForms> {
        let mut all = vec![BTreeMap::new()];
        for operand in fixed {
            let Values { min, max, step, .. } = operand.values();
            if ((max - min) / step + 1) * all.len() as i128 > MAX_INSTANCES {
                return Err(NoForms::Immediates);
            }
            let values: Vec<_> = (min / step..=max / step)
                .map(|it| it * step)
                .filter(|it| operand.takes(*it))
                .collect();
            let with = |known: &BTreeMap<_, _>, value: &i128| {
                known.clone().into_iter().chain([(operand.name.clone(), *value)]).collect()
            };
            all = all
                .iter()
                .flat_map(|known| values.iter().map(|value| with(known, value)))
                .collect();
        }
        let others = self.instruction.distinct_registers().ok_or(NoForms::Immediates)?;
        all.retain(|known| {
            let both = self.instruction.operands.iter().zip(&others);
            let values: Vec<_> =
                both.map(|(operand, other)| *known.get(&operand.name).unwrap_or(other)).collect();
            self.instruction.takes(&values, self.simplifier.xlen)
        });
        Ok(all)
    }

    fn with_fixed(
        &self,
        term: &Term,
        fixed: &[&Operand],
    ) -> Result<Result<Vec<Instance>, NeedsValue>, NoForms> {
        let combinations = self.combinations(fixed)?;
        let most = (MAX_IN_ALL / combinations.len().max(1)).clamp(3, MAX_EQUIVALENTS);
        let mut instances = Vec::new();
        let mut seen = HashSet::new();
        let mut reason = NoForms::Trivial;
        for fixed in combinations {
            let value = |part: &Term| {
                Some(Term::Constant(signed(*fixed.get(part.name()?)? as i64, self.simplifier.xlen)))
            };
            let instance = self.simplifier.simplify(&term.replace(&value));
            if !self.has_inputs(&instance) || !seen.insert(instance.clone()) {
                continue;
            }
            match self.forms(&instance, &fixed, most) {
                Ok(Ok(forms)) => instances.push(Instance { term: instance, fixed, forms }),
                Ok(Err(why)) => reason = why,
                Err(needs) => return Ok(Err(needs)),
            }
        }
        if instances.is_empty() { Err(reason) } else { Ok(Ok(instances)) }
    }

    /// Whether it computes something from each register, and has its one access to memory.
    fn has_inputs(&self, term: &Term) -> bool {
        let (ins, effects) = (self.instruction.ins(), &self.instruction.effects);
        let accesses = term.parts().filter_map(Term::op).filter(|op| op.accesses_memory()).count();
        ins.iter().all(|it| it.ty().is_some() || term.count(&Term::operand(&it.name)) > 0)
            && accesses == usize::from(effects.loads || effects.stores)
            && term.op().is_some()
            && !self.context().is_of_immediates(term)
    }

    /// An error if the pattern would always take from a standard instruction.
    fn rivals(&self, term: &Term) -> Result<Rivals, &'static Standard> {
        match standard(term, self.context()) {
            None => Ok(Rivals::default()),
            Some((rival, Some(part))) => {
                let name = part.parts().find_map(Term::name).unwrap_or_default();
                Ok(Rivals { limited: Some((rival, name.to_owned())), ..Rivals::default() })
            }
            Some((rival, None)) if rival.extensions.is_empty() => Err(rival),
            Some((rival, None)) if rival.extensions.iter().any(|it| self.implied.contains(it)) => {
                Err(rival)
            }
            Some((rival, None)) => Ok(Rivals { unless: rival.extensions.clone(), limited: None }),
        }
    }

    fn forms(
        &self,
        term: &Term,
        fixed: &BTreeMap<String, i128>,
        most: usize,
    ) -> Result<Result<Vec<Form>, NoForms>, NeedsValue> {
        let Rivals { unless, limited } = match self.rivals(term) {
            Ok(rivals) => rivals,
            Err(rival) => return Ok(Err(NoForms::Standard(rival))),
        };
        let (mut forms, mut reason) = (Vec::new(), NoForms::Trivial);
        let mut sources = Vec::new();
        for equivalent in self.equivalents(term, most) {
            for rules in [&WITH_ZBB, &EXPANDED] {
                sources.extend(
                    self.lowered(&equivalent, rules)
                        .into_iter()
                        .map(|it| (it, equivalent == *term)),
                );
            }
        }
        for (source, is_essential) in sources {
            let is_expanded = |op: &Op| provider(*op) == Some(None) && !self.legal.contains(op);
            if let Some(op) = source.parts().filter_map(Term::op).find(is_expanded) {
                reason = NoForms::Expanded(op);
                continue;
            }
            let mut form = match self.form(&source, fixed) {
                Ok(form) if self.has_inputs(&source) => Form { unless: unless.clone(), ..form },
                Err(needs) if is_essential => return Err(needs),
                _ => continue,
            };
            if let Some((rival, name)) = &limited {
                let Some(Argument::Matched(leaf)) = form.immediates.get_mut(name) else { continue };
                leaf.avoids_simm12 = true;
                let (least, greatest) = leaf.bounds();
                if SIMM12.contains(&least) && SIMM12.contains(&greatest) {
                    return Ok(Err(NoForms::Standard(rival)));
                }
            }
            for form in self.with_looser_forms(form) {
                if !forms.contains(&form) {
                    forms.push(form);
                }
            }
        }
        Ok(if forms.is_empty() { Err(reason) } else { Ok(forms) })
    }

    /// `term` is `scale` times its one variable, plus `offset`.
    fn linear(term: &Term) -> Option<(i128, i128)> {
        let (op, a, b) = match term {
            Term::Constant(value) => return Some((0, (*value).into())),
            Term::Variable(_) => return Some((1, 0)),
            Term::Apply(op, operands) => {
                (op, Self::linear(&operands[0])?, Self::linear(operands.get(1)?)?)
            }
        };
        let times = |factor: i128| a.0.checked_mul(factor).zip(a.1.checked_mul(factor));
        let linear = match (op, b) {
            (Op::Add, _) => (a.0 + b.0, a.1 + b.1),
            (Op::Sub, _) => (a.0 - b.0, a.1 - b.1),
            (Op::Xor, (0, -1)) => (-a.0, -a.1 - 1),
            (Op::Mul, (0, factor)) => times(factor)?,
            (Op::Shl, (0, amount @ 0..32)) => times(1 << amount)?,
            _ => return None,
        };
        (linear.0.abs().max(linear.1.abs()) < 1 << 40).then_some(linear)
    }

    /// The outermost parts that only immediates decide.
    fn constant_parts<'t>(&self, term: &'t Term) -> Vec<&'t Term> {
        match term {
            Term::Constant(_) => Vec::new(),
            _ if self.context().is_of_immediates(term) => vec![term],
            _ => term.operands().iter().flat_map(|it| self.constant_parts(it)).collect(),
        }
    }

    fn form(&self, source: &Term, fixed: &BTreeMap<String, i128>) -> Result<Form, NeedsValue> {
        let parts = self.constant_parts(source);
        let (mut immediates, mut replaced) = (BTreeMap::new(), Vec::new());
        for operand in self.immediates() {
            let name = operand.name.clone();
            let variable = Term::operand(&operand.name);
            let values = operand.values();
            let mut own: Vec<_> = parts.iter().filter(|part| part.count(&variable) > 0).collect();
            own.dedup();
            let leaf = |part: &Term| {
                part.parts().all(|it| it.name().is_none() || *it == variable).then_some(())?;
                let (scale, offset) = Self::linear(part).filter(|it| it.0 != 0)?;
                let leaf = Leaf { values, scale, offset, avoids_simm12: false };
                // On RV32, LLVM holds a constant with its top bit set as a negative one.
                let ((least, greatest), half) =
                    (leaf.bounds(), 1i128 << (self.simplifier.xlen - 1));
                (-half <= least && greatest < half || least >= 0 && greatest <= u32::MAX.into())
                    .then_some(leaf)
            };
            let argument = match own[..] {
                [] => Argument::Fixed(fixed.get(&name).copied().unwrap_or(if values.contains(0) {
                    0
                } else {
                    values.min
                })),
                [&part] => {
                    replaced.push((part, variable.clone()));
                    Argument::Matched(leaf(part).ok_or_else(|| NeedsValue(name.clone()))?)
                }
                _ => return Err(NeedsValue(name)),
            };
            immediates.insert(name, argument);
        }
        let source =
            source.replace(&|part| replaced.iter().find(|it| it.0 == part).map(|it| it.1.clone()));
        Ok(Form {
            source,
            immediates,
            unless: Vec::new(),
            takes_extended: false,
            is_for_low_word: false,
            loads_any_extension: false,
        })
    }

    /// The form, and those that match where an extension of an input or of the result is not spelled
    /// out. They match more, so a standard instruction may stand in their way.
    fn with_looser_forms(&self, form: Form) -> Vec<Form> {
        let mut all = vec![form.clone()];
        for (takes_extended, is_for_low_word) in [(true, false), (false, true), (true, true)] {
            let looser = Form { takes_extended, is_for_low_word, ..form.clone() };
            let inner = if is_for_low_word {
                looser.low_word(self.simplifier.xlen)
            } else {
                Some(&form.source)
            };
            let Some(inner) = inner else { continue };
            let bare = inner.replace(&|part| looser.extended_register(part).map(|it| it.0.clone()));
            if (bare != *inner) == takes_extended
                && bare.op().is_some()
                && let Ok(Rivals { unless: more, limited: None }) =
                    self.rivals(&self.simplifier.simplify(&bare))
            {
                let mut unless = [&form.unless[..], &more].concat();
                unless.sort_unstable();
                unless.dedup();
                all.push(Form { unless, ..looser });
            }
        }
        let xlen = self.simplifier.xlen;
        if form
            .source
            .parts()
            .any(|part| part.op().and_then(|op| op.loaded(xlen)).is_some_and(|it| it.0 < xlen))
        {
            all.push(Form { loads_any_extension: true, ..form });
        }
        all
    }
}
