"""Products of 16-bit floats: by each warp from its registers, or on sm_90a by four together."""

from __future__ import annotations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.buffers import Buffer
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.elements import Elements
from edgekern.emit.tile.cuda.layouts import ONE, ZERO, Bit, Index, Part, number, thread_bit
from edgekern.emit.tile.cuda.products import BLOCK_BITS, PANEL_BITS, WARPGROUP_BITS, Product
from edgekern.ir import ops


class TensorCores:
    """Blocks of 16 by 16 are four matrices of 8 by 8, of which each lane has two neighbours."""

    def __init__(self, context: Context, op: ops.Dot, sums: Registers) -> None:
        self._context, self._op, self._sums = context, op, sums
        self._product, self._layout = Product.of(op), sums.layout
        self._format = spelling.format_of(op.operands[0].type.element)

    def by_warps(self, a: Buffer | None, b: Buffer, code: Code) -> None:
        product, layout = self._product, self._layout
        rows, columns, batch = (
            [bit for bit in axis if bit in layout.own]
            for axis in (product.m[BLOCK_BITS:], product.n[BLOCK_BITS:], product.batch)
        )
        outer, code = layout.loop(code, batch, "batch")
        step, code = layout.loop(code, range(BLOCK_BITS, product.depth), "k")
        k = (ZERO,) * BLOCK_BITS + tuple(step.values())

        left, right = code.names.fresh("a"), code.names.fresh("b")
        code.do(f"Fragment {left}[{1 << len(rows)}], {right}[{1 << len(columns)}];")
        row, inside = layout.loop(code, rows, "i")
        index = product.left(layout.index(outer, row), k)
        if a:
            # The matrices go down first, and then across.
            fragment = _loaded(a, index, across=0, down=product.depth, depth_first=False)
        else:
            fragment = self._packed(index, inside)
        inside.do(f"{left}[{_counter(row)}] = {fragment};", self._op.location)

        column, inside = layout.loop(code, columns, "j")
        index = product.right(layout.index(outer, column), k)
        fragment = _loaded(b, index, across=len(product.n), down=0, depth_first=True)
        inside.do(f"{right}[{_counter(column)}] = {fragment};", self._op.location)

        row, inside = layout.loop(code, rows, "i")
        column, inside = layout.loop(inside, columns, "j")
        half, inside = layout.loop(inside, [product.n[3]], "half")
        corners = [
            self._sums.at(layout.index(outer, row, column, half, {product.m[3]: y, 0: x}))
            for y in (ZERO, ONE)
            for x in (ZERO, ONE)
        ]
        factors = f"{left}[{_counter(row)}], {right}[{_counter(column)}], {_counter(half)}"
        inside.do(f"mma<{self._format}>({factors}, {', '.join(corners)});", self._op.location)

    def by_warpgroups(self, a: Buffer | None, b: Buffer, code: Code) -> None:
        """They read shared memory themselves, and run on until they are waited for."""
        product, layout, sums = self._product, self._layout, self._sums
        depth, n = range(product.depth), [bit for bit in product.n if bit in (1, 2, *layout.own)]
        rows = [bit for bit in product.m[BLOCK_BITS:] if bit in layout.own]
        fragments = code.names.fresh("a")

        def each_block(code: Code) -> tuple[Part, Index, str, Code]:
            step, code = layout.loop(code, depth[BLOCK_BITS:], "k")
            row, code = layout.loop(code, rows, "i")
            fragment = f"{fragments}[{number([*row.values(), *step.values()])}]"
            return row, (ZERO,) * BLOCK_BITS + tuple(step.values()), fragment, code

        if not a:
            code.do(f"Fragment {fragments}[{1 << len(rows) + product.depth - BLOCK_BITS}];")
            row, k, fragment, inside = each_block(code)
            packed = self._packed(product.left(layout.index(row), k), inside)
            inside.do(f"{fragment} = pinned({packed});")
        code.do(f"begin_products({sums.name});")

        row, k, left, inside = each_block(code)
        within = [1, 2, *product.m[: BLOCK_BITS + WARPGROUP_BITS]]
        corner = layout.index(row, dict.fromkeys(within, ZERO))
        if a:
            down = range(product.depth, product.depth + len(product.m))
            left = _described(a, product.left(corner, k), depth, down)
        across = range(len(product.n), len(product.n) + product.depth)
        right = _described(b, product.right(corner, k), across, product.n)
        halves = [f"&{sums.at(_with(corner, {product.m[3]: half}))}" for half in (ZERO, ONE)]
        function = f"multiply<{self._format}, {1 << len(n)}>"
        inside.do(f"{function}({left}, {right}, {', '.join(halves)});", self._op.location)

        code.do("commit_products();")
        if meanwhile := self._context.meanwhile.pop(self._op, None):
            meanwhile(code)
        code.do(f"wait_for_products({sums.name});")

    def _packed(self, index: Index, code: Code) -> str:
        """A first factor whose elements this thread has already."""
        name, depth = code.names.fresh("lanes"), self._product.depth
        code.do(f"float {name}[8];")
        lane, inside = self._layout.loop(code, [0, depth + 3, 3], "j")
        index = _with(index, {1: thread_bit(0), 2: thread_bit(1), **lane})
        element = Elements(self._context, inside).to_narrow(self._op.operands[0], index)
        inside.do(f"{name}[{_counter(lane)}] = {element};")
        return f"pack_fragment<{self._format}>({name})"


def _loaded(buffer: Buffer, index: Index, across: int, down: int, depth_first: bool) -> str:
    """`across` is the lowest bit of the summed axis, and `down` that of the other.

    Each lane gives the address of one row of eight elements of one matrix.
    """
    is_transposed = buffer.order[0] != across
    rows = across if is_transposed else down
    matrices = (across + 3, down + 3) if depth_first else (down + 3, across + 3)
    part: dict[int, Bit] = {start + i: ZERO for start in (across, down) for i in range(BLOCK_BITS)}
    part |= {bit: thread_bit(i) for i, bit in enumerate((rows, rows + 1, rows + 2, *matrices))}
    return f"load_fragment<{str(is_transposed).lower()}>({buffer.address(_with(index, part))})"


def _described(buffer: Buffer, corner: Index, summed: range, other: range) -> str:
    is_transposed = buffer.order[0] != summed[0]
    minor, major = (other, summed) if is_transposed else (summed, other)
    row_bytes = 2 << len(minor[:PANEL_BITS])
    form = f"{row_bytes}, {row_bytes << len(major)}, {str(is_transposed).lower()}"
    return f"Panels<{form}>({buffer.address(corner)})"


def _with(index: Index, part: Part) -> Index:
    return tuple(part.get(place, bit) for place, bit in enumerate(index))


def _counter(part: Part) -> str:
    return number([*part.values()])
