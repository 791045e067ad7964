"""The steps of a transfer, as calls of kernels/model/transfers.h."""

from __future__ import annotations

from collections.abc import Iterable

from edgekern.emit.model.frame import Frame
from edgekern.graph.node import Node
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.values import Tensor


def slot_count(nodes: Iterable[Node]) -> int:
    return max((node.slot + 1 for node in nodes if isinstance(node, Start | Wait)), default=0)


def transfer_statements(node: Start | Wait, frame: Frame) -> list[str]:
    if isinstance(node, StartRows):
        return rows_statements(node, frame, "start_rows(")
    if isinstance(node, Start):
        to, offset = frame.pointer(node.output), frame.stored_at(node.source) + node.offset
        return [checked(f"start(slots[{node.slot}], {to}, {offset}, {node.output.nbytes})")]
    arrived = (value for value in node.outputs if isinstance(value, Tensor))
    sizes = [line for tensor in arrived for line in _first_sizes(node.buffer, tensor, frame)]
    return [checked(f"wait(slots[{node.slot}])"), *sizes]


def rows_statements(node: StartRows, frame: Frame, opening: str) -> list[str]:
    """`opening` is the call up to its slot."""
    indices, offset = node.indices, frame.stored_at(node.source) + node.offset
    count = str(indices.numel)
    if indices.is_dynamic and indices.rank:
        sizes = frame.sizes(indices)
        count = " * ".join(f"static_cast<size_t>({sizes}[{i}])" for i in range(indices.rank))
    rows = f"{{{offset}, {node.rows}, {node.row_stride}, {node.row_bytes}}}"
    arguments = f"{frame.pointer(node.output)}, {rows}, {frame.pointer(indices)}, {count}"
    start = checked(f"{opening}slots[{node.slot}], {arguments})")
    return [start, *_first_sizes(indices, node.output, frame)]


def _first_sizes(source: Tensor, to: Tensor, frame: Frame) -> list[str]:
    if not (source.is_dynamic and to.is_dynamic and source.rank):
        return []
    sizes = frame.sizes(source)
    return [f"__builtin_memcpy({frame.sizes(to)}, {sizes}, sizeof {sizes});"]


def checked(call: str) -> str:
    return f"if (!transfers.{call}) return transfers.failure();"
