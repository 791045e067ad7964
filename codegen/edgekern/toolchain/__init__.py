"""Finds the host's C++ compiler, builds shared libraries with it, and caches them. Internal."""
