"""Finds the C++ sources, CMake files and YAML that ship with the package."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent

# A wheel holds them in _data/. A checkout, which an editable install runs, holds them at its top.
DATA_DIR = PACKAGE_DIR / "_data" if (PACKAGE_DIR / "_data").is_dir() else PACKAGE_DIR.parents[1]
