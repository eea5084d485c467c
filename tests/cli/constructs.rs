//! Merges by construct: what is resolved, what stays a conflict, and what the report says.

use std::collections::{BTreeMap, BTreeSet};

use crate::fixture::{APPLY, BASE_INFO, INSTR_INFO, PARSER, Sandbox, llvm};

/// By path, a file in the notation of `fixtures/merges.txt`.
pub type Cases = BTreeMap<String, String>;

const BASE: &str = " ~-=";
pub const PATCHED: &str = " +-*p";
const UPSTREAM: &str = " ~^*u";
pub const MERGED: &str = " +^*m";

pub fn version(case: &str, signs: &str) -> String {
    let lines = case.split_inclusive('\n').filter(|line| signs.contains(&line[..1]));
    lines.map(|line| &line[1..]).collect()
}

fn cases(folder: &str) -> Cases {
    let files = include_str!("../fixtures/merges.txt").split("//- ").skip(1);
    let files = files.map(|file| file.split_once('\n').unwrap());
    files.filter(|(path, _)| path.starts_with(folder)).map(|(a, b)| (a.into(), b.into())).collect()
}

/// A series with the patch `acme`, and the release `next`.
pub fn series(cases: &Cases) -> Sandbox {
    let llvm = llvm();
    let write =
        |signs| cases.iter().for_each(|(path, case)| llvm.write(path, version(case, signs)));
    write(BASE);
    llvm.commit("Base");
    llvm.git("tag start");
    llvm.release("start", "next", || write(UPSTREAM));
    write(PATCHED);
    llvm.commit("Acme");
    llvm.ok("refresh --adopt --base start --no-manifest");
    llvm
}

pub fn conflicts_of_git(llvm: &Sandbox) -> BTreeSet<String> {
    let merged = llvm.try_git("merge-tree --name-only --no-messages refs/tags/next HEAD");
    merged.stdout.lines().skip(1).map(Into::into).collect()
}

pub fn unmerged(llvm: &Sandbox) -> BTreeSet<String> {
    llvm.git("diff --name-only --diff-filter=U").lines().map(Into::into).collect()
}

#[test]
fn additions_whose_order_cannot_matter_are_both_kept_with_either_line_end() {
    for end in ["\n", "\r\n"] {
        let mut cases = cases("merged/");
        cases.values_mut().for_each(|case| *case = case.replace('\n', end));
        let llvm = series(&cases);
        assert_eq!(conflicts_of_git(&llvm), cases.keys().cloned().collect());
        let ran = llvm.run("--json rebase refs/tags/next");
        for (path, case) in &cases {
            assert_eq!(llvm.read(path), version(case, MERGED), "{path}");
        }
        let row = &ran.exits(0).json()["patches"][0];
        assert_eq!([&row["fate"], &row["merge"]["by"]], ["merged", "construct"]);
        let places = row["merge"]["by_construct"].as_array().unwrap().iter();
        let files = places.map(|place| place["file"].as_str().unwrap());
        assert_eq!(BTreeSet::from_iter(files), cases.keys().map(String::as_str).collect());
    }
}

#[test]
fn where_order_could_matter_or_a_name_repeats_or_the_place_is_gone_it_stays_a_conflict() {
    let cases = cases("conflicts/");
    let llvm = series(&cases);
    let report = llvm.run("--json rebase refs/tags/next").exits(1).json();
    assert_eq!(report["patches"][0]["merge"], serde_json::Value::Null);
    assert_eq!(unmerged(&llvm), cases.into_keys().collect());
}

/// An enumerator that merges by construct, and a statement that does not.
fn one_of_each() -> Cases {
    let both =
        cases("merged/enumerator.h").into_values().chain(cases("conflicts/shared").into_values());
    [("both.cpp".to_owned(), both.collect())].into()
}

#[test]
fn a_file_keeps_only_its_real_conflicts_and_the_report_says_who_merged_what() {
    let llvm = series(&one_of_each());
    llvm.note(10, "by git");
    llvm.commit("Mine");
    llvm.release("refs/tags/next", "later", || llvm.note(12, "upstream"));
    llvm.run("rebase later").exits(1).says("Merged by construct:\n  both.cpp:4 (acme)\n");
    let conflict = "<<<<<<< HEAD\n  N += 2;\n=======\n  N *= 3;\n>>>>>>> acme\n";
    let merged = version(&one_of_each()["both.cpp"], MERGED);
    assert_eq!(llvm.read("both.cpp"), merged.replace("  N += 2;\n  N *= 3;\n", conflict));

    llvm.write("both.cpp", format!("// Resolved.\n{merged}"));
    llvm.git("add both.cpp");
    let copy = llvm.copy("copy");
    let ran = llvm.ok("rebase --continue").says("resolved by you");
    ran.says("Merged by construct:\n  both.cpp:5 (acme)\nResolved by you:\n  both.cpp (acme)\n");
    let rows = &copy.ok("--json rebase --continue").json()["patches"];
    assert_eq!([&rows[0]["merge"]["by"], &rows[1]["merge"]["by"]], ["user", "git"]);
    assert_eq!(rows[0]["merge"]["resolved"], serde_json::json!(["both.cpp"]));
}

#[test]
fn an_addition_that_touches_a_real_conflict_stays_on_the_patchs_side_of_it() {
    let case = " enum Kind {\n   A,\n^  Up,\n+  Acme,\n=  Last = A,\n^  Last = Up,\n+  Last = \
                Acme,\n };\n";
    let llvm = series(&[("kind.h".into(), case.into())].into());
    llvm.run("rebase refs/tags/next").exits(1);
    assert!(llvm.read("kind.h").contains("=======\n  Acme,\n  Last = Acme,\n>>>>>>> acme\n"));
}

#[test]
fn an_own_commit_merges_by_construct_too_also_in_a_file_that_upstream_renamed() {
    let llvm = llvm();
    let [(_, case)] = &Vec::from_iter(cases("merged/method.cpp"))[..] else { panic!() };
    llvm.write("old.cpp", version(case, BASE));
    llvm.commit("Base");
    llvm.release("HEAD", "renamed", || {
        llvm.git("mv old.cpp new.cpp");
        llvm.write("new.cpp", version(case, UPSTREAM));
    });
    llvm.ok("apply simm7");
    llvm.write("old.cpp", version(case, PATCHED));
    llvm.commit("Mine");
    llvm.ok("check renamed").says("merged by construct");
    llvm.ok("rebase renamed").says("new.cpp:12 (");
    assert_eq!(llvm.read("new.cpp"), version(case, MERGED));
}

/// Makes a list of random constructs, some of which one side adds and some of which upstream edits.
/// Every line that is not blank or a closing brace is unique.
fn random_case(rng: &mut fastrand::Rng) -> (&'static str, String) {
    let (suffix, top, bottom, shapes): (_, _, _, &[&str]) = match rng.usize(..7) {
        0 => ("h", "enum E {\n", "};\n", &["N@,\n"]),
        1 => (
            "cpp",
            "int f() {\nswitch (K) {\n",
            "}\n}\n",
            &["case N@:\nreturn @;\n", "case N@: {\nf(@);\nreturn @;\n}\n", "case N@:\nf(@);\n"],
        ),
        2 => (
            "cpp",
            "struct S {\n",
            "};\n",
            &["int f@();\n", "int f@() {\nif (x@) {\nf(@);\n}\n}\n", "int F@;\n"],
        ),
        3 => (
            "td",
            "",
            "",
            &["include \"@\"\n", "def N@ {\nint X = @;\n}\n", "let X = @ in {\ndef N@;\n}\n"],
        ),
        4 => ("cpp", "T t[] = {\n", "};\n", &["{\"@\", 0},\n", "{\"@\",\n{@}},\n"]),
        5 => (
            "cpp",
            "void f() {\n",
            "}\n",
            &["initialize@(*PR);\n", "if (x@) {\ninitialize@(*PR);\n}\n", "x = @;\n"],
        ),
        _ => ("cmake", "add(T\n", ")\n", &["@.cpp\n"]),
    };
    let comment = if suffix == "cmake" { "# " } else { "// " };
    let signed = |sign, text: &str| {
        String::from_iter(text.split_inclusive('\n').map(|it| format!("{sign}{it}")))
    };
    let mut case = signed(' ', top);
    for number in 0..rng.usize(3..10) {
        let above =
            ["", "", "\n", &format!("{comment}@\n"), &format!("\n{comment}@\n")].map(String::from);
        let text = above[rng.usize(..above.len())].clone() + shapes[rng.usize(..shapes.len())];
        let text = text.replace('@', &format!("{}{number}", rng.u8(1..10)));
        case += &match char::from(*rng.choice(b"   ++^^-e").unwrap()) {
            'e' => {
                let (first, rest) = text.trim_start().split_once('\n').unwrap();
                format!("-{first}\n^{first} {comment}edited\n{}", signed(' ', rest))
            }
            sign => signed(sign, &text),
        };
    }
    (suffix, case + &signed(' ', bottom))
}

#[test]
fn a_merge_by_construct_has_each_line_once_in_each_sides_order_with_balanced_brackets() {
    let mut rng = fastrand::Rng::with_seed(12);
    let count = std::env::var("SEEDS").map_or(1500, |count| count.parse().unwrap());
    let case = |number| {
        let (suffix, case) = random_case(&mut rng);
        (format!("random/{}/{number}.{suffix}", number / 100), case)
    };
    let cases: Cases = (0..count).map(case).collect();
    let llvm = series(&cases);
    let gits = conflicts_of_git(&llvm);
    llvm.run("rebase refs/tags/next").exits(1);
    let resolved = &gits - &unmerged(&llvm);
    assert!(3 * resolved.len() > gits.len(), "only {} of {}", resolved.len(), gits.len());

    fn lines(text: &str) -> Vec<&str> {
        text.lines().filter(|line| !line.is_empty()).collect()
    }
    for path in resolved {
        let (case, merged) = (&cases[&path], llvm.read(&path));
        let context = format!("{path}:\n{case}\nmerged to\n{merged}");
        let expected = version(case, MERGED);
        let [mut have, mut want] = [lines(&merged), lines(&expected)];
        for side in [" +", " ^"] {
            let mut rest = have.iter();
            let is_in_order =
                lines(&version(case, side)).iter().all(|line| rest.any(|it| it == line));
            assert!(is_in_order, "{context}");
        }
        have.sort_unstable();
        want.sort_unstable();
        assert_eq!(have, want, "{context}");
        // With the same lines at the same depths, no brace has changed its partner.
        assert_eq!(depths(&merged), depths(&expected), "{context}");
    }
}

/// Each line with the number of brackets that are open before it.
fn depths(text: &str) -> BTreeSet<(&str, usize)> {
    let mut depth = 0;
    let lines = text.lines().filter(|line| !line.is_empty()).map(|line| {
        let before = depth;
        depth = depth + line.matches(['{', '(']).count() - line.matches(['}', ')']).count();
        (line, before)
    });
    let lines = lines.collect();
    assert_eq!(depth, 0, "{text}");
    lines
}

#[test]
fn a_clean_merge_that_defines_a_name_twice_is_a_collision_that_the_user_can_resolve() {
    let filler = " void a();\n void b();\n void c();\n void d();\n";
    let files = [
        (
            "m.h",
            "isAcme",
            format!(
                " struct S {{\n^bool isAcme() const {{ return up(); }}\n{filler}+bool isAcme() \
                 const {{ return 1; }}\n }};\n"
            ),
        ),
        (
            "e.h",
            "Acme",
            " enum E {\n^  Acme, // Theirs.\n A,\n B,\n C,\n D,\n+  Acme,\n };\n".into(),
        ),
        (
            "c.cpp",
            "Acme",
            format!(
                " int f() {{ switch (K) {{\n^case Op::Acme: return 1;\n default:\n{filler}+case \
                 Op::Acme: return 2;\n }} }}\n"
            ),
        ),
        (
            "d.td",
            "Acme",
            "^def Acme : Y;\n def A;\n def B;\n def C;\n def D;\n+def Acme : X;\n".into(),
        ),
    ];
    for (path, name, case) in files {
        let llvm = series(&[(path.to_owned(), format!("{case}{filler}+// Also ours.\n"))].into());
        assert_eq!(conflicts_of_git(&llvm), BTreeSet::new());
        llvm.run("check refs/tags/next").exits(1).says("name collision");
        llvm.copy("copy").ok(&format!("rebase refs/tags/next --accept {name}")).without_warnings();
        llvm.run("rebase refs/tags/next")
            .exits(1)
            .warns(&format!("`{name}` is defined both here and at {path}:"));
        assert_eq!(llvm.read(path).matches("<<<<<<<").count(), 1);
        llvm.write(path, version(&case, UPSTREAM) + "// Also ours.\n");
        llvm.git("add -u");
        llvm.ok("rebase --continue").says("resolved by you");
    }
}

#[test]
fn a_collision_is_also_found_in_a_patch_whose_conflict_the_user_has_resolved() {
    let twice = "^def Acme : Y;\n def A;\n def B;\n def C;\n def D;\n+def Acme : X;\n";
    let mut cases = cases("conflicts/shared");
    cases.insert("d.td".into(), twice.into());
    let llvm = series(&cases);
    llvm.run("rebase refs/tags/next").exits(1);
    llvm.git("checkout --theirs conflicts");
    llvm.git("add -u");
    llvm.run("rebase --continue")
        .exits(1)
        .warns("`Acme` is defined both here")
        .warns("only if both are needed");
    llvm.git("checkout --theirs d.td");
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    assert!(llvm.read("conflicts/shared-state.cpp").contains("N *= 3"));
    assert_eq!(llvm.read("d.td"), version(twice, MERGED));
}

#[test]
fn the_report_names_only_the_place_that_conflicted_where_a_patch_adds_a_line_twice() {
    let switch = |name, up| {
        format!(
            " bool {name}(int K) {{\n   switch (K) {{\n   case {name}:\n{up}+  case Acme:\n     \
             return true;\n   }}\n }}\n"
        )
    };
    let llvm =
        series(&[("two.cpp".into(), switch("F", "") + &switch("G", "^  case Up:\n"))].into());
    llvm.ok("rebase refs/tags/next").says("Merged by construct:\n  two.cpp:12 (acme)\nRebased");
}

#[test]
fn a_def_collides_with_one_that_upstream_has_gained_in_another_file() {
    let llvm = llvm();
    llvm.manifest(&[llvm.xacme(&["uimm5"])]);
    llvm.ok(APPLY);
    llvm.release("new", "gained", || {
        llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "def ACME0;\n")
    });
    llvm.ok("check new");
    let ran = llvm.run("rebase gained").exits(1).warns("XAcme.td:3: name collision");
    ran.warns("`ACME0` is defined both here and at llvm/lib/Target/RISCV/RISCVInstrInfo.td:");
}

#[test]
fn a_patch_merges_by_construct_between_generated_lines() {
    let llvm = llvm();
    let edit = |name: &str| {
        llvm.edit(
            BASE_INFO,
            "  OPERAND_UIMM7,\n",
            &format!("  OPERAND_UIMM7,\n  OPERAND_{name},\n"),
        );
        llvm.write(PARSER, llvm.read(PARSER) + &format!("\nvoid f{name}() {{\n  run();\n}}\n"));
    };
    llvm.release("old", "later", || edit("UP"));
    llvm.manifest(&["operands = ['uimm13']\n", &llvm.patch("acme", || edit("ACME")).1]);
    llvm.ok(APPLY);
    llvm.ok("rebase later").says("merged by construct");
    assert!(llvm.read(BASE_INFO).contains("  OPERAND_UIMM7,\n  OPERAND_UP,\n  OPERAND_ACME,\n"));
    // The refreshed manifest alone gives the same commits.
    let head = llvm.head();
    llvm.ok("refresh");
    llvm.ok("revert base");
    llvm.ok(APPLY);
    assert_eq!(llvm.head(), head);
}
