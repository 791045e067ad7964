"""Builds tests/cuda/registry_project once in a run, and calls its registries without PyTorch."""

import fcntl

from edgekern._plan import Request, make_plan
from edgekern._report import Report
from edgekern.model import Device, ScalarType
from edgekern.native.boxing import TensorView
from edgekern.native.registry import LoadedRegistry
from support.card import has_card
from support.gpu import Device as Card
from support.gpu import DeviceArray, require_nvcc
from support.tools import ROOT, cmake_build

PROJECT = ROOT / "tests/cuda/registry_project"
ARCHITECTURES = (87, 90)


def built_registries(shared_folder):
    require_nvcc()
    build = shared_folder / "cuda_registries"
    with (shared_folder / "cuda_registries.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (build / "done").exists():
            cmake_build(PROJECT, build, "-DEDGEKERN_ISA=generic", *_for_an_older_card())
            (build / "done").touch()
    return build


def _for_an_older_card():
    """The default architectures do not serve one before sm_87."""
    if not has_card() or (arch := Card().arch) >= min(ARCHITECTURES):
        return []
    return [f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(map(str, (arch, *ARCHITECTURES)))}"]


class Caller:
    """`caller(name, *arguments)`. Device arrays and NumPy arrays stand for tensors."""

    def __init__(self, library, path):
        self._routes = make_plan(Request((str(library),)), Report()).routes
        self._registry = LoadedRegistry(path)

    def __call__(self, name, *arguments, stream=0):
        schema = self._routes[name].function.func
        return self._registry.call(schema, list(map(_passed, arguments)), stream)


def _passed(value):
    if isinstance(value, list):
        return list(map(_passed, value))
    if not hasattr(value, "strides"):
        return value
    on_device = isinstance(value, DeviceArray)
    rank = len(value.shape)
    is_empty = 0 in value.shape
    return TensorView(
        value.pointer if on_device else value.ctypes.data,
        ScalarType.parse(value.dtype.name),
        value.shape,
        tuple(sorted(range(rank), key=lambda dim: dim if is_empty else -value.strides[dim])),
        Device.CUDA if on_device else Device.CPU,
    )
