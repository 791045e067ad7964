"""Every kind of node that has a kernel of its own. Importing a module registers its kinds."""

from edgekern.emit.model import attention, chain, integer, loops, matmul, put, windowed  # noqa: F401
from edgekern.emit.model.kernel import KernelSource, kernel_source

__all__ = ["KernelSource", "kernel_source"]
