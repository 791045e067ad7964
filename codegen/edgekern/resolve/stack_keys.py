"""Translates ExecuTorch's spelling of a key, in selection files, into a call.

Its tools list the tensors of the stack: an absent optional is skipped, a list stands as its first
element, and the return slot comes last. They record neither argument names nor sizes.
"""

from __future__ import annotations

from edgekern.declarations.selection_file import StackKey
from edgekern.model import FunctionSchema, OptionalType
from edgekern.model._dim_order import CHANNELS_LAST, CONTIGUOUS, covers
from edgekern.resolve.calls import Call, TensorMeta


def call_of(schema: FunctionSchema, key: StackKey) -> Call | None:
    """The one call that the key can stand for, or None if the key leaves that open."""
    arguments = schema.tensor_arguments
    if any(argument.is_list for argument in arguments):
        return None
    # An unusual order comes from size-1 dimensions, and the key does not say which those are.
    if not all(covers(CONTIGUOUS, order) or covers(CHANNELS_LAST, order) for _, order in key):
        return None
    required = [a for a in arguments if not isinstance(a.type, OptionalType)]
    # Keys that people write often leave the return slot out.
    for entries in (key[:-1], key):
        if len(entries) in (len(arguments), len(required)):
            present = arguments if len(entries) == len(arguments) else required
            pairs = zip(present, entries, strict=True)
            return Call(tuple((a.name, (TensorMeta(*entry),)) for a, entry in pairs))
    return None
