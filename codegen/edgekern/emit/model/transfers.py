"""The steps of a transfer, as calls of kernels/model/transfers.h."""

from __future__ import annotations

from edgekern.emit.model.frame import Frame
from edgekern.graph.graph import Method
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.values import Tensor


def slot_count(method: Method) -> int:
    nodes = (node for graph in method.graphs() for node in graph.nodes)
    return max((node.slot + 1 for node in nodes if isinstance(node, Start)), default=0)


def transfer_statements(node: Start | Wait, frame: Frame) -> list[str]:
    slot = f"slots[{node.slot}]"
    if isinstance(node, Wait):
        arrived = (value for value in node.outputs if isinstance(value, Tensor))
        sizes = [line for tensor in arrived for line in _first_sizes(node.buffer, tensor, frame)]
        return [checked(f"wait({slot})"), *sizes]
    to, offset = frame.pointer(node.output), frame.stored_at(node.source) + node.offset
    if not isinstance(node, StartRows):
        return [checked(f"start({slot}, {to}, {offset}, {node.output.nbytes})")]
    indices, rows = node.indices, f"{{{offset}, {node.rows}, {node.row_stride}, {node.row_bytes}}}"
    count = str(indices.numel)
    if indices.is_dynamic and indices.rank:
        sizes_of = frame.sizes(indices)
        count = " * ".join(f"static_cast<size_t>({sizes_of}[{i}])" for i in range(indices.rank))
    start = f"start_rows({slot}, {to}, {rows}, {frame.pointer(indices)}, {count})"
    return [checked(start), *_first_sizes(indices, node.output, frame)]


def _first_sizes(source: Tensor, to: Tensor, frame: Frame) -> list[str]:
    if not (source.is_dynamic and to.is_dynamic and source.rank):
        return []
    sizes = frame.sizes(source)
    return [f"__builtin_memcpy({frame.sizes(to)}, {sizes}, sizeof {sizes});"]


def checked(call: str) -> str:
    return f"if (!transfers.{call}) return transfers.failure();"
