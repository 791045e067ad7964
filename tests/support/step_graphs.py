"""Models as the scheduler gets them, made of steps that hash what they read, and a way to run them.

A wrong byte anywhere changes the outputs.
"""

import hashlib
import random
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgekern._config import read_options
from edgekern.deploy.budget import within_budget
from edgekern.graph.fused.affine import Affine, along, identity
from edgekern.graph.fused.arithmetic import apply, cast
from edgekern.graph.fused.evaluate import run_nest
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Checked, Load
from edgekern.graph.graph import Graph, Jump, Method, Model, Result
from edgekern.graph.node import Node, Scratch
from edgekern.graph.setting import Setting
from edgekern.graph.streaming.estimates import step_key
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.target import Gpu, Target
from edgekern.graph.values import NUMPY_DTYPES, Space, Tensor, Window
from edgekern.graph.view import View
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType
from edgekern.model import ScalarType

CPU = Target("cpu", "avx2", "", (), 32 << 10, 1 << 20)
GPU = replace(CPU, gpu=Gpu())
TABLE_ROWS = 64
_POISON = 0xA5


@dataclass(eq=False, kw_only=True)
class Work(Node):
    label: str
    inputs: tuple
    # What a profile would say.
    seconds: float = 0.0
    may_overwrite: bool = False
    is_logged: bool = False
    scratch_bytes: int = 0

    @property
    def kernel(self):
        return self.label

    @property
    def has_effects(self):
        return self.is_logged

    def overwritable(self):
        return list(self.inputs[:1]) if self.may_overwrite else []

    def scratch(self):
        return Scratch(per_thread=self.scratch_bytes)


def activation(name, size, space=Space.MAIN):
    return replace(Tensor.dense(name, ScalarType.Byte, [size]), space=space)


def weight(name, *shape):
    data = hashlib.shake_128(name.encode()).digest(int(np.prod(shape)))
    return Tensor.constant(name, np.frombuffer(data, np.uint8).reshape(shape))


def whole_of(variable):
    """How a step writes a variable."""
    return replace(variable, window=Window(variable, 0, variable.strides))


def work(label, *inputs, size=64, output=None, **fields):
    output = output or activation(label, size)
    return Work(outputs=[output], origins=(), label=label, inputs=inputs, **fields)


def lookup(name, table, ids, is_masked):
    """An embedding. With `is_masked`, the ids may be any integers."""
    output = Tensor.dense(name, ScalarType.Byte, (ids.numel, table.shape[1]))
    dtype = DType.INT64 if ids.dtype is ScalarType.Long else DType.UINT8
    row = cast(Load(dtype, (), ids, identity(ids.shape)), DType.INT64)
    row = apply(Opcode.AND, row, TABLE_ROWS - 1) if is_masked else row
    checked = Checked(DType.INT64, (row,), TABLE_ROWS, "out of range")
    load = Load(DType.UINT8, (checked,), table, (Affine(), along(1)), (0,))
    nest = Nest(output.shape, identity(output.shape), load)
    return Loop(outputs=[output], origins=(), nests=(nest,))


def model_of(inputs, nodes):
    """One graph, whose output depends on all that nothing else reads."""
    read = {value for node in nodes for value in node.reads()}
    out = activation("out", 16)
    last = work("last", *(n.output for n in nodes if n.output not in read), output=whole_of(out))
    graph = Graph("forward", inputs, [*nodes, last], [Result(out, last.output)])
    return Model("made.pte", [Method("forward", inputs, [out], [graph])], {})


def layers(count, weight_bytes=1024, seconds=1e-3):
    """Each reads the one before, and weights of its own."""
    nodes, x = [], activation("x", 64)
    for i in range(count):
        before = nodes[-1].output if nodes else x
        nodes.append(work(f"layer{i}", before, weight(f"w{i}", weight_bytes), seconds=seconds))
    return model_of([x], nodes)


def scheduled(model, *settings, target=CPU):
    """Checked by the verifier, as in a compilation. `settings` are as after --set."""

    def needs(own, space):
        return [node.scratch() for node in own.nodes() if node.output.base.space is space]

    measured = {step_key(n): n.seconds for n in model.nodes() if isinstance(n, Work)}
    setting = Setting(target, {}, {}, None, step_seconds=measured)
    return within_budget(model, lambda _: model, needs, setting, read_options(settings))


def random_model(seed, spaces=(Space.MAIN,)):
    """With shared weights, tables, views, updates in place, a mutable buffer, and maybe a loop."""
    maker = _Maker(random.Random(seed), spaces)
    methods = [maker.method(f"method{i}") for i in range(maker.chance.choice([1, 1, 2]))]
    return Model("random.pte", methods, {maker.state: None})


class _Maker:
    def __init__(self, chance, spaces):
        self.chance, self.spaces, self.count = chance, spaces, 0
        self.state, self.weights = activation("state", 100), []

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def method(self, name):
        x, out = activation("x", 40), activation("out", 16)
        ids = Tensor.dense("ids", ScalarType.Long, [3])
        if self.chance.random() < 0.7:
            return Method(name, [x, ids], [out], [self.graph([x], ids, [out])])
        kept, carried = activation("kept", 500), activation("carried", 300)
        first, body = (
            self.graph([x], ids, [kept, carried]),
            self.graph([kept, carried], ids, [carried]),
        )
        return Method(
            name, [x, ids], [out], [first, body, Jump(True, 1), self.graph([carried], ids, [out])]
        )

    def graph(self, inputs, ids, variables):
        values, nodes = [*inputs, self.state], []
        for _ in range(self.chance.randrange(1, 25)):
            nodes.append(self.step(values, ids))
            values.append(nodes[-1].output)
        read = {value for node in nodes for value in node.reads()}
        ends = [node.output for node in nodes if node.output not in read]
        total = work(self.name("total"), *ends, *inputs)
        stores = [work(self.name("store"), total.output, output=whole_of(v)) for v in variables]
        results = [Result(v, store.output) for v, store in zip(variables, stores, strict=True)]
        return Graph(
            self.name("part"), [*inputs, ids, self.state], [*nodes, total, *stores], results
        )

    def step(self, values, ids):
        chance = self.chance
        x, kind = chance.choice(values[-chance.choice([1, 2, 8]) :]), chance.random()
        if kind < 0.15:
            table = weight(self.name("table"), TABLE_ROWS, chance.choice([8, 50]))
            is_computed = x.rank == 1 and x.numel < TABLE_ROWS
            return lookup(self.name("rows"), table, x if is_computed else ids, is_computed)
        if kind < 0.25:
            source = chance.choice([x, self.weight()])
            view = activation(self.name("view"), (source.numel + 1) // 2)
            view.window = Window(source.base, source.offset + source.numel // 2, (1,))
            return View(outputs=[view], origins=(), sources=(source,))
        size = x.numel if kind < 0.5 else chance.choice([5, 20, 100, 700, 3000])
        output = activation(self.name("t"), size, chance.choice(self.spaces))
        return work(
            self.name("work"),
            x,
            *chance.sample(values, chance.randrange(2)),
            *(self.weight() for _ in range(chance.choice([0, 1, 1, 2]))),
            output=whole_of(self.state) if kind > 0.93 else output,
            seconds=chance.choice([1e-6, 1e-5, 1e-4]),
            may_overwrite=kind < 0.5,
            is_logged=chance.random() < 0.1,
            scratch_bytes=chance.choice([0, 0, 90]),
        )

    def weight(self):
        if self.weights and self.chance.random() < 0.2:
            old = self.chance.choice(self.weights)
            return self.chance.choice([old, replace(old)])
        self.weights.append(weight(self.name("w"), self.chance.choice([3, 130, 1000, 1111, 4000])))
        return self.weights[-1]


def run(model, arenas=None, is_late=True):
    """All that two calls of each method give and log. A loop has two rounds.

    Without `arenas`, nothing shares memory. A transfer spoils its buffer when it starts, and fills
    it at its wait; or, if not `is_late`, fills it at once.
    """
    machine = _Machine(arenas or {}, is_late)
    for method in 2 * model.methods:
        machine.call(method)
    return machine.log


class _Machine(dict):
    def __init__(self, arenas, is_late):
        self.arenas, self.is_late, self.log = arenas, is_late, []
        self.memory = {s: np.zeros(a.shared_scratch_offset, np.uint8) for s, a in arenas.items()}
        self.own, self.offsets, self.in_flight = {}, {}, {}

    def __missing__(self, tensor):
        base, dtype = tensor.base, NUMPY_DTYPES[tensor.dtype]
        if base.data is not None:
            stored = base.data.reshape(-1)
        elif base in self.offsets:
            stored = self.memory[base.space][self.offsets[base] :][: base.nbytes]
        else:
            stored = self.own.setdefault(base, np.zeros(base.nbytes, np.uint8))
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        return as_strided(stored.view(dtype)[tensor.offset :], tensor.shape, strides)

    def call(self, method):
        self.offsets = {b: at for a in self.arenas.values() for b, at in a.offsets(method).items()}
        for port in method.inputs:
            self[port][...] = (7 * np.arange(port.numel) + len(self.log)) % TABLE_ROWS
        for position, part in enumerate(method.parts):
            graphs = method.parts[part.target : position] if isinstance(part, Jump) else [part]
            for node in (node for graph in graphs for node in graph.nodes):
                self.step(node)
        self.log += [self[port].tobytes() for port in method.outputs]

    def step(self, node):
        if isinstance(node, Start):
            self[node.output][...] = _POISON
            self.in_flight[node.output] = node
            if not self.is_late:
                self.fill(self.in_flight.pop(node.output))
        elif isinstance(node, Wait):
            if node.buffer in self.in_flight:
                self.fill(self.in_flight.pop(node.buffer))
        elif isinstance(node, Loop):
            run_nest(node.nests[0], self, self[node.output])
        elif isinstance(node, Work):
            read = b"".join([node.label.encode(), *(self[t].tobytes() for t in node.inputs)])
            result = hashlib.shake_128(read).digest(node.output.nbytes)
            self[node.output][...] = np.frombuffer(result, np.uint8)
            self.log += [result] * node.is_logged

    def fill(self, start):
        stored, buffer = start.source.data.reshape(-1)[start.offset :], self[start.output]
        if isinstance(start, StartRows):
            firsts = self[start.indices].reshape(-1, 1) % start.rows * start.row_stride
            stored = stored[firsts + np.arange(start.row_bytes)].reshape(-1)
        buffer[...] = stored[: buffer.size].reshape(buffer.shape)
