//! A new user's first commands: `show`, `apply` of a file that has any name, and `run`.

use crate::fixture::{INSTR_INFO, Sandbox, llvm};

const KINDS: &str = include_str!("../fixtures/XKinds.core_desc");

fn coredsl(mnemonics: &[&str], high: &str) -> String {
    let instruction = |(funct3, name): (usize, &&str)| {
        format!(
            "{name} {{ encoding: {high} :: rs1[4:0] :: 3'd{funct3} :: rd[4:0] :: 7'b0001011;
               behavior: X[rd] = X[rs1] * n + {funct3}; }}\n"
        )
    };
    let instructions: String = mnemonics.iter().enumerate().map(instruction).collect();
    format!("InstructionSet XMine {{ instructions {{\n{instructions}}} }}\n")
}

fn with_file(name: &str, mnemonics: &[&str]) -> Sandbox {
    let llvm = llvm();
    llvm.write(&format!("../{name}"), coredsl(mnemonics, "7'd0 :: n[4:0]"));
    llvm
}

#[test]
fn show_needs_no_llvm_and_fits_a_terminal() {
    let outside = llvm().beside("outside");
    outside.write("XKinds.core_desc", KINDS);
    let text = outside.ok("show XKinds.core_desc --set XKinds").says("Not checked").stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");

    outside.write("XDemo.core_desc", include_str!("../../patches/example/XDemo.core_desc"));
    insta::assert_snapshot!(
        outside.ok("show XDemo.core_desc").stdout
            + &outside.ok("show --markdown XDemo.core_desc bbs").stdout
    );
}

#[test]
fn show_and_header_take_the_series_without_its_files() {
    let llvm = with_file("XMine.core_desc", &["ONE", "TWO"]);
    llvm.run("show").exits(2).says("there are no instructions from CoreDSL here");
    llvm.ok("apply --extension ../XMine.core_desc --prefix my.");
    llvm.ok("show ../XMine.core_desc").says("my.one rd, rs1, n");
    std::fs::remove_file(llvm.dir.join("../XMine.core_desc")).unwrap();
    let shown = llvm.ok("--json show my.two").json();
    assert_eq!(shown["extensions"][0]["instructions"].as_array().unwrap().len(), 1);
    assert_eq!(shown["free"][0]["funct7"][1][0], 1);
    llvm.run("show my.too").exits(2).says("the closest name is `my.two`");
    llvm.ok("header").says("__riscv_xmine_two");
}

#[test]
fn row_65_a_file_of_any_name_applies_under_the_name_of_its_set() {
    let llvm = with_file("mac.core_desc", &["MAC"]);
    llvm.ok("apply --extension ../mac.core_desc --prefix my.")
        .warns("the extension is named XMine");
    assert_eq!(llvm.patches(), ["xmine"]);
    llvm.ok("apply --extension ../mac.core_desc").without_warnings().says("Nothing to do");
    llvm.run("apply --extension ../mac.core_desc --as XOther")
        .exits(1)
        .says("`seal5-patch revert xmine`");
    llvm.ok("revert xmine");
    llvm.ok("apply --extension ../mac.core_desc --as XOther").without_warnings();
    llvm.ok("apply --extension ../mac.core_desc").says("Nothing to do");
    assert_eq!(llvm.patches(), ["xother"]);
}

#[test]
fn one_error_gives_the_command_that_avoids_the_names_of_llvm() {
    let llvm = with_file("my file.core_desc", &["ONE", "TWO"]);
    let def = |name: &str| {
        format!(
            "def {name} : RVInst<(outs GPR:$a), (ins GPR:$b, uimm5:$c), \"{name} $a, $b, $c\">;\n"
        )
    };
    llvm.write(
        INSTR_INFO,
        llvm.read(INSTR_INFO) + &def("one") + &def("two") + "def FeatureVendorXMine;\n",
    );
    llvm.commit("Take the names");
    let refused = llvm.run("apply --extension '../my file.core_desc'").exits(1);
    assert_eq!(refused.stderr.matches("error:").count(), 1, "{}", refused.stderr);
    let command = refused.stderr.rsplit_once("seal5-patch ").unwrap().1.trim_end();
    assert_eq!(command, "apply --extension '../my file.core_desc' --as XMyMine --prefix mine.");
    llvm.ok(command);

    llvm.ok("revert base");
    llvm.write(&INSTR_INFO.replace(".td", "Xxor.td"), "");
    llvm.commit("Take the file");
    let refused =
        llvm.run("apply --as Xxor --prefix= --extension '../my file.core_desc' -- uimm9").exits(1);
    let command = refused.stderr.rsplit_once("seal5-patch ").unwrap().1.trim_end();
    assert_eq!(
        command,
        "apply --extension '../my file.core_desc' --as XMyxor --prefix xor. -- uimm9"
    );
    llvm.ok(command);
}

#[test]
fn a_name_that_is_made_from_a_set_is_valid() {
    let llvm = llvm();
    for (set, name) in [("X3d", "XExt3d"), ("_7", "XExt7Ext"), ("RV32P", "XRV32PExt")] {
        llvm.write(
            "../my-file.core_desc",
            coredsl(&["ONE"], "7'd0 :: n[4:0]").replace("XMine", set),
        );
        llvm.ok("header ../my-file.core_desc").warns(&format!("the extension is named {name},"));
    }
    llvm.ok("header ../my-file.core_desc --as XYours")
        .without_warnings()
        .says("__riscv_xyours_one");
}

#[test]
fn show_names_the_xlen_that_has_the_instructions_and_refuses_what_it_would_ignore() {
    let llvm = with_file("XMine.core_desc", &["ONE"]);
    llvm.write("../m.toml", "[[extension]]\nname = 'XMine'\nfrom = 'XMine.core_desc'\nxlen = 64\n");
    llvm.ok("show -m ../m.toml").says("-march=rv64i_xmine");
    llvm.run("show ../m.toml").exits(2).says("pass it with -m");
    llvm.run("show ../XMine.core_desc -m ../m.toml").exits(2).says("both files and a manifest");
    llvm.run("show -m ../m.toml one --set XMine").exits(2).says("--set needs a CoreDSL file");
    llvm.run("show nope").exits(2).says("`nope` is not a file");
}

#[test]
fn many_instructions_with_one_fault_are_counted() {
    let llvm = llvm();
    let one =
        |n| format!("I{n} {{ encoding: 20'd{n} :: a[4:0] :: 7'b0001011; assembly: \"\"; }}\n");
    let instructions: String = (0..100).map(one).collect();
    llvm.write(
        "../XMany.core_desc",
        format!("InstructionSet XMany {{ instructions {{\n{instructions}}} }}"),
    );
    let refused = llvm.run("apply --extension ../XMany.core_desc").exits(2);
    assert_eq!(refused.stderr.matches("error:").count(), 6, "{}", refused.stderr);
    refused.says("`I8` and 91 more: has the field `a`");
}

#[test]
fn export_minds_what_else_is_in_its_folder() {
    let llvm = llvm();
    llvm.ok("apply uimm12");
    llvm.write("../out/0001-other.patch", "");
    llvm.ok("export ../out").warns("0001-other.patch: this file is not part of the export");
    llvm.ok("revert base");
    llvm.ok("apply uimm13");
    llvm.write("../out/0001-uimm13.patch/file", "");
    llvm.run("export ../out").exits(1).says("cannot replace ../out/0001-uimm13.patch");
    assert!(llvm.read("../out/0001-uimm12.patch").contains("uimm12"));
}

#[test]
fn row_66_settings_with_nothing_in_them_are_not_applied() {
    let llvm = llvm();
    llvm.write("../settings.yml", "patches: []\nmodels: {}\n");
    llvm.ok("apply --from ../settings.yml")
        .says("Nothing to do")
        .warns("found no types and no patches");
}

#[test]
fn row_67_changes_are_shown_in_words_and_extensions_with_a_count() {
    let llvm = with_file("XMine.core_desc", &["ONE", "TWO"]);
    let apply = |max: u8| {
        let operand = format!("[[operand]]\nname = 'lane'\nmin = 0\nmax = {max}\n");
        llvm.write(
            "../m.toml",
            operand + "[[extension]]\nname = 'XMine'\nfrom = 'XMine.core_desc'\n",
        );
        llvm.ok("apply -m ../m.toml")
    };
    apply(5).says("2 instructions");
    llvm.write("../XMine.core_desc", coredsl(&["ONE", "TWO"], "6'd0 :: n[5:0]"));
    apply(6);
    llvm.ok("diff").says("-[0, 5], encodes whole value").says("+ONE n: [0, 63] (uimm6)");
    llvm.ok("status").says("2 instructions");
    let clone = llvm.beside("clone");
    clone.git("clone -q ../llvm .");
    clone.ok("status").says("2 instructions");
}

#[test]
fn row_68_many_overlaps_are_counted_and_a_late_type_that_nothing_uses_is_no_fault() {
    let llvm = llvm();
    let same = |n| format!("I{n} {{ encoding: 25'd0 :: 7'b0001011; }}\n");
    let instructions: String = (0..1000).map(same).collect();
    llvm.write(
        "../XMany.core_desc",
        format!("InstructionSet XMany {{ instructions {{\n{instructions}}} }}"),
    );
    let refused = llvm.run("apply --extension ../XMany.core_desc").exits(2);
    assert!(refused.stderr.lines().count() < 20, "{}", refused.stderr);
    refused.says("there are 994 more instructions whose encodings overlap");

    llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "def late_uimm5 : RISCVUImmLeafOp<5>;\n");
    llvm.commit("Add a late type");
    llvm.ok("apply late_uimm5").without_warnings();
}

#[test]
fn two_extensions_with_one_encoding_get_a_warning_once() {
    let llvm = with_file("XMine.core_desc", &["ONE", "TWO"]);
    llvm.ok("apply --extension ../XMine.core_desc");
    let apply_other = |high| {
        llvm.write("../XOther.core_desc", coredsl(&["THREE"], high).replace("XMine", "XOther"));
        llvm.ok("apply --extension ../XOther.core_desc")
    };
    apply_other("7'd1 :: n[4:0]").without_warnings();
    apply_other("6'd0 :: n[5:0]").warns("`THREE` overlaps the encoding of `ONE` of XMine");
    llvm.ok("apply uimm12").without_warnings();
}

#[test]
fn run_names_the_tools_that_it_can_build() {
    llvm()
        .run("run gcc --version")
        .exits(2)
        .says("cannot build `gcc`")
        .says("`llvm-mc`, `llc` or `clang`");
}
