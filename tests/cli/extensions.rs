//! Extensions as entries of a series. `tests/real` shows that their code is right.

use crate::fixture::{APPLY, INSTR_INFO, MANIFEST, Sandbox, llvm};

const GENERATED: &str = "llvm/lib/Target/RISCV/RISCVInstrInfoXAcme.td";
const OWN: &str = "llvm/lib/Target/RISCV/XAcme/Own.td";
const DISASSEMBLER: &str = "llvm/lib/Target/RISCV/Disassembler/RISCVDisassembler.cpp";
const SOURCE: &str = "../series/XAcme.core_desc";
const TABLE: &str =
    "[[extension]]\nname = 'XAcme'\nfrom = 'XAcme.core_desc'\ntablegen = ['Own.td']\n";

fn instruction(name: &str, funct3: u8, high: &str, value: &str) -> String {
    format!(
        "{name} {{ encoding: {high} :: rs1[4:0] :: 3'd{funct3} :: rd[4:0] :: 7'b0001011;\n\
         behavior: X[rd] = X[rs1] + {value}; }}\n"
    )
}

fn coredsl(instructions: &[String]) -> String {
    format!("InstructionSet XAcme {{ instructions {{\n{}}} }}\n", instructions.concat())
}

fn with_files(llvm: Sandbox) -> Sandbox {
    let all = [
        instruction("AC_A", 0, "2'b0 :: n[9:0]", "n"),
        instruction("AC_B", 1, "n[11:0]", "(signed)n"),
        instruction("AC_C", 2, "7'b0 :: n[4:0]", "n"),
    ];
    llvm.write(SOURCE, coredsl(&all));
    llvm.write("../series/Own.td", "// Patterns.\n");
    llvm.write(MANIFEST, TABLE);
    llvm
}

#[test]
fn an_extension_takes_only_types_that_mean_exactly_its_encoding_on_each_base() {
    let llvm = with_files(llvm());
    llvm.ok(&format!("apply --extension {SOURCE}")).without_warnings();
    // The tree's `simm12` takes symbols.
    assert_eq!(llvm.patches(), ["uimm10", "seal5_simm12", "xacme"]);
    assert!(llvm.read(DISASSEMBLER).contains("TRY_TO_DECODE_FEATURE(RISCV::FeatureVendorXAcme"));
    insta::assert_snapshot!(llvm.git("show --format=%s HEAD -- llvm"));
    llvm.run("revert uimm10").exits(1).says("the patch xacme uses `uimm10`");

    let (head, text) = (llvm.head(), llvm.read(GENERATED));
    std::fs::remove_dir_all(llvm.dir.join("../series")).unwrap();
    llvm.ok("rebase new").without_warnings();
    assert_eq!(llvm.patches(), ["seal5_simm12", "xacme"]);
    assert_eq!(llvm.read(GENERATED), text);
    assert!(llvm.read(DISASSEMBLER).contains("{DecoderTableXAcme32, {RISCV::FeatureVendorXAcme}"));
    llvm.ok("rebase old");
    assert_eq!(llvm.head(), head);
    llvm.ok("revert xacme");
    assert_eq!(llvm.head(), llvm.id("old"));
}

#[test]
fn xlen_keeps_an_extension_to_one_xlen() {
    let llvm = with_files(llvm());
    llvm.write(MANIFEST, format!("{TABLE}xlen = 128\n"));
    llvm.run(APPLY).exits(2).says(":5: `xlen` is out of range").says("use 32 or 64");
    llvm.write(MANIFEST, format!("{TABLE}xlen = 32\n"));
    llvm.ok(APPLY);
    assert!(llvm.read(GENERATED).contains("Predicates = [HasVendorXAcme, IsRV32]"));
}

#[test]
fn a_file_as_users_save_it_gives_the_same_commit() {
    let llvm = with_files(llvm());
    llvm.ok(APPLY);
    let head = llvm.head();
    llvm.ok("revert base");
    for file in [SOURCE, "../series/Own.td", MANIFEST] {
        llvm.write(file, format!("\u{feff}{}", llvm.read(file).replace('\n', "\r\n")));
    }
    llvm.ok(APPLY);
    assert_eq!(llvm.head(), head);
}

#[test]
fn every_fault_comes_in_one_run_and_nothing_is_written() {
    let llvm = llvm();
    llvm.release("old", "with-add", || {
        let add = "multiclass M<string m> { def _W : RVInst<(outs GPR:$a), (ins GPR:$b, uimm5:$c), m # \".w $a, $b, $c\">; }\n\
                   defm ADD : M<\"add\">;\n";
        llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + add);
    });
    llvm.git("reset -q --hard with-add");
    let all = [
        instruction("A", 0, "n[11:0]", "n"),
        instruction("B", 0, "n[11:0]", "n"),
        instruction("SHORT", 1, "n[9:0]", "n"),
        instruction("HIDDEN", 2, "n[11:0]", "n")
            .replace("behavior", "assembly: \"{rd}, {rs1}\"; behavior"),
        instruction("ADD_W", 3, "n[11:0]", "n"),
        "LONG { encoding: 41'b0 :: 7'b0011111; }\n".into(),
    ];
    llvm.write("../series/Acme2.core_desc", coredsl(&all));
    llvm.write(MANIFEST, "[[extension]]\nname = 'Acme2'\nfrom = 'Acme2.core_desc'\n");
    let before = llvm.snapshot();
    for command in ["apply --extension ../series/Acme2.core_desc", APPLY] {
        llvm.run(command)
            .exits(2)
            .says("Acme2.core_desc:4: `B` overlaps the encoding of `A`")
            .says("Acme2.core_desc:6: `SHORT` has an encoding of 30 bits")
            .says("Acme2.core_desc:8: `HIDDEN` has the field `n`")
            .says(
                "Acme2.core_desc:10: `ADD_W` has the same mnemonic and the same kinds of operands \
                 as the instruction `add.w`",
            )
            .says("Acme2.core_desc:12: `LONG` is 48 bits long");
    }
    llvm.run(APPLY).says("`Acme2` is not a valid ISA extension name");
    assert_eq!(llvm.snapshot(), before);

    llvm.edit(
        MANIFEST,
        "'Acme2'",
        "'XAcme'\nprefix = 'ac.'\nskip = ['B', 'SHORT', 'HIDDEN', 'LONG']",
    );
    llvm.ok(APPLY);
}

#[test]
fn a_rebase_stops_where_upstream_has_gained_the_extension() {
    let llvm = with_files(llvm());
    let features = "llvm/lib/Target/RISCV/RISCVFeatures.td";
    llvm.release("new", "newer", || {
        llvm.write(features, "def FeatureVendorXacme : RISCVExtension<1, 0, \"\">;\n")
    });
    llvm.ok(APPLY);
    let before = llvm.snapshot();
    llvm.run("rebase newer").exits(1).says("already has the extension `xacme`");
    assert_eq!(llvm.snapshot(), before);
}

#[test]
fn hand_written_instructions_get_a_hook_for_each_table() {
    let llvm = llvm();
    let def = |name: &str, size: u8| {
        format!(
            "let Size = {size}, DecoderNamespace = \"XHand\" in def {name} : RVInst<(outs), (ins \
             simm7:$i), \"{name}\">;\n"
        )
    };
    llvm.write("../XHand.td", format!("// A line end of old.\r{}{}", def("A", 2), def("B", 4)));
    llvm.ok("apply --extension ../XHand.td");
    assert_eq!(llvm.patches(), ["simm7", "xhand"]);
    let text = llvm.read(DISASSEMBLER);
    let at = |word: &str| text.find(word).unwrap();
    assert!(
        at("DecoderTableXHand32") < at("DecoderTable32")
            && at("DecoderTable32") < at("DecoderTableXHand16")
    );
}

#[test]
fn edits_to_the_commit_go_to_the_users_file_or_become_a_patch() {
    let llvm = with_files(llvm());
    llvm.ok(APPLY);
    llvm.edit(OWN, "Patterns", "My patterns");
    llvm.edit(GENERATED, "// Instructions\n", "// My instructions\n");
    llvm.git("commit -qa --amend --no-edit");
    let tree = llvm.id("HEAD^{tree}");
    llvm.ok("refresh")
        .warns("xacme is generated, so your changes to it were moved to a new patch, xacme-edits");
    assert_eq!(llvm.read("../series/Own.td"), "// My patterns.\n");
    assert_eq!(llvm.id("HEAD^{tree}"), tree);
    let head = llvm.head();
    llvm.ok(APPLY);
    assert_eq!(llvm.head(), head);

    llvm.edit(SOURCE, "AC_A", "AC_Z");
    llvm.ok(APPLY);
    llvm.ok("rebase new");
    assert!(
        llvm.read(GENERATED).contains("// My instructions")
            && llvm.read(GENERATED).contains("ac.z")
    );
}

#[test]
fn an_instruction_that_is_amended_into_the_users_file_gets_its_hook() {
    let llvm = with_files(llvm());
    llvm.write(MANIFEST, format!("{TABLE}{}", llvm.note_patch("a", &[1])));
    llvm.ok(APPLY);
    let def =
        "let Size = 4, DecoderNamespace = \"XOwn\" in def A : RVInst<(outs), (ins), \"a\">;\n";
    llvm.write(OWN, def);
    llvm.git("commit -qa --fixup HEAD~1");
    llvm.git("-c sequence.editor=true rebase -qi --autosquash HEAD~3");
    llvm.ok("refresh").without_warnings();
    assert_eq!(llvm.patches()[2..], ["xacme", "a"]);
    assert!(llvm.read(DISASSEMBLER).contains("DecoderTableXOwn32"));
    let head = llvm.head();
    llvm.ok(APPLY);
    assert_eq!(llvm.head(), head);
}

#[test]
fn an_extension_that_is_squashed_into_a_type_stays_generated() {
    let llvm = with_files(llvm());
    llvm.ok(APPLY);
    let head = llvm.head();
    llvm.git("reset -q --soft HEAD~1");
    llvm.git("commit -q --amend --no-edit");
    llvm.ok("refresh").without_warnings();
    assert_eq!((llvm.head(), llvm.read(MANIFEST)), (head, TABLE.into()));
}

#[test]
fn refresh_removes_the_table_of_a_dropped_extension_and_names_an_unlisted_one() {
    let llvm = with_files(llvm());
    llvm.write(MANIFEST, format!("{TABLE}{}", llvm.note_patch("a", &[1])));
    llvm.ok(APPLY);
    llvm.git("rebase -q --onto HEAD~2 HEAD~1");
    llvm.ok("refresh");
    assert!(!llvm.read(MANIFEST).contains("extension") && llvm.read(MANIFEST).contains("a.patch"));

    llvm.ok(&format!("apply --extension {SOURCE}"));
    assert_eq!(llvm.patches()[2..], ["xacme", "a"]);
    llvm.ok("refresh").warns("the manifest does not list the extension XAcme");
}

#[test]
fn a_colleague_rebases_an_extension_with_or_without_its_recipe() {
    let llvm = with_files(llvm());
    llvm.ok(APPLY);
    let (clone, bare) = (llvm.beside("clone"), llvm.beside("bare"));
    clone.git("clone -q ../llvm .");
    bare.git("clone -q --no-tags ../llvm .");
    llvm.ok("rebase new");
    clone.ok("rebase new");
    assert_eq!(clone.head(), llvm.head());
    bare.ok("revert xacme");
    assert!(!bare.dir.join(GENERATED).exists());
}

#[test]
fn a_file_that_only_combines_sets_does_not_pass_for_one_that_needs_nothing() {
    let llvm = with_files(llvm());
    llvm.write(
        "../series/XAll.core_desc",
        "import \"XAcme.core_desc\"\nInstructionSet XAll combines XAcme;",
    );
    for command in ["apply --from", "collect --check"] {
        let ran = llvm.run(&format!("{command} ../series/XAll.core_desc")).exits(2);
        ran.says("it only combines `XAcme`").says("pass ../series/XAcme.core_desc");
    }
    llvm.ok(&format!("apply --from ../series/XAll.core_desc --from {SOURCE}"));
    llvm.ok("apply --extension ../series/XAll.core_desc");
    assert!(llvm.read("llvm/lib/Target/RISCV/RISCVInstrInfoXAll.td").contains("def XALL_AC_B"));
}
