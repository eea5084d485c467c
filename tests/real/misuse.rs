//! What `apply` says about uses of a type, against upstream's own instructions and `llvm-tblgen`.

use crate::{
    RELEASES, checkout,
    harness::{BACKEND, Ran, Sandbox},
    prefix,
};

fn apply(llvm: &Sandbox, anchor: &str, tablegen: &str) -> Ran {
    llvm.write("../X.td", tablegen);
    let manifest = format!(
        "[[patch]]\nname = 'x'\nadd = [{{ path = '{BACKEND}/X.td', from = 'X.td' }}]\n\
         insert = [{{ path = '{BACKEND}/RISCVInstrInfo.td', at = '{anchor}', text = 'include \"X.td\"' }}]"
    );
    llvm.write("../x.toml", manifest);
    llvm.ok("apply -m ../x.toml")
}

fn tblgen(llvm: &Sandbox, major: u32) -> Ran {
    let mut command = llvm.command(prefix(major).join("bin/llvm-tblgen"));
    command.args(["-gen-compress-inst-emitter", "-Illvm/include", "-I", BACKEND]);
    command.arg(format!("{BACKEND}/RISCV.td")).output().unwrap().into()
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn upstreams_own_extensions_get_no_warning() {
    for major in RELEASES {
        let llvm = checkout(major);
        let files = llvm.git(&format!("ls-files {BACKEND}/RISCVInstrInfo[ACDFMXZ]*.td"));
        files.lines().for_each(|file| llvm.write(file, ""));
        llvm.commit("Leave out the extensions");
        llvm.git("format-patch -1 -R -o ../patches");
        let applied = llvm.ok("apply --from ../patches");
        assert_eq!(applied.stderr, "", "{major}");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn apply_warns_exactly_where_tablegen_fails() {
    let compressed = |ty: &str| {
        format!(
            "def X : RVInst<(outs), (ins {ty}:$imm), \"x\", \"$imm\", [], InstFormatOther>;\n\
             def C_X : RVInst16<(outs), (ins {ty}:$imm), \"c.x\", \"$imm\", [], InstFormatOther>;\n\
             let Predicates = [HasStdExtCOrZca] in def : CompressPat<(X {ty}:$imm), (C_X {ty}:$imm)>;"
        )
    };
    let llvm = checkout(19);
    apply(&llvm, "end", &compressed("uimm5")).warns("X.td:3").warns("`seal5_uimm5`");
    tblgen(&llvm, 19).exits(1).says("No MCOperandPredicate");
    let early = "before include RISCVInstrInfoC.td";
    apply(&llvm, early, &compressed("uimm7_lsb00"))
        .warns("X.td:1")
        .warns("before RISCVInstrInfoC.td");
    tblgen(&llvm, 19).exits(1).says("uimm7_lsb00");

    let high =
        "def H : RVInst<(outs), (ins uimm20_lui:$imm), \"h\", \"$imm\", [], InstFormatOther> {
                  bits<20> imm; let Inst{26-7} = imm; }";
    apply(&llvm, early, high)
        .warns("in bits 26:7, but the fixup for `%hi(symbol)` writes bits 31:12");

    let branch = "def B : RVInstB<0, OPC_CUSTOM_0, (outs), (ins GPR:$rs1, GPR:$rs2, \
                  simm13_lsb0:$imm12), \"b\", \"\">;";
    apply(&llvm, "end", &(compressed("seal5_uimm5") + branch)).without_warnings();
    tblgen(&llvm, 19).exits(0);
}
