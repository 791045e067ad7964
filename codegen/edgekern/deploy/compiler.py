"""Compiles a model: read, resolve, optimise, plan, and write the C++."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgekern._config import Options
from edgekern._plan import Plan, Request, make_plan
from edgekern._report import Report
from edgekern.declarations.library import BUILTIN
from edgekern.deploy import cuda, library
from edgekern.deploy.boards import require_room
from edgekern.deploy.budget import within_budget
from edgekern.deploy.guidance import Guidance, read_guidance
from edgekern.deploy.job import Job
from edgekern.deploy.optimising import (
    disabled_passes,
    dumper,
    missing_with_all_passes,
    within_the_plan,
)
from edgekern.emit.model.backend import Backend
from edgekern.emit.model.files import model_files
from edgekern.emit.model.functions import Function
from edgekern.emit.model.streaming import StreamedBackend
from edgekern.emit.python_kernels import compile_python_kernels
from edgekern.emit.registry import registry_files
from edgekern.emit.validate import check_registry_name, check_runtime
from edgekern.graph.arena import Arena, plan_arena
from edgekern.graph.driver import MEMORY_REUSE
from edgekern.graph.graph import Model
from edgekern.graph.importer import with_number_inputs
from edgekern.graph.node import Node, Scratch
from edgekern.graph.printer import to_text
from edgekern.graph.setting import Setting
from edgekern.graph.streaming.planner import is_streamed
from edgekern.graph.streaming.result import Streamed
from edgekern.graph.target import Target
from edgekern.graph.values import Space, Tensor
from edgekern.model._device import ALL_DEVICES, CPU_ONLY
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Routes, merge_libraries

_LOG = logging.getLogger("edgekern.compiler")


@dataclass(frozen=True)
class Compiled:
    job: Job
    model: Model
    arena: Arena
    # By path below the output folder.
    files: dict[str, str | bytes]
    functions: dict[Node, Function]
    # The C++ name of each library kernel, by its operator and its binding's number.
    library_functions: dict[tuple[str, int], str]
    uses_library: bool
    weight_bytes: int
    # The tensors of the `.pte` that are still there, each with a number that no pass affects.
    numbers: dict[Tensor, int]
    # The files that were read, and the profiles that were looked for.
    dependencies: list[Path]
    guidance: Guidance
    # Of the weights that a model with a memory budget keeps in its caller's memory.
    resident_bytes: int = 0
    # Beside a GPU, for the steps on the CPU. The instance allocates it.
    host_arena: Arena | None = None
    streamed: Streamed | None = None

    def fast_bytes(self, threads: int) -> int:
        """All that the caller lends."""
        return self.resident_bytes + self.arena.size(threads)

    @property
    def linked_weight_bytes(self) -> int:
        """Of the weights in the program that `run` builds."""
        return 0 if self.job.target.is_streamed else self.weight_bytes


def compile_model(job: Job, report: Report, progress: Callable[[str], None]) -> Compiled:
    disabled = disabled_passes(job.options)
    job = replace(job, target=_with_options(job.target, job.options))
    progress(f"reading {job.model}")
    devices = ALL_DEVICES if job.target.gpu else CPU_ONLY
    request = Request((*job.libraries, BUILTIN), models=(job.model,), devices=devices)
    plan = make_plan(request, report, with_number_inputs)
    plan = library.preferring_the_gpu(plan) if job.target.gpu else plan
    builtin = merge_libraries((lib for lib in plan.libraries if lib.name == BUILTIN), report)
    guidance = job.guidance or read_guidance(job.subject, job.options, report)
    guided = f", with the profile {guidance.source}" if guidance.source else ""
    _LOG.debug("compiling %s for %s%s", job.model, job.target.name, guided)
    setting = Setting(job.target, plan.routes, builtin, plan.aten, disabled)
    setting = replace(setting, choices=guidance.choices, step_seconds=guidance.step_seconds)
    library.refuse_unknown_operators(plan, setting, job.options)

    model, numbers = within_the_plan(job, plan, setting, progress)
    routes, missing = library.bind_calls(model, plan, report)
    if missing:
        decomposable = {call.operator for call in missing}
        decomposable -= missing_with_all_passes(job, plan, setting) if disabled else decomposable
        raise library.refuse_missing(missing, decomposable, plan, job.options)
    check_runtime(routes, Runtime.EDGEKERN, report)
    check_registry_name(job.name, routes, report)
    report.raise_errors()
    if job.target.gpu:
        cuda.place_steps(model, job.target, dumper(job.options))

    streamed = None
    if is_streamed(job.options):
        whole = _Lowered(model, numbers, routes)
        streamed, (_, numbers, routes) = _streamed(job, plan, setting, whole, progress)
        model, arenas = streamed.model, streamed.arenas
    else:
        arenas = _arenas(model, job, MEMORY_REUSE not in disabled)

    progress("writing C++")
    backend = _backend(model, job, arenas)
    arena = backend.arena
    python = compile_python_kernels(
        routes, job.name, report, devices, partial(guidance.sites, model)
    )
    guidance.report_unused(report, job.target)
    steps = {node: number for number, node in enumerate(model.nodes())}
    observed = (steps, numbers) if job.is_observed else ({}, {})
    own = model_files(backend, job.name, python.routes, observed, job.earlier_functions)
    ports = max((method.port_bytes for method in model.methods), default=0)
    ram = {"the arena": backend.resident_bytes + arena.size(1), "inputs and outputs": ports}
    flash = {} if job.target.is_streamed else {"weights alone": own.weight_bytes}
    require_room(job.model, job.target, flash, ram)
    files: dict[str, str | bytes] = {
        **registry_files(python.routes, job.name, Runtime.EDGEKERN, True, True),
        **{f"{job.name}/{path}": text for path, text in {**python.files, **own.files}.items()},
    }
    read = [*map(Path, (*plan.request.files, *job.data_files)), *python.dependencies]
    read += guidance.dependencies
    called = {
        (n, b.number): b.kernel.function for n, r in python.routes.items() for b in r.bindings
    }
    return Compiled(
        job,
        model,
        arena,
        files,
        own.functions,
        called,
        own.uses_library,
        own.weight_bytes,
        numbers,
        read,
        guidance,
        backend.resident_bytes,
        backend.host_arena,
        streamed,
    )


def _arenas(model: Model, job: Job, reuse: bool) -> dict[Space, Arena]:
    return {
        space: plan_arena(model, _needs(job, model, space), job.target.alignment, reuse, space)
        for space in ([Space.MAIN, Space.HOST] if job.target.gpu else [Space.MAIN])
    }


def _backend(model: Model, job: Job, arenas: dict[Space, Arena]) -> Backend:
    target, arena = job.target, arenas[Space.MAIN]
    if target.gpu:
        return cuda.cuda_backend(model, target, job.options, arenas, job.is_observed)
    return (StreamedBackend if target.is_streamed else Backend)(model, target, arena)


def _with_options(target: Target, options: Options) -> Target:
    if target.gpu and options.cuda_arch:
        target = replace(target, gpu=replace(target.gpu, archs=options.cuda_arch))
    streams = options.memory_budget is not None or options.stream_weights
    return replace(target, for_size=options.optimize_for == "size", is_streamed=streams)


def _needs(job: Job, model: Model, space: Space) -> list[Scratch]:
    """Of the steps that run in a space."""
    if job.target.gpu:
        return cuda.scratch_needs(model, job.target, job.options, space)
    return [library.step_scratch(node, job.options, job.target) for node in model.nodes()]


class _Lowered(NamedTuple):
    """A model whose calls are bound, and whose steps are placed."""

    model: Model
    numbers: dict[Tensor, int]
    routes: Routes


def _streamed(
    job: Job, plan: Plan, setting: Setting, whole: _Lowered, progress: Callable[[str], None]
) -> tuple[Streamed, _Lowered]:
    by_tiles: dict[int | None, _Lowered] = {None: whole}
    dump = dumper(job.options)

    def tiled(size: int) -> Model:
        model, numbers = within_the_plan(job, plan, replace(setting, tile_bytes=size), progress)
        by_tiles[size] = _Lowered(model, numbers, library.bind_calls(model, plan, Report())[0])
        if job.target.gpu:
            cuda.place_steps(model, job.target, dump)
        return model

    progress("scheduling the transfers")
    streamed = within_budget(whole.model, tiled, partial(_needs, job), setting, job.options)
    if dump:
        dump("streamed", "\n".join(map(to_text, streamed.model.graphs())))
    return streamed, by_tiles[streamed.tile_bytes]
