//! Which folder the paths of a patch start in: the root of the repository, or one of LLVM's projects.

use std::{collections::HashSet, fmt, str::FromStr};

use super::{Action, Diff};
use crate::{
    error::{Problem, Result},
    tree::{RepoPath, Tree},
};

/// The folders at LLVM's root in which people make patches.
const PROJECTS: [&str; 16] = [
    "llvm",
    "clang",
    "lld",
    "bolt",
    "clang-tools-extra",
    "compiler-rt",
    "flang",
    "libc",
    "libclc",
    "libcxx",
    "libcxxabi",
    "libunwind",
    "lldb",
    "mlir",
    "openmp",
    "polly",
];

/// Folders that a project has, and the root does not.
const INNER: [&str; 6] = ["lib", "include", "test", "tools", "unittests", "docs"];

/// Other folders of a project. The root has some of them too.
const ALSO_INNER: [&str; 6] = ["utils", "cmake", "examples", "bindings", "benchmarks", "projects"];

/// Where the user says that a patch's paths start. `.` is the root.
#[derive(Clone, Debug)]
pub struct Directory(Option<RepoPath>);

impl FromStr for Directory {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text) {
            "." => Ok(Self(None)),
            path => path.trim_start_matches("./").parse().map(Some).map(Self),
        }
    }
}

impl fmt::Display for Directory {
    /// What goes before a path.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|folder| write!(f, "{folder}/"))
    }
}

fn is_inner(folder: &str) -> bool {
    INNER.contains(&folder) || ALSO_INNER.contains(&folder)
}

fn first_folder(path: &str) -> &str {
    path.split_once('/').map_or("", |(first, _)| first)
}

/// Whether `name` starts with a prefix such as `a/`, which is no part of the path.
pub fn has_prefix(name: &str, directory: Option<&Directory>) -> bool {
    let Some((first, rest)) = name.split_once('/') else { return false };
    let is_whole = match directory {
        Some(Directory(Some(_))) => is_inner(first),
        _ => PROJECTS.contains(&first) && INNER.contains(&first_folder(rest)),
    };
    !first.is_empty() && !is_whole
}

fn directory_hint(project: &str) -> String {
    format!(
        "if the patch was made in {project}/, set `directory = \"{project}\"` in its `[[patch]]` \
         table, or use `apply --directory {project}`"
    )
}

/// The next step for a file that the tree lacks, if one of the projects has it.
pub fn hint_for_missing(tree: &dyn Tree, path: &RepoPath) -> Option<String> {
    let has_it = |project: &&str| {
        let inside = format!("{project}/{path}").parse();
        inside.is_ok_and(|inside| matches!(tree.read(&inside), Ok(Some(_))))
    };
    PROJECTS.into_iter().find(has_it).map(directory_hint)
}

/// A file that a patch adds, where nothing else in the patch shows that its path is read rightly.
#[derive(Clone, Debug)]
pub struct NewFile {
    path: RepoPath,
    /// The folder that was taken for a prefix.
    prefix: String,
}

/// A new file that would fit better in one of the projects.
pub struct Misplaced {
    pub problem: Problem,
    /// Otherwise the root may well be meant.
    pub is_certain: bool,
}

impl NewFile {
    /// `is_folder` says whether the tree has a folder of this path.
    pub fn misplaced(&self, is_folder: &dyn Fn(&str) -> bool) -> Option<Misplaced> {
        let Self { path, prefix } = self;
        let depth = |path: &str| {
            path.match_indices('/').take_while(|(end, _)| is_folder(&path[..*end])).count()
        };
        let (name, at_root) = (path.as_str(), depth(path.as_str()));
        let name = if is_inner(prefix) { format!("{prefix}/{name}") } else { name.to_owned() };
        // By how many existing folders a project is the better place. One that the patch names
        // counts for one more, and has the usual folders even in a partial checkout.
        let lead = |project: &str| {
            let is_named = project == prefix;
            let is_usual = is_named && is_inner(first_folder(&name));
            let inside = depth(&format!("{project}/{name}")).saturating_sub(1).max(is_usual.into());
            let lead = inside.checked_sub(at_root);
            lead.map_or(0, |lead| lead + usize::from(is_named) + usize::from(is_usual))
        };
        let project = PROJECTS.into_iter().rev().max_by_key(|project| lead(project))?;
        let message = format!(
            "the patch adds {path} at the repository's root, but it probably belongs at \
             {project}/{name}"
        );
        let hint = format!(
            "{}; if you do mean the root, give `.` as the directory",
            directory_hint(project)
        );
        let problem = Problem::new(message).hint(hint);
        (lead(project) > 0).then(|| Misplaced { problem, is_certain: lead(project) > 1 })
    }
}

impl Diff {
    /// The files that would be made in the wrong place without any error, if the patch is for a
    /// folder below the root.
    pub fn unchecked_files(&self) -> Vec<NewFile> {
        let is_in_project = |path: &RepoPath| PROJECTS.contains(&first_folder(path.as_str()));
        let proven = self.sections.iter().filter(|section| {
            section.action.source().is_some() || is_in_project(section.action.path())
        });
        let proven: HashSet<_> = proven.map(|section| &section.prefix).collect();
        let unchecked = self.sections.iter().filter(|section| !proven.contains(&section.prefix));
        unchecked
            .map(|it| NewFile { path: it.action.path().clone(), prefix: it.prefix.clone() })
            .collect()
    }

    /// This diff with paths that start in `directory`; `None` if it touches a file outside.
    pub fn relative_to(mut self, directory: &Directory) -> Option<Self> {
        let folder = directory.to_string();
        for section in &mut self.sections {
            let paths = match &mut section.action {
                Action::Create(path) | Action::Delete(path) | Action::Edit(path) => vec![path],
                Action::Rename { from, to } | Action::Copy { from, to } => vec![from, to],
            };
            for path in paths {
                *path = path.as_str().strip_prefix(&folder)?.parse().ok()?;
            }
        }
        Some(self)
    }
}
