"""Runs under real Triton's interpreter, and answers pickled requests until its input ends.

The interpreter shares the compiler's typing rules but computes with NumPy. `follow_the_compiler`
lists the places where that gives another answer than compiled code, and puts them right.
"""

import os
import pickle
import runpy
import sys
import traceback
import warnings

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import GridExecutor, InterpreterBuilder, TensorHandle


class Array:
    """As much of a torch tensor as the interpreter needs."""

    def __init__(self, array):
        self.array, self.dtype = array, f"torch.{array.dtype}"

    def data_ptr(self):
        return self.array.ctypes.data


def widen(handle):
    """The interpreter keeps a bfloat16 as a uint16, and would compute with that integer."""
    if handle.dtype.scalar != tl.bfloat16:
        return handle
    return TensorHandle((handle.data.astype(np.uint32) << 16).view(np.float32), tl.float32)


def narrow(data):
    bits = data.astype(np.float32).view(np.uint32)
    rounded = np.where(np.isnan(data), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return TensorHandle(rounded.astype(np.uint16), tl.bfloat16)


def follow_the_compiler():
    builder = InterpreterBuilder
    binary, cast, dot = builder.binary_op, builder.cast_impl, builder.create_dot
    argument = interpreter._implicit_cvt

    def binary_op(self, lhs, rhs, op):
        if lhs.data.dtype == np.bool_ and op in (np.add, np.subtract):
            op = np.bitwise_xor
        result = binary(self, widen(lhs), widen(rhs), op)
        is_bfloat16 = lhs.dtype.scalar == tl.bfloat16 and result.data.dtype != np.bool_
        if result.data.dtype == np.bool_:
            return TensorHandle(result.data, tl.int1)
        return narrow(result.data) if is_bfloat16 else result

    def cast_impl(self, source, target):
        source = widen(source)
        return narrow(source.data) if target.scalar == tl.bfloat16 else cast(self, source, target)

    def create_ashr(self, lhs, rhs):
        """The original changes its operands."""
        signed = f"i{lhs.data.itemsize}"
        shifted = lhs.data.astype(signed) >> rhs.data.astype(signed)
        return TensorHandle(shifted.astype(lhs.data.dtype), lhs.dtype.scalar)

    def wrapping_sum(self, tile):
        data = tile.handle.data
        return self.to_tensor(data.sum(self.axis, data.dtype, keepdims=self.keep_dims), tile.dtype)

    def typed_argument(value):
        if isinstance(value, bool | float):
            return interpreter.interpreter_semantic.to_tensor(value)
        return argument(value)

    builder.binary_op, builder.cast_impl, builder.create_ashr = binary_op, cast_impl, create_ashr
    builder.create_dot = lambda self, a, b, *rest: dot(self, widen(a), widen(b), *rest)
    builder.get_bf16 = lambda self, value: narrow(np.array([value], np.float32))
    builder.create_minnumf = lambda self, lhs, rhs: self.binary_op(lhs, rhs, np.fmin)
    builder.create_maxnumf = lambda self, lhs, rhs: self.binary_op(lhs, rhs, np.fmax)
    # These two would raise OverflowError.
    builder.get_all_ones_value = lambda self, type: self.unary_op(
        self.get_null_value(type), np.invert
    )
    interpreter.ReduceOps.sum = wrapping_sum
    tl.constexpr.__format__ = lambda self, spec: format(self.value, spec)
    interpreter._implicit_cvt = typed_argument


def wrapped(value):
    if isinstance(value, tuple):
        return tuple(map(wrapped, value))
    return Array(value) if isinstance(value, np.ndarray) else value


def launch(path, name, grid, args, kwargs):
    runpy.run_path(path)[name][grid](*wrapped(args), **kwargs)
    return args


def types_of(expressions, dtype_names, in_pairs):
    """The dtype of each expression for the dtypes of `a` and `b`, or None if it is refused."""
    scope = interpreter._patch_lang(types_of)
    tiles = {name: tl.full((2,), 1, tl.int32).to(getattr(tl, name)) for name in dtype_names}
    found = {}
    for expression in expressions:
        for first, a in tiles.items():
            for second, b in tiles.items() if in_pairs else [(first, a)]:
                try:
                    dtype = str(eval(expression, {"tl": tl, "a": a, "b": b}).dtype)
                except Exception:
                    dtype = None
                found[expression, first, second] = dtype
    scope.restore()
    return found


def main():
    # Kernels may print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    follow_the_compiler()
    # These would copy torch tensors from a GPU and back.
    GridExecutor._init_args_hst = lambda self, args, kwargs: (args, kwargs)
    GridExecutor._restore_args_dev = lambda *_: None
    while sys.stdin.buffer.peek(1):
        name, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = ({"launch": launch, "types_of": types_of}[name](*arguments), None)
        except Exception:
            answer = (None, traceback.format_exc())
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
