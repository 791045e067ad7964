"""Small exports that are kept in the repository, since a machine with a GPU may lack ExecuTorch."""

from support.programs import export_program
from support.tools import ROOT

FOLDER = ROOT / "tests/cuda/programs"


def stored_program(name, methods, config=dict):
    """The path of `export_program(..., methods, **config())`. Delete the file to export it again.

    The methods' weights must be seeded, so that eager PyTorch has those of the file.
    """
    path = FOLDER / f"{name}.pte"
    return path if path.exists() else export_program(path, methods, **config())
