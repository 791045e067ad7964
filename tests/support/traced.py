"""A PyTorch function as a graph, as export would give it. It takes no `executorch` package."""

from functools import cache

import torch
from torch._decomp import core_aten_decompositions
from torch.fx.experimental.proxy_tensor import make_fx

from edgekern._plan import Request, make_plan
from edgekern._report import Report
from edgekern.deploy.targets import find_target
from edgekern.graph.calls import Call
from edgekern.graph.driver import optimise
from edgekern.graph.graph import Graph, Method, Model, Result
from edgekern.graph.node import Origin
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.model import ScalarType
from support.compiled import to_numpy


@cache
def _builtin():
    return make_plan(Request(("builtin",)), Report())


@cache
def _decompositions():
    return dict(core_aten_decompositions().items())


def setting_for(target, **fields):
    plan = _builtin()
    return Setting(find_target(target, Report()), plan.routes, plan.routes, plan.aten, **fields)


def optimised(function, inputs, constants, setting):
    """The method of function(*inputs, *constants), after all passes."""
    traced = make_fx(function, _decompositions())(*inputs, *constants)
    given, values, graph = iter((*inputs, *constants)), {}, Graph("forward")
    for node in traced.graph.nodes:
        arguments = torch.fx.node.map_arg(node.args, values.get)
        if node.op == "placeholder" and len(graph.inputs) < len(inputs):
            values[node] = _like(node.name, next(given))
            graph.inputs.append(values[node])
        elif node.op in ("placeholder", "get_attr"):
            data = next(given) if node.op == "placeholder" else getattr(traced, node.target)
            values[node] = Tensor.constant(node.name, to_numpy(data))
        elif node.op == "output":
            results = torch.utils._pytree.tree_leaves(arguments)
            graph.results = [Result(Tensor.dense("out", t.dtype, t.shape), t) for t in results]
        elif isinstance(arguments[0], list) and node.target.__name__ == "getitem":
            values[node] = arguments[0][arguments[1]]
        else:
            call = _call(node, arguments, torch.fx.node.map_arg(node.kwargs, values.get))
            graph.nodes.append(call)
            values[node] = list(call.outputs) if len(call.outputs) > 1 else call.output
    method = Method("forward", graph.inputs, [r.variable for r in graph.results], [graph])
    optimise(Model("traced", [method], {}), setting, lambda _: None, None)
    return method


def _like(name, value):
    return Tensor.dense(name, ScalarType.parse(str(value.dtype).partition(".")[2]), value.shape)


def _call(node, positional, named):
    """Of the out variant that takes the same arguments."""
    schema, arguments = node.target._schema, {}
    for i, argument in enumerate(schema.arguments):
        value = positional[i] if i < len(positional) else argument.default_value
        value = named.get(argument.name, value)
        arguments[argument.name] = tuple(value) if isinstance(value, list) else value
    name = schema.name + "_copy" * node.target.is_view
    routes = (r for key, r in _builtin().routes.items() if key.partition(".")[0] == name)
    route = next(route for route in routes if _takes(route.function.func, arguments))
    own = route.function.func
    outputs = [_like(node.name, each) for each in torch.utils._pytree.tree_leaves(node.meta["val"])]
    return Call(
        schema=own,
        arguments={name: _plain(arguments[name]) for name in _inputs(own)},
        written={"out": (*range(len(outputs)),)} if len(outputs) > len(own.out_arguments) else {},
        binding=route.bindings[0],
        outputs=outputs,
        origins=(Origin(str(own.name), "", node.name),),
    )


def _inputs(schema):
    return {a.name: str(a.type) for a in schema.arguments if a not in schema.out_arguments}


def _takes(schema, arguments):
    types = _inputs(schema)
    if not types.keys() <= arguments.keys() <= {*types, "dtype", "layout", "device", "pin_memory"}:
        return False
    return all(_is_of(kind, arguments[name]) for name, kind in types.items())


def _is_of(kind, value):
    if isinstance(value, Tensor):
        return kind.startswith("Tensor")
    return kind != "Tensor" and (value is None or isinstance(value, tuple) == ("[" in kind))


def _plain(value):
    if isinstance(value, torch.dtype):
        return int(ScalarType.parse(str(value).partition(".")[2]))
    return None if isinstance(value, torch.memory_format) else value
