"""The files of one compiled model, beside those of its registry."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from edgekern.emit import names
from edgekern.emit.model import literals
from edgekern.emit.model.body import Body, Linkage
from edgekern.emit.model.constants import Lists, Weights
from edgekern.emit.model.frame import Frame
from edgekern.emit.model.functions import Function, Functions
from edgekern.emit.model.interface import Port, function_names, ports_of
from edgekern.emit.model.kernels import kernel_source
from edgekern.emit.render import render
from edgekern.emit.tile.spelling import string_literal
from edgekern.emit.views import operator_views
from edgekern.errors import CppWrapperCodeGenError, LoweringException
from edgekern.graph.arena import Arena
from edgekern.graph.faults import blaming_node
from edgekern.graph.graph import Method, Model
from edgekern.graph.node import Node
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Routes

_WAY_ROUND = "--set disabled_passes=NAME may get round it; --set dump_dir=DIR shows each pass"


@dataclass(frozen=True)
class ModelFiles:
    # By path below the model's own folder.
    files: dict[str, str | bytes]
    functions: dict[Node, Function]
    weight_bytes: int
    uses_library: bool


@dataclass(frozen=True)
class _MethodView:
    name: str
    function: str
    ports: list[Port]
    frame: Frame
    body: Body
    before: list[str]
    after: list[str]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        return [parameter for port in self.ports for parameter in port.parameters()]

    @property
    def input_count(self) -> int:
        return sum(not port.is_output for port in self.ports)


def model_files(
    model: Model,
    name: str,
    target: Target,
    arena: Arena,
    routes: Routes,
    observed: tuple[Mapping[Node, int], Mapping[Tensor, int]],
) -> ModelFiles:
    functions, kernels = Functions(), {}
    with blaming_node(LoweringException, "writing a kernel", model.path, _WAY_ROUND):
        for node in model.nodes():
            if source := kernel_source(node, target):
                kernels[node] = (functions.add(node, source), source)
    operators = {view.name: view for view in operator_views(routes.values(), Runtime.EDGEKERN)}
    linkage = Linkage(name, kernels, operators, *observed)
    weights, lists = Weights(arena.alignment), Lists()

    def view(method: Method, function: str) -> _MethodView:
        ports = ports_of(method)
        parameters = {p.value: p.name for p in ports if isinstance(p.value, Tensor)}
        frame = Frame(parameters, arena.offsets(method), weights, lists)
        where = literals.message(function)
        before = [line for i, port in enumerate(ports) for line in port.entry(frame, i, where)]
        body = Body(method, frame, linkage)
        after = [line for port in ports for line in port.exit(frame)]
        return _MethodView(method.name, function, ports, frame, body, before, after)

    with blaming_node(CppWrapperCodeGenError, "writing the model's C++", model.path, _WAY_ROUND):
        methods = list(map(view, model.methods, function_names(name, model.methods)))
    records = [[port.record(method.frame) for port in method.ports] for method in methods]
    first_state = list(_first_state(model, arena, weights))
    uses_library = any(method.body.uses_library for method in methods)

    flags = (*target.flags, *(("-Os", "-DEDGEKERN_FOR_SIZE") if target.for_size else ()))
    values = {
        "flags": flags,
        "name": name,
        "source": names.comment(PurePath(model.path).name),
        "target": target,
        "arena": arena,
        "methods": methods,
        "uses_library": uses_library,
        "uses_engines": any(method.body.uses_engines for method in methods),
        "comment": _c_comment,
        "message": literals.message,
        "string": string_literal,
    }
    files: dict[str, str | bytes] = {
        "model.h": render("model/model.h", **values),
        "model.cpp": render(
            "model/model.cpp",
            functions=functions.all(),
            lists=lists.definitions.values(),
            records=records,
            first_state=first_state,
            **values,
        ),
        "weights.cpp": render("model/weights.cpp", digest=weights.digest, **values),
        "weights.bin": bytes(weights.data),
        "flags.txt": "".join(re.sub(r"""([\s'"\\])""", r"\\\1", f) + "\n" for f in flags),
        "CMakeLists.txt": render("model/CMakeLists.txt", **values),
    }
    for number, part in enumerate(functions.by_file()):
        includes = sorted({header for function in part for header in function.source.includes})
        text = render("model/kernels.cpp", functions=part, includes=includes, **values)
        files[f"model_kernels_{number}.cpp"] = text
    by_node = {node: function for node, (function, _) in kernels.items()}
    return ModelFiles(files, by_node, len(weights.data), uses_library)


def _first_state(model: Model, arena: Arena, weights: Weights) -> Iterator[str]:
    for buffer, first in model.state.items():
        place = f"model->instance.arena + {arena.state[buffer]}"
        if first is None or not first.tobytes().strip(b"\0"):
            yield f"__builtin_memset({place}, 0, {buffer.nbytes});"
        else:
            stored = weights.add(first, buffer.order)
            yield f"__builtin_memcpy({place}, weights + {stored}, {buffer.nbytes});"


def _c_comment(text: str) -> str:
    return names.comment(text).replace("*/", "* /").replace("/*", "/ *")
