//! Inlines calls. A function that has no body is opaque.

use super::{Exit, Lowerer, Named, Place, Value, places::Root};
use crate::{
    coredsl::{
        SetId,
        syntax::{Expression, Function, Name, Statement},
        types::{Integer, Type},
    },
    semantics::{Action, Expr, Opaque, Space},
};

const MAX_CALL_DEPTH: usize = 64;

impl<'l, 'a> Lowerer<'l, 'a> {
    pub(super) fn call(&mut self, name: Name<'a>, arguments: &'l [Expression<'a>]) -> Value {
        let found = self.target.library.function(self.frame.set, name.text);
        let Some((set, function)) = found else {
            if name.text != "raise" {
                self.warn_of_unknown(name);
            }
            let arguments = arguments.iter().map(|argument| self.argument(argument)).collect();
            return self.opaque_call(name.text, arguments, Integer::unsigned(self.target.xlen));
        };
        let (result, types) = self.in_frame(set, "", false, |this| {
            let types: Vec<_> = function.parameters.iter().map(|it| this.type_of(it)).collect();
            (this.named_type(&function.result).as_integer(), types)
        });
        if arguments.len() != types.len() {
            let (wanted, given) = (types.len(), arguments.len());
            let message = format!(
                "`{}` is called with {given} arguments, but is declared with {wanted}",
                name.text
            );
            self.error(name.span, message, "make the call and the declaration agree");
            return Value { expr: self.graph.zero(result.width), ty: result };
        }
        let mut passed = Vec::new();
        for ((argument, parameter), ty) in arguments.iter().zip(&function.parameters).zip(types) {
            passed.push(match self.named(argument) {
                Named::Array(array) if !parameter.dimensions.is_empty() => {
                    Passed::Reference(Named::Array(array))
                }
                named if parameter.is_alias => Passed::Reference(named),
                named => {
                    let value = self.value_of(named, argument);
                    Passed::Value(self.unboxed(function, value, ty.as_integer(), result), ty)
                }
            });
        }
        let expr = match &function.body {
            _ if self.is_dead() => self.graph.zero(result.width),
            None => return self.opaque_call(name.text, passed, result),
            Some(_) if self.open.len() >= MAX_CALL_DEPTH || self.is_out_of_work() => {
                let values = passed.iter().filter_map(Passed::value).collect();
                self.give_up(name.span, values, result.width)
            }
            Some(body) => self.inline(set, function, body, passed, result),
        };
        Value { expr, ty: result }
    }

    /// For a function that is not declared.
    fn argument(&mut self, argument: &'l Expression<'a>) -> Passed<'a> {
        match self.named(argument) {
            Named::Array(array) if !matches!(array.space, Space::Unknown(_)) => {
                Passed::Reference(Named::Array(array))
            }
            named => {
                let value = self.value_of(named, argument);
                Passed::Value(value.expr, value.ty.into())
            }
        }
    }

    fn value_of(&mut self, named: Named<'a>, argument: &'l Expression<'a>) -> Value {
        let place = self.as_place(named, argument.span);
        self.load(&place)
    }

    /// An argument in the parameter's type. An `extern` function that is named `unbox…`, as in the
    /// standard descriptions, takes a narrower float out of its register.
    fn unboxed(
        &mut self,
        function: &Function,
        value: Value,
        parameter: Integer,
        result: Integer,
    ) -> Expr {
        let unboxes = function.body.is_none() && function.name.text.starts_with("unbox");
        if unboxes && self.is_float_register(value.expr) && result.width < value.ty.width {
            return self.graph.extract(value.expr, 0, result.width);
        }
        self.convert(value, parameter).expr
    }

    fn inline(
        &mut self,
        set: SetId,
        function: &'l Function<'a>,
        body: &'l Statement<'a>,
        arguments: Vec<Passed<'a>>,
        result: Integer,
    ) -> Expr {
        self.in_frame(set, "", false, |this| {
            let nothing = this.graph.zero(result.width);
            let slot = this.new_slot(nothing);
            this.frame.result = Some((slot, result));
            for (parameter, argument) in function.parameters.iter().zip(arguments) {
                let named = match argument {
                    Passed::Reference(named) => named,
                    Passed::Value(expr, ty) => {
                        Named::Place(Place::whole(Root::Local(this.new_slot(expr)), ty))
                    }
                };
                this.locals.push((parameter.name.text, named));
            }
            let region = this.enter();
            this.body(body);
            this.leave_with(region, Exit::Return);
            this.path.values[slot]
        })
    }

    fn opaque_call(&mut self, name: &str, passed: Vec<Passed<'a>>, result: Integer) -> Value {
        let mut arguments = Vec::new();
        let mut files = Vec::new();
        let mut references = Vec::new();
        for argument in passed {
            match argument {
                Passed::Value(expr, _) => arguments.push(expr),
                Passed::Reference(Named::Place(place)) => {
                    arguments.push(self.load(&place).expr);
                    references.push(place);
                }
                Passed::Reference(Named::Array(array)) => {
                    if let Space::Registers(file) = array.space {
                        files.push(file);
                    }
                }
            }
        }
        if name == "raise" {
            self.emit_if(Expr::TRUE, Action::Raise(arguments));
            return Value { expr: self.graph.zero(result.width), ty: result };
        }
        if !files.is_empty() {
            self.path.reads.clear();
        }
        let opaque = Opaque {
            name: name.into(),
            arguments: arguments.clone(),
            may_access_memory: true,
            files,
        };
        let expr = self.result_of(Expr::TRUE, Action::Opaque(opaque), result.width);
        for place in references.iter().filter(|place| !matches!(place.root, Root::Value(_))) {
            let ty = place.ty.as_integer();
            let changed = Value { expr: self.unknown_value(name, arguments.clone(), ty.width), ty };
            self.store(place, changed, Default::default());
        }
        Value { expr, ty: result }
    }
}

enum Passed<'a> {
    Value(Expr, Type<'a>),
    Reference(Named<'a>),
}

impl Passed<'_> {
    fn value(&self) -> Option<Expr> {
        if let Self::Value(expr, _) = self { Some(*expr) } else { None }
    }
}
