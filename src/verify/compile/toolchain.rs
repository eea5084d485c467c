//! Finds the prebuilt LLVM and the C++ compiler, and asks them how to compile and link.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{cache::Digest, plan::Tool, staging::files_under};
use crate::{
    error::{Problem, Result},
    verify::process,
};

pub struct Toolchain {
    config: PathBuf,
    compiler: Vec<String>,
    libdir: PathBuf,
    major: u32,
    pub tblgen: PathBuf,
    pub cxxflags: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub assertions: bool,
    /// Changes whenever the compiler, `llvm-tblgen` or one of LLVM's headers does.
    pub identity: Digest,
}

fn install_hint(major: u32) -> String {
    format!(
        "install one with `apt install llvm-{major}-dev`; or with `brew install llvm@{major}` or \
         `micromamba create -p DIR -c conda-forge llvmdev={major}`, and pass its directory as \
         `--llvm-prefix`; a build directory of LLVM {major} also works, after `ninja llvm-config \
         llvm-tblgen llvm-mc FileCheck not`"
    )
}

fn llvm_config(config: &Path, arguments: &[&str]) -> Result<String> {
    let output = process::run(Command::new(config).args(arguments))?;
    if output.succeeded() {
        return Ok(output.stdout.trim().to_owned());
    }
    // It lists missing libraries last, one on each line.
    let cause = output.stderr.trim().lines().last().unwrap_or_default();
    let cause = cause.trim_start_matches("llvm-config: error: ");
    let hint = "install LLVM's development package; in a build directory run `ninja llvm-mc`, and \
                `ninja llc` too for `--llc`";
    Err(Problem::new(format!("{} failed: {cause}", config.display())).hint(hint).refused())
}

/// The first `llvm-config` of this major version in `prefixes`, and then on `PATH` if `searches`.
fn find_config(prefixes: &[PathBuf], searches: bool, major: u32) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let inherited = env::split_paths(&path).filter(|_| searches);
    let mut others = Vec::new();
    for folder in prefixes.iter().map(|prefix| prefix.join("bin")).chain(inherited) {
        let names = [format!("llvm-config-{major}"), "llvm-config".to_owned()];
        for config in names.iter().filter_map(|name| folder.join(name).canonicalize().ok()) {
            let found = match llvm_config(&config, &["--version"]) {
                Ok(version) if version.starts_with(&format!("{major}.")) => return Ok(config),
                Ok(version) => format!("{} is LLVM {version}", config.display()),
                Err(_) => format!("{} does not run", config.display()),
            };
            if !others.contains(&found) {
                others.push(found);
            }
        }
    }
    let found = match prefixes.first() {
        _ if !others.is_empty() => others.join(", and "),
        Some(prefix) => format!("{} has no bin/llvm-config", prefix.display()),
        None => "there is no llvm-config on PATH".to_owned(),
    };
    let message = format!("this needs a prebuilt LLVM {major}, but {found}");
    Err(Problem::new(message).hint(install_hint(major)).refused())
}

/// Returns the compiler's command line and its `--version` output.
fn find_compiler() -> Result<(Vec<String>, String)> {
    let line = env::var("CXX").ok().filter(|line| !line.trim().is_empty());
    let line = line.unwrap_or_else(|| "c++".to_owned());
    let mut words = shlex::split(&line).unwrap_or_default();
    // It will run in another folder.
    if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
        *program = std::path::absolute(&program).map_or(program.clone(), |p| text(&p));
    }
    let output = words.split_first().map(|(program, arguments)| {
        process::run(Command::new(program).args(arguments).arg("--version"))
    });
    match output {
        Some(Ok(output)) if output.succeeded() => Ok((words, output.stdout)),
        _ => Err(Problem::new(format!("the C++ compiler `{line}` does not run"))
            .hint("install g++ or clang++, or name one in CXX")
            .refused()),
    }
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// `llvm-config` quotes nothing, so only a space before a dash ends an option.
fn options(line: &str) -> Vec<String> {
    format!(" {line}").split(" -").skip(1).map(|option| format!("-{}", option.trim())).collect()
}

/// Identifies an installed file by size and mtime, because hashing them all would be too slow.
pub fn fingerprint(path: &Path) -> String {
    let facts = fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()));
    format!("{} {facts:?}", path.display())
}

/// An installed LLVM, or a build directory.
pub struct Prebuilt {
    config: PathBuf,
    pub tblgen: PathBuf,
    /// Includes the `-I`, `-D`, exception and RTTI options that the libraries were built with.
    pub cxxflags: Vec<String>,
    pub includes: Vec<PathBuf>,
}

impl Prebuilt {
    pub fn find(prefixes: &[PathBuf], searches: bool, major: u32) -> Result<Self> {
        if cfg!(windows) {
            let problem = Problem::new("seal5-patch cannot run LLVM's tools on Windows");
            return Err(problem.hint("run this command in WSL").refused());
        }
        let config = find_config(prefixes, searches, major)?;
        let tblgen = Path::new(&llvm_config(&config, &["--bindir"])?).join("llvm-tblgen");
        let mut cxxflags = options(&llvm_config(&config, &["--cxxflags"])?);
        cxxflags.retain(|flag| flag != "-DNDEBUG");
        let includes = cxxflags.iter().filter_map(|flag| flag.strip_prefix("-I"));
        let includes: Vec<_> = includes.map(PathBuf::from).collect();
        let headers = includes.iter().any(|dir| dir.join("llvm/Target/Target.td").exists());
        if !headers || !tblgen.exists() {
            let lacking = if headers { "llvm-tblgen" } else { "headers" };
            let message = format!("the LLVM of {} has no {lacking}", config.display());
            return Err(Problem::new(message).hint(install_hint(major)).refused());
        }
        Ok(Self { config, tblgen, cxxflags, includes })
    }
}

impl Toolchain {
    pub fn find(prefixes: &[PathBuf], searches: bool, major: u32) -> Result<Self> {
        let prebuilt = Prebuilt::find(prefixes, searches, major);
        let (prebuilt, (compiler, version)) = match (prebuilt, find_compiler()) {
            (Ok(prebuilt), Ok(compiler)) => (prebuilt, compiler),
            (Err(error), other) => return Err(error.and(other.err())),
            (_, Err(error)) => return Err(error),
        };
        let Prebuilt { config, tblgen, cxxflags, includes } = prebuilt;
        let mut facts =
            [compiler.clone(), cxxflags.clone(), vec![version, fingerprint(&tblgen)]].concat();
        for dir in &includes {
            for project in ["llvm", "clang"] {
                facts.extend(
                    files_under(&dir.join(project))?.iter().map(|header| fingerprint(header)),
                );
            }
        }
        Ok(Self {
            libdir: llvm_config(&config, &["--libdir"])?.into(),
            assertions: llvm_config(&config, &["--assertion-mode"])? == "ON",
            identity: Digest::of(facts),
            major,
            config,
            compiler,
            tblgen,
            cxxflags,
            includes,
        })
    }

    pub fn compiler(&self) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command
    }

    /// Where `FileCheck` and `not` are installed; conda-forge has them under `libexec`.
    pub fn utility_folders(&self) -> Vec<PathBuf> {
        let programs = self.tblgen.with_file_name("");
        vec![programs.join("../libexec/llvm"), programs]
    }

    /// One of LLVM's own headers.
    pub fn header(&self, name: &str) -> Option<String> {
        self.includes.iter().find_map(|dir| fs::read_to_string(dir.join(name)).ok())
    }

    /// The libraries that `tool` needs, in link order. `libLLVM` cannot be used: it contains
    /// upstream's RISC-V backend, whose options would be registered twice.
    pub fn libraries(&self, tool: &Tool) -> Result<Vec<PathBuf>> {
        let Some(components) = &tool.components else { return Ok(self.all_libraries()) };
        let known = llvm_config(&self.config, &["--components"])?;
        let wanted = known.split_whitespace().filter(|name| {
            !name.starts_with("riscv") && components.iter().any(|component| component == name)
        });
        let arguments: Vec<_> =
            ["--ignore-libllvm", "--libnames"].into_iter().chain(wanted).collect();
        let names = llvm_config(&self.config, &arguments)?;
        Ok(names.split_whitespace().map(|name| self.libdir.join(name)).collect())
    }

    /// The static libraries of LLVM and Clang, without the backend's.
    fn all_libraries(&self) -> Vec<PathBuf> {
        let is_wanted = |name: &str| {
            name.ends_with(".a")
                && (name.starts_with("libclang")
                    || name.starts_with("libLLVM") && !name.contains("RISCV"))
        };
        let files = fs::read_dir(&self.libdir).into_iter().flatten().flatten();
        let wanted = files.filter(|file| is_wanted(&file.file_name().to_string_lossy()));
        Vec::from_iter(BTreeSet::from_iter(wanted.map(|file| file.path())))
    }

    /// One of the prebuilt LLVM's, which need not be installed.
    pub fn program(&self, name: &str) -> PathBuf {
        self.tblgen.with_file_name(name)
    }

    /// The folder of the headers that come with the prebuilt Clang. An error if that is not whole.
    pub fn clang_headers(&self) -> Result<PathBuf> {
        let major = self.major;
        if self.header("clang/Basic/TargetBuiltins.h").is_some()
            && self.libdir.join("libclangCodeGen.a").is_file()
        {
            return Ok(self.libdir.join(format!("clang/{major}")));
        }
        let message = format!(
            "the LLVM of {} lacks Clang's headers and static libraries",
            self.config.display()
        );
        let hint = format!(
            "install them with `apt install libclang-{major}-dev`; or with `micromamba create -p DIR -c conda-forge \
             clangdev={major}`, and pass that directory as `--llvm-prefix`"
        );
        Err(Problem::new(message).hint(hint).refused())
    }

    /// What follows the libraries in a link command.
    pub fn link_flags(&self) -> Result<Vec<String>> {
        let libdir = text(&self.libdir);
        let mut flags = options(&llvm_config(&self.config, &["--ldflags"])?);
        flags.extend(["-Xlinker", "-rpath", "-Xlinker", &libdir].map(String::from));
        // With no component named, llvm-config fails unless every library of LLVM has been built.
        let system = llvm_config(&self.config, &["--ignore-libllvm", "--system-libs", "support"])?;
        let folders = self.library_folders()?;
        flags.extend(system.split_whitespace().filter_map(|f| self.system_library(f, &folders)));
        let works = |flag: &String| {
            let asked = process::run(self.compiler().args([flag, "-Wl,--version"]));
            asked.is_ok_and(|output| output.succeeded())
        };
        flags.extend(
            ["mold", "lld", "gold"].map(|ld| format!("-fuse-ld={ld}")).into_iter().find(works),
        );
        Ok(flags)
    }

    /// The search path for shared libraries: LLVM's own folder, the compiler's, and Homebrew's.
    fn library_folders(&self) -> Result<Vec<PathBuf>> {
        let said = process::run(self.compiler().arg("-print-search-dirs"))?.stdout;
        let list = said.lines().find_map(|line| line.strip_prefix("libraries: ="));
        let homebrew = env::var_os("HOMEBREW_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
        let folders = [self.libdir.clone()].into_iter().chain(env::split_paths(list.unwrap_or("")));
        Ok(folders.chain(homebrew).collect())
    }

    /// `llvm-config` lists the system libraries for all of LLVM. Some are installed only as a
    /// runtime library (`libzstd.so.1`). Missing ones are dropped, and the link fails if one was
    /// needed.
    fn system_library(&self, flag: &str, folders: &[PathBuf]) -> Option<String> {
        let Some(name) = flag.strip_prefix("-l") else {
            return (!flag.starts_with('/') || Path::new(flag).exists()).then(|| flag.to_owned());
        };
        let shared = format!("lib{name}{}", env::consts::DLL_SUFFIX);
        let search = |folder| {
            let files = fs::read_dir(folder).ok()?.flatten();
            let named =
                files.filter(|file| file.file_name().to_string_lossy().starts_with(&shared));
            named.map(|file| text(&file.path())).min()
        };
        folders.iter().find_map(search).or_else(|| {
            let mut link = self.compiler();
            link.args(["-shared", "-x", "c++", "/dev/null", "-o", "/dev/null", flag]);
            process::run(&mut link).is_ok_and(|output| output.succeeded()).then(|| flag.to_owned())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_spaces_stays_one_option() {
        let line = "-I/opt/my llvm-19/include -std=c++17   -fno-rtti ";
        assert_eq!(options(line), ["-I/opt/my llvm-19/include", "-std=c++17", "-fno-rtti"]);
    }

    #[test]
    fn a_prefix_without_llvm_says_how_to_install_one() {
        let empty = tempfile::tempdir().unwrap();
        let error = find_config(&[empty.path().into()], false, 19).unwrap_err().to_string();
        assert!(
            error.contains("has no bin/llvm-config") && error.contains("llvm-19-dev"),
            "{error}"
        );
    }
}
