//! What a merge can get wrong though its lines fit: rows 46 to 53 of the scenarios.

use crate::{
    constructs::{Cases, MERGED, PATCHED, conflicts_of_git, series, unmerged, version},
    fixture::*,
};

const REBASE: &str = "rebase refs/tags/next";
const CHECK: &str = "check refs/tags/next";
const FORMATS: &str = "llvm/lib/Target/RISCV/RISCVInstrFormats.td";

fn files(files: &[(&str, &str)]) -> Cases {
    files.iter().map(|(path, case)| (path.to_string(), case.to_string())).collect()
}

/// Lines that keep two changes apart for git.
fn filler(line: &str) -> String {
    (1..=4).map(|n| format!(" {}\n", line.replace('@', &n.to_string()))).collect()
}

/// The line of a file that an error names.
fn line_at(llvm: &Sandbox, said: &str, path: &str) -> String {
    let number = said.split(&format!("error: {path}:")).nth(1).unwrap().split(':').next().unwrap();
    llvm.read(path).lines().nth(number.parse::<usize>().unwrap() - 1).unwrap().to_owned()
}

const KINDS: &str = " enum Kinds {\n   kind_a = First,\n   kind_b,\n   kind_c,\n+  kind_acme,\n \
                     \n^  kind_up,\n^\n   kind_z,\n   kind_invalid\n };\n";

fn table(row: &str) -> String {
    let rows = [" a", " b", " c", "^up", "+acme", " z"];
    let rows = rows.map(|it| format!("{}  {},\n", &it[..1], row.replace('@', &it[1..])));
    format!(" Info Infos[] = {{\n{} }};\n", rows.concat())
}

#[test]
fn row_46_an_enum_and_its_table_keep_one_order_or_stop() {
    for row in ["{\"kind_@\", 1}", "{\"@ thing\", 1}"] {
        let llvm = series(&files(&[("kinds.h", KINDS), ("infos.cpp", &table(row))]));
        assert_eq!(Vec::from_iter(conflicts_of_git(&llvm)), ["infos.cpp"]);
        llvm.run(CHECK).exits(1).warns("`Infos` no longer has the order of `Kinds` at kinds.h:5");
        let said = llvm.run(REBASE).exits(1).stderr;
        assert!(line_at(&llvm, &said, "infos.cpp").contains("acme"), "{said}");
        let in_order = table(row).replace("up", "*").replace("acme", "up").replace('*', "acme");
        llvm.write("infos.cpp", version(&in_order, MERGED));
        llvm.git("add -u");
        llvm.ok("rebase --continue").says("seal5-patch verify --against ");

        let both_last =
            KINDS.replace("+  kind_acme,\n \n^  kind_up,\n^\n", "^  kind_up,\n+  kind_acme,\n");
        series(&files(&[("kinds.h", &both_last), ("infos.cpp", &table(row))])).ok(REBASE);
    }
}

#[test]
fn the_enumerator_and_its_row_may_come_from_two_commits() {
    let table = table("{\"kind_@\", 1}");
    let llvm = series(&files(&[
        ("kinds.h", KINDS),
        ("infos.cpp", &table.replace("+  {\"kind_acme\", 1},\n", "")),
    ]));
    llvm.write("infos.cpp", version(&table, PATCHED));
    llvm.commit("The row");
    llvm.run(REBASE).exits(1).warns("\"The row\", the table `Infos` no longer has the order");
}

#[test]
fn row_47_a_bit_beside_renumbered_ones_is_a_conflict_in_either_language() {
    let fields = format!(
        " class Inst {{\n-  let TSFlags{{0}} = Old;\n-  let TSFlags{{2-1}} = Width;\n^  let \
         TSFlags{{1-0}} = Width;\n{}+  let TSFlags{{3}} = IsAcme;\n }}\n",
        filler("  bit Unused@;")
    );
    let shifts = format!(
        " enum {{\n   Start = 0,\n-  WidthShift = Start + 1,\n^  WidthShift = Start,\n{}   \
         WidthMask = 3 << WidthShift,\n+  IsAcmeShift = WidthShift + 2,\n }};\n",
        filler("  // Line @.")
    );
    for (path, case, cause) in [
        ("formats.td", fields, "changed that of its neighbour `Width` from 2-1 to 1-0"),
        ("flags.h", shifts, "changed that of its neighbour `WidthMask` from 6 to 3"),
    ] {
        let llvm = series(&files(&[(path, &case)]));
        assert!(conflicts_of_git(&llvm).is_empty());
        let said = llvm.run(REBASE).exits(1).warns(cause).stderr;
        assert!(line_at(&llvm, &said, path).contains("IsAcme"), "{said}");
        llvm.git(&format!("checkout --theirs {path}"));
        llvm.git("add -u");
        llvm.ok("rebase --continue");
    }
}

#[test]
fn an_enumerator_that_would_leave_its_range_is_a_conflict() {
    let case = " enum Type {\n   A,\n+  Acme,\n-  B,\n-  Last = B,\n^  C,\n^  Last = C,\n };\n";
    let ran = series(&files(&[("types.h", case)])).run(REBASE).exits(1);
    ran.warns("`Acme` is on the other side of `Last` at types.h:");
}

#[test]
fn a_bit_or_a_format_in_a_file_of_the_fork_is_held_against_upstreams_formats() {
    let formats = " class Format<int n> { int N = n; }\n def R : Format<0>;\n^def Up : \
                   Format<1>;\n class Inst {\n   let TSFlags{0} = A;\n^  let TSFlags{1} = Up;\n \
                   }\n";
    let ours =
        "+def Acme : Format<1>;\n+class AcmeInst : Inst {\n+  let TSFlags{1} = IsAcme;\n+}\n";
    let llvm = series(&files(&[(FORMATS, formats), ("llvm/lib/Target/RISCV/XAcme.td", ours)]));
    let ran = llvm.run(CHECK).exits(1).warns("`Acme` has 1, and so does `Up` at");
    ran.warns("`IsAcme` has 1, and so does `Up` at llvm/lib/Target/RISCV/RISCVInstrFormats.td:6");
}

#[test]
fn a_number_is_found_however_it_is_written() {
    let gap = filler("// Line @.");
    let registers = format!(
        " class Reg<string name, int n>;\n^def : Reg<\"up\", 9>;\n def : Reg<\"a\", \
         1>;\n{gap}+def : Reg<\"acme\", 9>;\n"
    );
    let flags =
        format!(" class I {{\n   let TSFlags{{0}} = A;\n^  let TSFlags{{1}} = Up;\n }}\n{gap}");
    let shifts = format!(
        " enum {{\n   Start = 0,\n   AShift = Start + 1,\n^  UpShift = AShift + 1,\n }};\n{gap}"
    );
    for (path, case) in [
        ("a.td", registers.clone()),
        ("a.td", format!("{flags}+class Acme : I {{ let TSFlags{{1}} = 1; }}\n")),
        ("a.td", format!("{flags}+def Acme : I {{ let TSFlags{{1}} = IsAcme; }}\n")),
        ("a.h", format!("{shifts}+enum {{ IsAcmeShift = AShift + 1 }};\n")),
    ] {
        series(&files(&[(path, &case)])).run(CHECK).exits(1).warns("number collision");
    }
    series(&files(&[("a.td", &registers.replace("acme\", 9", "acme\", 7"))])).ok(REBASE);
}

#[test]
fn a_patch_that_never_had_a_commit_is_checked_when_upstream_takes_it_back() {
    let llvm = llvm();
    let gap = filler(" // Line @.");
    let kinds =
        |first: &str, last: &str| format!("enum Kinds {{\n  A = 0,\n{first}{gap}{gap}{last}}};\n");
    llvm.write("kinds.h", kinds("", ""));
    llvm.commit("Kinds");
    llvm.write("kinds.h", kinds("  Acme = 1,\n", ""));
    let diff = llvm.git("diff");
    llvm.write("../acme.diff", format!("{}\n", &diff[diff.find("--- a/").unwrap()..]));
    llvm.commit("Upstream has it");
    llvm.git("tag start");
    llvm.release("start", "next", || llvm.write("kinds.h", kinds("", "  Up = 1,\n")));
    llvm.ok("apply --from ../acme.diff");
    llvm.run(CHECK).exits(1).warns("`Acme` has 1, and so does `Up` at kinds.h:");
}

#[test]
fn a_resolution_that_runs_into_another_clash_stops_again() {
    let case = format!(
        " enum {{\n   A = 22,\n^  B = 23,\n^  C = 24,\n{}+  Acme = 23,\n }};\n",
        filler("// Line @.")
    );
    let llvm = series(&files(&[("a.h", &case)]));
    llvm.run(REBASE).exits(1).warns("`Acme` has 23, and so does `B`");
    let resolve = |number: &str| {
        llvm.write("a.h", version(&case.replace("Acme = 23", &format!("Acme = {number}")), MERGED));
        llvm.git("add -u");
        llvm.run("rebase --continue")
    };
    resolve("24").exits(1).warns("`Acme` has 24, and so does `C`");
    resolve("25").exits(0);
}

#[test]
fn row_48_a_statement_goes_into_its_own_overload_or_is_a_conflict() {
    let overloads = "^bool isFree(Value A, Value B) {\n^  prepare();\n^  if (isWide())\n^    return false;\n^  return A > B;\n^}\n^\n \
        bool isFree(Type A, Type B) {\n   prepare();\n+  acme();\n-  if (isWide())\n^  if (isVeryWide())\n     return false;\n   return A > B;\n }\n";
    let blocks = overloads
        .replace("bool isFree(Value A, Value B)", "if (Is64)")
        .replace("bool isFree(Type A, Type B)", "if (Is64)")
        .replace("^  if (isWide())", "^  if (isWider())");
    for case in [overloads.to_owned(), format!(" bool f() {{\n{blocks} }}\n")] {
        let llvm = series(&files(&[("a.cpp", &case)]));
        match llvm.run(REBASE).code {
            Some(0) => assert_eq!(llvm.read("a.cpp"), version(&case, MERGED)),
            _ => assert_eq!(Vec::from_iter(unmerged(&llvm)), ["a.cpp"]),
        }
    }
}

#[test]
fn a_statement_that_git_would_put_into_a_copy_of_its_function_is_a_conflict() {
    let (top, bottom) = (filler("  first@();"), filler("  last@();"));
    let rewritten = "^}\n^void f(Type A) {\n^  first4();\n^  shorter();\n";
    let case = format!(
        "-void f(Type A) {{\n^void f(Value A) {{\n{top}+  acme();\n{bottom}{rewritten} }}\n"
    );
    let llvm = series(&files(&[("a.cpp", &case)]));
    assert!(conflicts_of_git(&llvm).is_empty());
    llvm.run(REBASE).exits(1).warns("for `f(Type A)`, but would change `f(Value A)` at a.cpp:");

    let with_parameter = case.replace("^void f(Type A)", "^void f(Type A, bool Fast)");
    series(&files(&[("a.cpp", &with_parameter)]))
        .run(REBASE)
        .exits(1)
        .warns("for `f(Type A, bool Fast)`");
    let removal =
        case.replace("+  acme();", "~  acme();").replace("^  shorter", "^  acme();\n^  shorter");
    series(&files(&[("a.cpp", &removal)])).run(REBASE).exits(1).warns("would change `f(Value A)`");
}

#[test]
fn row_49_a_number_a_def_from_a_loop_and_a_global_collide_beside_a_conflict() {
    let gap = filler("// Line @.");
    let cases = files(&[
        (
            "formats.h",
            &format!(
                " enum {{\n   FormatA = 22,\n^  FormatUp = 23,\n{gap}+  FormatAcme = 23,\n }};\n"
            ),
        ),
        (
            "options.cpp",
            &format!("^static cl::opt<bool> UseMov(\"mov\");\n{gap}+static bool UseMov = true;\n"),
        ),
        (
            "llvm/lib/Target/RISCV/RISCVInstrGISel.td",
            "^foreach i = 0-7 in\n^  def T#i;\n^multiclass Two { def _A; def _B; }\n^defm Pair : \
             Two;\n",
        ),
        (
            "llvm/lib/Target/RISCV/RISCVInstrFormats.td",
            "+def T4;\n+def T8;\n+foreach n = [\"B\"] in def Pair_#n;\n",
        ),
    ]);
    let mut with_conflict = cases.clone();
    with_conflict.insert("a.txt".into(), "=old\n^theirs\n+ours\n".into());
    for cases in [cases, with_conflict] {
        let ran = series(&cases).run(CHECK).exits(1);
        assert_eq!(ran.stderr.contains("acme conflicts"), cases.contains_key("a.txt"));
        assert!(!ran.stderr.contains("`T8`"), "{}", ran.stderr);
        let ran =
            ran.warns("`FormatAcme` has 23, and so does `FormatUp`").warns("`UseMov` is defined");
        ran.warns("`T4` is defined both").warns("`Pair_B` is defined both");
    }
}

#[test]
fn a_collision_in_a_file_that_conflicts_is_named_at_once() {
    let gap = filler("// Line @.");
    let case =
        format!("^int Twice;\n{gap}=int N = 1;\n^int N = 2;\n+int N = 3;\n{gap}+int Twice;\n");
    let ran = series(&files(&[("a.cpp", &case)])).run(CHECK).exits(1).warns("`Twice` is defined");
    assert!(!ran.stderr.contains("`N`"), "{}", ran.stderr);
}

#[test]
fn row_50_markers_surround_only_the_method_that_collides() {
    let method = |name: &str| format!("+  bool {name}() const {{\n+    return acme();\n+  }}\n");
    let (first, last, gap) = (method("isA"), method("isC"), filler("  void f@();"));
    let theirs = "^  bool isB() const { return up(); }\n";
    let ours = format!("{first}+  // Ours.\n{}{last}", method("isB"));
    for members in [format!("{theirs}{gap}{ours}"), format!("{ours}{gap}{theirs}")] {
        let llvm = series(&files(&[("a.h", &format!(" struct S {{\n{members} }};\n"))]));
        let said = llvm.run(REBASE).exits(1).stderr;
        assert_eq!(line_at(&llvm, &said, "a.h"), "  bool isB() const {");
        let marked = "  }\n<<<<<<< HEAD\n=======\n  // Ours.\n  bool isB() const {\n    return \
                      acme();\n  }\n>>>>>>> acme\n  bool isC";
        assert!(llvm.read("a.h").contains(marked), "{}", llvm.read("a.h"));
    }
}

#[test]
fn row_51_a_hand_written_operand_that_loses_its_labels_has_changed_its_meaning() {
    let predicate = "  bool isUImm10() const {\n    int64_t Imm;\n    if \
                     (evaluateConstantImm(getImm(), Imm))\n      return isUInt<10>(Imm);\n    \
                     return RISCVAsmParser::classifySymbolRef(getImm());\n  }\n";
    let llvm = llvm();
    llvm.edit(PARSER, "  bool isSImm8() const", &format!("{predicate}\n  bool isSImm8() const"));
    llvm.edit(INSTR_INFO, "def BareSymbol", "def loop_end : RISCVUImmOp<10>;\n\ndef BareSymbol");
    llvm.commit("Loops");
    llvm.ok("refresh --adopt --base old --no-manifest");
    llvm.release("old", "next", || {
        llvm.edit(
            PARSER,
            "  bool isUImm16()",
            "  bool isUImm10() const { return IsUImm<10>(); }\n  bool isUImm16()",
        );
    });
    llvm.run(REBASE).exits(1).warns("`isUImm10` is defined both");
    let renamed = llvm.copy("renamed");
    llvm.git(&format!("checkout --ours {PARSER}"));
    llvm.git("add -u");
    let ran = llvm.run("rebase --continue").exits(1).says("meaning changed");
    ran.warns("`loop_end` has a different meaning").warns("takes symbols, no leaf\n");

    renamed.git(&format!("checkout --theirs {PARSER}"));
    renamed.edit(PARSER, "isUImm10() const {\n", "isUImm10Loop() const {\n");
    let class = "RISCVUImmOp<10> { let ParserMatchClass = UImmAsmOperand<10, \"Loop\">; }";
    renamed.edit(INSTR_INFO, "RISCVUImmOp<10>;", class);
    renamed.git("add -u");
    renamed.ok("rebase --continue");
}

#[test]
fn row_52_a_def_that_the_preprocessor_leaves_out_is_not_upstream() {
    for (condition, is_upstream) in [("#ifdef NEVER", false), ("#ifndef NEVER", true)] {
        let llvm = llvm();
        llvm.manifest(&[&format!(
            "[[patch]]\nname = 'x'\ninsert = [{{ path = '{INSTR_INFO}', at = 'end', text = 'def \
             Mine;' }}]\n"
        )]);
        llvm.release("new", "next", || {
            llvm.edit(INSTR_INFO, "// Operands.\n", &format!("{condition}\ndef Mine;\n#endif\n"));
        });
        llvm.ok(APPLY);
        llvm.ok(REBASE);
        assert_eq!(llvm.read(INSTR_INFO).ends_with("\ndef Mine;\n"), !is_upstream);
    }
}

#[test]
fn row_53_easy_merges_are_taken() {
    let feature = "+  if (ST.hasVendorXAcme())\n+    setOperationAction(ISD::ABS, VT, Legal);\n";
    let theirs = "^  if (ST.hasP())\n^    setOperationAction(ISD::ABS, VT, Legal);\n^  else\n^    \
                  configure(VT);\n";
    for (path, case, merged) in [
        (
            "end.td",
            " include \"A.td\"\n^include \"Up.td\"\n+include \"Acme.td\"",
            "include \"A.td\"\ninclude \"Up.td\"\ninclude \"Acme.td\"\n",
        ),
        (
            "below.h",
            " struct S {\n   int size() const;\n-  bool usePairs() const;\n-  bool useMov() \
             const;\n^  bool useUpPairs() const;\n^  bool useUpMov() const;\n+  bool useAcme() \
             const;\n   int length() const;\n };\n",
            "",
        ),
        (
            "action.cpp",
            &format!(" void f() {{\n   first();\n{theirs}{feature}   last();\n }}\n"),
            "",
        ),
        (
            "shared.cpp",
            &format!(
                " #include \"A.h\"\n^#include \"B.h\"\n*#include \"C.h\"\n{}+void one();\n+void \
                 two();\n",
                filler("int N@;")
            ),
            "",
        ),
    ] {
        let llvm = series(&files(&[(path, case)]));
        llvm.ok(REBASE).says("merged");
        let expected = if merged.is_empty() { version(case, MERGED) } else { merged.to_owned() };
        assert_eq!(llvm.read(path), expected);
    }
}

#[test]
fn a_conflict_in_code_that_a_table_could_generate_says_so() {
    let last = " enum OperandType {\n=  OPERAND_LAST = A,\n^  OPERAND_LAST = B,\n+  OPERAND_LAST \
                = C,\n };\n";
    let hook = " void f() {\n=  decode(DecoderTable32);\n^  decodeAll();\n+  \
                decode(DecoderTableXAcme32, DecoderTable32);\n }\n";
    let disassembler = "llvm/lib/Target/RISCV/Disassembler/RISCVDisassembler.cpp";
    for (path, case, table) in [
        (BASE_INFO, last, Some("[[operand]]")),
        (disassembler, hook, Some("[[extension]]")),
        ("other.h", last, None),
    ] {
        let said = series(&files(&[(path, case)])).run(REBASE).exits(1).stderr;
        let named = ["[[operand]]", "[[extension]]"].into_iter().find(|it| said.contains(it));
        assert_eq!(named, table, "{said}");
    }
}
