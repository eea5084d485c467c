//! Generates the TableGen and C++ parts of operand types, under names that are unused in the tree.

use std::collections::BTreeMap;

use super::{
    edits::{Edits, Key},
    sites, spelling,
    template::TemplateVars,
};
use crate::{
    error::{Place, Problem, Result},
    llvm::{
        BANNER, Inventory, Operand,
        lexed_file::whole_words,
        parts::{ROWS, Row, Site, SiteResult},
        paths,
    },
    model::imm::Shape,
    tree::{Changes, File, RepoPath, Tree},
};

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
    inventory: &'a Inventory,
    edits: Edits,
    /// The end of the file that our defs go into.
    defs: Site,
    /// How many parts each row has added, by its template.
    added: BTreeMap<&'static str, i128>,
    problems: Vec<Problem>,
}

impl<'a> Writer<'a> {
    pub fn new(tree: &dyn Tree, inventory: &'a Inventory) -> Result<Self> {
        let ours = inventory.files.iter().find(|file| file.text.starts_with(BANNER.as_bytes()));
        let (path, file) = match ours {
            Some(ours) => (ours.path.clone(), File { mode: ours.mode, data: ours.text.clone() }),
            None => (Self::free_path(tree)?, File::regular("")),
        };
        let defs = Site { path, offset: file.data.len(), file, indent: 0, idiom: Vec::new() };
        Ok(Self {
            inventory,
            edits: Edits::default(),
            defs,
            added: BTreeMap::new(),
            problems: Vec::new(),
        })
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

    /// Reports every missing insertion point, and each enum that overflows.
    pub fn problems(mut self) -> Vec<Problem> {
        let backend = &self.inventory.backend;
        for row in &ROWS {
            let Some(((name, room), &needed)) = row.room.zip(self.added.get(row.template)) else {
                continue;
            };
            let room = room(backend).max(0);
            if needed > room {
                let message = format!(
                    "`enum {name}` is full: it is stored in 8 bits and has room for {room} more, \
                     but these types need {needed}"
                );
                let hint = format!(
                    "remove {} of the requested types; types with the same meaning count as one",
                    needed - room
                );
                let place = Place::file(&(row.file)(backend).source.path);
                self.problems.push(Problem::new(message).at(place).hint(hint));
            }
        }
        self.problems
    }

    /// Returns whether anything was added.
    fn insert(&mut self, site: SiteResult, key: Key, template: &str, vars: &TemplateVars) -> bool {
        match site {
            Ok(site) => {
                let mut vars = vars.clone();
                site.idiom.iter().for_each(|(name, value)| _ = vars.set(name, value));
                let lines = vars.fill(template, site.indent);
                self.edits.insert(site, key, lines)
            }
            Err(problem) => {
                if !self.problems.contains(&problem) {
                    self.problems.push(problem);
                }
                false
            }
        }
    }

    fn add_part(&mut self, row: &Row, id: &str, shape: Shape, vars: &TemplateVars) {
        let is_shared = !row.name.contains("${");
        let rank = ROWS.iter().position(|other| other.template == row.template).unwrap_or(0);
        let key = if is_shared { Key::Shared(rank) } else { key(shape, id) };
        let site = (row.site)(&self.inventory.backend, shape);
        if self.insert(site, key, row.template, vars.clone().set("id", id)) {
            *self.added.entry(row.template).or_default() += 1;
        }
    }

    /// The first of `base`, `base_2`… that is unused, or that we generated in an earlier run.
    fn unique_name(&self, base: &str, taken: impl Fn(&str) -> bool) -> String {
        let is_ours = |name: &str| whole_words(&self.defs.file.data, name).next().is_some();
        numbered(base).find(|name| is_ours(name) || !taken(name)).unwrap_or_default()
    }

    /// A name for `row` that clashes with nothing, in any of the rows that share it.
    fn part_name(&self, row: &Row, vars: &TemplateVars) -> String {
        let Inventory { backend, definitions, operands, .. } = self.inventory;
        self.unique_name(&vars.substitute(row.name), |name| {
            let is_in_cpp = |other: &Row| {
                let id = format!("{}{name}", other.prefix);
                other.is_there(backend, &id) || (other.file)(backend).source.mentions(&id)
            };
            ROWS.iter().filter(|other| other.variable == row.variable).any(is_in_cpp)
                || definitions.asm_classes.contains(name)
                || operands.iter().any(|other| other.record.operand_type.as_deref() == Some(name))
        })
    }

    pub fn alias(&mut self, name: &str, shape: Shape, target: &str) {
        let mut vars = TemplateVars::default();
        vars.set("name", name).set("target", target);
        let site = sites::alias(self.inventory, target);
        self.insert(site, key(shape, name), template!("alias.td"), &vars);
    }

    /// Adds the missing parts of `operand`, for the `shape` that its predicate accepts.
    pub fn complete(&mut self, operand: &Operand, shape: Shape) {
        for (row, id) in &operand.gaps {
            self.add_part(row, id, shape, &spelling::variables(shape));
        }
    }

    pub fn generate(&mut self, name: &str, shape: Shape) {
        let (backend, mut vars) = (&self.inventory.backend, spelling::variables(shape));
        vars.set("name", name);
        let rows: Vec<_> = ROWS.iter().filter(|row| (row.is_needed)(shape, backend)).collect();
        for row in &rows {
            if vars.get(row.variable).is_none() {
                vars.set(row.variable, self.part_name(row, &vars));
            }
        }
        for row in rows {
            let id = format!("{}{}", row.prefix, vars.get(row.variable).unwrap_or_default());
            if !row.is_there(backend, &id) {
                self.add_part(row, &id, shape, &vars);
            }
        }
        self.def(name, shape, vars);
    }

    /// The def, and the file and the classes that it needs.
    fn def(&mut self, name: &str, shape: Shape, mut vars: TemplateVars) {
        let defs = self.defs.clone();
        if defs.offset == 0
            && self.insert(Ok(defs.clone()), Key::Shared(0), template!("header.td"), &vars)
        {
            vars.set("file", &defs.path.as_str()[paths::BACKEND.len() + 1..]);
            let site = sites::include(self.inventory);
            self.insert(site, Key::Shared(0), template!("include.td"), &vars);
        }
        let (is_label, signed) = (shape.label().is_some(), shape.signed);
        let classes = [
            (true, "AsmClass", "Seal5ImmAsmOperand", template!("asm-class.td")),
            (
                shape.is_wide(),
                "WideAsmClass",
                "Seal5WideAsmOperand",
                template!("wide-asm-class.td"),
            ),
            (!is_label && !signed, "Class", "Seal5RISCVUImmOp", template!("class.td")),
            (!is_label && signed, "Class", "Seal5RISCVSImmOp", template!("class.td")),
            (is_label, "Class", "Seal5LabelOp", template!("label-class.td")),
        ];
        let defined = &self.inventory.definitions.classes;
        for (rank, (_, variable, base, template)) in (1..).zip(classes).filter(|(_, it)| it.0) {
            let class = self.unique_name(base, |name| defined.contains(name));
            vars.set(variable, &class);
            if !defined.contains(&class) {
                self.insert(Ok(defs.clone()), Key::Shared(rank), template, &vars);
            }
        }
        self.insert(Ok(defs), key(shape, name), template!("def.td"), &vars);
    }
}
