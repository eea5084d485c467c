//! `verify` and the example on backends that really build. One series serves every test, so each
//! release is built once and the build cache does the rest.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs,
    path::Path,
    sync::{Mutex, MutexGuard},
};

use bstr::ByteSlice;
use serde_json::Value;

use crate::{
    RELEASES, cache, checkout, effects, extensions,
    harness::{BACKEND, Ran, Sandbox},
    kinds, prefix,
};

const MANIFEST: &str = include_str!("../fixtures/kinds.toml");
const PARSER: &str = "AsmParser/RISCVAsmParser.cpp";
const DEFS: &str = "seal5/imm_types.td";

/// Each build takes every core, and a test often needs what another is building.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poison| poison.into_inner())
}

fn patched(major: u32) -> Sandbox {
    patched_with(major, "")
}

fn patched_with(major: u32, more: &str) -> Sandbox {
    let llvm = checkout(major);
    llvm.write("../kinds.td", include_str!("../fixtures/kinds.td"));
    llvm.write("../mixed.toml", format!("{MANIFEST}{}{more}", extensions::MANIFEST));
    extensions::write_files(&llvm);
    let applied = llvm.ok("apply -m ../mixed.toml");
    assert!(!applied.stderr.contains("Test.td"), "{}", applied.stderr);
    llvm.ok("apply --example");
    llvm
}

/// `folders`, then one with `FileCheck` and `not`, then the inherited ones.
fn search_path(folders: &[&Path]) -> OsString {
    let (utilities, inherited) = (prefix(22).join("libexec/llvm"), env::var_os("PATH").unwrap());
    let first = folders.iter().map(|folder| folder.to_path_buf()).chain([utilities]);
    env::join_paths(first.chain(env::split_paths(&inherited))).unwrap()
}

pub fn verify(llvm: &Sandbox, major: u32, arguments: &[&str]) -> Ran {
    verify_with(llvm, &prefix(major), arguments)
}

pub fn verify_with(llvm: &Sandbox, prefix: &Path, arguments: &[&str]) -> Ran {
    let mut command = llvm.tool(&["verify", "--llvm-prefix"]);
    // The prebuilt 23 has no `FileCheck`.
    command.env("PATH", search_path(&[]));
    command.envs(Some(prefix.join("bin/c++")).filter(|it| it.exists()).map(|it| ("CXX", it)));
    command.arg(prefix).args(arguments).output().unwrap().into()
}

/// Replaces the first `old` that follows `after` in a file of the backend.
#[track_caller]
pub fn edit(llvm: &Sandbox, file: &str, after: &str, old: &str, new: &str) {
    let path = format!("{BACKEND}/{file}");
    let text = llvm.read(&path);
    let (head, tail) = text.split_at(text.find(after).expect(after));
    assert!(tail.contains(old), "no {old:?} after {after:?}");
    llvm.write(&path, head.to_owned() + &tail.replacen(old, new, 1));
}

/// Removes the text from `first` to the next `last`.
#[track_caller]
fn remove(llvm: &Sandbox, file: &str, first: &str, last: &str) {
    let text = llvm.read(&format!("{BACKEND}/{file}"));
    let rest = &text[text.find(first).expect(first)..];
    edit(llvm, file, first, &rest[..rest.find(last).expect(last) + last.len()], "");
}

pub fn list<'a>(report: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    report[key].as_array().unwrap().iter()
}

fn failed_types(report: &Value) -> BTreeSet<&str> {
    list(report, "types")
        .filter(|ty| ty["failed"] != 0)
        .map(|ty| ty["name"].as_str().unwrap())
        .collect()
}

fn unchecked_flags(report: &Value) -> Vec<&str> {
    let unchecked = list(report, "flags").filter(|it| it["checks"] == 0);
    unchecked.map(|it| it["name"].as_str().unwrap()).collect()
}

/// Asserts that on both XLENs this input failed in this way.
#[track_caller]
fn fails(report: &Value, ty: &str, input: &str, happened: &str) {
    let own: Vec<_> = list(report, "failures").filter(|failure| failure["type"] == ty).collect();
    for xlen in [32, 64] {
        let found = own.iter().any(|failure| {
            let how = failure["happened"].as_str().unwrap();
            failure["xlen"] == xlen && failure["input"] == input && how.contains(happened)
        });
        assert!(found, "{ty} on RV{xlen}: no {input:?} with {happened:?} in {own:#?}");
    }
}

/// Runs the example's tests with the real `lit`.
fn lit(llvm: &Sandbox, tools: &Path, tests: &[&str]) {
    let config = "import lit.formats\nconfig.name = 'xdemo'\nconfig.targets = ['RISCV']\n\
                  config.suffixes = ['.s', '.ll']\nconfig.test_format = lit.formats.ShTest()\n";
    llvm.write("llvm/test/lit.cfg", config);
    let mut lit = llvm.command(cache().join("seal5-venv/bin/lit"));
    lit.env("PATH", search_path(&[tools]))
        .arg("-v")
        .args(tests.iter().map(|test| format!("llvm/test/{test}")));
    let ran = Ran::from(lit.output().expect("no lit: run scripts/test")).exits(0);
    ran.says(&format!("Passed: {}", tests.len()));
}

fn run_assembles_and_gives_the_status_of_its_tool(llvm: &Sandbox, major: u32) {
    let run = |line: &str| {
        llvm.write("../a.s", line);
        let mut command = llvm.tool(&["run", "--llvm-prefix"]);
        command.envs(
            Some(prefix(major).join("bin/c++")).filter(|it| it.exists()).map(|it| ("CXX", it)),
        );
        command.arg(prefix(major)).args([
            "llvm-mc",
            "-triple=riscv32",
            "-mattr=+xdemo",
            "--show-encoding",
            "../a.s",
        ]);
        Ran::from(command.output().unwrap())
    };
    run("demo.xori a0, a1, 4095").exits(0).says("[0x7b,0x85,0xf5,0xff]");
    run("demo.xori a0, a1, 4096").exits(1).warns("a.s:1:19: error");
}

fn passes(major: u32, llc: bool) {
    let _turn = turn();
    let llvm = patched(major);
    let arguments: &[_] = if llc { &["--json", "--llc"] } else { &["--json"] };
    let report = verify(&llvm, major, arguments).exits(0).json();
    assert_eq!(llvm.git("status --porcelain --ignored"), "");

    let tried = |name: &str| list(&report, "types").find(|ty| ty["name"] == name).expect(name);
    for name in ["uimm12", "simm12"] {
        assert!(tried(name)["checks"].as_u64().unwrap() > 2 * 2 * 4096, "{name}");
    }
    assert!(list(&report, "types").count() > 54 + 6, "the series' types and the extensions'");
    let checked = list(&report, "instructions").filter(|it| it["checks"] != 0);
    let checked: Vec<_> = checked.map(|it| it["name"].as_str().unwrap()).collect();
    for name in ["XKINDS_SWAP", "XKINDS_ROT_RV32", "XDEMO_BBS", "HAND_OP1", "HAND_C", "TEST_NARROW"]
    {
        assert!(checked.contains(&name), "{name}: {checked:?}");
    }
    assert_eq!(checked.contains(&"XKINDSLONG_JAL"), major >= 21);
    assert!(list(&report, "flags").count() > 40 && unchecked_flags(&report).is_empty());
    let skipped = list(&report, "tests").filter(|test| test["skipped"] != 0).count();
    assert!(list(&report, "tests").count() > 10 && (skipped == 0) == llc, "{}", report["tests"]);
    let warnings: Vec<_> = list(&report, "warnings").map(Value::to_string).collect();
    let lax =
        warnings.iter().any(|warning| warning.contains("`uimmlog2xlen` is too permissive on RV32"));
    assert_eq!(lax, major < 20, "{warnings:#?}");
    assert!(!warnings.iter().any(|warning| warning.contains("encoding (")), "{warnings:#?}");
    assert!(list(&report, "instructions").all(|it| it["result"] == "ok"), "{report}");

    let tests = ["MC/RISCV/xdemo-valid.s", "MC/RISCV/xdemo-invalid.s", "CodeGen/RISCV/xdemo.ll"];
    let tools = Path::new(report["tools"].as_str().unwrap());
    lit(&llvm, tools, &tests[..if llc { 3 } else { 2 }]);
    let has_vector_pseudos = fs::read(tools.join("llvm-mc")).unwrap().contains_str("PseudoVADD_VV");
    assert_eq!(has_vector_pseudos, llc, "only llc needs them");
    kinds::check(&llvm, major, tools);
    if !llc {
        run_assembles_and_gives_the_status_of_its_tool(&llvm, major);
    }
    extensions::check(&llvm, major, tools);
    if llc {
        effects::check(&llvm, tools);
    }
    // Upstream's list of all features came in LLVM 20.
    let features = "CodeGen/RISCV/features-info.ll";
    let listed = list(&report, "tests").find(|it| it["path"] == format!("llvm/test/{features}"));
    assert_eq!(listed.is_some_and(|test| test["commands"] != 0), major >= 20);
    if llc && major >= 20 {
        lit(&llvm, tools, &[features]);
    }

    // The same tools mean that nothing was built again, though the path differs.
    assert_eq!(verify(&patched(major), major, arguments).exits(0).json(), report);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn the_series_passes_on_17_with_llc() {
    passes(17, true);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_series_passes_on_18() {
    passes(18, false);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_series_passes_on_19() {
    passes(19, false);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_series_passes_on_21() {
    passes(21, false);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn the_series_passes_on_22() {
    passes(22, false);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_series_passes_on_22_with_llc() {
    passes(22, true);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_series_passes_on_23_with_llc() {
    passes(23, true);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_every_range_that_scan_claims_holds_in_the_assembler() {
    for major in RELEASES {
        let (_turn, llvm) = (turn(), checkout(major));
        let scan = llvm.ok("--json scan").json();
        let claimed =
            list(&scan, "operands").filter(|it| !it["range"].is_null() && it["immediate"] == true);
        let names: Vec<_> = claimed.map(|operand| operand["name"].as_str().unwrap()).collect();
        // Without its diagnostic, a type aborts where it should refuse.
        llvm.ok(&format!("apply {}", names.join(" ")));
        let report = verify(&llvm, major, &["--json"]).json();
        assert!(names.len() > 30 && list(&report, "types").count() == names.len(), "{report}");

        let text = |failure: &Value, key: &str| failure[key].as_str().unwrap().to_owned();
        let is_about_range = |failure: &&Value| {
            let is_number = text(failure, "input")
                .strip_prefix("assemble ")
                .is_some_and(|it| it.parse::<i128>().is_ok());
            let should_fail = text(failure, "expected").starts_with("an error");
            let happened = text(failure, "happened");
            is_number
                && (happened.starts_with("rejected") != should_fail || happened.contains("aborts"))
        };
        let wrong: Vec<_> = list(&report, "failures").filter(is_about_range).collect();
        assert!(wrong.is_empty(), "{major}: {}", serde_json::json!(wrong));
        println!(
            "{major}: {} ranges hold; other failures: {:?}",
            names.len(),
            failed_types(&report)
        );
        let misprinted = list(&report, "failures").any(|failure| {
            failure["type"] == "uimm32" && text(failure, "input").contains("which was printed for")
        });
        assert_eq!(misprinted, major >= 19, "{major}");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn each_missing_case_and_each_range_off_by_one_fails_its_own_type() {
    let _turn = turn();
    let llvm = patched(17);
    let (verifier, disassembler) = ("RISCVInstrInfo.cpp", "Disassembler/RISCVDisassembler.cpp");
    remove(&llvm, PARSER, "case Match_InvalidSeal5UImm13:", ";");
    edit(&llvm, PARSER, "bool isSeal5UImm14(", "isUInt<14>(Imm)", "Imm >= 0 && Imm <= 16384");
    edit(&llvm, PARSER, "bool isSeal5UImm15(", "isUInt<15>(Imm)", "Imm >= 1 && Imm <= 32767");
    edit(&llvm, PARSER, "case Match_InvalidSeal5UImm17:", "0, ", "1, ");
    remove(&llvm, verifier, "case RISCVOp::SEAL5_OPERAND_UIMM18:", "break;");
    edit(&llvm, verifier, "OPERAND_UIMM19:", "isUInt<19>(Imm)", "Imm >= -1 && Imm <= 524287");
    edit(&llvm, DEFS, "def uimm21 ", "isUInt<21>(Imm)", "Imm >= 0 && Imm < 2097151");
    edit(&llvm, DEFS, "def uimm4_plus1 ", "<0, 1>", "<0, 0>");
    edit(&llvm, disassembler, "UImm6GE4", "if (!Ok)", "if (!Ok && Imm != 3)");

    edit(&llvm, "MCTargetDesc/RISCVAsmBackend.cpp", "_split_target: {", "<< 16", "<< 15");
    edit(&llvm, "Test.td", "test.narrow", "seal5_uimm9", "simm12");
    edit(&llvm, "XHand/XHand.td", "HAND_LD", "imm{13-2}", "imm{11-0}");
    edit(
        &llvm,
        "XHand/XHand.td",
        "HAND_C",
        "bits<3> rd;",
        "bits<3> rd; let DecoderNamespace = \"Unhooked\";",
    );
    remove(
        &llvm,
        disassembler,
        "TRY_TO_DECODE_FEATURE(RISCV::FeatureVendorXHand, DecoderTableXHand16",
        ";",
    );
    // Its decoder aborts, which must not spare the instructions after it.
    edit(
        &llvm,
        "XHand/XHand.td",
        "HAND_OP",
        "Sched<[]>;",
        "Sched<[]> { let DecoderMethod = !if(n, \"\", \"decodeAbort\"); }",
    );
    edit(
        &llvm,
        disassembler,
        "#include \"RISCVGenDisassemblerTables",
        "#include",
        "#define decodeAbort(...) (abort(), S)\n#include",
    );
    // These are right: a special case of `HAND_OP1`, and one mnemonic for two register classes.
    let valid = r#"let rs2 = 0 in
        def HAND_MV : RVInstR<1, 0, OPC_CUSTOM_1, (outs GPR:$rd), (ins GPR:$rs1), "hand.mv", "$rd, $rs1">;
        let rs1 = 0, rs2 = 0 in {
        def HAND_NARROW : RVInstR<2, 0, OPC_CUSTOM_1, (outs GPRNoX0:$rd), (ins), "hand.r", "$rd">;
        def HAND_WIDE : RVInstR<3, 0, OPC_CUSTOM_1, (outs GPR:$rd), (ins), "hand.r", "$rd">;
        }
        def HAND_LD"#;
    edit(&llvm, "XHand/XHand.td", "def HAND_LD", "def HAND_LD", valid);
    edit(&llvm, "RISCVInstrInfoXKinds.td", "def XKINDS_SD_SPLIT", "0b100", "0b111");
    let generated = "RISCVInstrInfoXKinds.td";
    edit(&llvm, generated, "@earlyclobber", "@earlyclobber $rd", "");
    edit(&llvm, generated, "Defs = [X18", ", X21", "");
    edit(&llvm, generated, "Uses = [X17]", "Uses = [X17], ", "");
    edit(
        &llvm,
        generated,
        "hasSideEffects = 1, mayLoad = 0, mayStore = 1",
        "Store = 1",
        "Store = 0",
    );
    edit(&llvm, generated, "isBranch = 1", "isTerminator", "isBarrier = 1, isTerminator");

    let report = verify(&llvm, 17, &["--json"]).exits(1).json();
    let failure = |name: &str| {
        list(&report, "failures").find(|it| it["type"] == name).expect(name).to_string()
    };
    assert!(failure("HAND_OP0").contains("aborts"));
    let result = |name: &str| list(&report, "instructions").find(|it| it["name"] == name).unwrap();
    // 94 lines, in both directions and on both XLENs.
    assert_eq!(result("HAND_OP1")["checks"], 376);
    for name in ["HAND_OP1", "HAND_MV", "HAND_NARROW", "HAND_WIDE"] {
        assert_eq!(result(name)["failed"], 0, "{name}");
    }
    assert!(failure("HAND_LD").contains("loses a bit"));
    assert!(failure("HAND_C").contains("RISCVDisassembler.cpp never tries its decoder table"));
    for (name, breach) in [
        ("XKINDS_MIX", "gives for the same inputs"),
        ("XKINDS_APART", "it traps"),
        ("XKINDS_OR_WIPE", "it writes s5"),
        ("XKINDS_AND_NOTE", "bits of a7 that are no input"),
        ("XKINDS_SWAP", "it may write memory"),
        ("XKINDS_BEQ", "execution goes on after it"),
    ] {
        assert!(failure(name).contains(breach), "{}", failure(name));
    }
    assert!(failure("XKINDS_SD_SPLIT").contains("as its `encoding:` says"));
    assert!(list(&report, "tests").any(|it| it["path"] == "llvm/test/MC/RISCV/xkinds-valid.s" && !it["failure"].is_null()));
    fails(&report, "split_target", "assemble a label 8188 bytes away", "bits 0xfe078000");
    let misuse = list(&report, "failures").find(|failure| failure["type"] == "simm12").unwrap();
    assert!(misuse["happened"].as_str().unwrap().contains("in TEST_NARROW aborts the assembler"));
    let tools = Path::new(report["tools"].as_str().unwrap());
    assert_eq!(kinds::mc(&llvm, tools, "-show-encoding", "test.narrow %lo(a)").code, None);
    fails(&report, "uimm13", "assemble 8192", "aborts: Unknown match type");
    fails(&report, "uimm14", "assemble 16384", "accepted as 16384");
    fails(&report, "uimm15", "assemble 0", "rejected");
    fails(&report, "uimm17", "assemble 131072", "[1, 131071]");
    fails(&report, "uimm18", "read verifyInstruction", "there is none");
    fails(&report, "uimm4_plus1", "assemble 1", "bits 0x1");
    fails(&report, "uimm6gt3", "disassemble 0x3", "accepted as 3");
    let mut broken = failed_types(&report);
    assert_eq!(broken.len(), 10, "{broken:?}");

    let report = verify(&llvm, 17, &["--json", "--llc"]).exits(1).json();
    fails(&report, "uimm18", "verify 0", "aborts: Unexpected operand type");
    fails(&report, "uimm19", "verify -1", "accepted");
    fails(&report, "uimm21", "select 2097151", "the pattern does not match");
    broken.extend(["uimm19", "uimm21"]);
    assert_eq!(failed_types(&report), broken);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn flags_are_checked_against_the_coredsl_as_it_is_now_or_not_at_all() {
    let _turn = turn();
    let llvm = patched(17);
    llvm.edit("../XKinds.core_desc", "X[rd] = X[rs1] - X[rs2];", "X[rd] = MEM[X[rs1] - X[rs2]];");
    let ran = verify(&llvm, 17, &[]).exits(1).says("XKINDS_SUB on RV32");
    ran.says("mayLoad = 0").says("apply the extension again");

    fs::remove_file(llvm.dir.join("../XKinds.core_desc")).unwrap();
    let ran = verify(&llvm, 17, &[]).exits(0);
    ran.says("Flags not tested, since XKinds.core_desc is not at hand");
    let report = verify(&llvm, 17, &["--json"]).exits(0).json();
    let unchecked = unchecked_flags(&report);
    assert!(unchecked.contains(&"XKINDS_SUB") && !unchecked.contains(&"XDEMO_BBS"));
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn a_part_that_the_build_needs_is_named_when_it_is_missing() {
    let _turn = turn();
    let llvm = patched(17);
    remove(&llvm, DEFS, "def uimm13 ", "\n}\n");
    verify(&llvm, 17, &[]).exits(1).says("does not define the operand `uimm13`");

    llvm.git("checkout .");
    remove(&llvm, PARSER, "bool isSeal5UImm13(", "\n  }\n");
    let ran = verify(&llvm, 17, &[]).exits(1).says("'isSeal5UImm13'");
    ran.says("`uimm13`, from the patch uimm13, has no predicate");

    llvm.git("checkout .");
    remove(&llvm, "MCTargetDesc/RISCVBaseInfo.h", "SEAL5_OPERAND_UIMM13,", "\n");
    let ran = verify(&llvm, 17, &[]).exits(1).says("'SEAL5_OPERAND_UIMM13'");
    ran.says("`uimm13`, from the patch uimm13, has no enumerator");
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn a_compiler_error_names_the_patch_that_added_its_line() {
    let _turn = turn();
    let file = format!("{BACKEND}/MCTargetDesc/RISCVMatInt.cpp");
    let typo = format!(
        "[[patch]]\nname = 'typo'\ninsert = [{{ path = '{file}', at = 'end', text = 'int a = b;' \
         }}]"
    );
    let llvm = patched_with(17, &typo);
    let place = format!("{file}:{}", llvm.read(&file).lines().count());
    let ran = verify(&llvm, 17, &[]).exits(1).says(&place);
    ran.says("RISCVMatInt.cpp does not compile").says("the patch typo added this line");
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_mistake_below_the_series_fails_even_in_a_record_that_no_assembler_uses() {
    let _turn = turn();
    let (llvm, file) = (checkout(17), format!("{BACKEND}/RISCVInstrInfoVPseudos.td"));
    llvm.write(&file, llvm.read(&file) + "defm PseudoVMINE : VPseudoTypo;\n");
    llvm.git("commit -qam mine");
    llvm.ok("apply uimm13");
    verify(&llvm, 17, &[]).exits(1).says("VPseudoTypo");
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn upstreams_uimm16_fails_on_unpatched_19() {
    let _turn = turn();
    let report = verify(&checkout(19), 19, &["--json", "uimm16", "uimm5"]).exits(1).json();
    fails(&report, "uimm16", "assemble 65536", "aborts: Unknown match type");
    fails(&report, "uimm16", "read verifyInstruction", "there is none");
    assert_eq!(failed_types(&report), ["uimm16"].into());
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_the_types_that_seal5_generates_fail() {
    const GENERATE: &str = "\
import json, sys
from types import SimpleNamespace as Fields
from seal5.backends.riscv_field_types.writer import gen_riscv_field_types_str
llvm = Fields(state=Fields(version=Fields(major=19)))
print(json.dumps(gen_riscv_field_types_str(sys.argv[1:], llvm)))";
    let _turn = turn();
    let (llvm, types) = (checkout(19), ["simm3", "simm7", "uimm12", "uimm13"]);
    llvm.write("../markers.toml", "[[patch]]\nbuiltin = 'seal5-markers'\n");
    llvm.ok("apply -m ../markers.toml");
    let mut python = llvm.beside("seal5").command(cache().join("seal5-venv/bin/python"));
    let texts =
        Ran::from(python.args(["-c", GENERATE]).args(types).output().unwrap()).exits(0).json();
    let sites = [
        ("RISCVInstrInfo.td", "field_types"),
        (PARSER, "riscv_operands"),
        ("MCTargetDesc/RISCVBaseInfo.h", "riscv_operands"),
    ];
    for (at, (file, key)) in sites.into_iter().enumerate() {
        let text = format!("\n{}\n", texts[at].as_str().unwrap());
        edit(&llvm, file, &format!("{key} - INSERTION_START"), "\n", &text);
    }

    let report = verify(&llvm, 19, &[&["--json"], &types[..]].concat()).exits(1).json();
    for (ty, outsider) in types.into_iter().zip([4, 64, 4096, 8192]) {
        fails(&report, ty, &format!("assemble {outsider}"), "aborts: Unknown match type");
        fails(&report, ty, "read verifyInstruction", "there is none");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn a_wrong_prefix_or_an_absent_type_is_refused_before_any_build() {
    let llvm = checkout(19);
    let own_cache = llvm.beside("cache").dir;
    let refused = |libraries, ty| {
        let mut command = llvm.tool(&["verify", ty, "--llvm-prefix"]);
        command.arg(prefix(libraries)).env("SEAL5_PATCH_CACHE", &own_cache);
        Ran::from(command.output().unwrap()).exits(1)
    };
    refused(18, "uimm5").says("needs a prebuilt LLVM 19").says("is LLVM 18.").says("llvm-19-dev");
    refused(19, "uimm13").says("`seal5-patch apply uimm13` adds it");
    assert_eq!(fs::read_dir(own_cache).unwrap().count(), 0);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_nine_in_ten_of_upstreams_vendor_instructions_are_tested_as_a_forks() {
    let (_turn, llvm) = (turn(), checkout(22));
    let release = llvm.git("rev-parse HEAD");
    for path in llvm.git(&format!("ls-files {BACKEND}/RISCVInstrInfoX*.td")).lines() {
        llvm.write(path, "");
    }
    llvm.commit("No vendors");
    llvm.ok("apply uimm5");
    llvm.git(&format!("checkout {release} -- {BACKEND}"));
    llvm.commit("Vendors");
    let report = verify(&llvm, 22, &["--json"]).exits(1).json();

    // TableGen says which there are.
    let mut tblgen = llvm.command(prefix(22).join("bin/llvm-tblgen"));
    tblgen.args(["-print-records", "-I", BACKEND, "-I", "llvm/include"]);
    let records = Ran::from(tblgen.arg(format!("{BACKEND}/RISCV.td")).output().unwrap()).stdout;
    let is_vendors = |record: &&str| {
        let predicates = record.lines().find(|line| line.contains(" Predicates = "));
        predicates.is_some_and(|it| it.contains("HasVendor"))
            && ["isPseudo = 0", "isCodeGenOnly = 0"].iter().all(|field| record.contains(field))
    };
    let all = records.split("\ndef ").filter(is_vendors).map(|it| it.split(' ').next().unwrap());
    let (all, mut untested) = (Vec::from_iter(all), Vec::new());
    for name in &all {
        let outcome = list(&report, "instructions").find(|it| it["name"] == *name).expect(name);
        if outcome["result"] == "not-tested" {
            untested.push(format!("{name}: {}", outcome["reason"].as_str().unwrap()));
        }
    }
    println!("of {}, these were not tested: {untested:#?}", all.len());
    assert!(all.len() > 500 && 10 * untested.len() <= all.len());
    // Some of upstream's really abort the assembler. Any other failure would be a false alarm.
    for failure in list(&report, "failures") {
        assert!(failure["happened"].as_str().unwrap().contains("aborts"), "{failure}");
    }
}
