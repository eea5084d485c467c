"""Runs a real Seal5 flow on an LLVM worktree, without its builds and its pattern generator.

Usage: seal5_peer.py LLVM VERSION OWN_STAGES FILE...

Seal5 itself patches the stages in OWN_STAGES, such as `012`. The others go to the class `Flow` of
`handover.py`, which lies beside LLVM. The last step is Seal5's `deploy`, to `deployed.tar`.
"""

import runpy
import sys
from pathlib import Path

from seal5.flow import Seal5Flow
from seal5.settings import LLVMVersion
from seal5.types import PatchStage


def main(llvm: Path, version: str, own_stages: str, files: list[Path]) -> None:
    flow = runpy.run_path(str(llvm.parent / "handover.py"))["Flow"](llvm, name="peer")

    def patch(*numbers: int) -> None:
        stages = [PatchStage(number) for number in numbers]
        if str(numbers[0]) in own_stages:
            Seal5Flow.patch(flow, stages=stages)
        else:
            flow.patch(stages=stages)

    flow.initialize()
    # What `initialize` also does when it makes the clone itself.
    flow.repo.create_tag("seal5-peer-base")
    flow.settings.llvm.state.version = LLVMVersion(*map(int, version.split(".")))

    flow.load(files)
    flow.setup(skip_patterns=True)
    patch(0)
    flow.transform()
    flow.generate(skip=["pattern_gen"])
    patch(1, 2)
    patch(3, 4, 5)
    flow.deploy(llvm.parent / "deployed.tar")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], [Path(name) for name in sys.argv[4:]])
