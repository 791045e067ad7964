"""Finds the kernel of each call that the passes have left, or says what is missing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from edgekern._config import Options
from edgekern._plan import Plan
from edgekern._report import Report
from edgekern.declarations.library import BUILTIN
from edgekern.errors import (
    Diagnostic,
    EdgekernError,
    Location,
    MissingOperatorWithDecomp,
    MissingOperatorWithoutDecomp,
)
from edgekern.graph.calls import Call
from edgekern.graph.faults import about_calls
from edgekern.graph.graph import Model
from edgekern.graph.node import Node, Scratch
from edgekern.graph.placement import updates_alike
from edgekern.graph.setting import Setting
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor
from edgekern.model import Device
from edgekern.resolve import calls
from edgekern.resolve.coverage import uncovered
from edgekern.resolve.decisions import Decision
from edgekern.resolve.match import Match, choose
from edgekern.resolve.routes import Route, Routes
from edgekern.resolve.selection import Selection

# These run slower with less. docs/kernels.md has the figure.
_ON_GEMM = (
    "mm",
    "addmm",
    "bmm",
    "convolution",
    "convolution_backward",
    "linear_act",
    "convolution_act",
)
_GEMM_SCRATCH = 208 << 10
_USUAL_SCRATCH = 256 << 10


def refuse_unknown_operators(plan: Plan, setting: Setting, options: Options) -> None:
    """Without a schema, a call cannot even be read."""
    unknown = [
        d for d in plan.decisions if not d.is_covered and not setting.schema(d.site.operator)
    ]
    if unknown:
        _note_missing((decision.site.operator for decision in unknown), options)
        raise MissingOperatorWithoutDecomp(_diagnostics(unknown, plan))


def preferring_the_gpu(plan: Plan) -> Plan:
    """So that passes know of an override, whichever device it is for."""

    def decided(old: Decision) -> Decision:
        if old.route and old.call and (match := _best_match(old.route, old.call)):
            return replace(old, call=old.call.on(match.binding.kernel.device), match=match)
        return old

    return replace(plan, decisions=tuple(map(decided, plan.decisions)))


def _best_match(route: Route, key: calls.Call, suits_the_gpu: bool = True) -> Match | None:
    """From the first library that has one; and there, on the GPU if it can be."""
    libraries = [binding.library for binding in route.bindings]
    devices = (Device.CUDA, Device.CPU) if suits_the_gpu else (Device.CPU,)
    matches = (match for device in devices if (match := choose(route, key.on(device))))
    return min(matches, key=lambda match: libraries.index(match.binding.library), default=None)


def bind_calls(model: Model, plan: Plan, report: Report) -> tuple[Routes, list[Call]]:
    """Sets each call's binding. Gives the kernels to build, and the calls that have none."""
    selection, missing = Selection(plan.routes, plan.providers, report), []
    for node in model.nodes():
        if isinstance(node, Call):
            route, key = plan.routes.get(node.operator), _key(node)
            if match := route and _best_match(route, key, updates_alike(node)):
                node.binding = match.binding
                selection.add_call(node.operator, key.on(match.binding.kernel.device), match)
            else:
                missing.append(node)
    return selection.routes(), missing


def refuse_missing(
    missing: Sequence[Call], decomposable: set[str], plan: Plan, options: Options
) -> EdgekernError:
    """`decomposable` has the operators that a pass which is turned off would have replaced."""
    _note_missing((call.operator for call in missing), options)
    (model,) = plan.request.models
    hopeless = [call for call in missing if call.operator not in decomposable]
    if not hopeless:
        passes = ",".join(sorted(options.disabled_passes))
        hint = f"a pass can decompose it: take passes off disabled_passes, which is now {passes}"
        return MissingOperatorWithDecomp(
            about_calls(f"missing operator {name}: it has no kernel", model, call.origins, hint)
            for name, call in {call.operator: call for call in reversed(missing)}.items()
        )
    places = {origin.place for call in hopeless for origin in call.origins}
    decisions = [d for d in plan.decisions if d.place in places and not d.match]
    named = {decision.site.operator for decision in decisions}
    made_by_passes = (
        about_calls(f"missing operator {name}: no kernel takes the call", model, call.origins)
        for name, call in {call.operator: call for call in hopeless}.items()
        if name not in named
    )
    return MissingOperatorWithoutDecomp([*_diagnostics(decisions, plan), *made_by_passes])


def step_scratch(node: Node, options: Options, target: Target) -> Scratch:
    return _library_scratch(node, options, target) if isinstance(node, Call) else node.scratch()


def _library_scratch(call: Call, options: Options, target: Target) -> Scratch:
    """A kernel's YAML does not say what it needs, so an option does."""
    assert call.binding is not None
    python, board = call.binding.kernel.python, target.board
    if call.binding.library != BUILTIN or (python and not python.pointwise):
        usual = min(_USUAL_SCRATCH, board.ram_bytes // 16) if board else _USUAL_SCRATCH
        given = options.kernel_scratch_bytes
        return Scratch(per_thread=usual if given is None else given)
    return Scratch(
        per_thread=_GEMM_SCRATCH if call.schema.name.name in _ON_GEMM and not board else 0
    )


def _key(call: Call) -> calls.Call:
    def meta(tensor: Tensor) -> calls.TensorMeta:
        is_open = tensor.is_dynamic and tensor in call.outputs
        units = frozenset(dim for dim, size in enumerate(tensor.shape) if size <= 1 and not is_open)
        return calls.TensorMeta(tensor.dtype, tensor.dense_order or tensor.order, units)

    def tensors(name: str) -> Iterable[Tensor]:
        value = call.value_of(name)
        return filter(None, value if isinstance(value, tuple) else (value,))

    names = (argument.name for argument in call.schema.tensor_arguments)
    return calls.Call(tuple((name, tuple(map(meta, tensors(name)))) for name in names))


def _diagnostics(decisions: Iterable[Decision], plan: Plan) -> list[Diagnostic]:
    return list(uncovered(decisions, plan.routes, plan.providers, plan.aten, has_host=False))


def _note_missing(operators: Iterable[str], options: Options) -> None:
    path: Path | None = options.missing_operators_file
    if path is None:
        return
    try:
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.writelines(f"{name}\n" for name in dict.fromkeys(operators))
    except OSError as error:
        message = f"cannot append the missing operators: {error.strerror}"
        raise EdgekernError(Diagnostic(message, Location(str(path)))) from None
