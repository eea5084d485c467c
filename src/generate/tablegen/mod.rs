//! The TableGen that we write, as a tree.

mod print;

pub use self::print::print;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A def, a field or a parameter.
    Name(String),
    Int(i64),
    /// A binary literal.
    Bits {
        value: u64,
        width: u8,
    },
    /// It has no `"` and no `\`.
    String(String),
    List(Vec<Value>),
    Dag(String, Vec<Value>),
    /// `GPR:$rd`
    Operand {
        ty: String,
        name: String,
    },
    /// `imm{11-5}`
    Slice {
        name: String,
        low: u8,
        width: u8,
    },
}

impl Value {
    pub fn name(name: impl Into<String>) -> Self {
        Self::Name(name.into())
    }

    pub fn string(text: impl Into<String>) -> Self {
        Self::String(text.into())
    }

    pub fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::List(names.into_iter().map(Self::name).collect())
    }
}

/// What follows a `let`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// A name, or a slice.
    pub field: Value,
    pub value: Value,
}

impl Binding {
    pub fn new(field: &str, value: Value) -> Self {
        Self { field: Value::name(field), value }
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    Bits(u8),
    String,
}

/// A parameter, or a field.
pub struct Variable {
    pub ty: Type,
    pub name: String,
}

pub struct Parent {
    pub class: String,
    pub arguments: Vec<Value>,
}

impl Parent {
    pub fn new(class: impl Into<String>, arguments: impl Into<Vec<Value>>) -> Self {
        Self { class: class.into(), arguments: arguments.into() }
    }
}

pub enum Member {
    Field(Variable, Option<Value>),
    Let(Binding),
}

pub struct Record {
    /// Empty for an anonymous def.
    pub name: String,
    pub parents: Vec<Parent>,
    /// In paragraphs.
    pub body: Vec<Vec<Member>>,
}

impl Record {
    pub fn new(name: impl Into<String>, parent: Parent) -> Self {
        Self { name: name.into(), parents: vec![parent], body: Vec::new() }
    }

    /// Adds a paragraph of `let`s to the body.
    pub fn with_lets(mut self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        self.body.push(bindings.into_iter().map(Member::Let).collect());
        self
    }
}

pub enum Statement {
    Class(Vec<Variable>, Record),
    Def(Record),
    Let(Vec<Binding>, Vec<Statement>),
    Include(String),
    /// Whole lines from a template.
    Text(String),
    /// Statements under a banner. Without any, it is left out.
    Section(&'static str, Vec<Statement>),
}
