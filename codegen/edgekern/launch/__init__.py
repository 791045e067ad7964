"""Compiles and runs `kernel[grid](...)` on NumPy arrays and CPU torch tensors. Internal."""

from edgekern.launch.launcher import launch

__all__ = ["launch"]
