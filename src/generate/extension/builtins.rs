//! An extension's intrinsics, their patterns, and the builtins of Clang that call them.

use std::collections::BTreeMap;

use super::{
    hooks::{Hooks, Position},
    instructions::Operands,
    patterns::{Leaves, literal, mnemonic_check},
};
use crate::{
    error::Result,
    generate::{
        tablegen::{Binding, Parent, Record, Statement, Value, print},
        template::TemplateVars,
    },
    llvm::paths,
    model::extension::{Access, CType, Effects, Extension, Instruction, Parameter, Signature},
    selection::{Leaf, example_values},
    tree::RepoPath,
};

/// One name, and the instruction that it stands for on each XLEN. Those have the same C types.
struct Builtin<'a> {
    name: &'a str,
    instructions: Vec<(&'a Instruction, Signature)>,
}

pub struct Builtins<'a> {
    extension: &'a Extension,
    all: Vec<Builtin<'a>>,
}

fn is_xlen_wide(parameter: &Parameter) -> bool {
    matches!(parameter.ty, CType::Word | CType::Constant)
}

impl Builtin<'_> {
    fn signature(&self) -> &Signature {
        &self.instructions[0].1
    }

    fn has(&self, effect: impl Fn(&Effects) -> bool) -> bool {
        self.instructions.iter().any(|it| effect(&it.0.effects))
    }

    /// Its intrinsic takes the type of XLEN bits.
    fn is_overloaded(&self) -> bool {
        self.signature().0.iter().any(is_xlen_wide)
    }

    fn only_xlen(&self) -> Option<u8> {
        if let [(only, _)] = self.instructions[..] { only.xlen } else { None }
    }

    /// As C spells it, and as `Builtins.def` does.
    fn c_type(&self, parameter: Option<&Parameter>) -> (&'static str, &'static str) {
        let Some(parameter) = parameter else { return ("void", "v") };
        match parameter.ty {
            CType::Word => ("unsigned long int", "ULi"),
            CType::Constant => ("_Constant long int", "ILi"),
            CType::Address if self.has(|it| it.stores) || parameter.access != Access::Read => {
                ("void *", "v*")
            }
            CType::Address => ("void const *", "vC*"),
            CType::Float(32) => ("float", "f"),
            CType::Float(_) => ("double", "d"),
        }
    }

    fn intrinsic(&self, record: String) -> Record {
        let mut is_first = true;
        let mut ty = |parameter: &Parameter| {
            Value::name(match parameter.ty {
                CType::Address => "llvm_ptr_ty",
                CType::Float(32) => "llvm_float_ty",
                CType::Float(_) => "llvm_double_ty",
                _ if std::mem::take(&mut is_first) => "llvm_anyint_ty",
                _ => "LLVMMatchType<0>",
            })
        };
        let results = Value::List(self.signature().results().map(&mut ty).collect());
        let inputs = Value::List(self.signature().inputs().map(&mut ty).collect());
        let (class, effects): (_, &[&str]) =
            match (self.has(|it| it.other), self.has(|it| it.loads), self.has(|it| it.stores)) {
                (true, ..) => ("Intrinsic", &["IntrHasSideEffects"]),
                (_, false, false) => ("DefaultAttrsIntrinsic", &["IntrNoMem", "IntrSpeculatable"]),
                (_, true, false) => ("DefaultAttrsIntrinsic", &["IntrReadMem"]),
                (_, false, true) => ("DefaultAttrsIntrinsic", &["IntrWriteMem"]),
                (_, true, true) => ("DefaultAttrsIntrinsic", &[]),
            };
        let constants =
            self.signature().inputs().enumerate().filter(|it| it.1.ty == CType::Constant);
        let properties = effects
            .iter()
            .map(ToString::to_string)
            .chain(constants.map(|(at, _)| format!("ImmArg<ArgIndex<{at}>>")));
        Record::new(record, Parent::new(class, [results, inputs, Value::names(properties)]))
    }
}

impl<'a> Builtins<'a> {
    pub fn of(extension: &'a Extension) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for instruction in &extension.instructions {
            if let Some((name, signature)) =
                instruction.builtin.as_deref().zip(instruction.builtin_signature().ok())
            {
                by_name.entry(name).or_default().push((instruction, signature));
            }
        }
        Self {
            extension,
            all: by_name
                .into_iter()
                .map(|(name, instructions)| Builtin { name, instructions })
                .collect(),
        }
    }

    /// What follows `int_`, `Intrinsic::` and `__builtin_`.
    fn stem(&self, builtin: &Builtin) -> String {
        format!("riscv_{}_{}", self.extension.name.lower(), builtin.name)
    }

    pub fn patterns(&self, operands: &Operands, leaves: &mut Leaves) -> Vec<Statement> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for builtin in &self.all {
            for (instruction, signature) in &builtin.instructions {
                let mut argument = |parameter: &Parameter| {
                    let values = instruction.operand(&parameter.name).map(|it| it.values());
                    let ty = match (parameter.ty, values) {
                        (CType::Constant, Some(values)) => leaves
                            .name(Leaf { values, scale: 1, offset: 0, avoids_simm12: false }, true),
                        (CType::Float(width), _) => format!("FPR{width}"),
                        _ => "GPR".into(),
                    };
                    Value::Operand { ty, name: parameter.name.clone() }
                };
                let typed = |parameter: &Parameter, value| match parameter.ty {
                    CType::Float(width) => Value::Dag(format!("f{width}"), vec![value]),
                    _ => Value::Dag("XLenVT".into(), vec![value]),
                };
                let inputs = signature.inputs().map(|it| typed(it, argument(it))).collect();
                let mut source = Value::Dag(format!("int_{}", self.stem(builtin)), inputs);
                if let Some(result) = signature.results().next() {
                    source = typed(result, source);
                }
                let ins = instruction
                    .ins()
                    .into_iter()
                    .filter_map(|operand| signature.inputs().find(|it| it.name == operand.name));
                let result = Value::Dag(operands.record(instruction), ins.map(argument).collect());
                groups
                    .entry(instruction.xlen)
                    .or_default()
                    .push(Statement::Def(Record::new("", Parent::new("Pat", [source, result]))));
            }
        }
        let block = |(xlen, patterns)| {
            Statement::Let(
                vec![super::instructions::predicates(self.extension, xlen, None)],
                patterns,
            )
        };
        groups.into_iter().map(block).collect()
    }

    pub fn add_hooks(&self, hooks: &mut Hooks) -> Result<()> {
        if self.all.is_empty() {
            return Ok(());
        }
        let defs = self
            .all
            .iter()
            .map(|it| Statement::Def(it.intrinsic(format!("int_{}", self.stem(it)))))
            .collect();
        let intrinsics =
            Statement::Let(vec![Binding::new("TargetPrefix", Value::string("riscv"))], defs);
        let title = format!("\n// {}\n", self.extension.name);
        hooks.at_anchor(paths::INTRINSICS, "end", format!("{title}{}", print(&[intrinsics])))?;
        match hooks.first_of(&paths::CLANG_BUILTINS)? {
            path if path.ends_with(".td") => {
                hooks.at_anchor(path, "end", format!("{title}{}", self.declarations()))?
            }
            path => hooks.above_line(
                path,
                "#undef BUILTIN",
                format!("{}{}\n", &title[1..], self.macro_calls()),
            )?,
        }

        let case = |builtin: &Builtin| {
            let (stem, ty) =
                (self.stem(builtin), if builtin.is_overloaded() { ", IntPtrTy" } else { "" });
            format!(
                "case RISCV::BI__builtin_{stem}:\n  return Builder.CreateCall(\n      \
                 CGM.getIntrinsic(Intrinsic::{stem}{ty}), Ops);"
            )
        };
        hooks.vars.set("cases", Vec::from_iter(self.all.iter().map(case)).join("\n"));
        let file = hooks.read(hooks.first_of(&paths::CLANG_CALLS)?)?;
        let template = include_str!("../../../patches/extension/builtin-call.cpp");
        hooks.in_function(
            &file,
            "CodeGenFunction::EmitRISCVBuiltinExpr",
            Position::AboveSwitch,
            template,
        )?;

        let checks: Vec<_> = self.all.iter().filter_map(|builtin| self.checks(builtin)).collect();
        if checks.is_empty() {
            return Ok(());
        }
        hooks.vars.set("checks", checks.join("\n"));
        let path = hooks.first_of(&paths::CLANG_CHECKS)?;
        let function = if path == paths::CLANG_CHECKS[0] {
            "SemaRISCV::CheckBuiltinFunctionCall"
        } else {
            "Sema::CheckRISCVBuiltinFunctionCall"
        };
        hooks.in_function(
            &*hooks.read(path)?,
            function,
            Position::Start,
            include_str!("../../../patches/extension/builtin-checks.cpp"),
        )
    }

    fn features(&self, builtin: &Builtin) -> String {
        let xlen = builtin.only_xlen().map(|xlen| format!(",{xlen}bit")).unwrap_or_default();
        format!("{}{xlen}", self.extension.name.lower())
    }

    fn is_const(builtin: &Builtin) -> bool {
        !builtin.has(|it| it.other || it.loads || it.stores)
    }

    /// For `BuiltinsRISCV.td`.
    fn declarations(&self) -> String {
        let def = |builtin: &Builtin| {
            let inputs =
                Vec::from_iter(builtin.signature().inputs().map(|it| builtin.c_type(Some(it)).0));
            let prototype = format!(
                "{}({})",
                builtin.c_type(builtin.signature().results().next()).0,
                inputs.join(", ")
            );
            let attributes = Value::names(
                ["NoThrow"].into_iter().chain(Self::is_const(builtin).then_some("Const")),
            );
            let parent = Parent::new(
                "RISCVBuiltin",
                [Value::String(prototype), Value::String(self.features(builtin))],
            );
            let record = Record::new(self.stem(builtin).replacen("riscv_", "", 1), parent);
            Statement::Let(
                vec![Binding::new("Attributes", attributes)],
                vec![Statement::Def(record)],
            )
        };
        print(&Vec::from_iter(self.all.iter().map(def)))
    }

    /// For `BuiltinsRISCV.def`.
    fn macro_calls(&self) -> String {
        let line = |builtin: &Builtin| {
            let all = [builtin.signature().results().next()]
                .into_iter()
                .chain(builtin.signature().inputs().map(Some));
            let types: String = all.map(|it| builtin.c_type(it).1).collect();
            let attributes = if Self::is_const(builtin) { "nc" } else { "n" };
            format!(
                "TARGET_BUILTIN(__builtin_{}, \"{types}\", \"{attributes}\", \"{}\")\n",
                self.stem(builtin),
                self.features(builtin)
            )
        };
        self.all.iter().map(line).collect()
    }

    /// The case of a switch that checks its constants, if it has any.
    fn checks(&self, builtin: &Builtin) -> Option<String> {
        let mut lines = Vec::new();
        for (instruction, signature) in &builtin.instructions {
            let xlen = instruction.xlen.filter(|_| builtin.instructions.len() > 1);
            let on_xlen =
                xlen.map(|xlen| format!("TI.getTriple().isRISCV{xlen}() && ")).unwrap_or_default();
            for (at, parameter) in
                signature.inputs().enumerate().filter(|it| it.1.ty == CType::Constant)
            {
                let values = instruction.operand(&parameter.name)?.values();
                let (min, max) = (literal(values.min), literal(values.max));
                lines.push(format!(
                    "  if ({on_xlen}IsWrong({at}, {min}, {max}, {}, {}, \"{values}\"))\n    \
                     return true;",
                    values.step, values.nonzero
                ));
            }
        }
        (!lines.is_empty()).then(|| {
            format!(
                "case RISCV::BI__builtin_{}:\n{}\n  break;",
                self.stem(builtin),
                lines.join("\n")
            )
        })
    }

    /// For each XLEN: that each intrinsic selects its instruction, and that each builtin calls it.
    pub fn tests(&self, vars: &TemplateVars) -> Vec<(RepoPath, String)> {
        let (mut files, name) = (Vec::new(), self.extension.name.lower());
        for xlen in [32, 64] {
            let (mut ir, mut c) = (String::new(), String::new());
            for builtin in &self.all {
                for (instruction, signature) in
                    builtin.instructions.iter().filter(|it| it.0.exists_on(xlen))
                {
                    let constants = |parameter: &Parameter| {
                        let operand =
                            instruction.operand(&parameter.name).filter(|it| it.ty().is_some())?;
                        example_values(operand.values())
                            .into_iter()
                            .find(|it| i32::try_from(*it).is_ok())
                            .or(Some(operand.values().min))
                    };
                    let call =
                        self.extension.intrinsic_call(builtin.name, signature, xlen, &constants);
                    let function = format!("f_{}", builtin.name);
                    ir += &call.declaration();
                    ir += &call.function(
                        &function,
                        &format!(
                            "; CHECK-LABEL: {{{{^}}}}{function}:\n{}",
                            mnemonic_check(self.extension, instruction)
                        ),
                    );
                    let source =
                        self.extension.builtin_call(builtin.name, signature, &function, &|it| {
                            constants(it).map(|it| it.to_string())
                        });
                    c += &format!(
                        "\n// CHECK-LABEL: @{function}(\n// CHECK: call {{{{.*}}}}@{}(\n{source}",
                        call.name
                    );
                }
            }
            let mut vars = vars.clone();
            vars.set("xlen", xlen);
            let all = [
                (
                    format!("llvm/test/CodeGen/RISCV/{name}-rv{xlen}-intrinsics.ll"),
                    include_str!("../../../patches/extension/intrinsics.ll"),
                    ir,
                ),
                (
                    format!("clang/test/CodeGen/RISCV/{name}-rv{xlen}-builtins.c"),
                    include_str!("../../../patches/extension/builtins.c"),
                    c,
                ),
            ];
            for (path, start, text) in all.into_iter().filter(|it| !it.2.is_empty()) {
                files.extend(path.parse().ok().map(|path| (path, vars.substitute(start) + &text)));
            }
        }
        files
    }
}
