"""Moves tiles between registers and shared memory, and so from one layout to another."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.barriers import SharedTouch
from edgekern.emit.tile.cuda.buffers import Buffer, item_bits, widest_vector
from edgekern.emit.tile.cuda.context import Context, Reader, Registers
from edgekern.emit.tile.cuda.layouts import Layout, Part, number
from edgekern.emit.tile.spelling import Element, format_of, held_type

# A larger tile passes in several rounds of 2^15 bytes.
_ROUND_BITS = 15
# Until this much is in use, a small exchange keeps its memory, and saves the next one a barrier.
_SMALL, _MOST_KEPT = 256, 2048


def packed(
    element: Element, layout: Layout, outer: Part, vector: Sequence[int], read: Reader, code: Code
) -> str:
    """The elements of one access, as a Packed."""
    if not vector:
        return f"pack_one<{format_of(element)}>({read(layout.index(outer), code)})"
    name, count = code.names.fresh("lanes"), 1 << len(vector)
    code.do(f"{held_type(element)} {name}[{count}];")
    lane, inside = layout.loop(code, vector, "j")
    inside.do(f"{name}[{number([*lane.values()])}] = {read(layout.index(outer, lane), inside)};")
    return f"pack<{format_of(element)}, {count}>({name})"


def unpack(words: str, target: Registers, outer: Part, vector: Sequence[int], code: Code) -> None:
    lane, inside = target.layout.loop(code, vector, "j")
    element = target.at(target.layout.index(outer, lane))
    inside.do(f"{element} = {words}[{number([*lane.values()])}];")


def each_access(
    layout: Layout, vector: Sequence[int], code: Code, fixed: Part | None = None
) -> tuple[Part, Code]:
    """Opens a loop over the thread's bits that are neither within one access nor fixed."""
    fixed = fixed or {}
    if among_threads := [bit for bit in fixed if bit in layout.threads]:
        own, due = ([index[bit] for bit in among_threads] for index in (layout.index(), fixed))
        code = code.open(f"if ({number(own)} == {number(due)})")
    part, inside = layout.loop(code, [b for b in layout.own if b not in vector and b not in fixed])
    return {**{b: bit for b, bit in fixed.items() if b not in among_threads}, **part}, inside


def as_owner(layout: Layout, code: Code) -> Code:
    return code.open(f"if ({layout.is_owner})") if layout.is_owner else code


def write_buffer(
    context: Context, buffer: Buffer, layout: Layout, read: Reader, code: Code, fixed: Part
) -> None:
    context.barriers.note(SharedTouch(buffer.span, writes=True), code)
    vector = buffer.vector_in(layout)
    outer, inside = each_access(layout, vector, as_owner(layout, code), fixed)
    words = packed(buffer.element, layout, outer, vector, read, inside)
    inside.do(f"store_shared({buffer.address(layout.index(outer))}, {words});")


def read_buffer(buffer: Buffer, target: Registers, code: Code, fixed: Part) -> None:
    vector = buffer.vector_in(target.layout)
    outer, inside = each_access(target.layout, vector, code, fixed)
    function = f"load_shared<{format_of(buffer.element)}, {1 << len(vector)}>"
    words = inside.snapshot(f"{function}({buffer.address(target.layout.index(outer))})", "words")
    unpack(words, target, outer, vector, inside)


def exchange(
    context: Context, layout: Layout, read: Reader, target: Registers, code: Code
) -> Registers:
    """Fills `target` from a tile in another layout. 16-bit floats are rounded on the way."""
    element, wanted = target.element, target.layout
    common = [bit for bit in wanted.own if bit in layout.own]
    vector = common[: widest_vector(element)]
    bits = [*vector, *(bit for bit in wanted.threads if bit is not None), *wanted.own]
    order = list(dict.fromkeys(bits))
    excess = max(len(order) + item_bits(element) - _ROUND_BITS, 0)
    # A round that is cut by a bit of the thread's leaves some threads idle.
    rounds = sorted(order[len(vector) :], key=common.__contains__)[::-1][:excess]
    order = [bit for bit in order if bit not in rounds]

    span = context.arena.take(1 << len(order) + item_bits(element))
    buffer = Buffer.at(span, element, order, len(vector), layout.threads)
    fixed, inside = wanted.loop(code, rounds, "round")
    write_buffer(context, buffer, layout, read, inside, fixed)
    context.barriers.note(SharedTouch(span, writes=False), inside)
    read_buffer(buffer, target, inside, fixed)
    if len(span) > _SMALL or context.arena.in_use > _MOST_KEPT:
        context.arena.release(span)
    return target


def moved(context: Context, source: Registers, layout: Layout, code: Code) -> Registers:
    target = Registers.declare(source.element, layout, code, "moved")
    return exchange(context, source.layout, source.read, target, code)
