//! Runs the `RUN:` lines of the series' tests with the tools that were built. `lit` itself would
//! need Python and a configured build directory.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    TestResult, Verdict,
    process::{self, TIMEOUT},
};
use crate::{
    error::{Context, Place, Problem, Result},
    tree::RepoPath,
};

/// Programs that are the same whatever the backend. The first two come with LLVM.
const NEUTRAL: &str =
    "FileCheck not cat cd cmp cp cut diff echo grep head mkdir od printf rm sed sort tail tr wc";

/// What decides whether and how `lit` runs a test.
const DIRECTIVES: [&str; 4] = ["REQUIRES:", "UNSUPPORTED:", "XFAIL:", "DEFINE:"];

pub struct Runner<'a> {
    pub worktree: &'a Path,
    /// The built tools.
    pub tools: &'a Path,
    /// Where the prebuilt LLVM may have `FileCheck`.
    pub folders: Vec<PathBuf>,
}

/// Each command, with the line on which it starts.
pub(super) fn commands(text: &str) -> Vec<(usize, String)> {
    let (mut commands, mut continues) = (Vec::<(usize, String)>::new(), false);
    for (number, line) in (1..).zip(text.lines().take_while(|it| !it.trim_end().ends_with("END.")))
    {
        let Some((_, part)) = line.split_once("RUN:") else { continue };
        if !continues {
            commands.push((number, String::new()));
        }
        continues = part.trim_end().ends_with('\\');
        commands
            .last_mut()
            .into_iter()
            .for_each(|(_, it)| *it += part.trim_end().trim_end_matches('\\'));
    }
    commands
}

/// The programs that a command starts.
pub(super) fn programs(command: &str) -> Vec<String> {
    // A mark needs no blanks around it, and inside quotes more blanks do no harm here.
    let spaced = command.replace("\\|", "_").replace("\\;", "_").replace("&&", ";");
    let words = shlex::split(&spaced.replace(['|', ';'], " ; ")).unwrap_or_default();
    let stages = words.split(|word| word == ";");
    let started = |stage: &[String]| {
        let own = stage.iter().find(|word| !["not", "--crash"].contains(&word.as_str()));
        stage.first().into_iter().chain(own).cloned().collect::<Vec<_>>()
    };
    stages.flat_map(started).collect()
}

/// `None` if the command has a substitution that is not known here.
pub(super) fn substitute(command: &str, source: &Path, scratch: &Path) -> Option<String> {
    let quoted = |path: &Path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned());
    let (mut text, mut rest) = (String::new(), command);
    while let Some((before, after)) = rest.split_once('%') {
        let value = match after.chars().next()? {
            '%' => "%".to_owned(),
            's' => quoted(source)?,
            'S' | 'p' => quoted(source.parent()?)?,
            't' => quoted(&scratch.join("test.tmp"))?,
            _ => return None,
        };
        (text, rest) = (text + before + &value, &after[1..]);
    }
    Some(text + rest)
}

/// `llvm-mc` lists the same features as `llc`, which takes much longer to build.
fn list_features_without_llc(command: &str) -> Option<String> {
    let (triple, rest) = command.trim_start().strip_prefix("llc -mtriple=")?.split_once(' ')?;
    rest.starts_with("-mattr=help ").then(|| format!(" llvm-mc -triple={triple} {rest}"))
}

impl Runner<'_> {
    fn search_path(&self) -> Vec<PathBuf> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        [self.tools.to_owned()]
            .into_iter()
            .chain(self.folders.clone())
            .chain(env::split_paths(&inherited))
            .collect()
    }

    /// Why the command cannot run here. Any other tool would not know the series' instructions.
    fn obstacle(&self, command: &str) -> Option<String> {
        programs(command).into_iter().find_map(|name| match name.as_str() {
            _ if self.tools.join(&name).is_file() && !name.contains('/') => None,
            "llc" => Some("it needs `verify --llc`".into()),
            "FileCheck" | "not"
                if !self.search_path().iter().any(|it| it.join(&name).is_file()) =>
            {
                Some(format!("`{name}` is neither in the prebuilt LLVM nor on PATH"))
            }
            _ if NEUTRAL.split(' ').any(|it| it == name) => None,
            _ => Some(format!("verify does not build `{name}`")),
        })
    }

    /// Returns the result, and a warning if some of the test was skipped. `None` if it is no test.
    pub fn run(
        &self,
        path: &RepoPath,
        text: &str,
    ) -> Result<Option<(TestResult, Option<Problem>)>> {
        let mut commands = commands(text);
        if commands.is_empty() {
            return Ok(None);
        }
        for (_, command) in &mut commands {
            *command = command.replace("%clang_cc1 ", "clang -cc1 ").replace("%clang ", "clang ");
        }
        if !self.tools.join("llc").is_file() {
            for (_, command) in &mut commands {
                if let Some(without_llc) = list_features_without_llc(command) {
                    *command = without_llc;
                }
            }
        }
        let scratch = tempfile::tempdir().context(|| "create a temporary directory".into())?;
        let search_path = env::join_paths(self.search_path()).context(|| "extend PATH".into())?;
        let is_always_met =
            |line: &&str| line.trim_end().ends_with("REQUIRES: riscv-registered-target");
        let directive = DIRECTIVES
            .iter()
            .find(|it| text.lines().any(|line| line.contains(**it) && !is_always_met(&line)));
        let unread = directive.map(|it| format!("the test uses `{it}`, which only `lit` supports"));
        let mut result = TestResult {
            path: path.clone(),
            result: Verdict::NotTested,
            commands: 0,
            skipped: 0,
            failure: None,
        };
        let (mut warning, mut unwritten) = (None, None);
        let (mut folder, folder_note) = (scratch.path().to_owned(), scratch.path().join("folder"));
        for (line, command) in &commands {
            let script = substitute(command, &self.worktree.join(path.as_str()), scratch.path());
            let uses_files = command.contains("%t") || folder != scratch.path();
            let obstacle = unread.clone().or_else(|| self.obstacle(command));
            let obstacle = obstacle.or(unwritten.clone().filter(|_| uses_files));
            let (Some(script), None) = (script, &obstacle) else {
                let cause = obstacle
                    .unwrap_or("the test uses substitutions that only `lit` supports".into());
                // Later commands may read what this one writes.
                unwritten = unwritten.or(uses_files.then(|| cause.clone()));
                warning.get_or_insert((*line, cause));
                result.skipped += 1;
                continue;
            };
            let mut shell = Command::new("bash");
            // A `cd` holds for the later commands too.
            let script = format!("trap 'printf %s \"$PWD\" > \"$0\"' EXIT\n{script}");
            shell.args(["-o", "pipefail", "-c", &script]).arg(&folder_note).current_dir(&folder);
            shell.env("PATH", &search_path).env("LLVM_DISABLE_SYMBOLIZATION", "1");
            let output = process::run_with_timeout(&mut shell, "", TIMEOUT)?;
            folder = fs::read_to_string(&folder_note).map_or(folder, PathBuf::from);
            result.commands += 1;
            if !output.succeeded() {
                let said = Vec::from_iter(output.stderr.lines().take(6)).join("\n  ");
                let said = said.replace(&format!("{}/", self.worktree.display()), "");
                let message = format!("this RUN line fails:{command}\n  {said}");
                result.failure =
                    Some(Problem::new(message.trim_end()).at(Place::line(path, *line)));
                break;
            }
        }
        let warning = warning.map(|(line, cause)| {
            let message = format!(
                "skipped {} of the test's {} commands: {cause}",
                result.skipped,
                commands.len()
            );
            Problem::new(message).at(Place::line(path, line))
        });
        Ok(Some((result, warning)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_joined_and_their_programs_found() {
        let found = commands("; RUN: not llc %s \\\r\n; RUN:  | sed 's/|/ x/' > %t\n\n# RUN: opt");
        assert_eq!(found, [(1, " not llc %s   | sed 's/|/ x/' > %t".into()), (4, " opt".into())]);
        assert_eq!(programs(&found[0].1), ["not", "llc", "sed", "sed"]);
    }

    #[test]
    fn a_test_runs_as_one_script_and_a_skip_spares_only_what_may_depend_on_it() {
        let runner =
            Runner { worktree: Path::new("/"), tools: Path::new("/none"), folders: vec![] };
        let run = |text: &str| {
            let (result, _) = runner.run(&"t.s".parse().unwrap(), text).unwrap().unwrap();
            (result.commands, result.skipped, result.failure.is_some())
        };
        assert_eq!(run("RUN: echo|opt\nRUN: echo\n# END.\nRUN: cat no"), (1, 1, false));
        assert_eq!(run("RUN: mkdir %t && cd %t\nRUN: echo >a\nRUN: cat %t/a"), (3, 0, false));
        assert_eq!(run("RUN: opt >%t\nRUN: cat %t\nRUN: cat no"), (1, 2, true));
    }

    #[test]
    fn a_path_stays_one_word() {
        let substituted = |command| substitute(command, Path::new("/a b/$x.s"), Path::new("/t"));
        assert_eq!(
            substituted("cat %s %S/y 1%% >%t.o").unwrap(),
            "cat '/a b/$x.s' '/a b'/y 1% >/t/test.tmp.o"
        );
        assert_eq!(substituted("%{run}"), None);
    }
}
