"""Build products, each named by a digest of all that went into it (docs/cache.md)."""

from edgekern.toolchain.cache.digests import digest, file_digest, tree_digest
from edgekern.toolchain.cache.slot import Entry
from edgekern.toolchain.cache.store import Cache

__all__ = ["Cache", "Entry", "digest", "file_digest", "tree_digest"]
