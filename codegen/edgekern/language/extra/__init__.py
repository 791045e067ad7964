"""`tl.extra`. There is one libdevice, whichever vendor's name leads to it."""

from edgekern.language.extra import cuda, libdevice

__all__ = ["cuda", "hip", "libdevice"]

hip = cuda
