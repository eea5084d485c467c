//! One series, moved through every release.

use crate::{
    checkout,
    harness::{BACKEND, Ran, Sandbox},
    prefix, tag,
};

const MANIFEST: &str = r#"
name = "acme"
operands = ["simm7"]

[[patch]]
name = "rename-target"
file = "rename-target.patch"

[[patch]]
name = "xacme"
add = [{ path = "llvm/lib/Target/RISCV/RISCVInstrInfoXAcme.td", from = "XAcme.td" }]
insert = [{ path = "llvm/lib/Target/RISCV/RISCVInstrInfo.td", at = "end", text = 'include "RISCVInstrInfoXAcme.td"' }]
"#;

fn instruction(funct3: u8, ty: &str, bits: u8) -> String {
    format!(
        "let hasSideEffects = 0, mayLoad = 0, mayStore = 0 in
def ACME_{ty} : RVInst<(outs GPR:$rd), (ins {ty}:$imm), \"acme.{ty}\", \"$rd, $imm\", [], InstFormatOther> {{
  bits<5> rd;
  bits<{bits}> imm;
  let Inst{{31-15}} = 0;
  let Inst{{{}-20}} = imm;
  let Inst{{14-12}} = {funct3};
  let Inst{{11-7}} = rd;
  let Inst{{6-0}} = 0b0001011;
}}
",
        19 + bits
    )
}

/// The series on 17, with a commit of the user's on top.
fn start() -> Sandbox {
    let llvm = checkout(17);
    llvm.edit(&format!("{BACKEND}/TargetInfo/RISCVTargetInfo.cpp"), "32-bit RISC-V", "32-bit Acme");
    llvm.write("../series/rename-target.patch", llvm.git("diff") + "\n");
    llvm.git("checkout -q .");
    let instructions = [(0, "uimm10", 10), (1, "uimm12", 12), (2, "simm12", 12)];
    llvm.write(
        "../series/XAcme.td",
        instructions.map(|(f, ty, bits)| instruction(f, ty, bits)).concat(),
    );
    llvm.write("../series/seal5-patch.toml", MANIFEST);
    llvm.ok("apply -m ../series/seal5-patch.toml");

    let path = format!("{BACKEND}/RISCVInstrInfo.td");
    llvm.write(&path, llvm.read(&path) + &instruction(3, "simm7", 7));
    llvm.commit("Add an instruction of my own");
    llvm
}

/// TableGen must accept the tree, and the user's `simm12` must be the one that takes `%lo(sym)`,
/// until 23 gives that name to a type for constants.
fn assert_tablegen_accepts(llvm: &Sandbox, major: u32) {
    let mut tblgen = llvm.command(prefix(major).join("bin/llvm-tblgen"));
    tblgen.args([
        "-gen-asm-matcher",
        "-Illvm/include",
        &format!("-I{BACKEND}"),
        &format!("{BACKEND}/RISCV.td"),
    ]);
    let matcher = Ran::from(tblgen.output().unwrap()).exits(0).stdout;
    let class = |mnemonic: &str| {
        let entry = matcher.lines().find(|line| {
            line.contains(&format!("/* {mnemonic} */, RISCV::")) && line.contains("MCK_")
        });
        let entry = entry.unwrap_or_else(|| panic!("no {mnemonic} on {major}"));
        entry.rsplit("MCK_").next().unwrap().split(' ').next().unwrap().to_owned()
    };
    assert_eq!(class("acme.simm12") == class("xori"), major < 23, "on {major}");
    assert_eq!(class("acme.uimm10").contains("Seal5"), major < 21, "on {major}");
    assert!(class("acme.uimm12").contains("UImm12") && class("acme.simm7").contains("SImm7"));
    assert!(
        llvm.read(&format!("{BACKEND}/TargetInfo/RISCVTargetInfo.cpp")).contains("32-bit Acme")
    );
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn a_series_goes_through_every_release_and_back_also_in_a_clone_without_a_manifest() {
    let llvm = start();
    assert_tablegen_accepts(&llvm, 17);
    let clone = llvm.beside("clone");
    clone.git("clone -q ../llvm .");
    std::fs::remove_dir_all(llvm.dir.join("../series")).unwrap();

    let stops = [
        (18, "clean"),
        (19, "clean"),
        (21, "now-upstream"),
        (22, "clean"),
        (23, "clean"),
        (19, "newly-needed"),
    ];
    for (major, uimm10) in stops {
        let rebase = format!("--json rebase {}", tag(&llvm, major));
        let report = llvm.ok(&rebase).json();
        let warnings = report["warnings"].to_string();
        assert_eq!(
            warnings.contains("`simm12` no longer accepts symbols"),
            major == 23,
            "{warnings}"
        );
        let row = report["patches"].as_array().unwrap().iter().find(|row| row["name"] == "uimm10");
        assert_eq!(row.unwrap()["fate"], uimm10, "on {major}");
        assert_eq!(llvm.git("log -1 --format=%s"), "Add an instruction of my own");
        assert_eq!(llvm.git("status --porcelain"), "");
        assert_tablegen_accepts(&llvm, major);

        clone.ok(&rebase);
        assert_eq!(clone.git("show-ref --head --tags"), llvm.git("show-ref --head --tags"));
    }
}
