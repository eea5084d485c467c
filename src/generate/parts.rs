//! Generates the TableGen and C++ parts of operand types, under names that are unused in the tree.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    edits::{Edits, Key, Site},
    sites, spelling,
    template::TemplateVars,
};
use crate::{
    error::{Place, Problem, Result},
    llvm::{BANNER, Inventory, Operand, Part, backend::ParsedCpp, lexed_file::whole_words, paths},
    model::imm::{Encoding, ImmType, Range, Shape, Values},
    tree::{Changes, File, RepoPath, Tree},
};

/// `MCOperandInfo::OperandType` is eight bits wide.
const MAX_ENUMERATOR: i128 = 255;

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../patches/operand/", $name))
    };
}

fn key(shape: Shape, name: &str) -> Key {
    Key::Type { signed: shape.signed, bits: shape.bits, name: name.to_owned() }
}

/// `base`, `base_2`, `base_3` and so on.
fn numbered(base: &str) -> impl Iterator<Item = String> {
    std::iter::once(base.to_owned()).chain((2..u32::MAX).map(move |n| format!("{base}_{n}")))
}

pub struct Writer<'a> {
    tree: &'a dyn Tree,
    inventory: &'a Inventory,
    edits: Edits,
    /// The end of the file that our defs go into.
    defs: Site,
    /// Files that only some types need, parsed on demand.
    parsed_files: BTreeMap<&'static str, Rc<ParsedCpp>>,
    enumerators: i128,
    problems: Vec<Problem>,
}

impl<'a> Writer<'a> {
    pub fn new(tree: &'a dyn Tree, inventory: &'a Inventory) -> Result<Self> {
        let ours = inventory.files.iter().find(|file| file.text.starts_with(BANNER.as_bytes()));
        let (path, file) = match ours {
            Some(ours) => (ours.path.clone(), File { mode: ours.mode, data: ours.text.clone() }),
            None => (Self::free_path(tree)?, File::regular("")),
        };
        let defs = Site { path, offset: file.data.len(), file, indent: 0 };
        let (edits, parsed_files, enumerators, problems) = Default::default();
        Ok(Self { tree, inventory, edits, defs, parsed_files, enumerators, problems })
    }

    fn free_path(tree: &dyn Tree) -> Result<RepoPath> {
        let paths = numbered("imm_types").map(|stem| format!("{}/seal5/{stem}.td", paths::BACKEND));
        for path in paths.filter_map(|path| path.parse().ok()) {
            if tree.read(&path)?.is_none() {
                return Ok(path);
            }
        }
        Err(Problem::new("cannot find an unused file name for the operand defs").refused())
    }

    /// The files that changed since the last call.
    pub fn changes(&mut self) -> Changes {
        self.edits.take()
    }

    /// Reports every missing insertion point, and an overflow of `enum OperandType`.
    pub fn problems(mut self) -> Vec<Problem> {
        let backend = &self.inventory.backend;
        let highest = backend.enumerators.iter().map(|member| member.value).max().unwrap_or(0);
        let (needed, room) = (self.enumerators, (MAX_ENUMERATOR - highest).max(0));
        if needed > room {
            let message = format!(
                "`enum OperandType` is full: it is stored in 8 bits and has room for {room} more, \
                 but these types need {needed}"
            );
            let hint =
                format!("request {} fewer; types with the same meaning count once", needed - room);
            self.problems.push(Problem::new(message).at(Place::file(paths::BASE_INFO)).hint(hint));
        }
        self.problems
    }

    fn ok_or_report<T>(&mut self, found: Result<T, Problem>) -> Option<T> {
        let note = |problem| {
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        };
        found.map_err(note).ok()
    }

    /// Returns whether anything was added.
    fn insert_template(
        &mut self,
        site: Result<Site, Problem>,
        key: Key,
        template: &str,
        vars: &TemplateVars,
    ) -> bool {
        self.ok_or_report(site).is_some_and(|site| {
            let lines = vars.fill(template, site.indent);
            self.edits.insert(site, key, lines)
        })
    }

    fn parsed_file(&mut self, path: &'static str) -> Result<Rc<ParsedCpp>> {
        if !self.parsed_files.contains_key(path) {
            self.parsed_files.insert(path, ParsedCpp::read(self.tree, path)?.into());
        }
        Ok(self.parsed_files[path].clone())
    }

    /// Returns the first of `base`, `base_2`… that is unused or that we generated in an earlier
    /// run, and whether it still needs a definition.
    fn unique_name(&self, base: &str, taken: impl Fn(&str) -> bool) -> (String, bool) {
        let is_ours = |name: &str| whole_words(&self.defs.file.data, name).next().is_some();
        let name = numbered(base).find(|name| is_ours(name) || !taken(name)).unwrap_or_default();
        let is_new = !is_ours(&name);
        (name, is_new)
    }

    pub fn alias(&mut self, ty: &ImmType, target: &str) {
        let mut vars = TemplateVars::default();
        vars.set("name", ty).set("target", target);
        let site = sites::alias(self.inventory, target);
        self.insert_template(site, key(ty.shape(), ty.name()), template!("alias.td"), &vars);
    }

    /// Adds the missing parts of `operand`, for the `range` that its predicate accepts.
    pub fn complete(&mut self, ty: &ImmType, operand: &Operand, range: Range) {
        for part in &operand.missing {
            match (part, &operand.operand_type, &operand.diagnostic) {
                (Part::Enumerator, Some(name), _) => self.enumerator(ty.shape(), name),
                (Part::Verifier, Some(name), _) => self.verifier(ty.shape(), name, range),
                (Part::Diagnostic, _, Some(name)) => self.diagnostic(ty.shape(), name, range),
                _ => {}
            }
        }
    }

    pub fn generate(&mut self, ty: &ImmType) -> Result<()> {
        let (shape, inventory) = (ty.shape(), self.inventory);
        let (backend, words) = (&inventory.backend, spelling::words(shape));
        let mut vars = spelling::checks(shape.range);
        vars.set("Sign", if shape.signed { "S" } else { "U" }).set("bits", shape.bits);

        let parser = &backend.parser.source;
        let (name, is_new) = self.unique_name(&format!("Seal5{}", words.concat()), |name| {
            inventory.definitions.asm_classes.contains(name)
                || ["is", "Match_Invalid"]
                    .iter()
                    .any(|lead| parser.mentions(&format!("{lead}{name}")))
        });
        vars.set("Name", &name);
        if is_new {
            self.predicate(shape, &name, vars.clone());
            self.diagnostic(shape, &format!("Invalid{name}"), shape.range);
        }

        let base = format!("SEAL5_OPERAND_{}", words.join("_").to_uppercase());
        let (name, is_new) = self.unique_name(&base, |name| {
            [&backend.base_info, &backend.instr_info]
                .iter()
                .any(|parsed_file| parsed_file.source.mentions(name))
                || inventory
                    .operands
                    .iter()
                    .any(|other| other.operand_type.as_deref() == Some(name))
        });
        vars.set("ENUMERATOR", &name);
        if is_new {
            self.enumerator(shape, &name);
            self.verifier(shape, &name, shape.range);
        }

        self.decoder(shape, &words, &mut vars)?;
        if shape.encoding != Encoding::Whole {
            self.encoder(shape.encoding, &mut vars);
        }
        if spelling::is_wide(shape.range) {
            self.printer(&mut vars)?;
        }
        self.def(ty, vars);
        Ok(())
    }

    fn def(&mut self, ty: &ImmType, mut vars: TemplateVars) {
        let (shape, defs) = (ty.shape(), self.defs.clone());
        if defs.offset == 0
            && self.insert_template(Ok(defs.clone()), Key::Shared(0), template!("header.td"), &vars)
        {
            vars.set("file", &defs.path.as_str()[paths::BACKEND.len() + 1..]);
            self.insert_template(
                sites::include(self.inventory),
                Key::Shared(0),
                template!("include.td"),
                &vars,
            );
        }
        let (rank, class) =
            if shape.signed { (3, "Seal5RISCVSImmOp") } else { (2, "Seal5RISCVUImmOp") };
        let classes = [
            (1, "AsmClass", "Seal5ImmAsmOperand", template!("asm-class.td")),
            (rank, "Class", class, template!("class.td")),
        ];
        for (rank, variable, base, template) in classes {
            let (name, is_new) =
                self.unique_name(base, |name| self.inventory.definitions.classes.contains(name));
            vars.set(variable, name);
            if is_new {
                self.insert_template(Ok(defs.clone()), Key::Shared(rank), template, &vars);
            }
        }
        vars.set("name", ty).set("range", shape.range).set("encoding", shape.encoding);
        self.insert_template(Ok(defs), key(shape, ty.name()), template!("def.td"), &vars);
    }

    fn enumerator(&mut self, shape: Shape, name: &str) {
        let mut vars = TemplateVars::default();
        vars.set("ENUMERATOR", name);
        let site = sites::enumerator(&self.inventory.backend);
        self.enumerators += i128::from(self.insert_template(
            site,
            key(shape, name),
            template!("enumerator.h"),
            &vars,
        ));
    }

    fn verifier(&mut self, shape: Shape, name: &str, range: Range) {
        let mut vars = spelling::checks(range);
        vars.set("ENUMERATOR", name);
        self.insert_template(
            sites::verifier(&self.inventory.backend),
            key(shape, name),
            template!("verifier.cpp"),
            &vars,
        );
    }

    fn diagnostic(&mut self, shape: Shape, name: &str, range: Range) {
        let Some((site, error)) = self.ok_or_report(sites::diagnostic(&self.inventory.backend))
        else {
            return;
        };
        let call = |values: Values| {
            let message = spelling::message(values).filter(|_| error.takes_message);
            let message = message.map_or(String::new(), |message| format!(", \"{message}\""));
            format!("{}{}, {}{message})", error.call, values.min, values.max)
        };
        let mut vars = spelling::checks(range);
        vars.set("Diagnostic", name)
            .set("error32", call(range.rv32))
            .set("error64", call(range.rv64));
        self.insert_template(Ok(site), key(shape, name), template!("diagnostic.cpp"), &vars);
    }

    fn predicate(&mut self, shape: Shape, name: &str, mut vars: TemplateVars) {
        let parser = &self.inventory.backend.parser;
        let Some(site) = self.ok_or_report(sites::predicate(parser)) else { return };
        // As with upstream's signed types, RV32 assembly may write -1 as 0xffffffff.
        let fix = shape.range.rv32.min < 0
            && !spelling::is_wide(shape.range)
            && sites::accessor(parser, &["fixImmediateForRV32"]).is_ok();
        let expression = self.ok_or_report(sites::accessor(parser, &["getExpr", "getImm"]));
        vars.flag("fix", fix).set("getExpr", expression.unwrap_or_default());
        if fix || shape.range.rv32 != shape.range.rv64 {
            let xlen = self.ok_or_report(sites::accessor(parser, &["isRV64Expr", "isRV64Imm"]));
            vars.set("isRV64", xlen.unwrap_or_default());
        }
        self.insert_template(Ok(site), key(shape, name), template!("predicate.cpp"), &vars);
    }

    /// Reuses upstream's decoder if the type accepts every value of its width, or all but zero.
    fn decoder(&mut self, shape: Shape, words: &[String], vars: &mut TemplateVars) -> Result<()> {
        let parsed_file = self.parsed_file(paths::DISASSEMBLER)?;
        let sign = if shape.signed { "S" } else { "U" };
        let fixed = shape.range.rv32 == shape.range.rv64;
        match words {
            [_] if fixed && sites::has_decoder(&parsed_file, sign, false) => {}
            [_, word]
                if fixed && word == "NonZero" && sites::has_decoder(&parsed_file, sign, true) =>
            {
                vars.set("decoder", format!("decode{sign}ImmNonZeroOperand<{}>", shape.bits));
            }
            _ => {
                let base = format!("decodeSeal5{}", words.concat());
                let (name, is_new) =
                    self.unique_name(&base, |name| parsed_file.source.mentions(name));
                vars.set("decoder", &name).set("decoded", spelling::decoded(shape));
                if is_new {
                    self.insert_template(
                        sites::decoder(&parsed_file),
                        key(shape, &name),
                        template!("decoder.cpp"),
                        vars,
                    );
                }
            }
        }
        Ok(())
    }

    fn encoder(&mut self, encoding: Encoding, vars: &mut TemplateVars) {
        let emitter = &self.inventory.backend.emitter;
        let (name, is_new) =
            self.unique_name("getSeal5ImmOpValue", |name| emitter.source.mentions(name));
        let (shift, offset) = spelling::shift_and_offset(encoding);
        vars.set("encoder", name).set("shift", shift).set("offset", offset);
        if is_new {
            self.insert_template(
                sites::encoder(emitter),
                Key::Shared(0),
                template!("encoder.cpp"),
                vars,
            );
        }
    }

    fn printer(&mut self, vars: &mut TemplateVars) -> Result<()> {
        let (header, body) =
            (self.parsed_file(paths::PRINTER_HEADER)?, self.parsed_file(paths::PRINTER)?);
        let (name, is_new) =
            self.unique_name("printSeal5WideImm", |name| header.source.mentions(name));
        vars.set("printer", name);
        if is_new {
            self.insert_template(
                sites::printer_declaration(&header),
                Key::Shared(0),
                template!("printer.h"),
                vars,
            );
            self.insert_template(
                sites::printer(&body),
                Key::Shared(0),
                template!("printer.cpp"),
                vars,
            );
        }
        Ok(())
    }
}
