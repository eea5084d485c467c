"""The commands that change or read a series, beside git, StGit and Seal5."""

import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from runner import Runner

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
    """Instructions of four formats, each format with an opcode of its own. No two do the same."""
    formats = [
        ("7'd{n} :: rs2[4:0]", "{name(rs1)}, {name(rs2)}", "X[rs1] * X[rs2] + {k}"),
        ("7'd{n} :: imm[4:0]", "{name(rs1)}, {imm}", "(X[rs1] + (signed)imm) ^ {k}"),
        ("7'd{n} :: imm[6:2]", "{imm}({name(rs1)})", "MEM[X[rs1] + (signed)imm] + {k}"),
        ("12'd{n}", "{name(rs1)}", "(X[rs1] >> 3) + {k}"),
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
            f"behavior: if (rd != 0) X[rd] = {value.format(k=index + 1)};\n}}\n"
        )
    return f"InstructionSet XBench {{ instructions {{\n{''.join(texts)}}} }}\n"


class Series(Runner):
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

    def patches(self, sites: list[Site], size: int = 4) -> list[str]:
        """Mails for `size` sites each, and a manifest. Their text is new, so no object exists."""
        folder = self.scratch / "patches"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        files = []
        for n in range(len(sites) // size):
            diffs = (site.diff(str(time.time_ns())) for site in sites[size * n :][:size])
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
        self.apply_instructions("apply 500 instructions", self.tool, 500)
        self.start_from(self.new)
        self.time("git am", "git", "am", "-q", *self.patches(sites))

    def apply_instructions(self, label: str, tool: str, count: int) -> None:
        self.start_from(self.new)
        file = self.scratch / "XBench.core_desc"
        file.write_text(coredsl(count))
        self.time(label, tool, "apply", "--extension", str(file))

    def apply_extensions(self, label: str, count: int) -> None:
        self.start_from(self.new)
        (self.scratch / "XBench.core_desc").write_text(coredsl(5))
        tables = (
            f'[[extension]]\nname = "XBench{n}x"\nfrom = "XBench.core_desc"\nprefix = "e{n}."\n'
            for n in range(count)
        )
        (self.scratch / "seal5-patch.toml").write_text("".join(tables))
        self.apply(label)

    def coredsl_round(self, released: str) -> None:
        self.apply_instructions("apply 5000 instructions", self.tool, 5000)
        self.apply_instructions("second release, 5000 instructions", released, 5000)
        self.apply_extensions("apply 1 extension", 1)
        self.apply_extensions("apply 100 extensions", 100)

    def stgit_round(self, stg: str, sites: list[Site]) -> None:
        self.start_from(self.new)
        self.git("am", "-q", *self.patches(sites))
        self.run(stg, "init")
        self.run(stg, "uncommit", "--number", "12")
        self.settle()
        self.time("stg pop -a", stg, "pop", "--all")
        self.settle()
        self.time("stg push -a", stg, "push", "--all")

    def object_mebibytes(self) -> float:
        sizes = re.findall(r"^size\S* (\d+)", self.git("count-objects", "-v"), re.MULTILINE)
        return sum(map(int, sizes)) / 1024

    def one_file_round(self) -> None:
        """1,000 patches to the backend's largest file, from its end to its start."""
        self.start_from(self.new)
        path = "llvm/lib/Target/RISCV/RISCVISelLowering.cpp"
        lines = (self.llvm / path).read_text().splitlines(keepends=True)
        self.patches([Site(path, lines, 20 * n) for n in range(1000, 0, -1)], size=1)
        before = self.object_mebibytes()
        self.apply("apply 1000 patches to one file")
        self.settle()
        self.time("revert the last of them", self.tool, "revert", "change-999")
        self.settle()
        self.apply("add the last of them")
        applied = self.object_mebibytes()
        for folder in ("exported", "formatted"):
            shutil.rmtree(self.scratch / folder, ignore_errors=True)
        self.time("export them", self.tool, "export", str(self.scratch / "exported"))
        format_patch = ("git", "format-patch", "-q", "-o", str(self.scratch / "formatted"))
        self.time("git format-patch", *format_patch, self.new)
        self.time("revert the first of them", self.tool, "revert", "change-0")
        growth = max(applied - before, self.object_mebibytes() - applied)
        self.results["new MiB for a rewrite of 1000 patches"] = growth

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
        driver = str(Path(__file__).with_name("seal5_peer.py"))
        shutil.rmtree(self.llvm / ".seal5", ignore_errors=True)
        result = self.scratch / "seal5-seconds"
        self.run(python, driver, str(result), str(self.llvm), *self.patches(sites))
        self.seconds["Seal5"].append(float(result.read_text()))
