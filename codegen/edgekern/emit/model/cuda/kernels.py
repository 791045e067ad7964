"""Every kind of node that has a CUDA kernel of its own. Importing a module registers its kinds."""

from edgekern.emit.model.cuda import attention, loops, products, put, windows  # noqa: F401
from edgekern.emit.model.cuda.source import CudaSource, cuda_source

__all__ = ["CudaSource", "cuda_source"]
