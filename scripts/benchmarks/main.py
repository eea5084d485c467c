"""The measurements behind `scripts/bench`, which sets up what they need in the cache folder.

Usage: main.py SEAL5_PATCH CACHE PART...
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import edit_loop
from runner import Runner
from series import Series

ROUNDS = 7
SLOW_ROUNDS = 3
# Each is the sum of some timings.
SUMS = {
    "apply and revert": ["apply 12 patches", "revert 12 patches"],
    "git am twice": ["git am"] * 2,
    "stg push and pop": ["stg push -a", "stg pop -a"],
    "index floor twice": ["index read and write"] * 2,
}
# The work, what it is compared with, and the highest ratio of the two that is good enough.
RATIOS = [
    ("apply and revert", "git am twice", 1 / 15),
    ("apply and revert", "stg push and pop", 1 / 5),
    ("apply and revert", "index floor twice", 1.5),
    ("apply 12 patches", "Seal5", 1 / 250),
    ("revert 12 patches", "Seal5", 1 / 250),
    ("apply 12 types", "git status", 1.5),
    ("apply 500 instructions", "git status", 1),
    ("apply 5000 instructions", "apply 500 instructions", 11),
    ("apply 5000 instructions", "second release, 5000 instructions", 2),
    ("apply 100 extensions", "apply 1 extension", 10),
    ("scan", "git status", 1 / 10),
    ("status", "git status", 1 / 10),
    ("status, no series", "git status", 1 / 10),
    ("apply, nothing to do", "git status", 1 / 10),
    ("check 21", "git status", 1 / 3),
    ("rebase 21 to 22", "git checkout 21 to 22", 1.2),
    ("apply 1200 patches", "apply 120 patches", 11),
    ("revert the last of them", "apply 1000 patches to one file", 1 / 10),
    ("add the last of them", "apply 1000 patches to one file", 1 / 10),
    ("revert the first of them", "apply 1000 patches to one file", 1.2),
    ("export them", "git format-patch", 1.2),
    ("llc, one pattern changed", "second release's llc, one pattern changed", 1 / 3),
    ("llc, one more instruction", "second release's llc, one more instruction", 1 / 2),
    ("verify, one more instruction", "first verify, one more instruction", 1 / 2),
    ("verify, one encoding changed", "first verify, one encoding changed", 1 / 3),
]
# The same for peak memory.
MEMORY_RATIOS = [("apply 5000 instructions", "second release, 5000 instructions", 2)]
LIMITS = {"new MiB for a rewrite of 1000 patches": 30, "peak MiB of any apply": 150}


def report(runner: Runner) -> bool:
    runner.seconds.pop("unused", None)
    seconds = {k: statistics.median(v) for k, v in runner.seconds.items()}
    peak = {k: max(v) for k, v in runner.mebibytes.items()}
    print("| Work | Median ms | Range | Peak MiB |\n|---|---:|---:|---:|")
    for label, runs in runner.seconds.items():
        spread = f"{min(runs) * 1000:,.0f} to {max(runs) * 1000:,.0f}"
        memory = f"{peak[label]:.0f}" if label in peak else ""
        print(f"| {label} | {seconds[label] * 1000:,.0f} | {spread} | {memory} |")

    for label, terms in SUMS.items():
        if terms[0] in seconds:
            seconds[label] = sum(seconds[term] for term in terms)
    if applies := [v for k, v in peak.items() if k.startswith("apply")]:
        runner.results["peak MiB of any apply"] = max(applies)
    rows = [
        (f"{work} / {other}", seconds[work] / seconds[other], most)
        for work, other, most in RATIOS
        if work in seconds and other in seconds
    ]
    rows += [
        (f"peak MiB of {work} / {other}", peak[work] / peak[other], most)
        for work, other, most in MEMORY_RATIOS
        if work in peak
    ]
    rows += [(label, result, LIMITS[label]) for label, result in runner.results.items()]
    print("\n| Measure | Result | At most | Met |\n|---|---:|---:|---|")
    for label, result, most in rows:
        met = "yes" if result <= most else "NO"
        print(f"| {label} | {result:.3g} | {most:.3g} | {met} |")
    return all(result <= most for _, result, most in rows)


def measure(bench: Series, cache: Path, parts: list[str]) -> None:
    sites = bench.sites(48, "llvm/lib/Target/RISCV/*.cpp", portable=True)
    folders = [f"{f}/*.cpp" for f in ("llvm/lib", "clang/lib", "lldb/source", "mlir/lib")]
    many = bench.sites(4800, *folders, portable=False) if "slow" in parts else []
    for n in range(ROUNDS):
        print(f"==> Round {n + 1} of {ROUNDS}", file=sys.stderr)
        if "everyday" in parts:
            bench.everyday_round(sites)
            bench.stgit_round(str(cache / "stgit/bin/stg"), sites)
        if "coredsl" in parts:
            bench.coredsl_round(str(cache / "second-release/bin/seal5-patch"))
        if n < SLOW_ROUNDS and "one-file" in parts:
            bench.one_file_round()
        if n < SLOW_ROUNDS and "slow" in parts:
            bench.slow_round(sites, many)
        if n == SLOW_ROUNDS and "seal5" in parts:
            bench.seal5(str(cache / "seal5-venv/bin/python"), sites)
    if "verify" in parts:
        print("==> verify", file=sys.stderr)
        released = str(cache / "first-release/bin/seal5-patch")
        edit_loop.measure(bench, released, cache / "libs/21", SLOW_ROUNDS)
    if "llc" in parts:
        print("==> verify --llc", file=sys.stderr)
        edit_loop.measure_llc(
            bench, str(cache / "second-release/bin/seal5-patch"), cache / "libs/21"
        )


def main(tool: str, cache: Path, parts: list[str]) -> bool:
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ[f"GIT_{role}_NAME"] = "Bench"
        os.environ[f"GIT_{role}_EMAIL"] = "bench@example.com"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Series(tool, cache / "llvm-full", Path(scratch))
        # No `git gc` may start in the background of a later measurement.
        bench.git("config", "gc.auto", "0")
        bench.start_from(bench.new)
        measure(bench, cache, parts)
        bench.start_from(bench.new)
        bench.git("reflog", "expire", "--expire=now", "--all")
        bench.git("repack", "-a", "-d")
        bench.git("prune")
        return report(bench)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
