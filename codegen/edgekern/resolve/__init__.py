"""Decides which kernel serves which call, and so which kernels a build needs. Internal."""
