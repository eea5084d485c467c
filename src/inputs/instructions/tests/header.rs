//! Compiles calls of the header's functions with unpatched compilers, and runs them under QEMU.

use std::{fmt::Write, fs, path::Path, process::Command};

use rayon::prelude::*;

use super::{super::behaviors, Memory, patterns::extension, source};
use crate::{
    generate,
    model::extension::{Access, Extension, Instruction, Semantics},
    semantics::{File, Space, State},
};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../../tests/fixtures/", $name))
    };
}

fn compile(name: &str, text: &str) -> (Extension, Vec<(Instruction, Semantics)>) {
    let compiled = behaviors(&Memory(&format!("//- main\n{text}")), &source()).instructions;
    assert_eq!(compiled.len(), text.matches("encoding:").count());
    (
        Extension {
            name: name.parse().unwrap(),
            ..extension(compiled.iter().map(|it| it.0.clone()).collect())
        },
        compiled,
    )
}

/// A function that returns the line of the first call whose result is not the interpreter's.
fn calls(extension: &Extension, compiled: &[(Instruction, Semantics)], xlen: u8) -> String {
    let mut text = "#include \"riscv_xtwins.h\"\nint calls(void) {\n".to_owned();
    for (instruction, semantics) in compiled.iter().filter(|it| it.0.exists_on(xlen)) {
        for seed in 0..24 {
            let behavior = semantics.on(xlen).unwrap();
            let state = State::for_trial(seed, &behavior.constants());
            let (mut values, registers) =
                (instruction.arbitrary_operands(&state), instruction.distinct_registers().unwrap());
            let (mut arguments, mut result) = (Vec::new(), (Space::Memory, 0));
            for (at, operand) in instruction.operands.iter().enumerate() {
                let cell = (Space::Registers(File::Integer), registers[at] as u64);
                match (operand.ty(), operand.access()) {
                    (Some(_), _) => arguments.push(values[at].to_string()),
                    (None, Access::Write) => result = cell,
                    (None, _) => {
                        arguments.push(format!("{:#x}UL", state.get(&cell, xlen.into()).low_u64()))
                    }
                }
                if operand.ty().is_none() {
                    values[at] = registers[at];
                }
            }
            let outcome = semantics.run(behavior, instruction.encode(&values), &state);
            let (function, expected) = (
                generate::function_name(extension, instruction),
                state.after(&outcome, &result, xlen.into()),
            );
            writeln!(
                text,
                "  if ({function}({}) != {:#x}UL) return __LINE__;",
                arguments.join(", "),
                expected.low_u64()
            )
            .unwrap();
        }
    }
    text + "  return 0;\n}\n"
}

const MAIN: &str = "int putchar(int), calls(void) __asm__(\"calls\");
    int main(void) { int line = calls(); for (int by = 1000; line && by; by /= 10) putchar('0' + line / by % 10); return line != 0; }";

#[track_caller]
fn run(folder: &Path, line: &str) {
    let mut words = line.split_whitespace();
    let output =
        Command::new(words.next().unwrap()).args(words).current_dir(folder).output().expect(line);
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{line}: {said}");
}

#[test]
#[ignore = "needs QEMU, and GCC and Clang for RISC-V: run scripts/test --all"]
fn slow_the_functions_of_a_header_do_what_the_interpreter_does() {
    let (twins, mut compiled) = compile("XTwins", fixture!("XTwins.core_desc"));
    let qemu = Command::new("qemu-riscv64").arg("--version").output().unwrap().stdout;
    if String::from_utf8_lossy(&qemu).contains("version 7.") {
        println!("Skipped CTZW, which QEMU 7 gets wrong");
        compiled.retain(|(instruction, _)| instruction.name != "CTZW");
    }
    let (others, _) = compile("XCalls", fixture!("XCalls.core_desc"));
    let mut setups = Vec::new();
    for (xlen, abi) in [(32, "ilp32f"), (64, "lp64f")] {
        for compiler in
            ["riscv64-unknown-elf-gcc".to_owned(), format!("clang-19 --target=riscv{xlen}")]
        {
            setups.extend(
                ["-O0 -x c -std=c99", "-O2 -x c", "-O0 -x c++", "-O2 -x c++"]
                    .map(|flags| (xlen, abi, compiler.clone(), flags)),
            );
        }
    }
    setups.into_par_iter().for_each(|(xlen, abi, compiler, flags)| {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("riscv_xtwins.h", &generate::header(&twins));
        write("riscv_xcalls.h", &generate::header(&others));
        write("start.c", &format!("{}\n{MAIN}", fixture!("start.c")));
        let target = format!("-march=rv{xlen}ifc -mabi={abi} -ffreestanding -mno-relax");
        for source in [&calls(&twins, &compiled, xlen), fixture!("calls.c")] {
            write("calls.c", &format!("int calls(void) __asm__(\"calls\");\n#line 1\n{source}"));
            run(
                folder.path(),
                &format!("{compiler} {target} -Wall -Wextra -pedantic -Werror {flags} -c calls.c"),
            );
            run(
                folder.path(),
                &format!("riscv64-unknown-elf-gcc {target} -nostdlib start.c calls.o -lgcc"),
            );
            run(folder.path(), &format!("qemu-riscv{xlen} a.out"));
        }
    });
}
