"""Finds calls of our operators among the ATen calls that PyTorch's OpInfo samples make."""

import contextlib
import functools
import itertools
import random
from unittest import mock

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode

from operator_suite.calls import OTHERS, PYTORCH_ERRORS, REAL

# The OpInfos that reach an operator, besides those of its own name.
_REACHED_BY = {
    "_cdist_forward": "cdist",
    "_pdist_forward": "pdist",
    "_native_batch_norm_legit_no_training": "native_batch_norm native_batch_norm_legit",
    "_to_copy": "to",
    "convolution": "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    "copy": "pad.circular",
    "copy_": "pad.circular",
    "grid_sampler_2d": "grid_sample",
    "index": "getitem",
    "lift_fresh_copy": "getitem",
    "max_pool2d_with_indices": "max_pool2d",
    "native_dropout": "dropout",
    "upsample_bilinear2d": "interpolate.bilinear",
    "upsample_nearest2d": "interpolate.nearest",
    **{f"reflection_pad{n}d": "pad.reflect" for n in (1, 2, 3)},
    **{f"replication_pad{n}d": "pad.replicate pad.replicate_negative" for n in (1, 2, 3)},
}
# The ATen operators whose arguments serve for another's.
_STANDS_FOR = {
    "native_batch_norm": "native_batch_norm_legit_no_training",
    "native_batch_norm_legit": "native_batch_norm_legit_no_training",
}


def _stem(name):
    """The same for a view, its copying form and its in-place form."""
    return name.rpartition(".")[2].strip("_").removesuffix("_copy")


class _Recorder(TorchDispatchMode):
    """Notes each call, and in inference mode also those that a composite operator makes."""

    def __init__(self, target):
        super().__init__()
        self.target, self.origin, self.calls = target, "", []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs, schema, target = kwargs or {}, function._schema, self.target
        stem = _stem(function.overloadpacket.__name__)
        if _stem(target.base) in (stem, _STANDS_FOR.get(stem)):
            given = {a.name: a.default_value for a in schema.arguments if a.has_default_value()}
            given |= dict(zip((a.name for a in schema.arguments), args, strict=False)) | kwargs
            # Without its start, one of arange's faulty samples is valid, and takes 12 GB.
            loses_start = target.name == "aten::arange.out" and given.get("start", 0) != 0
            if not loses_start and (call := target.bind(given, self.origin)):
                self.calls.append(call)
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        if torch._C._dispatch_has_kernel_for_dispatch_key(function.name(), composite):
            with self:
                return function._op_dk(composite, *args, **kwargs)
        return function(*args, **kwargs)


def _infos(target):
    """Their places in op_db."""
    names = {_stem(target.base), *_REACHED_BY.get(target.base, "").split()}
    return [
        index
        for index, info in enumerate(op_db)
        if not info.name.startswith(("masked.", "sparse.", "linalg.", "special."))
        and "triton" not in info.variant_test_name
        and names & {_stem(info.name), f"{_stem(info.name)}.{info.variant_test_name}"}
    ]


@contextlib.contextmanager
def without_stack_walks():
    """OpInfo searches the stack for a unittest, and notes it at each seed of a device.

    That would take most of the time of recording, and changes no sample.
    """
    with (
        mock.patch("torch.manual_seed", torch.default_generator.manual_seed),
        mock.patch("torch.testing._internal.common_utils.extract_test_fn", return_value=None),
        mock.patch("torch.testing._internal.opinfo.core.extract_test_fn", return_value=None),
    ):
        yield


@functools.lru_cache(maxsize=64)  # Overloads of one name follow each other.
def _samples(index, dtype):
    """With no dtype, the samples that must raise."""
    info = op_db[index]
    if dtype is None:
        errors = info.error_inputs("cpu") if info.error_inputs_func else ()
        return [error.sample_input for error in errors]
    found = info.sample_inputs("cpu", dtype) if dtype in info.dtypes else ()
    return list(itertools.islice(found, None if dtype == torch.float32 else 100))


def calls(target, limit):
    """At most `limit` samples of each OpInfo in Float, and a tenth as many in each other dtype."""
    if target.functional is None:
        return []
    recorder = _Recorder(target)
    for index, dtype in itertools.product(_infos(target), (*REAL, *OTHERS[:2], None)):
        info, samples = op_db[index], list(enumerate(_samples(index, dtype)))
        count = limit if dtype in (torch.float32, None) else limit // 10
        for number, sample in random.Random(str(dtype)).sample(samples, min(count, len(samples))):
            recorder.origin = f"OpInfo {info.full_name} {'sample' if dtype else 'error'} {number}"
            with recorder, contextlib.suppress(*PYTORCH_ERRORS):
                info.op(sample.input, *sample.args, **sample.kwargs)
    return recorder.calls
