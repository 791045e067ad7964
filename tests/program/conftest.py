"""Tiny real exports that between them use every part of the formats. Each is made once a run."""

import functools

import pytest

from support.programs import export_program


def _plain(path):
    """No weights, so no segments and no extended header. Many kinds of argument."""
    import torch

    class Plain(torch.nn.Module):
        def forward(self, x, rows):
            top, _ = torch.cat([x, x]).max(dim=0)
            return torch.nn.functional.gelu(x[:, rows], approximate="tanh") * 0.5, top

    class Half(torch.nn.Module):
        def forward(self, image):
            return image.relu()

    image = torch.ones(1, 2, 3, 4, dtype=torch.half).to(memory_format=torch.channels_last)
    methods = {
        "forward": (Plain(), (torch.ones(2, 3), torch.tensor([0, 2]))),
        "half": (Half(), (image,)),
    }
    getters = {"facts": [3, 0.5, True, "naïve"]}
    return export_program(path, methods, getters=getters, emit_stacktrace=True)


def _counter():
    import torch

    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]))
            self.shift = torch.nn.Parameter(torch.tensor([4.0, 5.0, 6.0]))
            self.register_buffer("total", torch.tensor([7.0, 8.0, 9.0]))

        def forward(self, x):
            self.total.add_(x)
            return self.total * self.scale + self.shift

    return {"forward": (Counter(), (torch.ones(3),))}


def _stateful(path):
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

    passes = [InitializedMutableBufferPass(["total"])]
    return export_program(path, _counter(), passes=passes, emit_mutable_buffer_names=True)


def _external(path):
    return export_program(path, _counter(), external_constants=True)


def _control_flow(path):
    import torch
    from torch._higher_order_ops.map import map as map_rows

    class Flow(torch.nn.Module):
        def forward(self, flag, x):
            y = torch.cond(flag, lambda x: x.sin(), lambda x: x.cos(), (x,))
            return map_rows(lambda row: row + row, y)

    return export_program(path, {"forward": (Flow(), (torch.tensor(True), torch.ones(2, 3)))})


def _dynamic(path):
    import torch

    class Flatten(torch.nn.Module):
        def forward(self, x):
            return x.relu().view(x.shape[0] * 3).sin()

    shapes = ({0: torch.export.Dim("rows", min=2, max=8)},)
    methods = {"forward": (Flatten(), (torch.ones(4, 3),))}
    return export_program(path, methods, dynamic_shapes=shapes)


def _delegated(path):
    import torch
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    methods = {"forward": (torch.nn.Linear(3, 2), (torch.ones(1, 3),))}
    return export_program(path, methods, partitioner=XnnpackPartitioner())


_EXPORTS = {
    "plain": _plain,
    "stateful": _stateful,
    "external": _external,
    "control_flow": _control_flow,
    "dynamic": _dynamic,
    "delegated": _delegated,
}


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the path of an export by name."""

    @functools.cache
    def export(name):
        return _EXPORTS[name](tmp_path_factory.mktemp(name) / f"{name}.pte")

    return export


@pytest.fixture(params=_EXPORTS)
def each_export(request, exported):
    return exported(request.param)


@pytest.fixture
def exported_data(exported):
    """The `.ptd` of the export `external`."""
    (path,) = exported("external").parent.glob("*.ptd")
    return path
