"""Translates between a call and ExecuTorch's spelling of its key, in selection files.

Its tools list the tensors of the stack: an absent optional is skipped, a list stands as its first
element, and the return slot comes last. They record neither argument names nor sizes.
"""

from __future__ import annotations

from collections.abc import Iterator

from edgekern import program
from edgekern.declarations.selection_file import StackKey
from edgekern.model import FunctionSchema, OptionalType
from edgekern.model._dim_order import CHANNELS_LAST, CONTIGUOUS, covers
from edgekern.resolve.calls import Call, TensorMeta, tensors_in


def call_of(schema: FunctionSchema, key: StackKey) -> Call | None:
    """The one call that the key can stand for, or None if the key leaves that open."""
    arguments = schema.tensor_arguments
    if any(argument.is_list for argument in arguments):
        return None
    # An unusual order comes from size-1 dimensions, and the key does not say which those are.
    if not all(covers(CONTIGUOUS, order) or covers(CHANNELS_LAST, order) for _, order in key):
        return None
    required = [a for a in arguments if not isinstance(a.type, OptionalType)]
    # Only some of the optionals are present, and the key does not say which.
    if len(required) < len(key) - 1 < len(arguments):
        return None
    # Keys that people write often leave the return slot out.
    for entries, has_slot in ((key[:-1], True), (key, False)):
        if len(entries) in (len(arguments), len(required)):
            present = arguments if len(entries) == len(arguments) else required
            pairs = list(zip(present, entries, strict=True))
            written = [entry for argument, entry in pairs if argument.is_write]
            if not has_slot or not written or key[-1] in written:
                return Call(tuple((a.name, (TensorMeta(*entry),)) for a, entry in pairs))
    return None


def keys_of(call: program.KernelCall) -> Iterator[StackKey]:
    """The call's key, and one more for each dtype in a list that this key would hide."""
    values = [tensors for value in call.arguments if (tensors := tensors_in(value))]
    key = tuple((tensors[0].dtype, tensors[0].dim_order) for tensors in values)
    yield key
    shown = {dtype for dtype, _ in key}
    for position, tensors in enumerate(values):
        others = {t.dtype: t.dim_order for t in tensors if t.dtype not in shown}
        for entry in others.items():
            yield (*key[:position], entry, *key[position + 1 :])


def spell_key(key: StackKey) -> str:
    entries = (f"{dtype.value};{','.join(map(str, order))}" for dtype, order in key)
    return f"v1/{'|'.join(entries)}" if key else "v1"
