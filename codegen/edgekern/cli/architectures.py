"""For edgekern_add_model(): `architectures TARGET [NAME=VALUE]...` prints what CMake must know.

For a GPU, that is a list of the architectures that `compile` will build for, and on a second line
any file of options. For any other target it is nothing.
"""

from __future__ import annotations

import sys

from edgekern._command import run_command
from edgekern._config.scope import configuration, read_options
from edgekern._report import Report
from edgekern.deploy.targets import find_target


def _print_architectures(report: Report) -> None:
    target, *settings = sys.argv[1:]
    if gpu := find_target(target, report).gpu:
        print(*(read_options(settings).cuda_arch or gpu.archs), sep=";")
        print(configuration().path or "", end="")


if __name__ == "__main__":
    sys.exit(run_command(_print_architectures))
