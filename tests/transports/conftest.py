import pytest
import torch
from torch import nn

from support.programs import export_program


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """A model that needs no library kernel, with 400 KB of weights: path, module and input."""
    torch.manual_seed(0)
    hidden = [layer for _ in range(4) for layer in (nn.Linear(96, 96), nn.GELU())]
    module = nn.Sequential(nn.Embedding(600, 96), *hidden, nn.Linear(96, 5))
    tokens = torch.tensor([599, 3, 4, 5, 0, 3])
    path = tmp_path_factory.mktemp("tagger") / "tagger.pte"
    return export_program(path, {"forward": (module, (tokens,))}), module, tokens
