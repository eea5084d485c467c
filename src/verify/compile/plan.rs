//! Derives the TableGen runs, translation units and tools to build from the worktree's CMake files.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::{
    cmake::{Folder, Table},
    replaced::{BuiltinsTable, Installed},
    staging::file_name,
    unit::{CppFile, Unit},
};

use crate::{
    error::{Error, Place, Problem, Result},
    llvm::paths::{BACKEND, DISASSEMBLER, ISA_INFO},
    verify::{
        Goal,
        probe::{self, Probe},
    },
};

/// The folder for our own files in the staging directory. It is first on the include path.
pub const SUPPORT_DIR: &str = "seal5-patch";

const MC_FOLDERS: [&str; 4] = ["AsmParser", "Disassembler", "MCTargetDesc", "TargetInfo"];
const EXTENSIONS: &str = "llvm/TargetParser/RISCVTargetParserDef.inc";

/// The generators that must see the probes. The others run on the unmodified tree, so that their
/// cached output is valid for any choice of types.
const SEE_PROBES: [&str; 5] =
    ["-gen-asm-matcher", "-gen-asm-writer", "-gen-disassembler", "-gen-emitter", "-gen-instr-info"];

pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Tool {
    pub name: &'static str,
    /// Indexes into [`Plan::units`].
    pub units: Vec<usize>,
    /// The libraries of LLVM that it needs. Without a list, it gets all, and Clang's.
    pub components: Option<Vec<String>>,
}

pub struct Plan {
    /// The contents of the staging directory, by path.
    pub files: Files,
    /// Each `root` is relative to the staging directory, and each `output` to the include path.
    pub tables: Vec<Table>,
    pub builtins: Option<BuiltinsTable>,
    pub units: Vec<Unit>,
    pub tools: Vec<Tool>,
}

/// The error for a file of the worktree.
pub fn missing(path: &str) -> Error {
    let folder = path.rsplit_once('/').map_or(path, |it| it.0);
    Problem::new("the build needs this file, but it does not exist")
        .at(Place::file(path))
        .hint(format!("restore it; in a sparse checkout, `git sparse-checkout add {folder}`"))
        .refused()
}

impl Plan {
    pub fn new(files: Files, probes: &[Probe], goal: Goal, installed: &Installed) -> Result<Self> {
        let mut plan = Self {
            files,
            tables: Vec::new(),
            builtins: None,
            units: Vec::new(),
            tools: Vec::new(),
        };
        let backend = plan.folder(BACKEND)?;
        let (mut mc, mut components) = (Vec::new(), Vec::new());
        for name in MC_FOLDERS {
            mc.extend(plan.sources(&format!("{BACKEND}/{name}"), &mut components)?);
        }
        if let Some(at) = mc.iter().position(|source| source.path == DISASSEMBLER) {
            let text = probe::disassembler(probes, &mc[at].path);
            mc[at].path = format!("{SUPPORT_DIR}/probe-disassembler.cpp");
            plan.files.insert(mc[at].path.clone(), text.into());
        }
        let isa_info = ISA_INFO.iter().find_map(|&path| plan.source(path.to_owned()));
        let mut shared = plan.add_units(&mc);
        shared.extend(plan.add_units(isa_info.as_slice()));
        plan.add_tool("llvm-mc", shared.clone(), components.clone())?;

        let mut folders = MC_FOLDERS.map(|name| format!("{BACKEND}/{name}/")).to_vec();
        if goal >= Goal::Llc {
            let mut codegen = plan.sources(BACKEND, &mut components)?;
            // Only llvm-mca uses MCA.
            let others = |name: &&String| !MC_FOLDERS.contains(&name.as_str()) && *name != "MCA";
            for name in backend.subfolders.iter().filter(others) {
                codegen.extend(plan.sources(&format!("{BACKEND}/{name}"), &mut components)?);
            }
            shared.extend(plan.add_units(&codegen));
            shared.extend(plan.add_intrinsics(installed)?);
            plan.add_tool("llc", shared.clone(), components)?;
            folders = vec![BACKEND.to_owned()];
            if goal == Goal::Clang {
                plan.add_clang(shared, installed)?;
            }
        }
        if isa_info.is_some_and(|source| source.text.contains(EXTENSIONS)) {
            plan.add_table("include \"RISCV.td\"\n", EXTENSIONS, &["-gen-riscv-target-def"]);
        }
        for table in backend.tables {
            if plan.is_included(&table.output, &folders) {
                plan.add_backend_table(table, probes);
            }
        }
        Ok(plan)
    }

    fn folder(&self, path: &str) -> Result<Folder> {
        let list = format!("{path}/CMakeLists.txt");
        let text = self.files.get(&list).ok_or_else(|| missing(&list))?;
        Ok(Folder::parse(&text.to_str_lossy()))
    }

    pub(super) fn source(&self, path: String) -> Option<CppFile> {
        Some(CppFile { text: self.files.get(&path)?.to_str_lossy().into_owned(), path })
    }

    /// The sources that a folder lists. What they link against is added to `components`.
    pub(super) fn sources(&self, path: &str, components: &mut Vec<String>) -> Result<Vec<CppFile>> {
        let folder = self.folder(path)?;
        components.extend(folder.components);
        let source = |name: &String| {
            self.source(format!("{path}/{}", name.trim_start_matches("./"))).ok_or_else(|| {
                Problem::new(format!("`{name}` is listed, but there is no such file"))
                    .at(Place::file(format!("{path}/CMakeLists.txt")))
                    .hint("add the file, or remove it from the list")
                    .refused()
            })
        };
        Error::gather(folder.sources.iter().map(source))
    }

    fn add_units(&mut self, sources: &[CppFile]) -> Vec<usize> {
        let first = self.units.len();
        self.units.extend(Unit::group(sources));
        (first..self.units.len()).collect()
    }

    fn add_tool(
        &mut self,
        name: &'static str,
        mut units: Vec<usize>,
        mut components: Vec<String>,
    ) -> Result<()> {
        let sources = self.sources(&format!("llvm/tools/{name}"), &mut components)?;
        units.extend(self.add_units(&sources));
        self.tools.push(Tool { name, units, components: Some(components) });
        Ok(())
    }

    fn is_included(&self, output: &str, folders: &[String]) -> bool {
        let quoted = format!("\"{output}\"");
        self.files.iter().any(|(path, text)| {
            folders.iter().any(|folder| path.starts_with(folder)) && text.contains_str(&quoted)
        })
    }

    /// Adds a TableGen run on a generated root file that contains `text`.
    pub(super) fn add_table(&mut self, text: &str, output: &str, flags: &[&str]) {
        let root = format!("{SUPPORT_DIR}/{}.td", file_name(output).replace('.', "-"));
        self.files.insert(root.clone(), text.into());
        let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        self.tables.push(Table { root, output: output.to_owned(), flags });
    }

    fn add_backend_table(&mut self, mut table: Table, probes: &[Probe]) {
        let has = |flag: &str| table.flags.iter().any(|own| own == flag);
        let instructions = probe::instructions(probes, &table.root);
        table.root = if SEE_PROBES.into_iter().any(has) {
            self.files.insert(probe::INSTRUCTIONS.to_owned(), instructions.into());
            probe::INSTRUCTIONS.to_owned()
        } else if has("-gen-dag-isel") {
            self.files.insert(probe::PATTERNS.to_owned(), probe::patterns(probes).into());
            probe::PATTERNS.to_owned()
        } else {
            format!("{BACKEND}/{}", table.root)
        };
        self.tables.push(table);
    }
}
