"""Holds the built-in operators to PyTorch.

Calls come from PyTorch's OpInfo samples, from samples/ and from variations of both. They are
recorded once, with PyTorch's results, into a file for each operator. runner/ replays those files
without Python, so the same cases serve every instruction set, sanitizer and emulator.
"""
