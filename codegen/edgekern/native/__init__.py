"""Calls built kernels through the runtime's C API. Needs neither torch nor NumPy. Internal."""
