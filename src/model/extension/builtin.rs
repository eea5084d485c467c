//! Which instructions can have an intrinsic and a builtin, their names, and a call of each.

use super::{Access, CType, Extension, Instruction, Parameter, ReservedOperands, Signature};

/// A call of an intrinsic in LLVM IR.
pub struct IntrinsicCall {
    pub name: String,
    result: String,
    /// The type and the value of each.
    arguments: Vec<(String, String)>,
}

impl IntrinsicCall {
    pub fn declaration(&self) -> String {
        let types = Vec::from_iter(self.arguments.iter().map(|it| it.0.as_str()));
        format!("\ndeclare {} @{}({})\n", self.result, self.name, types.join(", "))
    }

    /// A function that makes the call. `comments` go before that.
    pub fn function(&self, function: &str, comments: &str) -> String {
        let Self { name, result, arguments } = self;
        let list = |all: Vec<String>| all.join(", ");
        let typed = |(ty, value): &(String, String)| format!("{ty} {value}");
        let parameters =
            list(arguments.iter().filter(|it| it.1.starts_with('%')).map(typed).collect());
        let call =
            format!("call {result} @{name}({})", list(arguments.iter().map(typed).collect()));
        let body = match &**result {
            "void" => format!("  {call}\n  ret void\n"),
            _ => format!("  %.1 = {call}\n  ret {result} %.1\n"),
        };
        format!("\ndefine {result} @{function}({parameters}) {{\n{comments}{body}}}\n")
    }
}

impl Instruction {
    /// Or else why it can have no builtin.
    pub fn builtin_signature(&self) -> Result<Signature, &'static str> {
        let signature = self.signature()?;
        let immediates = || self.operands.iter().filter(|it| it.ty().is_some());
        let immediate_mask = immediates().fold(0, |all, it| all | it.mask());
        let is_of_immediates = |operands| matches!(operands, ReservedOperands::Encoded { mask, .. } if mask & !immediate_mask == 0);
        let widest = if self.exists_on(32) { 32 } else { 63 };
        if self.compresses.is_some() {
            Err("it is a short form, which the assembler chooses")
        } else if signature.results().count() > 1 {
            Err("it has several results")
        } else if signature.0.iter().any(|it| it.operand.is_none() || it.ty == CType::Float(16)) {
            Err("it uses fixed registers or half floats")
        } else if immediates()
            .any(|it| u32::from(it.bits.width()) + it.values().step.ilog2() > widest)
        {
            Err("an immediate is too wide")
        } else if self.reserved.iter().any(|it| is_of_immediates(it.operands)) {
            Err("some of its immediates are reserved")
        } else {
            Ok(signature)
        }
    }
}

impl Extension {
    pub fn builtin(&self, name: &str) -> String {
        format!("__builtin_riscv_{}_{name}", self.name.lower())
    }

    /// `constant` has the value of each immediate.
    pub fn intrinsic_call(
        &self,
        name: &str,
        signature: &Signature,
        xlen: u8,
        constant: &dyn Fn(&Parameter) -> Option<i128>,
    ) -> IntrinsicCall {
        let ty = |parameter: &Parameter| match parameter.ty {
            CType::Word | CType::Constant => format!("i{xlen}"),
            CType::Address => "ptr".into(),
            CType::Float(32) => "float".into(),
            CType::Float(_) => "double".into(),
        };
        let argument = |it: &Parameter| {
            (ty(it), constant(it).map_or(format!("%{}", it.name), |value| value.to_string()))
        };
        let is_overloaded =
            signature.0.iter().any(|it| matches!(it.ty, CType::Word | CType::Constant));
        let suffix = if is_overloaded { format!(".i{xlen}") } else { String::new() };
        IntrinsicCall {
            name: format!("llvm.riscv.{}.{}{suffix}", self.name.lower(), name.replace('_', ".")),
            result: signature.results().next().map_or("void".into(), ty),
            arguments: signature.inputs().map(argument).collect(),
        }
    }

    /// A C function that calls the builtin. It takes the inputs for which `given` has no text.
    pub fn builtin_call(
        &self,
        name: &str,
        signature: &Signature,
        function: &str,
        given: &dyn Fn(&Parameter) -> Option<String>,
    ) -> String {
        let ty = |parameter: &Parameter| match parameter.ty {
            CType::Word | CType::Constant => "unsigned long ",
            CType::Address => "void *",
            CType::Float(32) => "float ",
            CType::Float(_) => "double ",
        };
        let inputs = || signature.0.iter().filter(|it| it.access != Access::Write);
        let parameters = Vec::from_iter(
            inputs().filter(|it| given(it).is_none()).map(|it| format!("{}in_{}", ty(it), it.name)),
        );
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let arguments =
            Vec::from_iter(inputs().map(|it| given(it).unwrap_or(format!("in_{}", it.name))))
                .join(", ");
        let (result, returns) =
            signature.results().next().map_or(("void ", ""), |it| (ty(it), "return "));
        format!(
            "{result}{function}({parameters}) {{\n  {returns}{}({arguments});\n}}\n",
            self.builtin(name)
        )
    }
}
