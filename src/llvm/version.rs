//! Reads LLVM's version from its CMake files.

use bstr::ByteSlice;

use super::{
    lex::{Language, Lexer},
    paths,
};
use crate::{
    error::{Problem, Result},
    model::Version,
    tree::{RepoPath, Tree},
};

/// The files that set the version, newest layout first.
const VERSION_FILES: [&str; 2] = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];

/// Reads only the sources, because a tag may be stale or missing.
pub fn detect_version(tree: &dyn Tree) -> Result<Version> {
    let mut is_llvm = false;
    for path in VERSION_FILES {
        if let Some(file) = tree.read(&RepoPath::known(path))? {
            is_llvm = true;
            if let Some(version) = parse_version(&file.data) {
                return Ok(version);
            }
        }
    }
    let problem = if is_llvm || tree.read(&RepoPath::known(paths::ROOT))?.is_some() {
        let [newer, older] = VERSION_FILES;
        Problem::new(format!("cannot find the LLVM version in {newer} or {older}")).hint(
            "commit one of these files with LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR and \
                 LLVM_VERSION_PATCH set to numbers",
        )
    } else {
        Problem::new("this is not an LLVM source tree: the commit has no llvm/CMakeLists.txt")
            .hint("run this in a checkout of llvm-project, or name one with `-C DIR`")
    };
    Err(problem.refused())
}

fn parse_version(cmake: &[u8]) -> Option<Version> {
    let words: Vec<_> = Lexer::new(cmake, Language::CMake).map(|t| &cmake[t.span()]).collect();
    let number = |variable: &str| {
        words.windows(4).find_map(|call| match call {
            [set, b"(", name, value]
                if set.eq_ignore_ascii_case(b"set") && *name == variable.as_bytes() =>
            {
                value.to_str().ok()?.trim_matches('"').parse().ok()
            }
            _ => None,
        })
    };
    Some(Version {
        major: number("LLVM_VERSION_MAJOR")?,
        minor: number("LLVM_VERSION_MINOR")?,
        patch: number("LLVM_VERSION_PATCH")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::fixture;

    fn detect(files: &str) -> String {
        detect_version(&fixture(files)).map_or_else(|error| error.to_string(), String::from)
    }

    #[test]
    fn the_version_comes_from_whichever_file_sets_it() {
        assert_eq!(detect(include_str!("../../tests/fixtures/llvm-new.txt")), "22.1.8");
        let older = "//- llvm/CMakeLists.txt\n# set(LLVM_VERSION_MAJOR 3)\r\n\
                     SET( LLVM_VERSION_MAJOR \"17\" CACHE STRING \"\")\r\n\
                     set(LLVM_VERSION_MINOR 0)\r\nset(LLVM_VERSION_PATCH 6)";
        assert_eq!(detect(older), "17.0.6");
    }

    #[test]
    fn a_version_is_never_guessed() {
        let partial = "//- llvm/CMakeLists.txt\nset(LLVM_VERSION_MAJOR 19)\n";
        assert!(detect(partial).starts_with("cannot find the LLVM version"));
        assert!(
            detect("//- CMakeLists.txt\nproject(other)\n")
                .starts_with("this is not an LLVM source")
        );
    }
}
