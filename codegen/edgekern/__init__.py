"""Turns operator YAML into kernel registries for ExecuTorch and for bare-metal runtimes."""

__version__ = "0.1.0"
