"""The GPU that `edgekern run` will use."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass, replace

from edgekern._config import Options
from edgekern.deploy.compiler import Job
from edgekern.errors import Diagnostic, EdgekernError
from edgekern.graph.target import Gpu
from edgekern.toolchain.cuda import find_toolkit

# Of cudaDeviceAttr.
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76
# More than any cudaDeviceProp takes. It starts with the name.
_PROPERTIES_BYTES = 4096
_OLDEST_ARCH = 80


@dataclass(frozen=True)
class Card:
    name: str
    # As in sm_87.
    arch: int
    multiprocessors: int


def find_card(options: Options) -> Card:
    """The first that CUDA_VISIBLE_DEVICES leaves. It makes no context, and so takes no memory."""
    toolkit = find_toolkit(options)
    try:
        # The one that the model's program will load.
        runtime = ctypes.CDLL(toolkit.cudart_name)
    except OSError:
        runtime = ctypes.CDLL(str(toolkit.cudart_dir / toolkit.cudart_name))
    runtime.cudaGetErrorString.restype = ctypes.c_char_p

    def require(code: int) -> None:
        if code:
            cause = runtime.cudaGetErrorString(code).decode(errors="replace")
            hint = "`edgekern compile` and edgekern_add_model() need neither a GPU nor a driver"
            message = f"this machine has no usable NVIDIA GPU to run the model on ({cause})"
            raise EdgekernError(Diagnostic(message, None, hint))

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        require(runtime.cudaDeviceGetAttribute(ctypes.byref(value), number, 0))
        return value.value

    arch = 10 * attribute(_MAJOR) + attribute(_MINOR)
    properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
    require(runtime.cudaGetDeviceProperties(properties, 0))
    return Card(properties.value.decode(errors="replace"), arch, attribute(_MULTIPROCESSORS))


def for_this_card(job: Job) -> Job:
    """Unless cuda_arch is set, it is built for the card at hand. Refuses one that cannot run."""
    if (gpu := job.target.gpu) is None:
        return job
    card = find_card(job.options)
    oldest = min(job.options.cuda_arch or [_OLDEST_ARCH])
    if card.arch < oldest:
        message = f"the {card.name} is sm_{card.arch}, but the model needs sm_{oldest} or newer"
        hint = "leave out --cuda-arch" if card.arch >= _OLDEST_ARCH else ""
        raise EdgekernError(Diagnostic(message, None, hint))
    fitted = Gpu((card.arch,), gpu.given_multiprocessors or card.multiprocessors)
    return replace(job, target=replace(job.target, gpu=fitted))
