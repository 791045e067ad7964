"""Compiles generated code without CMake, which is quicker where CMake is not under test."""

from support.tools import ROOT, require_tool, run

COMPILERS = {"g++": "g++", "clang++": "clang"}
STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'runtime/include'}")
RUNTIME_SOURCES = sorted((ROOT / "runtime/src").glob("*.cpp"))


def compile_cpp(*arguments, compiler="g++", **options):
    require_tool(compiler, COMPILERS[compiler])
    return run(compiler, *STRICT, *arguments, **options)


def shared_library(output, *arguments, compiler="g++"):
    """Links our runtime in too, and refuses to leave a symbol undefined."""
    flags = ("-shared", "-fPIC", "-Wl,--no-undefined")
    compile_cpp(*flags, "-o", output, *RUNTIME_SOURCES, *arguments, compiler=compiler)
    return output
