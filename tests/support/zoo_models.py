"""Runs the zoo's models in ExecuTorch's runtime, for tests and benchmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.tools import ROOT, cmake_build

# Of the largest expected value. Sums are taken in another order than PyTorch's.
TOLERANCE = 2e-4


@dataclass(frozen=True)
class Model:
    """The files that benchmarks/zoo.py writes."""

    folder: Path
    name: str

    @property
    def program(self):
        return self.folder / f"{self.name}.pte"

    def export(self, example=None):
        import zoo

        self.folder.mkdir(parents=True, exist_ok=True)
        zoo.export(self.name, example or zoo.MODELS[self.name](), self.folder, peers=False)
        return self

    def run(self, executorch, setup, scratch, then=()):
        """Gives the runner's output, once the model's results have proved to be eager PyTorch's."""
        inputs = self._arrays("inputs")
        if self.name.endswith("channels_last"):
            inputs = [(array, [0, 2, 3, 1]) for array in inputs]
        outputs, done = executorch.run(setup, self.program, inputs, scratch, then=then)
        for output, expected in zip(outputs, self._arrays("expected"), strict=True):
            allowed = TOLERANCE * np.abs(expected).max()
            np.testing.assert_allclose(output, expected, rtol=0, atol=allowed, err_msg=self.name)
        return done.stdout

    def _arrays(self, kind):
        with np.load(self.folder / f"{self.name}.{kind}.npz") as arrays:
            return list(arrays.values())


def build_plugin(executorch, models, build, *options):
    """Builds the kernels that the models need. The runner finds them as the registry `ours`."""
    selection = f"-DMODELS={';'.join(str(model.program) for model in models)}"
    source = ROOT / "benchmarks/models_plugin"
    cmake_build(source, build, executorch.cmake_option, selection, *options)
    return build / "libplugin.so"
