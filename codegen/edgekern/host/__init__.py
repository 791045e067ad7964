"""Compiles the host side of Python kernels, which checks a call and launches programs. Internal."""
