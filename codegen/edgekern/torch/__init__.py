"""Defines a YAML's custom operators in PyTorch, and runs and tests their built kernels.

The two names below are public. Importing this package imports torch.
"""

from edgekern.torch._check import check_kernels
from edgekern.torch._load import load_library

__all__ = ["check_kernels", "load_library"]
