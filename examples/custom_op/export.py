"""Exports a model that calls the operator. Only the YAML is needed, and no compiled library."""

import sys
from pathlib import Path

import torch
from executorch import exir

from edgekern.torch import load_library


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([1.0, 10.0]))

    def forward(self, x):
        return torch.ops.my.rms_norm(x, self.weight)


load_library(Path(__file__).with_name("ops.yaml"))

graph = torch.export.export(Model(), (torch.ones(2, 2),))
Path(sys.argv[1]).write_bytes(exir.to_edge(graph).to_executorch().buffer)
