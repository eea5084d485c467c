//! The steps of a build: generate, compile, link. Each is looked up in the cache before it runs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{
    BuildError, FailedStep, NewOpcodes,
    cache::{Cache, CacheEntry, Digest, Inputs},
    cmake::Table,
    gather,
    plan::{SUPPORT_DIR, Tool},
    sections,
    staging::{StagingDir, file_name, link_or_copy},
    toolchain::{Toolchain, fingerprint, text},
    trim,
    unit::Unit,
};
use crate::{
    error::{Context, Result},
    llvm::paths::BACKEND,
    verify::{
        explain::DECODING_CONFLICT,
        process::{self, ProcessOutput},
    },
};

pub const GENERATED: &str = "generated";
const OBJECT: &str = "unit.o";

/// Increment this when a step's output changes for the same command and inputs.
const FORMAT: &str = "1";

/// The last option saves GCC the fifth of its time that it spends on garbage collection.
const CXXFLAGS: [&str; 6] =
    ["-O0", "-g0", "-w", "-pipe", "-DSEAL5_PATCH_NDEBUG", "--param=ggc-min-heapsize=1048576"];

/// Makes `NDEBUG` conditionals take their release branch, while `assert` itself stays enabled.
pub fn release_layout(text: &[u8]) -> Vec<u8> {
    text.replace("def NDEBUG", "def SEAL5_PATCH_NDEBUG")
        .replace("defined(NDEBUG)", "defined(SEAL5_PATCH_NDEBUG)")
}

/// What a step said, if it failed. Up to LLVM 19, TableGen carries on after a decoding conflict.
pub fn step_failure(output: &ProcessOutput) -> Option<String> {
    let has_failed = !output.succeeded() || output.stderr.contains(DECODING_CONFLICT);
    output.status.filter(|_| has_failed).map(|status| format!("{}{status}", output.stderr))
}

#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
    pub staging: &'a StagingDir,
    pub opcodes: &'a NewOpcodes,
}

impl Steps<'_> {
    fn key(&self, arguments: &[String]) -> Digest {
        let fixed = [FORMAT, self.toolchain.identity.as_str()];
        Digest::of(fixed.into_iter().chain(arguments.iter().map(String::as_str)))
    }

    /// `summary` says what has happened if it fails.
    fn run(
        &self,
        command: &mut Command,
        summary: String,
        is_tablegen: bool,
    ) -> Result<(), BuildError> {
        let output = process::run(command.current_dir(self.staging.path()))?;
        match step_failure(&output) {
            Some(output) => {
                Err(BuildError::Steps(vec![FailedStep { is_tablegen, summary, output }]))
            }
            None => Ok(()),
        }
    }

    pub fn generate(&self, table: &Table) -> Result<CacheEntry, BuildError> {
        self.generate_with(&self.toolchain.tblgen, table)
    }

    pub fn generate_with(&self, program: &Path, table: &Table) -> Result<CacheEntry, BuildError> {
        let mut arguments = table.flags.clone();
        arguments.extend(trim::include_option(&table.flags));
        arguments.extend([BACKEND, "llvm/include", "."].map(|dir| format!("-I{dir}")));
        arguments.extend(self.toolchain.includes.iter().map(|dir| format!("-I{}", text(dir))));
        arguments.push(table.root.clone());
        let has = |flag: &str| table.flags.iter().any(|own| own == flag);
        if has("-gen-dag-isel") {
            // They would be nineteen twentieths of the file.
            arguments.push("-omit-comments".into());
        }
        let mut key = [arguments.as_slice(), &[table.output.clone(), text(program)]].concat();
        if has("-gen-instr-info") {
            key.extend(self.opcodes.names());
        }
        let key = self.key(&key);
        if let Some(entry) = self.cache.find(&key, &self.staging.inputs) {
            return Ok(entry);
        }
        let (raw, made) = (self.cache.scratch()?, self.cache.scratch()?);
        let (name, list) = (file_name(&table.output), raw.path().join("dependencies"));
        let mut command = Command::new(program);
        command.args(arguments).arg("-o").arg(raw.path().join(name)).arg("-d").arg(&list);
        self.run(&mut command, format!("TableGen failed to generate {name}"), true)?;

        let mut digests = Inputs::new();
        let mut keep = || {
            let read = self.staging.read_by(&(fs::read_to_string(&list)? + &table.root));
            fs::remove_file(&list)?;
            // From LLVM 22 on, one generator can write several files.
            for file in fs::read_dir(raw.path())? {
                let file = file?;
                let mut bytes = fs::read(file.path())?;
                if has("-gen-subtarget") && !self.toolchain.assertions {
                    bytes = release_layout(&bytes);
                }
                let name = file.file_name().to_string_lossy().into_owned();
                let opcodes = if has("-gen-instr-info") {
                    self.opcodes.set_apart(&name, &mut bytes)
                } else {
                    None
                };
                for (name, part) in sections::split(&name, &bytes).into_iter().chain(opcodes) {
                    fs::write(made.path().join(&name), &part)?;
                    digests.insert(name, Digest::of([part]));
                }
            }
            std::io::Result::Ok(read)
        };
        let read = keep().context(|| format!("store {name} in the cache"))?;
        Ok(self.cache.store(&key, read, made, &digests)?)
    }

    fn compile_arguments(&self, unit: &Unit) -> Vec<String> {
        let folders =
            [".", SUPPORT_DIR, GENERATED, BACKEND, "llvm/include"].map(|dir| format!("-I{dir}"));
        [&folders[..], &unit.flags, &self.toolchain.cxxflags, &CXXFLAGS.map(String::from)].concat()
    }

    fn unit_key(&self, unit: &Unit) -> Digest {
        self.key(&[self.compile_arguments(unit), vec![unit.text()]].concat())
    }

    /// Returns one object, or one per source file if they do not compile together.
    pub fn compile(&self, unit: &Unit) -> Result<Vec<CacheEntry>, BuildError> {
        let cached = |unit: &Unit| self.cache.find(&self.unit_key(unit), &self.staging.inputs);
        if let Some(entry) = cached(unit) {
            return Ok(vec![entry]);
        }
        let singles: Vec<_> = unit
            .sources
            .iter()
            .map(|source| Unit { sources: vec![source.clone()], flags: unit.flags.clone() })
            .collect();
        if singles.iter().filter(|single| cached(single).is_none()).count() > 1 {
            match self.compile_uncached(unit) {
                // Only a file that fails on its own is an error.
                Err(BuildError::Steps(_)) => {}
                done => return done.map(|entry| vec![entry]),
            }
        }
        let one = |single: &Unit| cached(single).map_or_else(|| self.compile_uncached(single), Ok);
        gather(singles.par_iter().map(one).collect())
    }

    fn compile_uncached(&self, unit: &Unit) -> Result<CacheEntry, BuildError> {
        let (work, made) = (self.cache.scratch()?, self.cache.scratch()?);
        let (source, list) = (work.path().join("unit.cpp"), work.path().join("dependencies"));
        fs::write(&source, unit.text()).context(|| format!("write {}", source.display()))?;
        let mut command = self.toolchain.compiler();
        command.args(self.compile_arguments(unit)).args(["-MMD", "-MF"]).arg(&list);
        command.arg("-c").arg(&source).arg("-o").arg(made.path().join(OBJECT));
        self.run(
            &mut command,
            format!("{} does not compile", file_name(&unit.sources[0].path)),
            false,
        )?;
        let list = fs::read(&list).context(|| format!("read {}", list.display()))?;
        let read = self.staging.read_by(&list.to_str_lossy());
        Ok(self.cache.store(&self.unit_key(unit), read, made, &Inputs::new())?)
    }

    pub fn link<'a>(
        &self,
        tool: &Tool,
        objects: impl Iterator<Item = &'a CacheEntry>,
        libraries: &[PathBuf],
    ) -> Result<CacheEntry, BuildError> {
        let mut files: Vec<_> = objects.map(|entry| entry.dir.join(OBJECT)).collect();
        files.sort();
        let key = self
            .key(&files.iter().chain(libraries).map(|file| fingerprint(file)).collect::<Vec<_>>());
        if let Some(entry) = self.cache.find(&key, &Inputs::new()) {
            return Ok(entry);
        }
        let made = self.cache.scratch()?;
        let mut command = self.toolchain.compiler();
        // Nothing says in what order Clang's libraries need each other.
        let is_unordered = tool.components.is_none() && !cfg!(target_os = "macos");
        command.args(files);
        if is_unordered {
            command.arg("-Wl,--start-group").args(libraries).arg("-Wl,--end-group");
        } else {
            command.args(libraries);
        }
        command.args(self.toolchain.link_flags()?);
        command.args(["-s", "-o"]).arg(made.path().join(tool.name));
        self.run(&mut command, format!("{} does not link", tool.name), false)?;
        Ok(self.cache.store(&key, Inputs::new(), made, &Inputs::new())?)
    }

    /// One folder with all the tools, to put on `PATH`.
    pub fn collect_tools(&self, tools: &[CacheEntry]) -> Result<CacheEntry> {
        let key = self.key(&tools.iter().map(|tool| text(&tool.dir)).collect::<Vec<_>>());
        if let Some(entry) = self.cache.find(&key, &Inputs::new()) {
            return Ok(entry);
        }
        let made = self.cache.scratch()?;
        for (tool, name) in tools.iter().flat_map(|t| t.outputs.keys().map(move |name| (t, name))) {
            link_or_copy(&tool.dir.join(name), &made.path().join(name))
                .context(|| format!("store {name} in the cache"))?;
        }
        self.cache.store(&key, Inputs::new(), made, &Inputs::new())
    }
}
