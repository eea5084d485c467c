"""Runs and times commands in a full checkout of LLVM."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path


class Runner:
    def __init__(self, tool: str, llvm: Path, scratch: Path) -> None:
        self.tool, self.llvm, self.scratch = tool, llvm, scratch
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.mebibytes: dict[str, list[float]] = defaultdict(list)
        self.results: dict[str, float] = {}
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
        stgits = ("refs/stacks", "refs/patches")
        for ref in self.git("for-each-ref", "--format=%(refname)", *ours, *stgits).split():
            self.git("update-ref", "-d", ref)
        self.settle()
