"""Writes a small keyword-spotting network, with random weights: python export.py model.pte"""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge
from torch import nn


def network() -> nn.Module:
    torch.manual_seed(0)
    layers = [nn.Conv1d(1, 8, 9, stride=4), nn.ReLU(), nn.Conv1d(8, 8, 3, groups=8), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8 * 28, 4), nn.Softmax(-1)).eval()


if __name__ == "__main__":
    program = torch.export.export(network(), (torch.zeros(1, 1, 128),))
    Path(sys.argv[1]).write_bytes(to_edge(program).to_executorch().buffer)
