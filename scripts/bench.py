"""The measurements behind `scripts/bench`, which sets up what they need.

Usage: bench.py SEAL5_PATCH LLVM [PYTHON_WITH_SEAL5]
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 7
SLOW_ROUNDS = 3
TYPES = [
    "uimm12",
    "uimm13",
    "simm3",
    "simm7",
    "uimm11_lsb00",
    "simm14_lsb0",
    "uimm9nonzero",
    "simm7_lsb00nonzero",
    "uimm16",
    "seal5_uimm5",
    "seal5_uimmlog2xlennonzero",
    "simm9",
]
# The work, what it is compared with, and the highest ratio of the two that is good enough.
TARGETS = [
    ("apply 12 patches", "git am", 1 / 10),
    ("revert 12 patches", "git am", 1 / 10),
    ("apply 12 patches", "Seal5", 1 / 250),
    ("revert 12 patches", "Seal5", 1 / 250),
    ("apply 12 types", "git status", 1.5),
    ("apply 500 instructions", "git status", 1),
    ("apply 5000 instructions", "apply 500 instructions", 11),
    ("scan", "git status", 1 / 10),
    ("status", "git status", 1 / 10),
    ("status, no series", "git status", 1 / 10),
    ("apply, nothing to do", "git status", 1 / 10),
    ("check 21", "git status", 1 / 3),
    ("rebase 21 to 22", "git checkout 21 to 22", 1.2),
    ("apply 1200 patches", "apply 120 patches", 11),
]


@dataclass
class Site:
    """A place in a file at which a patch adds a line."""

    path: str
    lines: list[str]
    at: int

    def diff(self, text: str) -> str:
        before = [f" {line}" for line in self.lines[self.at - 3 : self.at]]
        after = [f" {line}" for line in self.lines[self.at : self.at + 3]]
        path, start = self.path, self.at - 2
        head = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"
        hunk = "".join([*before, f"+// {text}\n", *after])
        return f"{head}@@ -{start},6 +{start},7 @@\n{hunk}"


def coredsl(count: int) -> str:
    """Instructions of four formats, each format with an opcode of its own."""
    formats = [
        ("7'd{n} :: rs2[4:0]", "{name(rs1)}, {name(rs2)}", "X[rs1] * X[rs2]"),
        ("7'd{n} :: imm[4:0]", "{name(rs1)}, {imm}", "X[rs1] + (signed)imm"),
        ("7'd{n} :: imm[6:2]", "{imm}({name(rs1)})", "MEM[X[rs1] + (signed)imm]"),
        ("12'd{n}", "{name(rs1)}", "~X[rs1]"),
    ]
    # New text in each round, so that no object exists yet.
    stamp, texts, counts = time.time_ns() % 1_000_000, [], [0] * 4
    for index in range(count):
        kind = min(index % 5, 3)
        high, operands, value = formats[kind]
        n, funct3 = divmod(counts[kind], 8)
        counts[kind] += 1
        texts.append(
            f"B{stamp}_{index} {{\n"
            f"encoding: {high.format(n=n)} :: rs1[4:0] :: 3'd{funct3} :: rd[4:0]"
            f" :: 7'b{['0001011', '0101011', '1011011', '1111011'][kind]};\n"
            f'assembly: "{{name(rd)}}, {operands}";\n'
            f"behavior: if (rd != 0) X[rd] = {value};\n}}\n"
        )
    return f"InstructionSet XBench {{ instructions {{\n{''.join(texts)}}} }}\n"


class Bench:
    def __init__(self, tool: str, llvm: Path, scratch: Path) -> None:
        self.tool, self.llvm, self.scratch = tool, llvm, scratch
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.mebibytes: dict[str, list[float]] = defaultdict(list)
        self.old, self.new = (
            self.git("tag", "--list", f"llvmorg-{major}.*").strip() for major in (21, 22)
        )

    def run(self, *command: str) -> str:
        done = subprocess.run(command, cwd=self.llvm, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(command[:8])} failed:\n{done.stderr.decode()}")
        return done.stdout.decode(errors="replace")

    def git(self, *args: str) -> str:
        return self.run("git", *args)

    def time(self, label: str, *command: str) -> None:
        peak = self.scratch / "peak"
        start = time.perf_counter()
        self.run("/usr/bin/time", "-f", "%M", "-o", str(peak), *command)
        self.seconds[label].append(time.perf_counter() - start)
        self.mebibytes[label].append(int(peak.read_text()) / 1024)

    def settle(self) -> None:
        """Leaves no write pending, and no file so new that git must read it."""
        os.sync()
        time.sleep(1)
        self.git("status", "--porcelain")

    def start_from(self, release: str) -> None:
        self.git("checkout", "-q", "--force", "-B", "bench", release)
        ours = ("refs/tags/seal5", "refs/tags/seal5-recipes", "refs/seal5-patch")
        for ref in self.git("for-each-ref", "--format=%(refname)", *ours).split():
            self.git("update-ref", "-d", ref)
        self.settle()

    def changed_lines(self, path: str) -> set[int]:
        """The lines of a file in 22 at which it differs from 21."""
        diff = self.git("diff", "--histogram", "-U0", self.old, self.new, "--", path)
        hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.MULTILINE)
        return {int(at) + i for at, n in hunks for i in range(int(n or 1) + 1)}

    def sites(self, count: int, *patterns: str, portable: bool) -> list[Site]:
        """The middles of the first files; if portable, between lines that 21 has too."""
        sites = []
        older = set(self.git("ls-tree", "-r", "--name-only", self.old).split("\n"))
        for path in self.git("ls-files", *patterns).splitlines():
            text = (self.llvm / path).read_bytes().decode(errors="replace")
            if not text.isascii() or "\r" in text or path not in older:
                continue
            lines = [f"{line}\n" for line in text.split("\n")]
            changed = self.changed_lines(path) if portable else set()
            for at in range(max(len(lines) // 2, 4), len(lines) - 5):
                if changed.isdisjoint(range(at - 1, at + 3)):
                    sites.append(Site(path, lines, at))
                    break
            if len(sites) == count:
                return sites
        sys.exit(f"only {len(sites)} files match {patterns}")

    def patches(self, sites: list[Site]) -> list[str]:
        """Mails of four files each, and a manifest. Their text is new, so no object exists yet."""
        folder = self.scratch / "patches"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        files = []
        for n in range(len(sites) // 4):
            diffs = (site.diff(str(time.time_ns())) for site in sites[4 * n :][:4])
            files.append(folder / f"{n + 1:04}-change-{n}.patch")
            files[-1].write_text(
                f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n"
                "From: Bench <bench@example.com>\n"
                "Date: Wed, 1 Jan 2025 00:00:00 +0000\n"
                f"Subject: [PATCH] Change {n}\n\n---\n{''.join(diffs)}"
            )
        (self.scratch / "seal5-patch.toml").write_text('from = ["patches"]\n')
        return [str(file) for file in files]

    def apply(self, label: str) -> None:
        self.time(label, self.tool, "apply", "-m", str(self.scratch / "seal5-patch.toml"))

    def everyday_round(self, sites: list[Site]) -> None:
        self.start_from(self.new)
        self.time("git status", "git", "status")
        self.time("index read and write", "git", "update-index", "--force-write-index")
        self.time("scan", self.tool, "scan")
        self.patches(sites)
        self.apply("apply 12 patches")
        self.settle()
        self.apply("apply, nothing to do")
        self.time("status", self.tool, "status")
        self.time("check 21", self.tool, "check", self.old)
        self.time("revert 12 patches", self.tool, "revert", "base")
        self.settle()
        self.time("apply 12 types", self.tool, "apply", *TYPES)
        for count in (500, 5000):
            self.start_from(self.new)
            file = self.scratch / "XBench.core_desc"
            file.write_text(coredsl(count))
            label = f"apply {count} instructions"
            self.time(label, self.tool, "apply", "--extension", str(file))
        self.start_from(self.new)
        self.time("git am", "git", "am", "-q", *self.patches(sites))

    def status_without_series(self) -> None:
        """On another branch, 10,000 commits above the base of the applied series."""
        commit = "commit refs/heads/long\ncommitter B <b@example.com> now\ndata 0\n"
        start = f"reset refs/heads/long\nfrom {self.new}^0\n"
        command = ("git", "fast-import", "--quiet", "--force", "--date-format=now")
        script = (start + commit * 10_000).encode()
        subprocess.run(command, cwd=self.llvm, input=script, check=True)
        # `status` reads no file of the worktree, so the branch needs no checkout.
        self.git("symbolic-ref", "HEAD", "refs/heads/long")
        self.time("status, no series", self.tool, "status")
        self.git("symbolic-ref", "HEAD", "refs/heads/bench")
        self.git("branch", "-D", "long")

    def slow_round(self, sites: list[Site], many: list[Site]) -> None:
        for count in (120, 1200):
            self.start_from(self.new)
            self.patches(many[:: 1200 // count])
            self.apply(f"apply {count} patches")
            if count == 120:
                self.status_without_series()
            self.run(self.tool, "revert", "base")
        self.start_from(self.old)
        self.time("git checkout 21 to 22", "git", "checkout", "-q", self.new)
        self.start_from(self.new)
        self.patches(sites)
        self.apply("unused")
        self.run(self.tool, "rebase", self.old)
        self.settle()
        self.time("rebase 21 to 22", self.tool, "rebase", self.new)

    def seal5(self, python: str, sites: list[Site]) -> None:
        self.start_from(self.new)
        (self.llvm / ".git/info").mkdir(exist_ok=True)
        (self.llvm / ".git/info/exclude").write_text(".seal5\n")
        driver = str(Path(__file__).with_name("bench_seal5.py"))
        shutil.rmtree(self.llvm / ".seal5", ignore_errors=True)
        result = self.scratch / "seal5-seconds"
        self.run(python, driver, str(result), str(self.llvm), *self.patches(sites))
        self.seconds["Seal5"].append(float(result.read_text()))

    def report(self) -> bool:
        del self.seconds["unused"]
        seconds = {k: statistics.median(v) for k, v in self.seconds.items()}
        peak = {k: max(v) for k, v in self.mebibytes.items()}
        print("| Work | Median ms | Range | Peak MiB |\n|---|---:|---:|---:|")
        for label, runs in self.seconds.items():
            spread = f"{min(runs) * 1000:,.0f} to {max(runs) * 1000:,.0f}"
            memory = f"{peak[label]:.0f}" if label in peak else ""
            print(f"| {label} | {seconds[label] * 1000:,.0f} | {spread} | {memory} |")

        rows = [
            (f"{work} / {other}", seconds[work] / seconds[other], most)
            for work, other, most in TARGETS
            if other in seconds
        ]
        growth = peak["apply 1200 patches"] / peak["apply 120 patches"]
        rows.append(("memory of 1200 patches / of 120", growth, 11))
        highest = max(v for k, v in peak.items() if k.startswith("apply"))
        rows.append(("peak MiB of any apply", highest, 150))
        print("\n| Measure | Result | At most | Met |\n|---|---:|---:|---|")
        for label, result, most in rows:
            met = "yes" if result <= most else "NO"
            print(f"| {label} | {result:.3g} | {most:.3g} | {met} |")
        return all(result <= most for _, result, most in rows)


def main(tool: str, llvm: Path, python: list[str]) -> bool:
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    os.environ.update(GIT_COMMITTER_NAME="Bench", GIT_COMMITTER_EMAIL="b@example.com")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(tool, llvm, Path(scratch))
        # No `git gc` may start in the background of a later measurement.
        bench.git("config", "gc.auto", "0")
        bench.start_from(bench.new)
        sites = bench.sites(48, "llvm/lib/Target/RISCV/*.cpp", portable=True)
        folders = ("llvm/lib", "clang/lib", "lldb/source", "mlir/lib")
        many = bench.sites(4800, *(f"{f}/*.cpp" for f in folders), portable=False)
        for n in range(ROUNDS):
            print(f"==> Round {n + 1} of {ROUNDS}", file=sys.stderr)
            bench.everyday_round(sites)
            if n < SLOW_ROUNDS:
                bench.slow_round(sites, many)
            if n == SLOW_ROUNDS and python:
                bench.seal5(python[0], sites)
        bench.start_from(bench.new)
        bench.git("reflog", "expire", "--expire=now", "--all")
        bench.git("prune")
        return bench.report()


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
