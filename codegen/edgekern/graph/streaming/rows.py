"""Steps that read a few rows of a table, as an embedding does, and need only those fetched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod

from edgekern.graph.calls import Call, Copy
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, Index, along, identity
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest, digit_axes
from edgekern.graph.fused.terms import Apply, Checked, Load, Reduce, Term
from edgekern.graph.node import Node, Origin
from edgekern.graph.streaming.nodes import StartRows, Wait, arrived
from edgekern.graph.values import Tensor
from edgekern.ir.opcodes import Opcode
from edgekern.model import ScalarType

_INDEX_TYPES = (ScalarType.Int, ScalarType.Long)
_GATHERS = ("embedding", "index", "gather")


@dataclass(frozen=True)
class _Gather:
    """A load from the table's outermost dimension in memory, at a place that is computed."""

    nest: Nest
    load: Load
    checked: Checked
    # Those of the nest along which the row changes.
    axes: tuple[int, ...]

    @property
    def count(self) -> int:
        return prod(self.nest.shape[axis] for axis in self.axes)


def fetched_bytes(node: Node) -> dict[Tensor, int]:
    """For each constant that the node is better off fetching by rows: how much it then needs."""
    fetched = {
        table: sum(gather.count for gather in gathers) * _row_bytes(table)
        for table, gathers in (_gathers(node) if isinstance(node, Loop) else {}).items()
    }
    if isinstance(node, Call) and _is_plain_embedding(node):
        fetched = {node.arguments["weight"]: node.output.nbytes}
    return {table: size for table, size in fetched.items() if 0 < size < table.nbytes}


def by_rows(node: Node, sources: Mapping[Tensor, Tensor]) -> list[Node]:
    """What takes the node's place. `sources` has its tables, and each one's twin in slow memory."""
    if isinstance(node, Call):
        ((table, source),) = sources.items()
        start, wait = _transfer(node, table, source, node.arguments["indices"], 0, table.shape[0])
        return [start, wait, Copy(outputs=node.outputs, origins=node.origins, source=wait.output)]

    assert isinstance(node, Loop)
    steps: list[Node] = []
    nests = {nest: nest for nest in node.nests}
    loads: dict[Nest, dict[Term, Term]] = {nest: {} for nest in node.nests}
    gathers = _gathers(node)
    for table, source in sources.items():
        for gather in gathers[table]:
            indices, place = _given_indices(gather) or _computed_indices(gather, steps)
            index, first = gather.load.index, gather.load.index[table.order[0]].offset
            steps += _transfer(node, table, source, indices, first, gather.checked.limit)
            within = (index[dim] for dim in table.order[1:])
            row = Load(gather.load.dtype, (), steps[-1].output, (*place, *within))
            loads[gather.nest][gather.load] = row
    for nest, new in loads.items():
        nests[nest] = replace(nest, value=_substituted(nest.value, new))
    return [*steps, replace(node, nests=tuple(nests.values()))]


def _is_plain_embedding(call: Call) -> bool:
    """One that has stayed a call, because its sizes are dynamic or a pass is off."""
    if call.operator != "aten::embedding.out" or not call.is_standard:
        return False
    table, indices = call.arguments["weight"], call.arguments["indices"]
    return (
        table.data is not None
        and indices.base.data is None
        and indices.dtype in _INDEX_TYPES
        and (call.output.dtype, call.output.shape[indices.rank :]) == (table.dtype, table.shape[1:])
        and table.order == (0, 1)
        and indices.lies_as(range(indices.rank))
    )


def _gathers(loop: Loop) -> dict[Tensor, list[_Gather]]:
    """Of the constants that the loop reads in no other way."""
    found: dict[Tensor, list[_Gather]] = {}
    others = set()
    for nest in loop.nests:
        for load in terms.loads(nest.value):
            if gather := _as_gather(nest, load):
                found.setdefault(load.tensor, []).append(gather)
            else:
                others.add(load.tensor.base)
    return {table: gathers for table, gathers in found.items() if table not in others}


def _as_gather(nest: Nest, load: Load) -> _Gather | None:
    table = load.tensor
    if table.data is None or not load.picked or load.picked != table.order[:1]:
        return None
    (checked,) = load.operands
    assert isinstance(checked, Checked)
    (row,) = checked.operands
    is_involved = any(isinstance(term, Reduce | Checked) for term in terms.walk(row))
    if is_involved or load.index[table.order[0]].steps:
        return None
    return _Gather(nest, load, checked, tuple(sorted(terms.varying_axes(row, frozenset())[row])))


def _given_indices(gather: _Gather) -> tuple[Tensor, Index] | None:
    """A tensor that holds just the rows' numbers, and where the nest is in it."""
    (row,) = gather.checked.operands
    if isinstance(row, Apply) and row.opcode is Opcode.CAST:
        (row,) = row.operands
    if not isinstance(row, Load):
        return None
    tensor, shape = row.tensor, gather.nest.shape
    pairs = zip(row.index, tensor.shape, strict=True)
    is_all_read = all(digit_axes(each, shape, size) is not None for each, size in pairs)
    is_plain = tensor.dtype in _INDEX_TYPES and tensor.lies_as(range(tensor.rank))
    is_usable = is_all_read and is_plain and tensor.numel == gather.count
    return (tensor, row.index) if is_usable and tensor.base.data is None else None


def _computed_indices(gather: _Gather, steps: list[Node]) -> tuple[Tensor, Index]:
    """As `_given_indices`, from a step that it adds."""
    shape = tuple(gather.nest.shape[axis] for axis in gather.axes)
    own = {axis: along(number) for number, axis in enumerate(gather.axes)}
    positions = [own.get(axis, Affine()) for axis in range(len(gather.nest.shape))]
    nest = Nest(shape, identity(shape), terms.moved(gather.checked.operands[0], positions))
    indices = Tensor.dense(f"{gather.load.tensor.name}.indices", ScalarType.Long, shape)
    steps.append(Loop(outputs=[indices], origins=(), nests=(nest,)))
    return indices, tuple(map(along, gather.axes))


def _transfer(
    node: Node, table: Tensor, source: Tensor, indices: Tensor, first: int, rows: int
) -> tuple[StartRows, Wait]:
    shape = (*indices.shape, *(table.shape[dim] for dim in table.order[1:]))
    buffer = Tensor.dense(f"{table.name}.rows", table.dtype, shape)
    buffer.is_dynamic = indices.is_dynamic
    size = _row_bytes(table)
    start = StartRows(
        outputs=[buffer],
        origins=tuple(_gathering(node))[:1],
        source=source,
        offset=first * size,
        indices=indices,
        rows=rows,
        row_bytes=size,
        row_stride=size,
    )
    wait = Wait(outputs=[arrived(buffer, buffer)], origins=(), buffer=buffer, held=(indices,))
    return start, wait


def _gathering(node: Node) -> Iterator[Origin]:
    """The calls that an index out of range is blamed on."""
    return (origin for origin in node.origins if origin.short_name.startswith(_GATHERS))


def _row_bytes(table: Tensor) -> int:
    return table.nbytes // max(table.shape[table.order[0]], 1)


def _substituted(root: Term, new: dict[Term, Term]) -> Term:
    for term in terms.walk(root, stop=new.__contains__):
        if term not in new:
            new[term] = replace(term, operands=tuple(new[each] for each in term.operands))
    return new[root]
