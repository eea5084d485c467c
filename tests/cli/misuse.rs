//! What `apply` says about the way in which a series' TableGen uses a type.

use crate::{fixture::*, harness::Ran};

fn apply(llvm: &Sandbox, manifest: &str, tablegen: &str) -> Ran {
    llvm.write("../series/XAcme.td", format!("// Acme.\n{tablegen}\n"));
    llvm.manifest(&[manifest]);
    llvm.run(APPLY)
}

#[track_caller]
fn is_right(llvm: &Sandbox, tablegen: &str) {
    apply(llvm, XACME, tablegen).exits(0).without_warnings();
}

#[track_caller]
fn is_wrong(llvm: &Sandbox, tablegen: &str, cause: &str) -> Ran {
    apply(llvm, XACME, tablegen).exits(0).warns("XAcme.td:2").warns(cause)
}

/// The `[[operand]]` table that a hint spells out.
fn hinted_table(ran: &Ran, name: &str) -> String {
    let keys = ran.stderr.split_once("table: ").unwrap().1.lines().next().unwrap();
    format!("[[operand]]\nname = '{name}'\n{}\n", keys.replace(", ", "\n"))
}

#[test]
fn a_branch_target_is_right_in_a_branch_format_and_its_hint_keeps_the_encoding() {
    let llvm = llvm_with_fixups();
    let branch = |ty, format| format!("def B : RVInstB<(ins {ty}:$imm), InstFormat{format}>;");
    is_right(&llvm, &branch("simm13_lsb0", "B"));
    apply(&llvm, &format!("operands = ['simm13_lsb0']{XACME}"), &branch("simm13_lsb0", "B"))
        .without_warnings();
    is_wrong(&llvm, &branch("seal5_simm13_lsb0", "B"), "B does not store bit 12 of `imm`")
        .warns("`bits<13> value; let imm = value{12-1};`");

    let adapted = "def B : RVInstB<(ins seal5_simm13_lsb0:$value), InstFormatB> {
                     bits<13> value; let imm = value{12-1}; }";
    is_right(&llvm, adapted);

    let ran = is_wrong(&llvm, &branch("simm13_lsb0", "Other"), "accepts a label, but using one in");
    let table = hinted_table(&ran, "target");
    assert!(table.contains(r#"label = "31,7,30:25,11:8""#) && table.contains("shifted"), "{table}");
    apply(&llvm, &(table.clone() + XACME), &branch("target", "Other")).exits(0).without_warnings();
    let elsewhere = "def B : RVInstI<(ins target:$imm), InstFormatOther>;";
    apply(&llvm, &(table + XACME), elsewhere)
        .warns("stores `imm` in bits 31:20, but the fixup for a label writes");
}

#[test]
fn a_type_that_is_named_and_not_yet_used_says_how_its_prefixed_twin_differs() {
    let ran = llvm().ok("apply simm13_lsb0").warns(r#"step = 2, encoding = "shifted""#);
    ran.warns("must encode bits 12-1 of the operand instead of bits 11-0");
}

#[test]
fn a_compress_pattern_needs_an_mc_operand_predicate() {
    let llvm = llvm_with_fixups();
    let pattern = |ty| {
        format!("def A : RVInstI<(ins {ty}:$imm), InstFormatI>; def : CompressPat<(A 1), (A 1)>;")
    };
    is_wrong(&llvm, &pattern("uimm5"), "has no `MCOperandPredicate`").warns("`seal5_uimm5`");
    is_right(&llvm, &pattern("seal5_uimm5"));
}

#[test]
fn a_low_part_needs_a_format_that_has_its_fixup() {
    let llvm = llvm_with_fixups();
    let def =
        |class, format| format!("def A : RVInst{class}<(ins simm12:$imm), InstFormat{format}>;");
    is_right(&llvm, &def("I", "I"));
    is_right(&llvm, &format!("let isPseudo = 1 in {}", def("I", "Other")));
    is_wrong(&llvm, &def("B", "I"), "but the fixup for `%lo(symbol)` writes bits 31:20");
    is_wrong(&llvm, &def("I", "Other"), "in A aborts the assembler").warns("`seal5_simm12`");
}

#[test]
fn a_type_that_is_no_leaf_matters_only_in_a_pattern() {
    let llvm = llvm_with_fixups();
    is_right(
        &llvm,
        "def A : RVInstI<(ins uimm7:$imm), InstFormatI>; def : Pat<(add uimm5:$a), (A uimm7:$a)>;",
    );
    let in_multiclass =
        "multiclass M<Operand ty> { def : Pat<(add (XLenVT ty:$a)), (A $a)>; } defm : M<uimm7>;";
    is_wrong(&llvm, in_multiclass, "`uimm7` is not an ImmLeaf in this LLVM");
    is_wrong(&llvm, "def F : PatFrag<(ops node:$a), (and node:$a, uimm7)>;", "not an ImmLeaf");
    is_wrong(&llvm, "def A : Instruction { let Pattern = [(xor uimm7:$a)]; }", "not an ImmLeaf");
}

#[test]
fn a_field_must_hold_the_range_of_each_xlen_that_the_instruction_serves() {
    let llvm = llvm_with_fixups();
    let def = |predicates| {
        format!(
            "def A : RVInst<(outs), (ins seal5_uimmlog2xlen:$s), \"a\"> {{ bits<5> s; bits<5> rd;
               let Inst{{24-20}} = s; let Inst{{11-7}} = !if(1, rd, 0); let Predicates = [{predicates}]; }}
             "
        )
    };
    llvm.edit(INSTR_INFO, "def BareSymbol ", "def IsRV32 : Predicate;\ndef BareSymbol ");
    llvm.commit("Add a predicate");
    is_right(&llvm, &def("IsRV32"));
    is_wrong(&llvm, &def(""), "A does not store bit 5 of `s`");
}

#[test]
fn a_use_before_the_def_says_what_to_move_also_after_a_rebase() {
    let llvm = llvm_with_fixups();
    let (early, def) =
        (XACME.replace("at = \"end\"", "at = \"before include RISCVInstrInfoC.td\""), |ty| {
            format!("def A : RVInstI<(ins {ty}:$imm), InstFormatI>;")
        });
    is_right(&llvm, &def("uimm7_lsb00"));
    apply(&llvm, &early, &def("uimm7_lsb00"))
        .warns("XAcme.td:2")
        .warns("below the `include` of RISCVInstrInfoC.td");

    let late = "llvm/lib/Target/RISCV/RISCVInstrInfoC.td";
    llvm.release("new-2", "later", || {
        llvm.write(late, llvm.read(late) + "defvar uimm9 = uimm10;\n")
    });
    apply(&llvm, &early, &def("uimm9")).without_warnings();
    llvm.run("rebase later --accept uimm9").warns("`uimm9` is used before RISCVInstrInfoC.td");
}

#[test]
fn a_name_that_looks_like_a_type_and_cannot_be_made_is_named_with_its_place() {
    let llvm = llvm_with_fixups();
    let def = "def A : RVInstI<(ins uimm5_odd:$imm), InstFormatI>;";
    is_wrong(&llvm, def, "`uimm5_odd` is not an immediate type");
    llvm.run("collect --check ../series/XAcme.td")
        .exits(1)
        .says("XAcme.td:2")
        .says("cannot be generated");
    llvm.ok("revert base");
    llvm.ok("apply uimm9 --from ../series/XAcme.td").warns("XAcme.td:2").warns("`uimm5_odd`");

    let table = "from = ['XAcme.td']\n[[operand]]\nname = 'uimm5_odd'\nmin = 1\nmax = 31\n";
    apply(&llvm, &format!("{table}{XACME}"), def).exits(0).without_warnings();
}

#[test]
fn a_table_and_a_patch_must_agree_on_a_name() {
    let llvm = llvm_with_fixups();
    let manifest = |max| format!("[[operand]]\nname = 'lane'\nmin = 0\nmax = {max}\n{XACME}");
    let def = "def lane : RISCVUImmLeafOp<5>;";
    apply(&llvm, &manifest(15), def).exits(1).says("XAcme.td:2").says("requested as [0, 15]");
    apply(&llvm, &manifest(31), def).exits(0).without_warnings();
}
