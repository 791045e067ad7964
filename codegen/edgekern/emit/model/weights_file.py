"""Writes the weights.bin that edgekern/detail/weights_file.h describes."""

from __future__ import annotations

import hashlib
import struct

import numpy as np

from edgekern.graph.rounding import round_up

_MAGIC, _VERSION = b"EKWEIGHT", 1
_LABEL = struct.Struct("<8sQQ2Q24x")
_BLOCK = 4096
_ODD = 0x9E3779B97F4A7C15


def digest_of(weights: bytes) -> tuple[int, ...]:
    """The two numbers by which a model knows its own file."""
    return struct.unpack_from("<2Q", hashlib.sha256(weights).digest())


def weights_file(weights: bytes, digest: tuple[int, ...]) -> bytes:
    size = len(weights) + 2 * _LABEL.size
    label = _LABEL.pack(_MAGIC, _VERSION, size, *digest)
    padded = b"".join((label, weights, label, bytes(round_up(size, _BLOCK) - size)))
    return b"".join((memoryview(padded)[:size], _checksums(padded, digest[0])))


def _checksums(blocks: bytes, seed: int) -> bytes:
    """Each is a sum of a block's words with weights of their own, modulo 2**64, and a salt."""
    words = np.frombuffer(blocks, "<u4").reshape(-1, _BLOCK // 4)
    factors = np.arange(_BLOCK // 4, 0, -1, dtype=np.uint64) + np.uint64(_ODD)
    salts = np.arange(1, 2 * len(words), 2, dtype=np.uint64) * np.uint64(seed)
    sums: bytes = (np.einsum("bw,w->b", words, factors) + salts).astype("<u8").tobytes()
    return sums
