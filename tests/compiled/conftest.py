import pytest
import torch
from torch import nn

from support.programs import export_program


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """A small model that every pass can specialise: its path, the module, and an input."""
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Linear(5, 24), nn.ReLU(), nn.Linear(24, 24), nn.GELU(), nn.Linear(24, 3), nn.Softmax(-1)
    )
    x = torch.randn(2, 5)
    path = tmp_path_factory.mktemp("network") / "kws.pte"
    return export_program(path, {"forward": (module, (x,))}), module, x
