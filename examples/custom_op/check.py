"""Tests the built kernel against PyTorch, on every key that ops.yaml declares."""

import sys
from pathlib import Path

import torch

from edgekern.torch import check_kernels, load_library


def reference(x, weight, eps):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)


load_library(Path(__file__).with_name("ops.yaml"), kernels=sys.argv[1])

# A torch.Size stands for a tensor of random values.
matrix = (torch.Size([4, 33]), torch.Size([33]))
batch_with_eps = (torch.Size([2, 3, 8]), torch.Size([8]), 0.5)
for key in check_kernels("my::rms_norm", reference, matrix, batch_with_eps):
    print("ok", key)
