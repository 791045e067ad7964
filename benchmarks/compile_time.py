"""Times compiling, and building, the zoo's decoder at several depths, and other models.

The runtime is built beforehand, as it is once for all models. Last comes a warm `run` of dscnn: the
whole command, from the interpreter's start to its exit after one timed inference.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.build import build_model
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.job import Job
from edgekern.deploy.targets import find_target
from machine import cpu_name


def decoder(folder: Path, layers: int) -> Path:
    path = folder / f"llama_{layers}.pte"
    if not path.exists():
        import zoo

        model, inputs = zoo.llama()
        model.blocks = type(model.blocks)(zoo.DecoderBlock() for _ in range(layers))
        folder.mkdir(parents=True, exist_ok=True)
        zoo.export(path.stem, (model.eval(), inputs), folder, peers=False)
    return path


def zoo_model(folder: Path, name: str) -> Path:
    if not (path := folder / f"{name}.pte").exists():
        import zoo

        zoo.export(name, zoo.MODELS[name](), folder, peers=False)
    return path


def warm_run_seconds(path: Path, cache: Path) -> float:
    command = [sys.executable, "-m", "edgekern", "run", path, "--repeat=1"]
    # An installed package has its bytecode.
    environment = {**os.environ, "EDGEKERN_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    times = []
    for _ in range(8):
        start = time.perf_counter()
        subprocess.run(command, env=environment, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def seconds(path: Path, name: str, cache: Path) -> tuple[float, float]:
    options = replace(read_options(), cache_dir=cache)
    start = time.perf_counter()
    job = Job(str(path), name, find_target("host", Report()), options)
    compiled = compile_model(job, Report(), lambda _: None)
    middle = time.perf_counter()
    build_model(compiled, lambda _: None)
    return middle - start, time.perf_counter() - middle


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="keeps the exports")
    parser.add_argument("--layers", type=int, nargs="+", default=(4, 10, 20, 40))
    parser.add_argument("--models", type=Path, nargs="*", help="default: the zoo's minilm")
    arguments = parser.parse_args()

    paths = [decoder(arguments.folder, layers) for layers in arguments.layers]
    if (others := arguments.models) is None:
        others = [zoo_model(arguments.folder, "minilm")]

    cache = temporary / "cache"
    seconds(paths[0], "first", cache)
    print(f"CPU: {cpu_name()}. Seconds.")
    print(f"{'':12}{'MB':>8}{'compile':>9}{'build':>9}")
    for number, path in enumerate((*paths, *others)):
        compiling, building = seconds(path, f"model{number}", cache)
        size = path.stat().st_size / 1e6
        print(f"{path.stem:12}{size:8.0f}{compiling:9.1f}{building:9.1f}", flush=True)
    print(
        f"A warm run of dscnn: {warm_run_seconds(zoo_model(arguments.folder, 'dscnn'), cache):.2f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
