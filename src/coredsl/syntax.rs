//! The syntax tree of a CoreDSL file.

use super::{literal::Literal, source::Span};
use crate::error::Problem;

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// An `InstructionSet` or a `Core`.
pub struct Set<'a> {
    pub name: Name<'a>,
    pub is_core: bool,
    pub extends: Vec<&'a str>,
    pub combines: Vec<&'a str>,
    pub provides: Vec<&'a str>,
    pub state: Vec<State<'a>>,
    pub functions: Vec<Function<'a>>,
    pub instructions: Vec<Instruction<'a>>,
    /// The syntax errors in everything but its instructions.
    pub errors: Vec<Problem>,
}

/// An item of `architectural_state`.
pub enum State<'a> {
    Variable(Variable<'a>),
    /// A new value for a parameter.
    Assignment(Name<'a>, Expression<'a>),
    Enum(Vec<(Name<'a>, Option<Expression<'a>>)>),
    Record {
        name: Name<'a>,
        is_union: bool,
        members: Vec<Variable<'a>>,
    },
}

pub struct Function<'a> {
    pub name: Name<'a>,
    pub result: TypeName<'a>,
    pub parameters: Vec<Variable<'a>>,
    pub body: Option<Statement<'a>>,
}

pub struct Instruction<'a> {
    pub name: Name<'a>,
    /// The conditions of `[[enable]]`, its own and its section's.
    pub enable: Vec<Expression<'a>>,
    /// The instruction that `[[compressed="…"]]` names.
    pub compresses: Option<&'a str>,
    /// It has `[[skip_pattern_gen]]`, as in Seal5.
    pub skips_pattern: bool,
    pub operands: Vec<Variable<'a>>,
    /// From the top bit down; none for `auto`.
    pub encoding: Vec<Expression<'a>>,
    pub mnemonic: Option<&'a str>,
    /// The format of the operands.
    pub assembly: Option<&'a str>,
    pub behavior: Vec<Statement<'a>>,
    /// The syntax errors in it.
    pub errors: Vec<Problem>,
}

#[derive(Clone)]
pub struct Attribute<'a> {
    pub name: &'a str,
    pub value: Option<Expression<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Storage {
    pub is_register: bool,
    /// Something outside the description may change it.
    pub is_external: bool,
}

/// One name that a declaration introduces.
pub struct Variable<'a> {
    pub name: Name<'a>,
    pub storage: Storage,
    pub ty: TypeName<'a>,
    pub is_alias: bool,
    pub dimensions: Vec<Expression<'a>>,
    pub attributes: Vec<&'a str>,
    pub initial: Option<Expression<'a>>,
}

#[derive(Clone)]
pub enum TypeName<'a> {
    Integer {
        signed: bool,
        width: Width<'a>,
    },
    /// Not a type of the language, but older descriptions have it.
    Float(u32),
    Void,
    Enum,
    Record(Name<'a>),
}

#[derive(Clone)]
pub enum Width<'a> {
    /// A bare `signed` or `unsigned`, which keeps the width of what it casts.
    Unstated,
    Fixed(u32),
    Of(Box<Expression<'a>>),
}

pub enum Statement<'a> {
    Block(Vec<Self>),
    Declaration(Vec<Variable<'a>>),
    Expression(Expression<'a>),
    /// With each `else if` as one more branch.
    If {
        branches: Vec<(Expression<'a>, Self)>,
        otherwise: Option<Box<Self>>,
    },
    /// The `default` section has no label.
    Switch {
        value: Expression<'a>,
        sections: Vec<(Option<Expression<'a>>, Vec<Self>)>,
    },
    Loop(Box<Loop<'a>>),
    Spawn(Box<Self>),
    Break,
    Continue,
    Return(Option<Expression<'a>>),
}

pub struct Loop<'a> {
    /// Of its keyword.
    pub span: Span,
    pub start: Vec<Statement<'a>>,
    pub condition: Option<Expression<'a>>,
    /// False for a `do` loop.
    pub tests_first: bool,
    pub steps: Vec<Expression<'a>>,
    pub body: Statement<'a>,
}

#[derive(Clone)]
pub struct Expression<'a> {
    pub span: Span,
    pub kind: ExpressionKind<'a>,
}

#[derive(Clone)]
pub enum ExpressionKind<'a> {
    Number(Literal),
    Text(&'a str),
    Name(&'a str),
    /// The braces that initialize an array or a record.
    List(Vec<Expression<'a>>),
    Call(Name<'a>, Vec<Expression<'a>>),
    /// `sizeof` has a unit of 8 bits, and `bitsizeof` of one.
    SizeOfType {
        unit: u32,
        ty: TypeName<'a>,
    },
    SizeOfValue {
        unit: u32,
        value: Box<Expression<'a>>,
    },
    Index {
        base: Box<Expression<'a>>,
        first: Box<Expression<'a>>,
        last: Option<Box<Expression<'a>>>,
    },
    Member(Box<Expression<'a>>, Name<'a>),
    Unary(Unary, Box<Expression<'a>>),
    /// `++` adds, and `--` subtracts.
    Step {
        target: Box<Expression<'a>>,
        operator: Binary,
        gives_old_value: bool,
    },
    Cast(TypeName<'a>, Box<Expression<'a>>),
    /// Operations that are done from left to right.
    Chain(Box<Expression<'a>>, Vec<(Binary, Expression<'a>)>),
    /// The condition, and the two values.
    Conditional(Box<[Expression<'a>; 3]>),
    Assign {
        target: Box<Expression<'a>>,
        operator: Option<Binary>,
        value: Box<Expression<'a>>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Concat,
    LogicalOr,
    LogicalAnd,
    Or,
    Xor,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Variable<'_> {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(&attribute)
    }
}

impl Expression<'_> {
    /// Whether it is a number that does not state its width.
    pub fn is_bare_number(&self) -> bool {
        matches!(&self.kind, ExpressionKind::Number(literal) if !literal.states_width)
    }
}
