"""The three ways to run a model of the zoo that compiled_models.py compares.

Each `time` starts afresh, warms up, checks the outputs, and gives the median in milliseconds. It
leaves no thread behind, so no idle pool spins while another side is timed.
"""

import re
import statistics
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.build import build_model
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.execute import execute
from edgekern.deploy.job import Job
from edgekern.deploy.protocol import Invocation
from edgekern.graph.target import Target
from support.executorch import ExecuTorch
from support.firmware_figures import INT8_TOLERANCE

# Relative, in the L2 norm.
TOLERANCE = 1e-4


def is_int8(stem: Path) -> bool:
    return stem.name.endswith("_int8")


class Side:
    def __init__(self, stem: Path) -> None:
        self.stem = stem
        self.inputs, self.expected = (
            list(np.load(f"{stem}.{kind}.npz").values()) for kind in ("inputs", "expected")
        )

    def time(self, threads: int, repeats: int) -> float:
        outputs, milliseconds = self.run(threads, repeats)
        for output, expected in zip(outputs, self.expected, strict=True):
            error = np.linalg.norm(output - expected) / np.linalg.norm(expected)
            if not error <= (INT8_TOLERANCE if is_int8(self.stem) else TOLERANCE):
                raise SystemExit(f"{self.stem.name}: {type(self).__name__} is off by {error:.2g}")
        return milliseconds

    def run(self, threads: int, repeats: int) -> tuple[list[np.ndarray], float]:
        raise NotImplementedError


class Edgekern(Side):
    """Timed by the program that `edgekern run` builds."""

    def __init__(self, stem: Path, target: Target, *settings: str) -> None:
        super().__init__(stem)
        job = Job(f"{stem}.pte", stem.name, target, read_options(settings))
        self.built = build_model(compile_model(job, Report(), lambda _: None), lambda _: None)

    def run(self, threads, repeats):
        call = Invocation(self.built.compiled.model.methods[0], self.inputs)
        reply = execute(self.built, [call], threads=threads, repeat=repeats)
        return reply.outputs[0], statistics.median(reply.nanoseconds) / 1e6


class Xnnpack(Side):
    """Timed in C++. What the delegate leaves runs on ExecuTorch's optimized kernels."""

    def __init__(self, stem: Path, executorch: ExecuTorch) -> None:
        super().__init__(stem)
        self.executorch = executorch
        executorch.runner()

    def run(self, threads, repeats):
        executorch = self.executorch
        backend = executorch.root / "lib/libexecutorch_backend_xnnpack.so"
        outputs, done = executorch.run(
            ("load", executorch.stock_kernels, "load", backend, "threads", threads),
            f"{self.stem}.xnnpack.pte",
            self.inputs,
            executorch.cache / "io",
            then=("time", repeats // 3 + 1, "time", repeats),
        )
        return outputs, float(re.findall(r"median_ms (\S+)", done.stdout)[-1])


class OnnxRuntime(Side):
    """With all graph optimisations, and with inputs and outputs bound beforehand.

    Its wheel has no C header, so Python calls it. The time of a call to a model that does nothing
    is taken off, which forgives it Python's overhead, and its own fixed cost as well.
    """

    def run(self, threads, repeats):
        outputs, whole = _time_session(f"{self.stem}.onnx", self.inputs, threads, repeats)
        _, empty = _time_session(_empty_model(), [np.zeros(1, np.float32)], 1, 2000)
        return outputs, whole - empty


def _time_session(model, inputs, threads, repeats):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feeds = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    outputs, binding = session.run(None, feeds), session.io_binding()
    for name, array in feeds.items():
        binding.bind_cpu_input(name, array)
    for port, array in zip(session.get_outputs(), outputs, strict=True):
        array.fill(np.nan)
        binding.bind_ortvalue_output(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    times = []
    for _ in range(repeats // 3 + 1 + repeats):
        start = time.perf_counter_ns()
        session.run_with_iobinding(binding)
        times.append(time.perf_counter_ns() - start)
    return outputs, statistics.median(times[-repeats:]) / 1e6


def _empty_model() -> bytes:
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "e", [x], [y])
    opset = onnx.helper.make_opsetid("", 18)
    return onnx.helper.make_model(graph, opset_imports=[opset], ir_version=9).SerializeToString()
