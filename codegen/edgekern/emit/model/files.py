"""The files of one compiled model, beside those of its registry."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from edgekern.emit import names
from edgekern.emit.model import literals
from edgekern.emit.model.backend import Backend
from edgekern.emit.model.body import Body, Linkage
from edgekern.emit.model.constants import Lists
from edgekern.emit.model.frame import Frame
from edgekern.emit.model.functions import Function, Functions
from edgekern.emit.model.interface import Port, function_names, ports_of
from edgekern.emit.render import render
from edgekern.emit.tile.spelling import string_literal
from edgekern.emit.views import operator_views
from edgekern.errors import CppWrapperCodeGenError, LoweringException
from edgekern.graph.faults import blaming_node
from edgekern.graph.graph import Method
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
    backend: Backend,
    name: str,
    routes: Routes,
    observed: tuple[Mapping[Node, int], Mapping[Tensor, int]],
    earlier: Sequence[Function] = (),
) -> ModelFiles:
    model, target = backend.model, backend.target
    functions, kernels = Functions(earlier), {}
    with blaming_node(LoweringException, "writing a kernel", model.path, _WAY_ROUND):
        for node in model.nodes():
            if source := backend.source(node):
                kernels[node] = (functions.add(node, source), source)
    operators = {view.name: view for view in operator_views(routes.values(), Runtime.EDGEKERN)}
    linkage = Linkage(name, kernels, operators, *observed)
    lists = Lists()

    def view(method: Method, function: str) -> _MethodView:
        ports = ports_of(method)
        parameters = {p.value: p.name for p in ports if isinstance(p.value, Tensor)}
        frame = backend.frame(method, parameters, lists)
        where = literals.message(function)
        before = [line for i, port in enumerate(ports) for line in port.entry(frame, i, where)]
        body = backend.body(method, frame, linkage)
        after = [line for port in ports for line in port.exit(frame)]
        return _MethodView(method.name, function, ports, frame, body, before, after)

    with blaming_node(CppWrapperCodeGenError, "writing the model's C++", model.path, _WAY_ROUND):
        called = function_names(name, model.methods, backend.taken_names)
        methods = list(map(view, model.methods, called))
    records = [[port.record(method.frame) for port in method.ports] for method in methods]
    first_state = list(backend.first_state())
    weights, digest = backend.image()
    uses_library = any(method.body.uses_library for method in methods)

    flags = _kernel_flags(target)
    values = {
        "flags": flags,
        "is_trial": any(function.is_on_trial for function in functions.all()),
        "name": name,
        "source": names.comment(PurePath(model.path).name),
        "target": target,
        "methods": methods,
        "uses_library": uses_library,
        "uses_engines": any(method.body.uses_engines for method in methods),
        "comment": _c_comment,
        "message": literals.message,
        "string": string_literal,
        **backend.template_values(functions.all()),
    }
    files: dict[str, str | bytes] = {
        "model.h": render(f"{backend.templates}/model.h", **values),
        "model.cpp": render(
            f"{backend.templates}/model.cpp",
            functions=functions.all(),
            lists=lists.definitions.values(),
            records=records,
            first_state=first_state,
            **values,
        ),
        "weights.cpp": render("model/weights.cpp", digest=digest, **values),
        "weights.bin": weights,
        "engines.h": render("model/engines.h", **values),
        "flags.txt": "".join(re.sub(r"""([\s'"\\])""", r"\\\1", f) + "\n" for f in flags),
        "CMakeLists.txt": render(f"{backend.templates}/CMakeLists.txt", **values),
        **backend.kernel_files(functions.all(), **values),
    }
    by_node = {node: function for node, (function, _) in kernels.items()}
    return ModelFiles(files, by_node, len(weights), uses_library)


def _kernel_flags(target: Target) -> tuple[str, ...]:
    if target.for_size:
        return (*target.flags, "-Os", "-DEDGEKERN_FOR_SIZE")
    # Otherwise a kernel's speed changes by some percent with the length of the code before it.
    return target.flags if target.board else ("-falign-functions=64", *target.flags)


def _c_comment(text: str) -> str:
    return names.comment(text).replace("*/", "* /").replace("/*", "/ *")
