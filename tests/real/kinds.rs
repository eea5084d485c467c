//! The instructions of `fixtures/kinds.td` on a built assembler, with bits worked out by hand.

use std::path::Path;

use crate::{
    harness::{Ran, Sandbox},
    prefix,
};

const NOT_FINAL: &str = ".option norelax";

pub fn mc(llvm: &Sandbox, tools: &Path, flags: &str, source: &str) -> Ran {
    llvm.write("../test.s", source.replace("; ", "\n") + "\n");
    let mut command = llvm.command(tools.join("llvm-mc"));
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1").args(["-triple=riscv64", "../test.s"]);
    command.args(flags.split_whitespace()).output().unwrap().into()
}

/// Runs a tool of the newest release, which reads the objects of all.
fn newest(llvm: &Sandbox, tool: &str, arguments: &str) -> Ran {
    llvm.command(prefix(23).join("bin").join(tool))
        .args(arguments.split(' '))
        .output()
        .unwrap()
        .into()
}

/// The word of the first test instruction in an object or a program.
fn first_word(llvm: &Sandbox, file: &str) -> u32 {
    let listing = newest(llvm, "llvm-objdump", &format!("-d {file}")).exits(0).stdout;
    let word = |line: &str| {
        let (_, rest) = line.trim().split_once(": ")?;
        let word = u32::from_str_radix(rest.split_whitespace().next()?, 16).ok()?;
        (word & 0x7f == 0x7b).then_some(word)
    };
    listing.lines().find_map(word).expect(&listing)
}

/// A real label at this distance from the instruction.
fn at_distance(mnemonic: &str, distance: i64) -> String {
    if distance > 0 {
        format!("{mnemonic} far; .skip {}; far: nop", distance - 4)
    } else {
        format!("far: .skip {}; {mnemonic} far", -distance)
    }
}

fn branch_word(distance: i64) -> u32 {
    let bit = |high: u32, low: u32| (distance as u32 >> low) & ((2 << (high - low)) - 1);
    bit(12, 12) << 31 | bit(10, 5) << 25 | bit(4, 1) << 8 | bit(11, 11) << 7 | 0x107b
}

pub fn check(llvm: &Sandbox, major: u32, tools: &Path) {
    labels(llvm, tools);
    linked_labels(llvm, tools);
    let decode = |bytes: &str| mc(llvm, tools, "-disassemble", bytes).exits(0);
    decode("0x7b 0x20 0xf0 0x1f").says("test.narrow\t511");
    decode("0x7b 0x20 0xf0 0x3f").says("invalid instruction encoding");
    decode("0xfb 0x00 0x0f 0xfe").says("test.split\t-4");
    mc(llvm, tools, "-show-encoding", "test.split a+8").exits(0).says("test.split\ta+8");
    if major >= 20 {
        let encode = |line| mc(llvm, tools, "-show-encoding", line).exits(0);
        encode("test.48 0xfedcba9876").says("[0x5f,0x76,0x98,0xba,0xdc,0xfe]");
        decode("0x5f 0x76 0x98 0xba 0xdc 0xfe").says("test.48\t1094624909430");
        encode("test.64 0xfedcba9876").says("[0x3f,0x00,0x00,0x76,0x98,0xba,0xdc,0xfe]");
        // The manual says that no release decodes 64 bits. Correct it when this fails.
        decode("0x3f 0x00 0x00 0x76 0x98 0xba 0xdc 0xfe").says("invalid instruction encoding");
    }
}

fn labels(llvm: &Sandbox, tools: &Path) {
    let assemble = |flags: &str, source: &str| {
        mc(llvm, tools, &format!("-filetype=obj -o ../test.o {flags}"), source)
    };
    let split =
        [(4, 0x0001_007b), (8188, 0xfe0f_007b), (0, 0x7b), (-4, 0xfe0f_00fb), (-8192, 0xfb)];
    let branch = [4, 4094, 0, -4, -4096].map(|distance| (distance, branch_word(distance)));
    for (mnemonic, words, wrong) in
        [("test.split", split, [8192, -8196, 6]), ("test.branch", branch, [4096, -4098, 5])]
    {
        for (distance, word) in words {
            assemble("", &at_distance(mnemonic, distance)).exits(0);
            assert_eq!(first_word(llvm, "../test.o"), word, "{mnemonic} {distance}");
        }
        for distance in wrong {
            let line = if distance > 0 { 1 } else { 2 };
            assemble("", &at_distance(mnemonic, distance))
                .exits(1)
                .says(&format!("test.s:{line}:"));
        }
    }
    let unknown = [
        "test.split nowhere",
        "test.split far; .weak far; far:",
        "test.split far; call f; far:",
        "test.split far; lui a0, %hi(a); far:",
        "test.split far; .set far, a - b",
    ];
    for source in unknown {
        assemble("-mattr=+relax", source).exits(1).says("test.s:1:").says(NOT_FINAL);
    }
    assemble("-mattr=+relax", "call f; test.split far; .balign 16; far:").exits(1).says(NOT_FINAL);
    assemble("", "test.branch far; .set far, a - b").exits(1).says("test.s:1:");
    assemble("-mattr=+relax", "call f; .option norelax; test.split far; call f; far:").exits(0);
    assert_eq!(first_word(llvm, "../test.o"), 0x0003_007b);
}

/// Each `call` shrinks to four bytes, so only the linker knows the distance.
fn linked_labels(llvm: &Sandbox, tools: &Path) {
    let link = |source: &str| {
        mc(llvm, tools, "-filetype=obj -mattr=+relax -o ../test.o", source).exits(0);
        newest(llvm, "ld.lld", "--relax -e 0 ../test.o -o ../test")
    };
    let (other, calls) = (".section .text.other,\"ax\"", "call f; call f");
    let cases = [
        (format!("test.branch far; {calls}; {other}; {calls}; far: nop; f: ret"), 20),
        (format!("f: ret; far: {calls}; {other}; call f; test.branch far"), -12),
        (format!("test.branch far; {calls}; far: nop; f: ret"), 12),
    ];
    for (source, distance) in cases {
        link(&source).exits(0);
        assert_eq!(first_word(llvm, "../test"), branch_word(distance), "{source}");
    }
    // The linker may remove an alignment's padding even where no instruction is relaxable.
    let aligned = "nop; test.split far; .balign 64; far: nop";
    if mc(llvm, tools, "-filetype=obj -mattr=+relax,+c -o ../test.o", aligned).code == Some(0) {
        assert!(!newest(llvm, "llvm-objdump", "-r ../test.o").stdout.contains("R_RISCV_ALIGN"));
    }
    link("test.branch nowhere").exits(1).says("undefined symbol");
    link(&format!("test.branch far; {other}; .skip 8000; far: nop")).exits(1).says("out of range");
}
