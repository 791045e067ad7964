"""Weights in the order that a register tile reads them (kernels/model/tile.h)."""

from __future__ import annotations

import numpy as np

from edgekern.graph.values import Array


def padded(array: Array, multiple: int) -> Array:
    """With zeros after the last dimension's end, up to a multiple."""
    missing = -array.shape[-1] % multiple
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, missing)]) if missing else array


def pack_panels(matrix: Array, width: int, lanes: int) -> Array:
    """[..., depth, columns] as flat panels of [depth, width], one after another.

    The last panel is narrower if whole vectors of `lanes` floats allow it.
    """
    matrix = padded(matrix, lanes)
    *batch, depth, columns = matrix.shape
    whole = columns // width * width
    panels = matrix[..., :whole].reshape(*batch, depth, whole // width, width).swapaxes(-2, -3)
    rest = matrix[..., whole:].reshape(*batch, depth * (columns - whole))
    return np.concatenate([panels.reshape(*batch, depth * whole), rest], axis=-1)
