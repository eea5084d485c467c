//! Runs the examples of the manual. `UPDATE_DOCS=1` writes what they print into the pages.
//!
//! A page runs as one bash script in an empty directory. These parts of it count:
//! - A `console` block: each `$ ` line is run, and must print the lines below it. It must fail if
//!   and only if it prints an error. A `console slow` block builds LLVM's tools, so only the
//!   page's slow test runs it.
//! - Any other block after a line that ends in "as `PATH`:" is saved there.
//! - `<!-- test: COMMAND -->` does what the text leaves to the reader; see `fixtures/manual.sh`.

use std::{env, fs, path::Path};

use crate::{
    cache,
    harness::{Ran, Sandbox},
    prefix, verify,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Stands for a command's output in a page, and goes around its exit status in a run.
const MARK: char = '\u{1e}';

/// The page's script, and the page with a `MARK` in place of each output.
fn split(page: &str, slow: bool) -> (String, String) {
    let mut script = format!("slow={slow}\n{}", include_str!("../fixtures/manual.sh"));
    let (mut frame, mut file) = (String::new(), None);
    let mut lines = page.split_inclusive('\n');
    while let Some(line) = lines.next() {
        frame += line;
        let line = line.trim_end();
        if let Some(command) = line.strip_prefix("<!-- test: ") {
            script += &format!("quietly {}\n", command.trim_end_matches("-->"));
        } else if let Some(language) = line.strip_prefix("```") {
            let block = Vec::from_iter(lines.by_ref().take_while(|line| *line != "```\n"));
            if language == "console" || language == "console slow" && slow {
                for line in block.iter().filter(|line| line.starts_with("$ ")) {
                    script += &format!("{}printf '{MARK}%s{MARK}' $?\n", &line[2..]);
                    frame += &format!("{line}{MARK}");
                }
            } else {
                let text = block.concat();
                script.extend(file.map(|path| format!("save {path} << 'END'\n{text}END\n")));
                frame += &text;
            }
            frame += "```\n";
        }
        if !line.is_empty() {
            file = line.strip_suffix("`:").and_then(|it| Some(it.rsplit_once(" as `")?.1));
        }
    }
    (script, frame)
}

/// Gives what each command printed, with the paths that a user would see.
fn run(script: &str, slow: bool) -> Vec<String> {
    let home = Sandbox::new().beside("home");
    let binary = Path::new(env!("CARGO_BIN_EXE_seal5-patch")).with_file_name("");
    let inherited = env::var_os("PATH").unwrap();
    let llvm_19 = if slow { cache().join("libs/clang-19") } else { prefix(19) };
    let first = [binary, llvm_19.join("bin"), prefix(21).join("bin")];
    let path = env::join_paths(first.into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut bash = home.command("bash");
    bash.args(["-c", script]).env("PATH", path).env("ROOT", ROOT).env("LC_ALL", "C");
    bash.env("HOME", &home.dir).env("SEAL5_PATCH_CACHE", cache());
    let printed = Ran::from(bash.output().unwrap()).exits(0).stdout;
    // The directory that `verify` builds in has a random name.
    let shorten = |line: &str| match line.split_once(cache().to_str().unwrap()) {
        Some((start, _)) => format!("{start}~/.cache/seal5-patch/verify/…\n"),
        None => line.replace(home.dir.to_str().unwrap(), "~"),
    };
    let printed = String::from_iter(printed.split_inclusive('\n').map(shorten));
    let parts = Vec::from_iter(printed.split(MARK));
    let output = |pair: &[&str]| {
        assert_eq!(pair[1] != "0", pair[0].contains("error:"), "exit {}:\n{}", pair[1], pair[0]);
        pair[0].to_owned()
    };
    parts.chunks_exact(2).map(output).collect()
}

/// Commit ids change with every generated line, which is no reason to rewrite a page.
fn without_ids(line: &str) -> Vec<&str> {
    let words = line.split_inclusive(|c: char| !c.is_ascii_hexdigit());
    words.map(|word| if word.len() >= 12 { "ID" } else { word }).collect()
}

fn check(name: &str, slow: bool) {
    // Also keeps a page's two tests from updating it at once.
    let _turn = verify::turn();
    let path = Path::new(ROOT).join(name);
    let page = fs::read_to_string(&path).unwrap();
    let (script, frame) = split(&page, slow);
    let outputs = run(&script, slow);
    assert!(!outputs.is_empty() && outputs.len() == frame.matches(MARK).count(), "{outputs:#?}");
    let real = outputs.iter().fold(frame, |frame, output| frame.replacen(MARK, output, 1));
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, real).unwrap();
    }
    assert!(
        page.lines().map(without_ids).eq(real.lines().map(without_ids)),
        "{name} is out of date; UPDATE_DOCS=1 rewrites it:\n{}",
        similar::TextDiff::from_lines(&page, &real).unified_diff()
    );
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {$(
        #[test]
        #[ignore = "needs real LLVM: run scripts/test"]
        fn $test() {
            check($page, stringify!($test).starts_with("slow_"));
        }
    )*};
}

pages! {
    readme: "README.md",
    tutorial: "docs/tutorial.md",
    slow_tutorial: "docs/tutorial.md",
    add_an_operand: "docs/tasks/add-an-operand.md",
    add_an_extension: "docs/tasks/add-an-extension.md",
    move_to_a_new_llvm: "docs/tasks/move-to-a-new-llvm.md",
    adopt_a_fork: "docs/tasks/adopt-a-fork.md",
    work_as_a_team: "docs/tasks/work-as-a-team.md",
    run_in_ci: "docs/tasks/run-in-ci.md",
    slow_run_in_ci: "docs/tasks/run-in-ci.md",
}

/// A page without its fenced and indented code.
fn prose(page: &Path) -> Option<String> {
    let text = fs::read_to_string(page).ok()?;
    let lines = text.split("\n```").step_by(2).flat_map(|part| part.split_inclusive('\n'));
    Some(lines.filter(|line| !line.starts_with("    ")).collect())
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let slug = |heading: &str| {
        let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let folders = ["", "docs", "docs/tasks"].map(|it| Path::new(ROOT).join(it).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|file| file.unwrap().path());
    let mut broken = Vec::new();
    for page in files.filter(|file| file.extension().is_some_and(|it| it == "md")) {
        let text = prose(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_it = |line: &str| line.starts_with('#') && slug(line) == format!("-{anchor}");
            if !prose(&file).is_some_and(|it| anchor.is_empty() || it.lines().any(is_it)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
