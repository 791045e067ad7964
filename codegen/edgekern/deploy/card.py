"""The GPU that `edgekern run` will use."""

from __future__ import annotations

from dataclasses import dataclass, replace

from edgekern.deploy.job import Job
from edgekern.errors import Diagnostic, EdgekernError, KernelError
from edgekern.graph.target import Gpu
from edgekern.toolchain.cuda_runtime import OLDEST_ARCHITECTURE, runtime


@dataclass(frozen=True)
class Card:
    name: str
    # As in sm_87.
    arch: int
    multiprocessors: int


def find_card() -> Card:
    """The first that CUDA_VISIBLE_DEVICES leaves. It makes no context, and so takes no memory."""
    cuda = runtime()
    try:
        arch = cuda.architecture(0)
        return Card(cuda.name(0), arch, cuda.multiprocessors(0))
    except KernelError as error:
        cause = error.diagnostics[0].message
        hint = "`edgekern compile` and edgekern_add_model() need neither a GPU nor a driver"
        message = f"this machine has no usable NVIDIA GPU to run the model on ({cause})"
        raise EdgekernError(Diagnostic(message, None, hint)) from None


def for_this_card(job: Job) -> Job:
    """Unless cuda_arch is set, it is built for the card at hand. Refuses one that cannot run."""
    if (gpu := job.target.gpu) is None:
        return job
    card = find_card()
    oldest = min(job.options.cuda_arch or [OLDEST_ARCHITECTURE])
    if card.arch < oldest:
        message = f"the {card.name} is sm_{card.arch}, but the model needs sm_{oldest} or newer"
        hint = "leave out --cuda-arch" if card.arch >= OLDEST_ARCHITECTURE else ""
        raise EdgekernError(Diagnostic(message, None, hint))
    fitted = Gpu((card.arch,), gpu.given_multiprocessors or card.multiprocessors)
    return replace(job, target=replace(job.target, gpu=fitted))
