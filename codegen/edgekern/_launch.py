"""`python _launch.py MODULE ARGS...` runs a module of this very copy of edgekern, for CMake.

`python -m` would take whichever copy the interpreter finds, and would let the build's working
directory shadow it.
"""

import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
