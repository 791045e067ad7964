"""Numbers the places where a program can fail."""

from __future__ import annotations

from edgekern.emit.tile.interface import Site
from edgekern.ir import ops
from edgekern.ir.aliasing import Aliasing


class Sites(list[Site]):
    def fault(self, site: Site) -> int:
        """The number that a program returns when it fails there."""
        if site not in self:
            self.append(site)
        return self.index(site) + 1


def access_site(op: ops.Op, aliasing: Aliasing) -> Site:
    verb = {ops.Load: "load", ops.Store: "store"}.get(type(op), "atomic")
    return Site(f"out-of-bounds {verb}", op.location, True, aliasing.origins(op.operands[0]))
