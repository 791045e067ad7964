"""Finds the tools that build for a target, and says how to tell CMake of them."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass, replace
from pathlib import Path

from edgekern._config import Options
from edgekern._report import Report
from edgekern._resources import DATA_DIR
from edgekern.deploy.targets import HOST, find_target, is_foreign
from edgekern.errors import Diagnostic, EdgekernError, InvalidCxxCompiler
from edgekern.graph.target import Target
from edgekern.toolchain.cache import digest
from edgekern.toolchain.compiler import find_compiler, identify, search_paths
from edgekern.toolchain.cuda import Toolkit, find_toolkit


@dataclass(frozen=True)
class Toolchain:
    options: tuple[str, ...]
    # For CXXFLAGS, which a toolchain file can add to.
    flags: str
    # Tells this compiler from another of the same name, or with other variables.
    identity: str
    # For a GPU. Its models share a build tree with the host's, and so the library.
    cuda: Toolkit | None = None

    @property
    def key(self) -> str:
        """For the cache. It does not depend on where edgekern is installed."""
        options = tuple(option.replace(str(DATA_DIR), "") for option in self.options)
        cuda = cuda_identity(self.cuda) if self.cuda else ""
        return digest(self.identity, self.flags, options, cuda)


def find_toolchain(target: Target, settings: Options) -> Toolchain:
    if target.gpu:
        # What falls back to the library should run as fast as this machine can.
        cpu = (
            target if target.isa != "generic" or is_foreign(target) else find_target(HOST, Report())
        )
        host = find_toolchain(replace(target, gpu=None, isa=cpu.isa), settings)
        return replace(host, cuda=find_toolkit(settings))
    build_type = "MinSizeRel" if target.for_size else "Release"
    options = [f"-DEDGEKERN_ISA={target.isa}", f"-DCMAKE_BUILD_TYPE={build_type}"]
    flags = os.environ.get("CXXFLAGS", "")
    variables = (*search_paths(), os.environ.get("LDFLAGS", ""))
    if not is_foreign(target):
        compiler = find_compiler(settings.cxx)
        options.append(f"-DCMAKE_CXX_COMPILER={';'.join(compiler.command)}")
        return Toolchain(tuple(options), flags, digest(compiler.identity, variables))

    path, *arguments = _cross_compiler(target)
    options += [f"-DCMAKE_CXX_COMPILER={path}", f"-DCMAKE_SYSTEM_PROCESSOR={target.processor}"]
    if board := target.board:
        arguments += target.flags
        top = (board.ram_origin + board.ram_bytes) // 16 * 16
        options += [
            f"-DCMAKE_TOOLCHAIN_FILE={DATA_DIR / 'cmake/toolchains/detail/bare_metal.cmake'}",
            f"-DADDRESSES=flash_origin={board.flash_origin};ram_origin={board.ram_origin};"
            f"stack_top={top}",
        ]
    else:
        # Static, so that the emulator needs none of the target's libraries.
        options += ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_EXE_LINKER_FLAGS=-static"]
    flags = f"{shlex.join(arguments)} {flags}"
    return Toolchain(tuple(options), flags, digest(identify((path, *arguments))[0], variables))


def cuda_identity(toolkit: Toolkit) -> str:
    """A program has the folders of NVIDIA's libraries in it."""
    variables = [os.environ.get(name, "") for name in ("CUDAFLAGS", "CUDAHOSTCXX")]
    return digest(toolkit.identity, toolkit.command, sys.prefix, *variables)


def find_tool(name: str) -> str:
    """The copy that was installed with edgekern, whether or not its environment is on PATH."""
    folders = (sysconfig.get_path("scripts"), str(Path(sys.executable).parent))
    if path := shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name):
        return path
    raise EdgekernError(Diagnostic(f"cannot find {name}", None, f"pip install {name}"))


def _cross_compiler(target: Target) -> list[str]:
    name, *arguments = target.cross_compiler.split() or [""]
    if path := shutil.which(name):
        return [path, *arguments]
    message = f"{target.name} needs the cross compiler '{name}', which is not on PATH"
    hint = "install it, or name another as 'cross_compiler' in a target file"
    raise InvalidCxxCompiler(Diagnostic(message, None, hint))
