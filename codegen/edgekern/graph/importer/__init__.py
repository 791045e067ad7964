"""Reads a `.pte`'s methods into graphs."""

from edgekern.graph.importer.methods import import_model
from edgekern.graph.importer.number_inputs import with_number_inputs

__all__ = ["import_model", "with_number_inputs"]
