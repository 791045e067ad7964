"""Another way to libdevice. It does not tie a kernel to a target."""

from edgekern.language.extra import libdevice

__all__ = ["libdevice"]
