"""Applies patch files with Seal5's own patch step, and writes how many seconds that step took.

Usage: seal5_peer.py RESULT LLVM PATCH...
"""

import sys
import time
from pathlib import Path

from seal5.flow import Seal5Flow
from seal5.settings import PatchSettings


def main(llvm: Path, patches: list[Path]) -> float:
    flow = Seal5Flow(llvm, name="bench")
    flow.initialize()
    start = time.perf_counter()
    for patch in patches:
        settings = PatchSettings(name=patch.stem, target="llvm", file=str(patch), enable=True)
        flow.apply_patch(settings)
    return time.perf_counter() - start


if __name__ == "__main__":
    result, llvm, *patches = map(Path, sys.argv[1:])
    result.write_text(str(main(llvm, patches)))
