"""Runs a file of kernels, with `triton` standing for our language.

The file and the modules beside it get an `import` of their own. So an installed Triton is neither
needed nor disturbed, and every load reads the files afresh and leaves no bytecode.
"""

from __future__ import annotations

import builtins
import importlib.util
import itertools
import linecache
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from edgekern.errors import CompilationError, Diagnostic, EdgekernError, Location
from edgekern.frontend.fingerprint import reachable_functions
from edgekern.frontend.function import Decorated
from edgekern.frontend.real_triton import importable, is_tritons

_serial_numbers = itertools.count()
_OUR_FILES = Path(__file__).resolve().parents[1]


def load_module(path: str | Path) -> ModuleType:
    file = Path(path).absolute()
    loader = _Loader(file)
    try:
        return loader.load(file)
    except (Exception, SystemExit) as error:
        if isinstance(error, EdgekernError) and error.diagnostics[0].location:
            raise
        raise loader.explain(error, file) from error


def dependencies(module: ModuleType) -> list[Path]:
    """The files that the load ran, and those of all the functions that its kernels name."""
    modules: dict[Path, ModuleType] = module.__edgekern_modules__
    values = (value for each in modules.values() for value in vars(each).values())
    functions = reachable_functions([value for value in values if isinstance(value, Decorated)])
    named = (Path(function.source.path) for function in functions)
    others = (path for path in named if not path.resolve().is_relative_to(_OUR_FILES))
    return [path for path in dict.fromkeys((*modules, *others)) if path.is_file()]


def _module_file(stem: Path) -> Path | None:
    candidates = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next((file for file in candidates if file.is_file()), None)


class _Loader:
    def __init__(self, first: Path) -> None:
        self._modules: dict[Path, ModuleType] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}
        above_package = next(p for p in first.parents if not (p / "__init__.py").is_file())
        self._roots = (first.parent, above_package)

    def load(self, path: Path) -> ModuleType:
        """The path is a file, or a folder that stands for a package with no `__init__.py`."""
        if path in self._modules:
            return self._modules[path]
        module = ModuleType(f"_edgekern_loaded_{next(_serial_numbers)}_{path.stem}")
        vars(module).update(
            __file__=str(path), __builtins__=self._builtins, __edgekern_modules__=self._modules
        )
        is_first, self._modules[path] = not self._modules, module
        if is_first or path.is_file():
            linecache.cache.pop(str(path), None)
            code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
            # dataclasses and typing look a class's module up while the class is being made.
            sys.modules[module.__name__] = module
            try:
                exec(code, vars(module))
            finally:
                del sys.modules[module.__name__]
        return module

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level and globals:
            folder = Path(globals["__file__"]).parents[level - 1]
            return self._import_from_folder(folder, name, fromlist or ())
        if is_tritons(name):
            return _import_triton(name, fromlist or ())
        if root := self._root_with(name.partition(".")[0]):
            return self._import_from_folder(root, name, fromlist or ())
        return builtins.__import__(name, globals, locals, fromlist or (), level)

    def _root_with(self, top: str) -> Path | None:
        if top == "edgekern" or top in sys.stdlib_module_names:
            return None
        for root in self._roots:
            if _module_file(root / top):
                return root
        folder = next((root for root in self._roots if (root / top).is_dir()), None)
        return folder if folder and not importlib.util.find_spec(top) else None

    def _import_from_folder(self, folder: Path, name: str, fromlist: Sequence[str]) -> ModuleType:
        chain = [] if name else [self._load_stem(folder, ".")]
        for part in name.split(".") if name else ():
            folder /= part
            chain.append(self._load_stem(folder, name))
            if len(chain) > 1:
                setattr(chain[-2], part, chain[-1])
        for part in fromlist:
            is_module = _module_file(folder / part) or (folder / part).is_dir()
            if is_module and not hasattr(chain[-1], part):
                setattr(chain[-1], part, self._load_stem(folder / part, part))
        return chain[-1 if fromlist else 0]

    def _load_stem(self, stem: Path, name: str) -> ModuleType:
        file = _module_file(stem)
        if not file and not stem.is_dir():
            raise ModuleNotFoundError(f"No module named {name!r}")
        return self.load(file or stem)

    def explain(self, error: BaseException, first: Path) -> CompilationError:
        if isinstance(error, SyntaxError) and error.filename:
            text = (error.text or "").rstrip("\r\n")
            place = Location(error.filename, error.lineno or 0, error.offset or 1, text)
            return CompilationError(Diagnostic(error.msg, place))
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename) in self._modules]
        if not own:
            reason = error.strerror if isinstance(error, OSError) else error
            return CompilationError(Diagnostic(f"cannot read it: {reason}", Location(str(first))))
        file, number = own[-1].filename, own[-1].lineno or 0
        text = linecache.getline(file, number).rstrip("\r\n")
        place = Location(file, number, len(text) - len(text.lstrip()) + 1, text)
        if isinstance(error, EdgekernError):
            return CompilationError(Diagnostic(error.diagnostics[0].message, place))
        hint = "the whole file is run; keep host code under `if __name__ == '__main__':`"
        return CompilationError(Diagnostic(f"{type(error).__name__}: {error}", place, hint))


def _import_triton(name: str, fromlist: Sequence[str]) -> ModuleType:
    module, top = importable(name), importable("triton")
    if module is None or top is None:
        raise ModuleNotFoundError(f"edgekern has nothing to stand for {name!r}")
    return module if fromlist else top
