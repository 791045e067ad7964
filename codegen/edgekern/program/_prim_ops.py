"""The operators that ExecuTorch's runtime registers itself, whatever kernels are linked."""

_ON_SCALARS = """
    add sub mul floordiv truediv mod neg ceil round trunc eq gt lt ge le
    sym_max sym_min sym_float sym_int sym_not sym_ite
"""

PRIM_OPS = frozenset(
    {
        "aten::_local_scalar_dense",
        "aten::sym_numel",
        "aten::sym_size.int",
        "executorch_prim::et_copy_index.tensor",
        "executorch_prim::et_view.default",
        "executorch_prim::floordiv.int",
        "executorch_prim::mod.int",
        *(f"executorch_prim::{name}.Scalar" for name in _ON_SCALARS.split()),
    }
)
