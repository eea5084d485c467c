//! Writes the C header of an extension: a function for each instruction, in inline assembly that an
//! unpatched compiler takes.

use super::template::{COLUMNS, TemplateVars};
use crate::model::{
    extension::{
        Access, CType, Extension, Instruction, Operand, Parameter, ReservedOperands, Signature,
    },
    imm::{Run, Values},
};

pub fn function_name(extension: &Extension, instruction: &Instruction) -> String {
    format!("__riscv_{}_{}", extension.name.lower(), instruction.c_name())
}

/// As a manual would declare the function, though it may be a macro.
pub fn prototype(extension: &Extension, instruction: &Instruction, signature: Signature) -> String {
    let function = Function { instruction, signature, name: function_name(extension, instruction) };
    let parameters = function.parameters("", "new_");
    let declared = Vec::from_iter(parameters.iter().map(|(ty, name)| declare(ty, name)));
    let declared = if declared.is_empty() { "void".into() } else { declared.join(", ") };
    format!("{}({declared})", declare(function.result_type(), &function.name))
}

pub fn header(extension: &Extension) -> String {
    let mut vars = TemplateVars::default();
    let name = &extension.name;
    vars.set("Name", name).set("name", name.lower()).set("NAME", name.lower().to_uppercase());
    let mut text = vars.substitute(include_str!("../../patches/header/start.h"));
    let has_builtins = extension.instructions.iter().any(|it| it.builtin.is_some());
    for (instruction, signature) in extension.instructions.iter().zip(extension.signatures()) {
        let syntax = instruction.usage();
        text += &match signature {
            Ok(signature) => {
                // A file does not say which builtins a compiler was given. One with this name can
                // only be this instruction's.
                let default = Some(instruction.c_name())
                    .filter(|_| !has_builtins && instruction.builtin_signature().is_ok());
                let builtin =
                    instruction.builtin.clone().or(default).map(|it| extension.builtin(&it));
                let function = Function {
                    instruction,
                    signature,
                    name: function_name(extension, instruction),
                };
                format!("\n/* {syntax} */\n{}", function.text(builtin))
            }
            Err(reason) => {
                format!("\n/* {syntax}\n * has no function, since {reason}. */\n")
            }
        };
    }
    text + "\n#endif\n"
}

struct Function<'a> {
    instruction: &'a Instruction,
    signature: Signature,
    name: String,
}

/// `name`, or `*name`, after its type.
fn declare(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

/// `head`, and then the items in brackets, on as few lines as fit.
fn call(head: &str, items: &[String], tail: &str) -> Vec<String> {
    let mut lines = vec![format!("{head}(")];
    for (at, item) in items.iter().enumerate() {
        let item = format!("{item}{}", if at + 1 < items.len() { "," } else { "" });
        match lines.last_mut() {
            Some(line) if line.len() + item.len() + 8 <= COLUMNS => {
                *line += &format!("{}{item}", if at == 0 { "" } else { " " })
            }
            _ => lines.push(format!("    {item}")),
        }
    }
    if let Some(line) = lines.last_mut() {
        *line += &format!("){tail}");
    }
    lines
}

fn mask(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}

impl Function<'_> {
    fn type_of(&self, parameter: &Parameter) -> &'static str {
        match parameter.ty {
            CType::Word => "unsigned long",
            CType::Constant => "long",
            CType::Address
                if self.instruction.effects.stores || parameter.access != Access::Read =>
            {
                "void *"
            }
            CType::Address => "const void *",
            CType::Float(16) => "_Float16",
            CType::Float(32) => "float",
            CType::Float(_) => "double",
        }
    }

    fn immediates(&self) -> impl Iterator<Item = &Operand> {
        self.instruction.operands.iter().filter(|it| it.ty().is_some())
    }

    fn registers(&self) -> impl Iterator<Item = &Parameter> {
        self.signature.0.iter().filter(|it| it.ty != CType::Constant)
    }

    /// What the target must have.
    fn conditions(&self) -> Vec<String> {
        let mut all =
            Vec::from_iter(self.instruction.xlen.map(|xlen| format!("__riscv_xlen == {xlen}")));
        for parameter in &self.signature.0 {
            let condition = match parameter.ty {
                CType::Float(16) => "defined(__riscv_zfh) && defined(__FLT16_MAX__)".to_owned(),
                CType::Float(width) => format!("defined(__riscv_flen) && __riscv_flen >= {width}"),
                _ => continue,
            };
            if !all.contains(&condition) {
                all.push(condition);
            }
        }
        all
    }

    fn text(&self, builtin: Option<String>) -> String {
        let mut text = self.definition(self.assembly());
        if let Some(builtin) = builtin {
            let arguments: Vec<_> =
                self.signature.inputs().map(|it| format!("__in_{}", it.name)).collect();
            let body = call(&format!("{}{builtin}", self.result_prefix()), &arguments, ";");
            text = format!(
                "#if __seal5_has_builtin({builtin})\n{}#else\n{text}#endif\n",
                self.definition(body)
            );
        }
        match self.conditions().join(" && ") {
            conditions if conditions.is_empty() => text,
            conditions => format!("#if {conditions}\n{text}#endif\n"),
        }
    }

    /// A constant can reach inline assembly at `-O0` only through a macro.
    fn is_macro(&self) -> bool {
        self.immediates().next().is_some()
    }

    fn result_prefix(&self) -> &'static str {
        if self.is_macro() || self.signature.results().next().is_none() { "" } else { "return " }
    }

    /// The type and the name of each. A name starts with `input` or with `output`.
    fn parameters(&self, input: &str, output: &str) -> Vec<(String, String)> {
        let inputs = self
            .signature
            .inputs()
            .map(|it| (self.type_of(it).to_owned(), format!("{input}{}", it.name)));
        let outputs = self
            .signature
            .results()
            .skip(1)
            .map(|it| (declare(self.type_of(it), "*"), format!("{output}{}", it.name)));
        inputs.chain(outputs).collect()
    }

    fn result_type(&self) -> &'static str {
        self.signature.results().next().map_or("void", |it| self.type_of(it))
    }

    fn definition(&self, body: Vec<String>) -> String {
        let parameters = self.parameters("__in_", "__out_");
        let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}"));
        if self.is_macro() {
            let names: Vec<_> = parameters.into_iter().map(|it| it.1).collect();
            let mut lines = call(&format!("#define {}", self.name), &names, " __extension__({");
            lines.extend(indented([self.checks(), body].concat()));
            return lines.iter().map(|line| format!("{line} \\\n")).collect::<String>() + "})\n";
        }
        let mut declared: Vec<_> = parameters.iter().map(|(ty, name)| declare(ty, name)).collect();
        if declared.is_empty() {
            declared.push("void".into());
        }
        let mut lines = vec![format!("__seal5_function {}", self.result_type())];
        lines.extend(call(&self.name, &declared, " {"));
        lines.extend(indented(body));
        lines.join("\n") + "\n}\n"
    }

    /// The bits of the encoding that the immediates fill, as a constant expression of C.
    fn immediate_bits(&self) -> String {
        let runs = self.immediates().flat_map(|operand| {
            let (name, zeros) = (&operand.name, operand.values().step.ilog2() as u8);
            let run = move |Run { width, from, to }| {
                format!("__seal5_bits(__in_{name}, {}, {:#x}, {to})", from + zeros, mask(width))
            };
            operand.bits.runs().into_iter().map(run)
        });
        format!("({})", Vec::from_iter(runs).join(" | "))
    }

    fn checks(&self) -> Vec<String> {
        let check = |condition: String, message: String| {
            call("__seal5_check", &[condition, format!("\"{}: {message}\"", self.name)], ";")
        };
        let mut lines = Vec::new();
        for operand in self.immediates() {
            let (name, values @ Values { min, max, step, nonzero }) =
                (&operand.name, operand.values());
            // The least `long long` has no literal.
            let least = if min == i64::MIN.into() {
                format!("{}LL - 1", min + 1)
            } else {
                format!("{min}LL")
            };
            let mut condition = format!("__seal5_within(__in_{name}, {least}, {}ULL)", max.max(0));
            if max < 0 {
                condition += &format!(" && (__in_{name}) <= {max}");
            }
            if step > 1 {
                condition += &format!(" && (__in_{name}) % {step} == 0");
            }
            if nonzero {
                condition += &format!(" && (__in_{name}) != 0");
            }
            lines.extend(check(condition, format!("{name} must be a constant in {values}")));
        }
        let immediate_mask = self.immediates().fold(0, |all, it| all | it.mask());
        for reserved in &self.instruction.reserved {
            if let ReservedOperands::Encoded { mask, bits } = reserved.operands
                && mask & !immediate_mask == 0
            {
                let other_xlen = reserved
                    .xlen
                    .map(|xlen| format!("__riscv_xlen != {xlen} || "))
                    .unwrap_or_default();
                let condition =
                    format!("{other_xlen}({} & {mask:#x}) != {bits:#x}", self.immediate_bits());
                lines.extend(check(condition, "these constants are reserved".into()));
            }
        }
        lines
    }

    /// All arguments are evaluated first, since a call in one could change a chosen register.
    fn assembly(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for parameter @ Parameter { name, access, .. } in self.registers() {
            let value =
                if *access == Access::Write { String::new() } else { format!(" = (__in_{name})") };
            lines.push(format!(
                "{}{value};",
                declare(self.type_of(parameter), &format!("__value_{name}"))
            ));
        }
        for parameter @ Parameter { name, .. } in self.signature.results().skip(1) {
            lines.push(format!(
                "{} = (__out_{name});",
                declare(self.type_of(parameter), &format!("*__to_{name}"))
            ));
        }
        for parameter @ Parameter { name, access, register, .. } in self.registers() {
            if let Some(register) = register {
                let variable = declare(self.type_of(parameter), &variable(parameter));
                let value = if *access == Access::Write {
                    String::new()
                } else {
                    format!(" = __value_{name}")
                };
                lines.push(format!(
                    "register {variable} __asm__(\"{}\"){value};",
                    register.file.name(register.number)
                ));
            }
        }
        lines.extend(self.statement());
        for parameter in self.signature.results().filter(|it| it.register.is_some()) {
            lines.push(format!("__value_{} = {};", parameter.name, variable(parameter)));
        }
        lines.extend(
            self.signature
                .results()
                .skip(1)
                .map(|Parameter { name, .. }| format!("*__to_{name} = __value_{name};")),
        );
        lines.extend(
            self.signature
                .results()
                .next()
                .map(|it| format!("{}__value_{};", self.result_prefix(), it.name)),
        );
        lines
    }

    fn statement(&self) -> Vec<String> {
        let Instruction { effects, operands, opcode, size, .. } = self.instruction;
        let results: Vec<_> = self.signature.results().collect();
        let sources: Vec<_> = self.registers().filter(|it| it.access == Access::Read).collect();
        let mut word = vec![format!("{opcode:#x}")];
        for (position, parameter) in results.iter().chain(&sources).enumerate() {
            for Run { width, from, to } in
                parameter.operand.map(|at| operands[at].bits.runs()).unwrap_or_default()
            {
                word.push(match (from, width) {
                    (0, 5) => format!("(.Lseal5_%{position} << {to})"),
                    _ => format!("(((.Lseal5_%{position} >> {from}) & {}) << {to})", mask(width)),
                });
            }
        }
        let word = word.join(" + ");
        // GCC moves any other statement out of a loop, even if it clobbers memory.
        let is_volatile = effects.other || effects.loads || effects.stores || results.is_empty();
        let mut lines = vec![format!(
            "__asm__ {}__inline__(__seal5_asm",
            if is_volatile { "__volatile__ " } else { "" }
        )];
        let mut inputs: Vec<_> = sources.iter().map(|it| constraint(it)).collect();
        for low in (0..*size).step_by(32) {
            let width = (size - low).min(32);
            let mut piece = if *size > 32 {
                format!("((({word}) >> {low}) & {:#x})", mask(width))
            } else {
                word.clone()
            };
            if self.is_macro() {
                piece += &format!(" + (%{} & {:#x})", results.len() + inputs.len(), mask(width));
                inputs.push(format!("\"n\"((int)({} >> {low}))", self.immediate_bits()));
            }
            lines.push(format!("    \".{}byte {piece}\\n\"", width / 8));
        }
        let outputs: Vec<_> = results.iter().map(|it| constraint(it)).collect();
        let mut sections = vec![outputs.join(", "), inputs.join(", ")];
        if effects.loads || effects.stores {
            sections.push("\"memory\"".into());
        }
        lines.extend(
            sections.iter().map(|section| format!("    : {section}").trim_end().to_owned()),
        );
        if let Some(line) = lines.last_mut() {
            *line += ");";
        }
        lines
    }
}

fn variable(Parameter { name, register, .. }: &Parameter) -> String {
    format!("__{}_{name}", if register.is_some() { "register" } else { "value" })
}

fn constraint(parameter: &Parameter) -> String {
    let access = match parameter.access {
        Access::Read => "",
        Access::Write => "=",
        Access::Both => "+",
    };
    let early =
        if parameter.is_early_clobber && parameter.access != Access::Read { "&" } else { "" };
    let class = if matches!(parameter.ty, CType::Float(_)) { 'f' } else { 'r' };
    format!("\"{access}{early}{class}\"({})", variable(parameter))
}
