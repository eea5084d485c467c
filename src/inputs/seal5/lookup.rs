//! Finds the files that Seal5's settings name, and the patches that come with Seal5.

use std::{
    cell::OnceCell,
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::settings::PatchEntry;
use crate::{
    error::{Place, Problem, Result},
    inputs::Files,
};

/// Locates the package without importing it. The first statement removes the current folder from
/// the search path.
const WHERE_IS_SEAL5: &str = "import sys; sys.path = [p for p in sys.path if p]; \
    import importlib.util; print(importlib.util.find_spec('seal5').submodule_search_locations[0])";

pub struct Lookup<'a> {
    pub files: &'a dyn Files,
    /// The folder of the settings, `.seal5`.
    home: PathBuf,
    bundled: OnceCell<Option<PathBuf>>,
}

impl<'a> Lookup<'a> {
    pub fn new(files: &'a dyn Files, settings: &Path, bundled: Option<&Path>) -> Self {
        let bundled = bundled.map_or_else(OnceCell::new, |folder| Some(folder.to_owned()).into());
        Self { files, home: settings.with_file_name(""), bundled }
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists() || self.files.bytes(path).is_ok()
    }

    /// Seal5 resolves relative paths from its working directory, so try ours, then the likely ones.
    pub fn find(&self, path: &Path, beside: Option<&Path>, place: &Place) -> Result<PathBuf> {
        let folders =
            [PathBuf::new(), self.home.join("patches"), self.home.join(".."), self.home.clone()];
        let folders = folders.iter().map(PathBuf::as_path).chain(beside);
        folders.map(|folder| folder.join(path)).find(|path| self.exists(path)).ok_or_else(|| {
            let hint = if path.is_absolute() {
                "correct the path, or let Seal5 generate the file again".to_owned()
            } else {
                format!(
                    "give a path relative to the current directory or to `{}`",
                    self.home.join("patches").display()
                )
            };
            let problem = Problem::new(format!("`{}` does not exist", path.display()));
            problem.at(place.clone()).hint(hint).bad_input()
        })
    }

    pub fn patch_file(&self, entry: &PatchEntry, place: &Place) -> Result<PathBuf> {
        let name = format!("{}.patch", entry.name);
        let given = match &entry.file {
            Some(file) => match self.find(file, None, place) {
                // `llvm/gitignore.patch` names the copy of a bundled patch that Seal5's step makes.
                Err(error) if file.ends_with(&name) => Some(error),
                found => return found,
            },
            None => None,
        };
        let bundled = self.bundled.get_or_init(installed_patches);
        let folders = bundled.iter().flat_map(|folder| [folder.clone(), folder.join("llvm")]);
        let mut paths =
            folders.chain([self.home.join("patches/llvm")]).map(|folder| folder.join(&name));
        paths.find(|path| self.exists(path)).ok_or_else(|| {
            let cause = match bundled {
                Some(folder) => format!("`{}` does not contain `{name}`", folder.display()),
                None => format!("no Seal5 installation was found to provide `{name}`"),
            };
            let first = given.and_then(|error| error.problems.into_iter().next());
            let first =
                first.map_or_else(|| format!("`{}` has no `file`", entry.name), |p| p.message);
            let hint = "correct `file`; for a patch that comes with Seal5, activate Seal5's \
                        Python environment or pass its patch directory with `--seal5-patches`";
            Problem::new(format!("{first}, and {cause}")).at(place.clone()).hint(hint).bad_input()
        })
    }
}

/// Finds Seal5's bundled patches. Tries the Python of the active virtualenv, the one next to the
/// `seal5` command, the one next to this program, and then `python3`.
fn installed_patches() -> Option<PathBuf> {
    let active = env::var_os("VIRTUAL_ENV").map(|root| Path::new(&root).join("bin/python3"));
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|folder| folder.join("seal5").canonicalize().ok());
    let programs = on_path.into_iter().chain(env::current_exe());
    let pythons =
        active.into_iter().chain(programs.map(|program| program.with_file_name("python3")));
    pythons.chain(["python3".into()]).find_map(|python| {
        let output =
            Command::new(python).args(["-c", WHERE_IS_SEAL5]).stdin(Stdio::null()).output();
        let package = String::from_utf8(output.ok()?.stdout).ok()?;
        Some(Path::new(package.lines().last()?).join("resources/patches/llvm"))
            .filter(|path| path.is_dir())
    })
}
