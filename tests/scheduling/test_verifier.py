"""The verifier names each kind of fault in a schedule."""

import pytest

from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.streaming.verifier import UnsoundSchedule, verify_schedule
from edgekern.graph.values import Space
from support.step_graphs import TABLE_ROWS, activation, lookup, model_of, scheduled, weight, work


class Schedule:
    """Starts u and v, and the rows of a table, before it waits for any of them."""

    def __init__(self):
        x = activation("x", 3)
        rows = lookup("rows", weight("table", TABLE_ROWS, 64), x, is_masked=True)
        a = work("a", x, weight("u", 512))
        b = work("b", a.output, weight("v", 512))
        self.streamed = scheduled(
            model_of([x], [a, b, rows]), "stream_weights=1", "memory_budget=1m"
        )
        (method,) = self.streamed.model.methods
        self.nodes, self.budget = method.parts[0].nodes, self.streamed.peak_fast_bytes
        blocks = self.streamed.arenas[Space.MAIN].plans[method].blocks
        self.blocks = {block.tensors[0].name: block for block in blocks}
        self.starts = {n.output.name: n for n in self.nodes if isinstance(n, Start)}
        self.waits = {n.buffer.name: n for n in self.nodes if isinstance(n, Wait)}
        self.a = next(node for node in self.nodes if node.kernel == "a")

    def verify(self):
        verify_schedule(self.streamed.model, self.streamed.arenas, {Space.MAIN: self.budget}, 1)

    def move(self, node, position):
        self.nodes.remove(node)
        self.nodes.insert(position, node)

    def overlay(self, name, onto):
        self.blocks[name].offset = self.blocks[onto].offset


FAULTS = {
    r"\(a\) reads u before its wait": lambda s: s.move(s.waits["u"], -1),
    "reuses the buffer of v in flight": lambda s: s.overlay("a", "v"),
    "reuses the buffer of u in flight": lambda s: s.overlay("v", "u"),
    "overwrites table.indices, the indices": lambda s: s.overlay("b", "table.indices"),
    "writes a over its operand u": lambda s: s.overlay("a", "u"),
    "matches no transfer in flight": lambda s: s.move(s.waits["v"], 0),
    "takes slot 0, which is in flight": lambda s: setattr(s.starts["v"], "slot", 0),
    "reads outside u": lambda s: setattr(s.starts["u"], "offset", 1),
    "reads u in the slow memory": lambda s: setattr(s.a, "inputs", (s.starts["u"].source,)),
    "u is not aligned": lambda s: setattr(s.blocks["u"], "offset", 8),
    "u reaches outside": lambda s: setattr(s.blocks["u"], "offset", 1 << 16),
    r"main memory peaks at \d+ bytes": lambda s: setattr(s, "budget", s.budget - 1),
    "ends without a wait for v": lambda s: s.nodes.append(s.starts["v"]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    schedule = Schedule()
    assert isinstance(schedule.starts["table.rows"], StartRows)
    schedule.verify()
    FAULTS[message](schedule)
    with pytest.raises(UnsoundSchedule, match=message):
        schedule.verify()
