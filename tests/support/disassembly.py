"""Reads the machine code that nvcc put in an object file, a library or a program."""

import re
import shutil

from support.tools import ENVIRONMENT, WHEEL_FOLDERS, missing, run


def _cuobjdump(path, arch, option):
    # It runs nvdisasm, which it finds on PATH.
    search = ":".join([*(str(folder / "bin") for folder in WHEEL_FOLDERS), ENVIRONMENT["PATH"]])
    tool = shutil.which("cuobjdump", path=search)
    if tool is None:
        missing("cuobjdump", "`make test` installs it")
    return run(tool, option, f"-arch=sm_{arch}", path, env={**ENVIRONMENT, "PATH": search}).stdout


def machine_code(path, arch):
    """The opcodes of each kernel, by its mangled name: `["LDG.E.128", "HMMA.16816.F32", ...]`."""
    _, *parts = re.split(r"Function : (\S+)", _cuobjdump(path, arch, "--dump-sass"))
    opcode = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w+\s+)?([A-Z][\w.]*)")
    kernels = dict(zip(parts[::2], map(opcode.findall, parts[1::2]), strict=True))
    assert kernels, f"{path} has no machine code for sm_{arch}"
    return kernels


def resources(path, arch):
    """What each kernel uses: `{"REG": 32, "STACK": 0, "SHARED": 128, "LOCAL": 0}`."""
    found = re.findall(r"Function (\S+):\s+(.*)", _cuobjdump(path, arch, "--dump-resource-usage"))
    assert found, f"{path} has no machine code for sm_{arch}"
    amount = re.compile(r"(REG|STACK|SHARED|LOCAL):(\d+)")
    return {name: {key: int(n) for key, n in amount.findall(line)} for name, line in found}


def spilling(path, arch):
    """The kernels that have a stack, for spills or for indexed arrays, and its size in bytes."""
    return {name: used["STACK"] for name, used in resources(path, arch).items() if used["STACK"]}
