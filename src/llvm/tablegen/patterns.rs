//! Reads the two sides of a selection pattern.

use bstr::ByteSlice;

use super::{
    eval::Evaluator,
    uses::Role,
    value::{Code, Record, Value},
};
use crate::llvm::lex::is_word;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PatternNode {
    Number(i64),
    /// `GPR:$rs1`. Either part may be empty.
    Leaf {
        def: String,
        name: String,
    },
    Node(String, Vec<PatternNode>),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct PatternRecord {
    /// The index of the file, and the offset in it.
    pub at: (usize, usize),
    pub source: PatternNode,
    pub result: PatternNode,
}

impl PatternNode {
    /// Itself and all that is in it.
    pub fn parts(&self) -> Vec<&Self> {
        let operands = if let Self::Node(_, operands) = self { &operands[..] } else { &[] };
        [self].into_iter().chain(operands.iter().flat_map(Self::parts)).collect()
    }

    /// The def that the leaf with this name has somewhere in it.
    pub fn def_of(&self, wanted: &str) -> Option<&str> {
        self.parts().into_iter().find_map(|part| match part {
            Self::Leaf { def, name } if name == wanted && !def.is_empty() => Some(def.as_str()),
            _ => None,
        })
    }
}

/// A name such as `add` or `i16` is defined in the files that all targets share, which are not read.
fn generic_def<'a>(code: &Code<'a>) -> Value<'a> {
    let name = code.spelling().trim_ascii();
    let is_name = !name.is_empty()
        && name.iter().all(|byte| is_word(*byte))
        && code.scope.get(name).is_none();
    if is_name { Value::Def(name.to_str_lossy().as_ref().into()) } else { Value::Unknown }
}

impl<'a> Evaluator<'a> {
    fn pattern_node(&self, value: &Value<'a>, name: &[u8]) -> PatternNode {
        let leaf = |def: &str| PatternNode::Leaf {
            def: def.to_owned(),
            name: name.to_str_lossy().into_owned(),
        };
        let node = || match (value, self.dag_with(value, generic_def)) {
            (Value::Def(def), _) => Some(leaf(def)),
            (_, Some((Value::Def(operator), operands))) => {
                let operands = operands.iter().map(|(value, name)| self.pattern_node(value, name));
                Some(PatternNode::Node(operator.to_string(), operands.collect()))
            }
            (_, None) if value.int().is_none() && !name.is_empty() => Some(leaf("")),
            _ => value.int().map(PatternNode::Number),
        };
        self.nested(0, node).unwrap_or(PatternNode::Unknown)
    }

    pub fn pattern(&self, at: (usize, usize), record: &Record<'a>) -> Option<PatternRecord> {
        let source = self.field(record, b"PatternToMatch").filter(|_| record.is("Pattern"))?;
        let Value::List(results) = self.field(record, b"ResultInstrs")? else { return None };
        Some(PatternRecord {
            at,
            source: self.pattern_node(&source, b""),
            result: self.pattern_node(results.first()?, b""),
        })
    }

    /// The leaves of its source that it hands to an instruction, each with the type that it gets there.
    pub fn handed_on(&self, pattern: &PatternRecord) -> Vec<(String, Role)> {
        let mut uses = Vec::new();
        for part in pattern.result.parts() {
            let PatternNode::Node(instruction, arguments) = part else { continue };
            let Some(record) = self.record(&Value::Def(instruction.as_str().into())) else {
                continue;
            };
            let types = self.operands(&record);
            for (argument, (ty, _)) in
                arguments.iter().zip(&types).filter(|_| types.len() == arguments.len())
            {
                if let PatternNode::Leaf { name, .. } = argument
                    && let Some(def) = pattern.source.def_of(name)
                {
                    uses.push((
                        def.to_owned(),
                        Role::Argument { instruction: instruction.clone(), ty: ty.clone() },
                    ));
                }
            }
        }
        uses
    }
}
