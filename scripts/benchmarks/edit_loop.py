"""`verify` after an edit, beside the first release's `verify` after the same edit."""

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
