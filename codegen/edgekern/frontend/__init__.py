"""Compiles kernels in Triton's language to the tile IR. It knows no target. Internal."""

from edgekern.frontend.compiler import Argument, Constexpr, compile_kernel

__all__ = ["Argument", "Constexpr", "compile_kernel"]
