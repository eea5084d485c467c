//! What a user asks of patterns, builtins and the header. `tests/real` shows that they are right.

use serde_json::Value;

use crate::{
    fixture::{APPLY, MANIFEST, Sandbox, llvm},
    harness::Ran,
};

const SOURCE: &str = "../series/XAcme.core_desc";
const GENERATED: &str = "llvm/lib/Target/RISCV/RISCVInstrInfoXAcme.td";
const TABLE: &str = "[[extension]]\nname = 'XAcme'\nfrom = 'XAcme.core_desc'\nprefix = 'ac.'\n";
const COREDSL: &str = "InstructionSet XAcme { instructions {
MAC { encoding: 7'd0 :: rs2[4:0] :: rs1[4:0] :: 3'd0 :: rd[4:0] :: 7'b0001011;
      behavior: X[rd] += X[rs1] * X[rs2]; }
SCALE { encoding: 7'd0 :: n[4:0] :: rs1[4:0] :: 3'd1 :: rd[4:0] :: 7'b0001011;
        behavior: X[rd] = X[rs1] * n + 1; }
JUMP { encoding: 12'd0 :: rs1[4:0] :: 3'd2 :: 5'd0 :: 7'b0001011; behavior: PC = X[rs1]; }
} }";

fn with_keys(keys: &str) -> Sandbox {
    let llvm = llvm();
    llvm.write(SOURCE, COREDSL);
    llvm.write(MANIFEST, format!("{TABLE}{keys}\n"));
    llvm
}

/// For each instruction, its pattern on RV32 or the reason why it has none.
fn patterns(ran: &Ran) -> Vec<String> {
    let json = ran.json();
    let on_rv32 = |it: &Value| {
        let first = &it["patterns"][0];
        first["pattern"].as_str().or(first["reason"].as_str()).unwrap().to_owned()
    };
    json["extensions"][0]["instructions"].as_array().unwrap().iter().map(on_rv32).collect()
}

fn builtins(llvm: &Sandbox) -> Vec<String> {
    let header = llvm.ok(&format!("header -m {MANIFEST}")).stdout;
    let names = header
        .lines()
        .filter_map(|line| line.strip_prefix("#if __seal5_has_builtin(__builtin_riscv_xacme_"));
    names.map(|name| name.trim_end_matches(')').to_owned()).collect()
}

#[test]
fn each_instruction_has_a_pattern_or_a_reason() {
    let llvm = with_keys("");
    llvm.ok(APPLY).says("XAcme has a pattern for 2 of 3 instructions");
    assert_eq!(
        patterns(&llvm.ok(&format!("--json {APPLY}"))),
        ["(add (mul $rs1 $rs2) $rd)", "(add (mul $rs1 $n) 1)", "it jumps, or takes a label"]
    );

    llvm.write(SOURCE, COREDSL.replace("MAC {", "MAC [[skip_pattern_gen]] {"));
    llvm.write(MANIFEST, format!("{TABLE}patterns = ['MAC']"));
    assert_eq!(
        patterns(&llvm.ok(&format!("--json {APPLY}")))[..2],
        ["it is marked `[[skip_pattern_gen]]`", "`patterns` leaves it out"]
    );
    assert!(!llvm.read(GENERATED).contains("Pat<"));
}

#[test]
fn patterns_come_back_on_another_llvm_without_the_coredsl() {
    let llvm = with_keys("");
    llvm.ok(APPLY);
    std::fs::remove_dir_all(llvm.dir.join("../series")).unwrap();
    llvm.ok("rebase new");
    assert!(llvm.read(GENERATED).contains("(XACME_MAC GPR:$rd, GPR:$rs1, GPR:$rs2)"));
}

#[test]
fn a_new_clone_keeps_the_choice_of_patterns() {
    let llvm = with_keys("patterns = ['SCALE']");
    llvm.ok(APPLY);
    let clone = llvm.beside("clone");
    clone.git("clone -q ../llvm .");
    clone.ok(&format!("apply --extension {SOURCE}")).says("Nothing to do");
}

#[test]
fn wrong_choices_are_named() {
    for (keys, cause) in [
        ("patterns = ['MAK']", "there is no instruction named `MAK`, which `patterns` lists"),
        ("patterns = 'MAC'", ":5: `patterns` must be true, false or a list of names"),
        ("builtins = { MAC = 1 }", ":5: `MAC` must be a string"),
        ("builtins = ['JUMP']", "`JUMP` cannot have a builtin, since it jumps"),
        ("builtins = { MAC = 'a b' }", "\"a b\" is not up to 64 letters"),
        ("builtins = { MAC = 'f', SCALE = 'f' }", "`MAC` has the name `f` too"),
        ("builtins = { SCALE = 'mac' }", "`mac` is the name that another instruction has in C"),
        ("builtins = 'none.yml'", "none.yml"),
    ] {
        with_keys(keys).run(APPLY).exits(2).says(cause);
    }
}

#[test]
fn builtins_take_their_names_from_seal5() {
    let llvm = with_keys("builtins = 'intrinsics.yml'");
    let settings = |arguments: [&str; 3]| {
        let [a, b, c] = arguments.map(|name| format!("{{arg_name: {name}, arg_type: i32}}"));
        let text = format!(
            "intrinsics:\n  intrinsics:\n  - {{instr_name: mac, intrinsic_name: acc, args: [{a}, {b}, {c}]}}\n  \
             - {{instr_name: ac.scale, intrinsic_name: times, set_name: XAcme}}\n  \
             - {{instr_name: SCALE, intrinsic_name: other, set_name: XOther}}\n"
        );
        llvm.write("../series/intrinsics.yml", text);
    };
    settings(["rd", "rs1", "rs2"]);
    assert_eq!(builtins(&llvm), ["acc", "times"]);
    settings(["rs1", "rs2", "rd"]);
    llvm.run(APPLY).exits(2).says(
        "intrinsics.yml:3: `acc` has the arguments (rs1, rs2, rd), but its builtin would take \
         (rd, rs1, rs2)",
    );
}

#[test]
fn row_58_a_pattern_with_a_wrong_type_or_a_lost_def_is_named() {
    let llvm = with_keys("tablegen = ['Own.td']");
    let own = |ty: &str, def: &str| {
        let text =
            format!("// Mine.\ndef : Pat<(mul GPR:$a, {ty}:$n), ({def} GPR:$a, {ty}:$n)>;\n");
        llvm.write("../series/Own.td", text);
        llvm.ok(APPLY)
    };
    own("uimm5", "XACME_SCALE").without_warnings();
    own("simm5", "XACME_SCALE").warns(
        "Own.td:2: this pattern gives `simm5` to an operand of XACME_SCALE that is a `uimm5`",
    );
    own("uimm5", "XACME_SCALED")
        .warns("Own.td:2: `XACME_SCALED` is not defined")
        .warns("`XACME_SCALE`");
}

#[test]
fn a_header_needs_no_llvm_and_refuses_a_constant_out_of_range() {
    let outside = with_keys("").beside("outside");
    let header = outside.ok(&format!("header {SOURCE}")).stdout;
    assert!(header.contains("has no function, since it jumps"), "{header}");
    let compile = |argument: &str| {
        outside.write(
            "a.c",
            format!("{header}long f(long a) {{ return __riscv_xacme_scale(a, {argument}); }}"),
        );
        Ran::from(
            outside.command("cc").args(["-D__riscv", "-fsyntax-only", "a.c"]).output().unwrap(),
        )
    };
    compile("31").exits(0);
    for wrong in ["32", "-1", "0x100000001"] {
        compile(wrong).exits(1).says("n must be a constant in [0, 31]");
    }
    compile("a").exits(1);
}
