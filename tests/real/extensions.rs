//! Extensions on real LLVM: the bytes that they give, and the faults that TableGen shows.

use std::path::Path;

use bstr::ByteSlice;

use crate::{
    RELEASES, checkout,
    harness::{BACKEND, Ran, Sandbox},
    kinds::mc,
    prefix, tag,
    verify::{turn, verify},
};

pub const MANIFEST: &str = include_str!("../fixtures/extensions.toml");

pub fn write_files(llvm: &Sandbox) {
    llvm.write("../XKinds.core_desc", include_str!("../fixtures/XKinds.core_desc"));
    llvm.write("../XKinds.td", include_str!("../fixtures/XKinds.td"));
    llvm.write("../XHand.td", include_str!("../fixtures/XHand.td"));
}

/// Lines and their encodings, worked out by hand. `far` is 64 bytes away.
const LINES: [(&str, u64); 15] = [
    ("k.mac a0, a1, a2", 0x00c5_850b),
    ("k.mac a0, a1, -1", 0xfff5_950b),
    ("k.ones a0, a1", 0x0205_850b),
    ("k.rot a0, a1, 63", 0x07f5_850b),
    ("k.lw a0, -4(a1!)", 0xffc5_b50b),
    ("k.lw a0, (1 << 2)(a1)", 0x0045_a50b),
    ("k.lw a0, a2(a1)", 0x10c5_850b),
    ("k.swap a2, [a1++] (order = 1)", 0x16c5_800b),
    ("k.sd.split a2, 296(a1)", 0x02c5_c48b),
    ("k.beqi a1, -1, far", 0x05f5_d00b),
    ("k.loop a1, far", 0x0105_e00b),
    ("k.loop a1, 16", 0x0105_e00b),
    ("k.c.fldsp fa0, 8(sp)", 0x8028),
    ("hand.ld fa0, 8(a1)", 0x0025_952b),
    ("demo.bbs a1, 3, far", 0x0435_c07b),
];

/// Assembles [`LINES`] into an object file, each in a block of 64 bytes.
pub fn check(llvm: &Sandbox, major: u32, tools: &Path) {
    let block = |(line, _): &(&str, u64)| {
        format!("{}; .8byte 0; .balign 64; 1: ", line.replace("far", "1f"))
    };
    let source: String = LINES.iter().map(block).collect();
    let source =
        format!(".option arch, +xkinds, +xhand, +xdemo; .ascii \"start\"; .balign 64, 0; {source}");
    mc(llvm, tools, "-filetype=obj -o ../test.o", &source).exits(0);
    let object = std::fs::read(llvm.dir.join("../test.o")).unwrap();
    let blocks = object[object.windows(5).position(|it| it == b"start").unwrap()..].chunks(64);
    for ((line, word), block) in LINES.into_iter().zip(blocks.skip(1)) {
        assert_eq!(block[..8], word.to_le_bytes(), "{line}");
    }
    for wrong in [
        "k.lw a0, 4(a1!",
        "k.lw a0 a1",
        "k.lw a0, 2048(a1!)",
        "k.lw a0, %lo(x)(a1!)",
        "k.swap a2, [a1+] (order = 1)",
        "k.lw (",
    ] {
        mc(llvm, tools, "-mattr=+xkinds", wrong).exits(1).says("test.s:1:");
    }
    mc(llvm, tools, "", "demo.xori a0, a1, 1").exits(1).says("requires the following: 'XDemo'");
    // These are the encodings of the first release's example.
    let example = [
        ("demo.xori a0, a1, 4095", "[0x7b,0x85,0xf5,0xff]"),
        ("demo.madd a0, a1, 31, 63", "[0x7b,0x95,0xf5,0x7f]"),
        ("demo.lh a0, 2(a1)", "[0x7b,0xa5,0x15,0x00]"),
        ("demo.shadd a0, a1, a2, 15", "[0x7b,0xb5,0xc5,0x1e]"),
    ];
    for (line, bytes) in example {
        mc(llvm, tools, "-mattr=+xdemo -show-encoding", line).exits(0).says(bytes);
    }
    short_forms_pair_operands_by_meaning(llvm, tools);
    a_move_from_zero_never_becomes_the_short_jump(llvm, tools);
    operands_that_trap_are_refused(llvm, tools);
    an_offset_of_zero_may_be_left_out(llvm, tools);
    an_extension_turns_on_what_it_needs(llvm, major, tools);
    if major < 23 {
        an_extension_turns_on_what_it_implies(llvm, tools);
    }
}

/// Asserts that each line assembles to these bytes.
#[track_caller]
fn encodes(llvm: &Sandbox, tools: &Path, lines: &[(&str, &str)]) {
    for (line, bytes) in lines {
        let ran = mc(llvm, tools, "-mattr=+xkinds -show-encoding", line).exits(0);
        ran.says(&format!("encoding: [{bytes}]"));
    }
}

fn short_forms_pair_operands_by_meaning(llvm: &Sandbox, tools: &Path) {
    let lines = [
        ("k.sub a0, a0, a1", "0x0c,0x9d"),
        ("k.c.sub a0, a1", "0x0c,0x9d"),
        ("k.sub a0, a1, a0", "0x0b,0x85,0xa5,0x18"),
        ("k.lw a0, 0(a1)", "0x2c,0x9d"),
        ("k.lw a0, 8(sp)", "0x0a,0x35"),
        ("k.lw a0, 8(gp)", "0x0b,0xa5,0x81,0x00"),
        ("k.lw a0, 6(sp)", "0x0b,0x25,0x61,0x00"),
    ];
    encodes(llvm, tools, &lines);
}

fn a_move_from_zero_never_becomes_the_short_jump(llvm: &Sandbox, tools: &Path) {
    let lines = [
        ("k.mv a0, a1", "0x2e,0x25"),
        ("k.mv a0, zero", "0x0b,0x05,0x00,0x1a"),
        ("k.c.jr a0", "0x02,0x25"),
    ];
    encodes(llvm, tools, &lines);
    mc(llvm, tools, "-mattr=+xkinds", "k.c.mv a0, zero").exits(1).says("test.s:1:");
}

fn operands_that_trap_are_refused(llvm: &Sandbox, tools: &Path) {
    for (taken, refused, message) in [
        ("k.divi a0, a1, 1", "k.divi a0, a1, 0", "[1, 31]"),
        ("k.apart a0, a1, a0", "k.apart a0, a0, a1", "'rd' and 'rs1' must be different registers"),
        ("k.low a6, a5, a6", "k.low a0, a6, a1", "'rs1' must not be x16 to x31"),
        ("k.field a0, a1, 2, 3", "k.field a0, a1, 3, 2", "of 'at' and 'size' is reserved"),
    ] {
        mc(llvm, tools, "-mattr=+xkinds", taken).exits(0);
        mc(llvm, tools, "-mattr=+xkinds", refused).exits(1).says(message);
    }
}

fn an_offset_of_zero_may_be_left_out(llvm: &Sandbox, tools: &Path) {
    let lines = [
        ("k.lw t0, (a1)", "0x8b,0xa2,0x05,0x00"),
        ("k.sd.split a2, (a1)", "0x0b,0xc0,0xc5,0x00"),
        ("k.c.lwsp a0, (sp)", "0x02,0x35"),
    ];
    encodes(llvm, tools, &lines);
}

fn an_extension_turns_on_what_it_needs(llvm: &Sandbox, major: u32, tools: &Path) {
    const C_NOP: [u8; 2] = [0x01, 0x00];
    let assemble = |feature: &str, source: &str| {
        mc(llvm, tools, &format!("-mattr=+{feature} -filetype=obj -o ../test.o"), source).exits(0);
        std::fs::read(llvm.dir.join("../test.o")).unwrap()
    };
    const EF_RISCV_RVC: u8 = 1;
    let has_rvc_flag = |object: &[u8]| object[0x30] & EF_RISCV_RVC != 0;
    // Before LLVM 19 only C sets the flag.
    let zca_sets_the_flag = has_rvc_flag(&assemble("zca", "nop"));
    assert_eq!(zca_sets_the_flag, major >= 19);
    for (feature, line, word) in
        [("xkinds", "k.c.jr a0", 0x2502u16), ("xhand", "hand.c s0, 1", 0x8020)]
    {
        let object = assemble(feature, &format!("{line}; .p2align 2; .ascii \"end.\""));
        let text = &object[..object.find("end.").unwrap()];
        assert!(text.ends_with(&[word.to_le_bytes(), C_NOP].concat()), "{feature}: {text:x?}");
        assert_eq!(has_rvc_flag(&object), zca_sets_the_flag, "{feature}");
    }
    mc(llvm, tools, "-mattr=+xkinds", "fadd.d fa0, fa1, fa2").exits(0);
}

fn an_extension_turns_on_what_it_implies(llvm: &Sandbox, tools: &Path) {
    // F comes from its registers, and the rest from `implies`.
    let lines = "extra.fneg fa0, fa1; fadd.s fa0, fa1, fa2; mul a0, a1, a2; hand.op0 a0, a1, a2";
    mc(llvm, tools, "-mattr=+xfeaturedemoextra", lines).exits(0);
    mc(llvm, tools, "", &format!(".attribute arch, \"rv64i_xfeaturedemoextra\"; {lines}")).exits(0);
    mc(llvm, tools, "-mattr=+xfeaturedemoextra", "fadd.d fa0, fa1, fa2").exits(1);
    mc(llvm, tools, "", "extra.fneg fa0, fa1")
        .exits(1)
        .says("'XFeatureDemoExtra' (Forty-two characters, that fill up a line.)");
}

fn on_17() -> Sandbox {
    let llvm = checkout(17);
    write_files(&llvm);
    llvm.write("../extensions.toml", MANIFEST);
    llvm.ok("apply -m ../extensions.toml");
    llvm.ok("apply --example");
    llvm
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn extensions_rebase_through_every_release_without_a_word() {
    let llvm = on_17();
    let head = llvm.git("rev-parse HEAD");
    for major in RELEASES[1..].iter().chain(&[17]) {
        llvm.ok(&format!("rebase {}", tag(&llvm, *major))).without_warnings();
    }
    assert_eq!(llvm.git("rev-parse HEAD"), head);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn a_mnemonic_clashes_with_upstreams_and_with_another_extensions() {
    let instruction = |(n, mnemonic): (usize, &str)| {
        format!(
            "I{n} {{ encoding: 7'd{n} :: rs2[4:0] :: rs1[4:0] :: 3'b0 :: rd[4:0] :: 7'b1011011;
             assembly: {{\"{mnemonic}\", \"{{name(rd)}}, {{name(rs1)}}, {{name(rs2)}}\"}}; }}"
        )
    };
    // `sgt` is an alias. `auipc` and the last three have other operands upstream.
    let mnemonics = ["add", "auipc", "min", "sgt", "k.nand", "sw", "amoadd.w", "csrrw"];
    let all: String = mnemonics.into_iter().enumerate().map(instruction).collect();
    let llvm = on_17();
    llvm.write("../XSame.core_desc", format!("InstructionSet S {{ instructions {{ {all} }} }}"));
    for major in [17, 23] {
        llvm.ok(&format!("rebase {}", tag(&llvm, major)));
        let refused = llvm.run("apply --extension ../XSame.core_desc").exits(1);
        assert_eq!(refused.stderr.matches("error:").count(), 1, "{}", refused.stderr);
        refused.says("`add` that LLVM").says("`I2`, `I3`, `I4`, `I5` and 2 more");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_extensions_give_the_same_bytes_at_each_stop_of_a_rebase() {
    let llvm = on_17();
    for major in RELEASES {
        let _turn = turn();
        llvm.ok(&format!("rebase {}", tag(&llvm, major)));
        let report = verify(&llvm, major, &["--json"]).exits(0).json();
        check(&llvm, major, Path::new(report["tools"].as_str().unwrap()));
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn an_overlap_names_the_standard_instructions() {
    let instruction = |name: &str, high: &str, funct3: u8| {
        format!(
            "{name} {{ encoding: {high} :: rs1[4:0] :: 3'd{funct3} :: rd[4:0] :: 7'b0110011;
             behavior: X[rd] = X[rs1] + X[rs2]; }}"
        )
    };
    let all = [
        instruction("MY_ADD", "7'b0 :: rs2[4:0]", 0),
        instruction("MY_BOTH", "6'b0 :: rs2[4:0] :: 1'b0", 7),
        instruction("MY_FREE", "7'b1111111 :: rs2[4:0]", 0),
    ];
    let source = format!("InstructionSet XMine {{ instructions {{ {} }} }}", all.concat());
    for major in [17, 23] {
        let llvm = checkout(major);
        llvm.write("../XMine.core_desc", &source);
        let ran = llvm
            .ok("apply --extension ../XMine.core_desc")
            .warns("`MY_ADD` overlaps the encoding of the standard instruction `add`\n")
            .warns("`MY_BOTH` overlaps the encoding of the standard instructions `and`, `remu`\n");
        assert!(!ran.stderr.contains("MY_FREE"), "{}", ran.stderr);
        llvm.ok("apply --example").without_warnings();
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn upstreams_lists_of_all_extensions_get_a_row_in_their_order() {
    let llvm = checkout(21);
    llvm.ok("apply --example").without_warnings();
    for (path, row) in [
        (
            "llvm/test/CodeGen/RISCV/features-info.ll",
            "; CHECK-NEXT: xdemo - 'XDemo' (Example Instructions).",
        ),
        (
            "clang/test/Driver/print-supported-extensions-riscv.c",
            "// CHECK-NEXT: xdemo 1.0 'XDemo' (Example Instructions)",
        ),
        ("llvm/unittests/TargetParser/RISCVISAInfoTest.cpp", "xdemo 1.0"),
    ] {
        let text = llvm.read(path);
        let lines: Vec<_> = text.lines().collect();
        let at = lines.iter().position(|line| line.contains("xdemo")).expect(path);
        assert_eq!(Vec::from_iter(lines[at].split_whitespace()).join(" "), row);
        assert_eq!(lines[at].find("xdemo"), lines[at - 1].find("xcvsimd"), "{path}");
        assert_eq!(lines[at].find("1.0"), lines[at - 1].find("1.0"), "{path}");
    }
}

fn with_patch(major: u32, file: &str, text: &str) -> Sandbox {
    let llvm = checkout(major);
    let insert = format!("{{ path = '{BACKEND}/{file}', at = 'end', text = '''{text}''' }}");
    llvm.write("../x.toml", format!("[[patch]]\nname = 'xacme'\ninsert = [{insert}]"));
    llvm.ok("apply -m ../x.toml");
    llvm
}

fn check_tablegen(llvm: &Sandbox, majors: &[u32]) -> Ran {
    let mut command = llvm.tool(&["check", "--tablegen"]);
    for &major in majors {
        command.arg("--llvm-prefix").arg(prefix(major)).arg(tag(llvm, major));
    }
    command.output().unwrap().into()
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn two_instructions_with_one_encoding_fail_with_both_names_and_the_patch() {
    let _turn = turn();
    let def = |name: &str| {
        format!(
            "def {name} : RVInstR<0, 0, OPC_CUSTOM_2, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2), \
             \"{}\", \"$rd, $rs1, $rs2\">, Sched<[]>;\n",
            name.to_lowercase()
        )
    };
    let text = format!(
        "let hasSideEffects = 0, mayLoad = 0, mayStore = 0 in {{\n{}{}}}",
        def("ONE"),
        def("TWO")
    );
    for major in [19, 21] {
        let ran = verify(&with_patch(major, "RISCVInstrInfo.td", &text), major, &[]).exits(1);
        ran.says("cannot tell ONE and TWO apart").says("the patch xacme added TWO");
    }
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn check_with_tablegen_fails_where_a_clean_insertion_is_no_longer_valid() {
    let _turn = turn();
    let llvm = with_patch(
        19,
        "RISCVFeatures.td",
        "def FeatureVendorXAcme : RISCVExtension<\"xacme\", 1, 0, \"Acme\">;",
    );
    llvm.ok(&format!("check {}", tag(&llvm, 21))).says("clean");
    let ran = check_tablegen(&llvm, &[19, 21]).exits(1).says("the patch xacme added this line");
    let row = ran.stdout.lines().last().unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["(TableGen)", "passes", "fails"]);
}
