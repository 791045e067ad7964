"""Writes a kernel's IR after each pass, and its C++, for people to read."""

from __future__ import annotations

import itertools
import re

from edgekern._files import write_changed
from edgekern.ir.ops import Module
from edgekern.ir.printer import to_text
from edgekern.launch.signature import Signature
from edgekern.toolchain.cache import digest


class Dump:
    """One folder for each form. It is false, and writes nothing, unless asked for."""

    def __init__(self, module: Module, signature: Signature, assumptions: object) -> None:
        self._folder, options = None, signature.options
        self._numbers = itertools.count()
        if options.dump_dir:
            tag = digest(to_text(module), repr((signature.traits(), assumptions)))[:8]
            self._folder = options.dump_dir / f"{_file_name(module.kernel.name)}-{tag}"

    def __bool__(self) -> bool:
        return self._folder is not None

    def after_pass(self, name: str, text: str) -> None:
        self.write(f"{next(self._numbers):02}-{_file_name(name)}.ir", text)

    def write(self, name: str, text: str) -> None:
        if self._folder:
            write_changed(self._folder, {name: text})


def _file_name(name: str) -> str:
    return re.sub(r"\W+", "_", name)[:64]
