"""Compiles and runs `kernel[grid](...)` on arrays and tensors, on the CPU or a GPU. Internal."""

from edgekern.launch.launcher import launch

__all__ = ["launch"]
