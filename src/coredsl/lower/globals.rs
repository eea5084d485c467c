//! What the names of a set stand for: state, aliases and parameters.

use super::{
    Lowerer, Named, Place, Value,
    constants::SOME_WIDTH,
    places::{Array, Root},
};
use crate::{
    coredsl::{
        SetId,
        library::Declared,
        syntax::{Binary, Expression, Name, TypeName, Variable},
        types::{Integer, Type},
    },
    semantics::{Bits, Expr, File, Location, Node, Space},
};

/// Arrays that are indexed by address, even when they are declared as `register`.
const ADDRESS_SPACES: [&str; 3] = ["CSR", "FENCE", "RES"];
/// How many definitions may lead from one to the next.
const MAX_OPEN: usize = 128;

fn standard_space(name: &str) -> Option<Space> {
    Some(match name {
        "X" => Space::Registers(File::Integer),
        "F" => Space::Registers(File::Float),
        "V" => Space::Registers(File::Vector),
        "MEM" => Space::Memory,
        _ if ADDRESS_SPACES.contains(&name) => Space::State(name.into()),
        _ => return None,
    })
}

impl<'l, 'a> Lowerer<'l, 'a> {
    pub(super) fn warn_of_unknown(&mut self, name: Name) {
        self.warn(
            name.span,
            format!(
                "`{}` is not declared, so it is treated as something unknown that may do anything",
                name.text
            ),
            "correct the name; or import its declaration, and have this set extend the one that \
             declares it",
        );
    }

    /// `None` if the definition cannot be lowered.
    pub(super) fn may_open(&mut self, set: SetId, name: Name<'a>) -> Option<()> {
        if self.open.contains(&(set, name.text)) {
            self.error(
                name.span,
                format!("`{}` is defined in terms of itself", name.text),
                "give it a definition that does not use it",
            );
            return None;
        }
        let is_in_definition = self.open.last().is_some_and(|(_, name)| !name.is_empty());
        if self.open.len() >= MAX_OPEN || is_in_definition && self.is_out_of_work() {
            self.give_up(name.span, Vec::new(), 1);
            return None;
        }
        Some(())
    }

    pub(super) fn global(&mut self, name: Name<'a>) -> Named<'a> {
        let key = (self.frame.set, name.text);
        if let Some(known) = self.globals.get(&key) {
            return known.clone();
        }
        let (effects, errors) = (self.effects.len(), self.notes.errors.len());
        let Some(named) = self.resolve(name) else {
            return Named::Array(self.unknown_array(name.text));
        };
        // A definition that reads state must do so again on each path.
        if self.effects.len() == effects && !self.is_dead() || self.notes.errors.len() > errors {
            self.globals.insert(key, named.clone());
        }
        named
    }

    fn resolve(&mut self, name: Name<'a>) -> Option<Named<'a>> {
        match (name.text, self.target.flen) {
            ("XLEN", _) => return Some(self.unsigned_int(self.target.xlen)),
            ("FLEN", Some(flen)) => return Some(self.unsigned_int(flen)),
            ("FLEN", None) => {
                return Some(self.without_value("FLEN", Integer::unsigned(32).into()));
            }
            _ => {}
        }
        let Some((set, declared)) = self.target.library.declared(self.frame.set, name.text) else {
            return self.undeclared(name);
        };
        self.may_open(set, name)?;
        Some(match declared {
            Declared::Variable(variable) => {
                self.in_frame(set, name.text, true, |this| this.variable(variable))
            }
            Declared::Enumerator(members) => {
                self.in_frame(set, name.text, true, |this| this.enumerator(members))
            }
        })
    }

    fn unsigned_int(&mut self, number: u32) -> Named<'a> {
        Named::Place(Place::of_value(self.constant(Bits::new(32, number), false)))
    }

    fn without_value(&mut self, name: &str, ty: Type<'a>) -> Named<'a> {
        let expr = self.graph.add(Node::Parameter(name.into()), ty.width());
        Named::Place(Place::whole(Root::Value(expr), ty))
    }

    /// The state of the standard descriptions needs no declaration.
    fn undeclared(&mut self, name: Name<'a>) -> Option<Named<'a>> {
        let xlen = self.target.xlen;
        if let Some(space) = standard_space(name.text) {
            let unit = match space {
                Space::Memory => 8,
                Space::Registers(File::Float) => self.target.flen.unwrap_or(32),
                Space::Registers(File::Vector) => SOME_WIDTH,
                _ => xlen,
            };
            return Some(Named::Array(Array {
                space,
                unit,
                element: Integer::unsigned(unit).into(),
                start: 0,
            }));
        }
        let set = self.frame.set;
        self.may_open(set, name)?;
        self.open.push((set, name.text));
        let assigned = self.parameter(None, name, None);
        self.open.pop();
        match (name.text, assigned) {
            (_, Some(value)) => Some(Named::Place(Place::of_value(value))),
            ("PC", _) => Some(Named::Place(Place::whole(Root::Pc, Integer::unsigned(xlen)))),
            ("RFS", _) => Some(self.unsigned_int(File::SIZE.into())),
            _ => {
                self.warn_of_unknown(name);
                None
            }
        }
    }

    fn variable(&mut self, variable: &'l Variable<'a>) -> Named<'a> {
        let Variable { name, storage, dimensions, .. } = variable;
        if let Some(target) = variable.initial.as_ref().filter(|_| variable.is_alias) {
            return self.alias(variable, target);
        }
        let is_array = !dimensions.is_empty();
        let space = match standard_space(name.text) {
            _ if variable.has("is_pc") || name.text == "PC" => {
                return Named::Place(Place::whole(Root::Pc, Integer::unsigned(self.target.xlen)));
            }
            _ if is_array && variable.has("is_main_mem") => Space::Memory,
            _ if is_array && variable.has("is_main_reg") => Space::Registers(File::Integer),
            Some(space) if is_array && (variable.initial.is_none() || storage.is_register) => space,
            _ if is_array && storage.is_register && !variable.has("is_csr_reg") => {
                Space::Registers(File::Other(name.text.into()))
            }
            _ if storage.is_register || storage.is_external || variable.is_alias => {
                Space::State(name.text.into())
            }
            _ => {
                let ty = self.type_of(variable);
                return match self.parameter(Some(self.frame.set), *name, Some(&ty)) {
                    Some(value) => Named::Place(Place::whole(Root::Value(value.expr), ty)),
                    None => self.without_value(name.text, ty),
                };
            }
        };
        let element = match (&space, &variable.ty) {
            (Space::Registers(File::Integer), ty) => {
                let signed = matches!(ty, TypeName::Integer { signed: true, .. });
                Integer { width: self.target.xlen, signed }.into()
            }
            _ => self.element_type(variable),
        };
        let unit = element.width();
        if is_array {
            return Named::Array(Array { space, unit, element, start: 0 });
        }
        let location = Location { space, index: Expr::FALSE, element_width: unit, count: 1 };
        Named::Place(Place::whole(Root::State(location), element))
    }

    /// One more than the member before it, unless it has a value of its own.
    fn enumerator(&mut self, members: &'l [(Name<'a>, Option<Expression<'a>>)]) -> Named<'a> {
        let mut earlier = members.iter().rev().enumerate();
        let stated = earlier.find_map(|(distance, (_, value))| Some((distance, value.as_ref()?)));
        self.steps += stated.map_or(members.len(), |(distance, _)| distance) / 32;
        let value = match stated {
            Some((distance, value)) => {
                let (start, distance) = (self.value(value), self.number(distance as u32));
                self.binary(Binary::Add, start, distance, value.span)
            }
            None => self.number(members.len() as u32 - 1),
        };
        Named::Place(Place::of_value(value))
    }

    /// The value that every root gives it, if they give it one.
    fn parameter(
        &mut self,
        owner: Option<SetId>,
        name: Name<'a>,
        ty: Option<&Type<'a>>,
    ) -> Option<Value> {
        let library = self.target.library;
        let mut first: Option<(SetId, Option<Value>)> = None;
        for &root in self.target.roots {
            self.steps += 1;
            let value = library.value_of(root, owner, name.text).map(|(set, initial)| {
                self.in_frame(set, name.text, true, |this| match ty {
                    Some(ty) => {
                        Value { expr: this.initial_value(initial, ty), ty: ty.as_integer() }
                    }
                    None => this.value(initial),
                })
            });
            let (other, other_value) = *first.get_or_insert((root, value));
            if other_value != value {
                let [one, another] = [other, root].map(|root| library.name(root));
                let message =
                    format!("`{one}` and `{another}` give `{}` different values", name.text);
                self.error(
                    name.span,
                    message,
                    "name the one that is meant with --set or `sets`, beside the instruction sets",
                );
                break;
            }
        }
        first?.1
    }

    /// The number that the description gives a parameter such as `XLEN`.
    pub fn stated(mut self, name: &'a str) -> Option<u32> {
        let library = self.target.library;
        let owner = library.declared(self.frame.set, name).map(|(owner, _)| owner);
        let (set, value) = library.value_of(*self.target.roots.first()?, owner, name)?;
        self.in_frame(set, name, true, |this| this.small_constant(value))
    }
}
