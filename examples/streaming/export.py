"""Writes a classifier with random weights: python export.py model.pte"""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge
from torch import nn


def network() -> nn.Module:
    torch.manual_seed(0)
    hidden = [layer for _ in range(3) for layer in (nn.Linear(128, 128), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(128, 10), nn.Softmax(-1)).eval()


if __name__ == "__main__":
    program = torch.export.export(network(), (torch.zeros(1, 128),))
    Path(sys.argv[1]).write_bytes(to_edge(program).to_executorch().buffer)
