//! The sources outside the backend that a build takes from the worktree. Their objects go before the
//! prebuilt libraries in the link, and so replace those that the libraries have.

use std::path::PathBuf;

use super::{
    BuildError,
    cache::CacheEntry,
    cmake::Table,
    plan::{Files, Plan, SUPPORT_DIR, Tool, missing},
    staging::file_name,
    steps::Steps,
    toolchain::{Toolchain, text},
    unit::{CppFile, Unit},
};
use crate::{
    error::Result,
    llvm::paths::{CLANG_BUILTINS, CLANG_CALLS, CLANG_CHECKS},
    verify::Goal,
};

/// All that goes by the numbers of RISC-V's intrinsics, in one release or another.
pub const IR_SOURCES: [&str; 4] = [
    "llvm/lib/IR/Function.cpp",
    "llvm/lib/IR/Intrinsics.cpp",
    "llvm/lib/IR/AutoUpgrade.cpp",
    "llvm/lib/Analysis/ValueTracking.cpp",
];
pub const CLANG_SOURCES: [&str; 2] =
    ["clang/lib/Basic/Targets/RISCV.cpp", "clang/lib/CodeGen/Targets/RISCV.cpp"];
pub const CLANG_DRIVER: &str = "clang/tools/driver";

const INTRINSICS_HEADER: &str = "llvm/IR/IntrinsicsRISCV.h";

/// What a plan must know of the prebuilt LLVM.
#[derive(Default)]
pub struct Installed {
    /// It numbers the intrinsics as the worktree does.
    has_same_intrinsics: bool,
    /// The folder of Clang's own headers.
    clang_headers: PathBuf,
}

impl Installed {
    pub fn of(toolchain: &Toolchain, files: &Files, goal: Goal) -> Result<Self> {
        let is_same = |(path, text): (&String, &Vec<u8>)| {
            toolchain
                .header(path.trim_start_matches("llvm/include/"))
                .is_some_and(|it| it.as_bytes() == text)
        };
        Ok(Self {
            has_same_intrinsics: files
                .iter()
                .filter(|(path, _)| file_name(path).starts_with("IntrinsicsRISCV"))
                .all(is_same),
            clang_headers: if goal == Goal::Clang {
                toolchain.clang_headers()?
            } else {
                PathBuf::new()
            },
        })
    }
}

/// The list of Clang's builtins, and the source of the program that makes it.
pub struct BuiltinsTable {
    generator: Unit,
    pub table: Table,
}

impl BuiltinsTable {
    pub fn generate(&self, steps: &Steps) -> Result<CacheEntry, BuildError> {
        let tool = Tool {
            name: "clang-tblgen",
            units: Vec::new(),
            components: Some(vec!["tablegen".into()]),
        };
        let objects = steps.compile(&self.generator)?;
        let linked = steps.link(&tool, objects.iter(), &steps.toolchain.libraries(&tool)?)?;
        steps.generate_with(&linked.dir.join(tool.name), &self.table)
    }
}

impl Plan {
    /// Each is compiled alone, and without assertions, as the rest of its library may have been.
    fn add_replacement(&mut self, source: CppFile, flags: &[String]) -> usize {
        let flags = ["-DNDEBUG".to_owned()].into_iter().chain(flags.iter().cloned()).collect();
        self.units.push(Unit { sources: vec![source], flags });
        self.units.len() - 1
    }

    fn add_source(&mut self, name: &str, text: &str) -> CppFile {
        let path = format!("{SUPPORT_DIR}/{name}");
        self.files.insert(path.clone(), text.into());
        CppFile { path, text: text.into() }
    }

    /// Returns the units that make the prebuilt LLVM know the worktree's intrinsics.
    pub(super) fn add_intrinsics(&mut self, installed: &Installed) -> Result<Vec<usize>> {
        let root = "include \"llvm/IR/Intrinsics.td\"\n";
        self.add_table(
            root,
            INTRINSICS_HEADER,
            &["-gen-intrinsic-enums", "-intrinsic-prefix=riscv"],
        );
        if installed.has_same_intrinsics {
            return Ok(Vec::new());
        }
        self.add_table(root, "llvm/IR/IntrinsicImpl.inc", &["-gen-intrinsic-impl"]);
        let sources = IR_SOURCES.iter().filter_map(|path| self.source(path.to_string()));
        let sources: Vec<_> = sources.filter(|it| it.text.contains(INTRINSICS_HEADER)).collect();
        if !sources.iter().any(|source| source.text.contains("IntrinsicImpl.inc")) {
            return Err(missing(IR_SOURCES[0]));
        }
        Ok(sources.into_iter().map(|source| self.add_replacement(source, &[])).collect())
    }

    /// `backend` has the units that `llc` has too.
    pub(super) fn add_clang(
        &mut self,
        mut backend: Vec<usize>,
        installed: &Installed,
    ) -> Result<()> {
        let headers = text(&installed.clang_headers);
        let flags =
            ["-Iclang/include", "-Iclang/lib/Basic", "-Iclang/lib/CodeGen"].map(String::from);
        let first = |paths: &[&str]| {
            paths
                .iter()
                .find_map(|path| self.source(path.to_string()))
                .ok_or_else(|| missing(paths[0]))
        };
        let mut sources =
            vec![first(&CLANG_CALLS)?, first(&CLANG_CHECKS)?, first(&CLANG_SOURCES[..1])?];
        sources.extend(
            self.source(CLANG_SOURCES[1].into()).filter(|it| it.text.contains(INTRINSICS_HEADER)),
        );
        sources.extend(self.sources(CLANG_DRIVER, &mut Vec::new())?);
        backend.extend(sources.into_iter().map(|source| self.add_replacement(source, &flags)));

        let literal =
            format!("-DSEAL5_PATCH_RESOURCE_DIR=\"{}\"", headers.as_bytes().escape_ascii());
        let main = self.add_source("clang.cpp", include_str!("../templates/clang.cpp"));
        backend.push(self.add_replacement(main, &[literal]));
        if self.files.contains_key(CLANG_BUILTINS[0]) {
            let main =
                self.add_source("clang-tblgen.cpp", include_str!("../templates/clang-tblgen.cpp"));
            let table = Table {
                root: CLANG_BUILTINS[0].into(),
                output: "clang/Basic/BuiltinsRISCV.inc".into(),
                flags: vec!["-Iclang/include".into()],
            };
            self.builtins = Some(BuiltinsTable {
                generator: Unit { flags: vec!["-DNDEBUG".into()], ..Unit::of(main) },
                table,
            });
        }
        self.tools.push(Tool { name: "clang", units: backend, components: None });
        Ok(())
    }
}
