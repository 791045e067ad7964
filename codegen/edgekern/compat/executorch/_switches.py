"""Which dtypes ExecuTorch's kernels switch on, and under which names.

A kernel aborts on a dtype that was pruned. A selection lists only the dtypes of tensors, by
operator, but kernels also switch on Scalars and on the dtype that they compute in, and an overload
may run in its sibling's kernel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from edgekern.declarations.aten import AtenTable
from edgekern.declarations.selection_file import SelectedOperator
from edgekern.model import NativeFunction, OperatorName, ScalarType
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.program import PRIM_OPS

_T = ScalarType
_SCALAR_DTYPES = {_T.Bool, _T.Long, _T.Double}
_FLOATING = {_T.Half, _T.BFloat16, _T.Float, _T.Double}
# A call with all the dtypes on the left may compute in the one on the right.
_PROMOTIONS = (
    ({_T.Half}, _T.Float),
    ({_T.BFloat16}, _T.Float),
    ({_T.Byte, _T.Char}, _T.Short),
    ({_T.ComplexHalf}, _T.ComplexFloat),
    ({_T.ComplexFloat, _T.Double}, _T.ComplexDouble),
)
# Kernels convert these Scalars to the compute dtype without a switch.
_MULTIPLIERS = ("alpha", "beta")
_NAMESPACES_WITHOUT_SCALARS = ("dim_order_ops", "et_copy")
# Operators whose kernels switch under another operator's name.
_BORROWED_NAMES = {
    "_native_batch_norm_legit": ("native_batch_norm_legit_no_training",),
    "rand": ("randn",),
}


def switch_dtypes(
    operators: Iterable[SelectedOperator], aten: AtenTable
) -> dict[str, set[ScalarType]]:
    """The dtypes to keep, by a switch's name up to its dot: `add` for `add.out`."""
    dtypes: dict[str, set[ScalarType]] = defaultdict(set)
    for selected in (op for op in operators if op.name not in PRIM_OPS):
        name = OperatorName.parse(selected.name)
        needed = set(ScalarType) if selected.keys is None else set()
        takes_scalars = _takes_scalars(name, aten)
        for key in selected.keys or ():
            needed |= _switched_on({dtype for dtype, _ in key}, takes_scalars)
        for stem in _stems(name):
            dtypes[stem] |= needed
    return dtypes


def _switched_on(tensors: set[ScalarType], takes_scalars: bool) -> set[ScalarType]:
    dtypes = tensors | {result for inputs, result in _PROMOTIONS if inputs <= tensors}
    if not takes_scalars:
        return dtypes
    # An integer tensor meets a floating Scalar in Float, even where the result is Bool.
    return dtypes | _SCALAR_DTYPES | (set() if tensors & _FLOATING else {_T.Float})


def _takes_scalars(name: OperatorName, aten: AtenTable) -> bool:
    """An operator whose schema is not known may."""
    if name.namespace != DEFAULT_NAMESPACE or name.unqualified not in aten.schemas:
        return name.namespace not in _NAMESPACES_WITHOUT_SCALARS
    arguments = NativeFunction.parse(aten.schemas[name.unqualified]).func.arguments
    return any(
        str(a.type) in ("Scalar", "Scalar?") for a in arguments if a.name not in _MULTIPLIERS
    )


def _stems(name: OperatorName) -> Iterator[str]:
    if name.namespace != DEFAULT_NAMESPACE:
        yield f"{name.namespace}::{name.name}"
        return
    # `_native_batch_norm_legit_no_training` switches without its underscore, for one.
    yield from (name.name, name.name.strip("_"), *_BORROWED_NAMES.get(name.name, ()))
