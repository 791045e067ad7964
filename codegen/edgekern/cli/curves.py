"""For kernels/CMakeLists.txt: `curves FILE` writes the activations for C++ kernels."""

from __future__ import annotations

import sys
from pathlib import Path

from edgekern._command import run_command
from edgekern._files import write_changed
from edgekern.emit.host.curves import curves_file

if __name__ == "__main__":
    path = Path(sys.argv[1])
    sys.exit(run_command(lambda _: write_changed(path.parent, {path.name: curves_file()})))
