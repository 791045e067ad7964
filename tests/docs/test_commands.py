"""Runs each page's commands and Python as typed, in a scratch folder, from an installed wheel.

A block whose first line is a comment with a file's name is written to that file. The lines of `sh`
blocks share one shell. So do a `console` block's lines after $, which must print the others.
"""

import re
import shlex
import shutil
import site
from dataclasses import dataclass

import numpy as np
import pytest

from edgekern.model import ScalarType
from support import manual
from support.programs import Constant, call, encode_program, program_tables, tensor
from support.tools import ENVIRONMENT, ROOT, require_tool, run, write
from support.wheel import new_environment, wheel

CARD = "it needs a card"
SUITE = "it runs tests of this suite"
EXPORT = "it takes ten seconds to export; a stand-in takes the model's place"

# What is not run, by its page and its first words, and why.
NOT_RUN = {
    "README.md": {
        "make demo": ".ci/run runs it",
        "make test": SUITE,
        "pip install .": "it needs the network; tests/integration/test_install.py covers it",
        "cmake --build my_ops": "tests/integration/test_install.py builds it, from the same wheel",
    },
    "docs/adding-kernels.md": {
        "python tools/check_operators.py": "it builds the library, as tests/kernels does",
        "cmake": SUITE,
        "ctest": SUITE,
    },
    "docs/cuda-checks.md": {
        "make gpu-check": CARD,
        "export LD_LIBRARY_PATH": "it builds the simulator, as tests/cuda does",
        ".venv/bin/edgekern run": "it needs the simulator; tests/cuda/test_models.py covers it",
    },
    "docs/cuda-models.md": {
        "edgekern run": CARD,
        "edgekern compile": "nvcc takes ten seconds; tests/cuda/test_placement.py makes a report",
    },
    "docs/cuda.md": {"import torch": CARD},
    "docs/firmware.md": {
        "apt-get": "it needs root and the network; .ci/run installs the same",
        "make -C": "tests/firmware/test_projects.py builds such a folder",
    },
    "docs/tutorial.md": {"python ../examples/firmware/export.py": EXPORT},
    "examples/cuda/README.md": {
        "cmake": "tests/cuda/test_registry.py builds it",
        "build/cuda_example": CARD,
    },
    "examples/custom_op/README.md": {"": "tests/torch_bridge/test_example.py runs the whole page"},
    **{
        f"examples/{example}/README.md": {
            "python export.py": EXPORT,
            "cmake --build": f"{test} builds it, with the real model",
            "qemu-system-arm": f"{test} runs it",
        }
        for example, test in {
            "firmware": "tests/firmware/test_projects.py",
            "streaming": "tests/transports/test_projects.py",
        }.items()
    },
}

# What a page takes for granted, besides models and inputs: the commands that provide it.
ASSUMED = {
    "docs/cmake.md": "edgekern init . && touch main.cpp",
    "docs/firmware.md": "edgekern init .",
    "docs/pytorch.md": "cp from_runtime_md.cpp kernels.cpp",
    "docs/tutorial.md": "mkdir tutorial && cp kws.pte tutorial",
    "examples/firmware/README.md": "cd examples/firmware",
    "examples/streaming/README.md": "cd examples/streaming",
}
MODELS = ("model.pte", "kws.pte", "kws_int8.pte", "llama.pte")
# For all the others, importing torch fails.
WITH_TORCH = ("docs/pytorch.md", "docs/transformer.md")
ARM_TOOLS = {"arm-none-eabi-g++": "gcc-arm-none-eabi", "qemu-system-arm": "qemu-system-arm"}


@dataclass(frozen=True)
class Step:
    kind: str  # file, sh or python
    text: str
    file_name: str = ""
    shown_output: str = ""


def all_steps(page):
    for block in manual.blocks(page):
        if block.file_name:
            yield Step("file", block.text, block.file_name)
        elif block.language == "python":
            yield Step("python", block.text)
        elif block.language == "sh":
            lines = re.split(r"(?<!\\)\n", block.text)
            yield from (Step("sh", line) for line in lines if line)
        elif block.language == "console":
            for session in re.split(r"(?m)^\$ ", block.text)[1:]:
                command, _, output = session.partition("\n")
                yield Step("sh", command, shown_output=output)


def steps(page):
    """Those that are run. Python blocks with no command between them are joined."""
    kept, python = [], ""
    for step in all_steps(page):
        if step.text.startswith(tuple(NOT_RUN.get(page, ()))):
            continue
        if step.kind == "sh" and python:
            kept, python = [*kept, Step("python", python)], ""
        if step.kind == "python":
            python += step.text
        else:
            kept.append(step)
    return [*kept, Step("python", python)] if python else kept


def script(page, parts):
    """The page as one shell script. `parts` is a folder for its files and for what it prints."""
    lines = [ASSUMED.get(page, "")]
    for number, step in enumerate(steps(page)):
        part = shlex.quote(str(write(parts / f"step_{number}", step.text)))
        command = {"file": f"cp {part} {step.file_name}", "python": f"python {part}"}
        # A command must fail if, and only if, the page shows it giving an error.
        status = int("error:" in step.shown_output)
        lines += [
            f"{{ {command.get(step.kind, step.text)}\n}} >{part}.out 2>&1",
            f"test $? = {status} || {{ cat {part} {part}.out; exit 1; }}",
        ]
    return "\n".join(lines)


def stand_in_model():
    """One linear layer, with the input and output of the network in examples/firmware."""
    values = np.random.default_rng(0).standard_normal((129, 4), np.float32)
    weight = Constant(ScalarType.Float, (128, 4), (0, 1), False, values[1:].tobytes())
    bias = Constant(ScalarType.Float, (4,), (0,), False, values[0].tobytes())
    x, scores = tensor("Float", (1, 128)), tensor("Float", (1, 4))
    calls = [call("aten::addmm.out", bias, x, weight, 1, 1, scores)]
    segment = bytearray()
    tables = program_tables(calls, inputs=[x], outputs=[scores], segment=segment)
    return encode_program(tables, bytes(segment))


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    model = stand_in_model()
    for name in MODELS:
        (folder / name).write_bytes(model)
    write(folder / "from_runtime_md.cpp", manual.blocks("docs/runtime.md")[0].text)
    np.savez(folder / "in.npz", np.ones((1, 128), np.float32))
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("build"))
    return folder


@pytest.fixture(scope="module")
def environment(shared_folder, tmp_path_factory):
    """The variables of a shell in which the wheel is installed. It borrows our dependencies."""
    folder = tmp_path_factory.mktemp("installed")
    pip = new_environment(folder)
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel(shared_folder))
    packages = next(folder.glob("lib/*/site-packages"))
    write(packages / "borrowed.pth", "\n".join(site.getsitepackages()))
    variables = {
        name: value
        for name, value in ENVIRONMENT.items()
        if not name.startswith(("EDGEKERN_", "PYTHON"))
    }
    variables |= {
        "PATH": f"{folder / 'bin'}:{ENVIRONMENT['PATH']}",
        "EDGEKERN_CACHE_DIR": str(folder / "cache"),
        "EDGEKERN_TUNING_TRIALS": "0",  # Each is a build. tests/tuning has them.
    }
    assert run(folder / "bin/edgekern", "cmake-dir", env=variables).stdout.startswith(str(packages))
    return variables


@pytest.mark.parametrize("page", [page for page in manual.PAGES if steps(page)])
def test_a_page_works_as_typed(page, environment, stand_ins, tmp_path):
    parts = tmp_path / "parts"
    commands = script(page, parts)
    if "cortex-m" in commands:
        for tool, package in ARM_TOOLS.items():
            require_tool(tool, package)
    if page not in WITH_TORCH:
        write(tmp_path / "hidden/torch.py", "raise ImportError('this page does without torch')")
        environment = {**environment, "PYTHONPATH": str(tmp_path / "hidden")}
    folder = shutil.copytree(stand_ins, tmp_path / "work")

    run("bash", write(tmp_path / "page.sh", commands), cwd=folder, env=environment, input="")

    for number, step in enumerate(steps(page)):
        for line in step.shown_output.splitlines():
            assert line.strip(" .") in (parts / f"step_{number}.out").read_text()


def test_all_that_is_left_out_is_on_its_page():
    for page, left_out in NOT_RUN.items():
        for start in left_out:
            assert any(step.text.startswith(start) for step in all_steps(page)), (page, start)


def test_no_commands_hide_under_another_language():
    known = {"sh", "console", "python"}
    shown = {"c", "cpp", "cmake", "yaml", "toml", "json", "diff", "text"}
    unknown = [
        (page, block.text)
        for page in manual.PAGES
        for block in manual.blocks(page)
        if block.language not in known | shown
    ]
    assert unknown == []
