"""Reads a `.pte`'s methods into graphs."""

from edgekern.graph.importer.methods import import_model

__all__ = ["import_model"]
