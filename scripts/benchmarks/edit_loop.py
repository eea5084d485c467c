"""`verify` after an edit, beside an earlier release's `verify` after the same edit."""

import os
from pathlib import Path

from runner import Runner

BACKEND = "llvm/lib/Target/RISCV"


def tablegen(funct3s: list[int]) -> str:
    """Hand-written instructions, since the first release cannot generate any."""
    defs = (
        f"def BENCH{n} : RVInstI<{funct3}, OPC_CUSTOM_0, (outs GPR:$rd),"
        f' (ins GPR:$rs1, uimm12:$imm12), "bench{n}", "$rd, $rs1, $imm12">;\n'
        for n, funct3 in enumerate(funct3s)
    )
    flags = "hasSideEffects = 0, mayLoad = 0, mayStore = 0"
    return f"let {flags} in {{\n{''.join(defs)}}}\n"


def measure(runner: Runner, released: str, prefix: Path, rounds: int) -> None:
    def verify(edit: str, funct3s: list[int]) -> None:
        for name, tool in (("verify", runner.tool), ("first verify", released)):
            # Each tests the types that it generates itself.
            runner.start_from(runner.old)
            runner.run(tool, "apply", "uimm12", "simm7")
            with (runner.llvm / BACKEND / "RISCVInstrInfo.td").open("a") as file:
                file.write('include "XBench.td"\n')
            (runner.llvm / BACKEND / "XBench.td").write_text(tablegen(funct3s))
            os.environ["SEAL5_PATCH_CACHE"] = str(runner.scratch / name.replace(" ", "-"))
            runner.time(f"{name}, {edit}", tool, "verify", "--llvm-prefix", str(prefix))

    funct3s = [0]
    verify("empty cache", funct3s)
    for n in range(1, rounds + 1):
        funct3s.append(2 * n - 1)
        verify("one more instruction", funct3s)
        funct3s[-1] += 1
        verify("one encoding changed", funct3s)
    (runner.llvm / BACKEND / "XBench.td").unlink()


def write_extension(folder: Path, count: int, node: str) -> None:
    """With a hand-written pattern, since the second release generates none."""
    operator = {"xor": "^", "or": "|"}[node]
    instructions = (
        f"BENCH{n} {{ encoding: imm[11:0] :: rs1[4:0] :: 3'd{n} :: rd[4:0] :: 7'b0001011;"
        f" behavior: X[rd] = X[rs1] {operator} imm; }}\n"
        for n in range(count)
    )
    (folder / "XBench.core_desc").write_text(
        f"InstructionSet XBench {{ instructions {{\n{''.join(instructions)}}} }}\n"
    )
    (folder / "Patterns.td").write_text(
        "let Predicates = [HasVendorXBench], AddedComplexity = -1 in\n"
        f"def : Pat<(XLenVT ({node} GPR:$a, uimm12:$b)), (XBENCH_BENCH0 GPR:$a, uimm12:$b)>;\n"
    )
    (folder / "llc.toml").write_text(
        '[[extension]]\nname = "XBench"\nfrom = "XBench.core_desc"\ntablegen = ["Patterns.td"]\n'
    )


def measure_llc(runner: Runner, released: str, prefix: Path) -> None:
    """`verify --llc` after an edit, beside the second release's."""
    edits = [
        ("empty cache", 1, "xor"),
        ("one pattern changed", 1, "or"),
        ("one more instruction", 2, "or"),
    ]
    for edit, count, node in edits:
        write_extension(runner.scratch, count, node)
        for name, tool in (("llc", runner.tool), ("second release's llc", released)):
            runner.start_from(runner.old)
            runner.run(tool, "apply", "-m", str(runner.scratch / "llc.toml"))
            os.environ["SEAL5_PATCH_CACHE"] = str(runner.scratch / name.split()[0])
            runner.time(f"{name}, {edit}", tool, "verify", "--llc", "--llvm-prefix", str(prefix))
