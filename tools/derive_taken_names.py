"""Prints codegen/edgekern/emit/taken_names.txt, by asking the C++ compilers on this machine.

Run it, with executorch installed, when generated code starts to include other headers.
"""

import importlib.util
import re
import subprocess
import textwrap
from pathlib import Path

from edgekern.emit.names import KEYWORDS

RUNTIME = Path(__file__).resolve().parents[1] / "runtime" / "include"
HEADERS = """
#include <edgekern/registry.h>
#include <edgekern/detail/boxed_call.h>
#include <edgekern/detail/executorch_call.h>
#include <executorch/runtime/kernel/kernel_includes.h>
"""
OTHER_PLATFORMS = {"i386", "arm", "mips", "sparc", "unix", "linux"}


def compile_text(compiler: str, text: str, *flags: str) -> str:
    spec = importlib.util.find_spec("executorch")
    assert spec is not None
    include = Path((spec.submodule_search_locations or [""])[0]) / "include"
    paths = [RUNTIME, include, include / "executorch/runtime/core/portable_type/c10"]
    command = [compiler, "-xc++", "-std=gnu++17", "-DC10_USING_CUSTOM_GENERATED_MACROS", *flags]
    command += [*(f"-I{path}" for path in paths), "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def macros(compiler: str) -> set[str]:
    return set(re.findall(r"#define ([A-Za-z]\w*)", compile_text(compiler, HEADERS, "-E", "-dM")))


def global_names(compiler: str, taken: set[str]) -> set[str]:
    """The identifiers in the headers that a top-level namespace cannot be named."""
    words = sorted(set(re.findall(r"\b[A-Za-z]\w*", compile_text(compiler, HEADERS, "-E"))) - taken)
    probes = "".join(f"namespace {word} {{}}\n" for word in words)
    errors = compile_text(compiler, HEADERS + probes, "-fsyntax-only", "-ferror-limit=0")
    return set(re.findall(r"error: redefinition of '(\w+)'", errors)) | {"main", "std"}


def main() -> None:
    all_macros = macros("g++") | macros("clang++") | OTHER_PLATFORMS
    print("The macros, and then the global names, that come with the headers that generated code")
    print("includes. Written by tools/derive_taken_names.py.")
    for names in (all_macros, global_names("clang++", all_macros | KEYWORDS)):
        print("", *textwrap.wrap(" ".join(sorted(names)), 100), sep="\n")


if __name__ == "__main__":
    main()
