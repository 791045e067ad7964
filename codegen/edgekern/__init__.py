"""Kernel registries and a model compiler for exported PyTorch models on edge devices."""

# Importing typing for this would take longer than all the rest of `import edgekern`.
TYPE_CHECKING = False

__version__ = "0.1.0"

__all__ = [
    "Config",
    "autotune",
    "cdiv",
    "constexpr_function",
    "heuristics",
    "jit",
    "next_power_of_2",
]

if TYPE_CHECKING:
    from edgekern.frontend.decorators import (
        Config,
        autotune,
        cdiv,
        constexpr_function,
        heuristics,
        jit,
        next_power_of_2,
    )
else:

    def __getattr__(name: str) -> object:
        """Imports the kernel language on first use, since most builds never need it."""
        import importlib

        if name in ("config", "language"):
            return importlib.import_module(f"edgekern.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'edgekern' has no attribute '{name}'")
        value = getattr(importlib.import_module("edgekern.frontend.decorators"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
