"""What the options and the cache do to real builds."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from edgekern.cli import run_anew
from edgekern.deploy.trees import forget_unseen_changes
from support.programs import call, tensor, write_program
from support.tools import ROOT, cmake_configure, edgekern, long, run, write

LIBRARY = """\
- func: my::fill.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  kernels: [{arg_meta: null, kernel_name: my::fill_out}]
"""
KERNEL = """\
#include <edgekern/kernel.h>
#include "value.h"
namespace my::native {
using edgekern::Tensor;
Tensor& fill_out(edgekern::KernelContext&, const Tensor&, Tensor& out) {
  for (int i = 0; i < out.numel(); ++i) out.mutable_data_ptr<float>()[i] = kValue;
  return out;
}
}
"""


def one_call(path, operator):
    x, out = tensor("Float"), tensor("Float")
    return write_program(path, [call(operator, x, out)], inputs=[x], outputs=[out])


def test_a_program_follows_the_contents_of_all_that_it_is_built_from(tmp_path, caplog):
    header = write(tmp_path / "a folder/value.h", "constexpr float kValue = 1;\n")
    model = one_call(tmp_path / "filled.pte", "my::fill.out")
    flags = ("--library", write(tmp_path / "ops.yaml", LIBRARY), "--target", "generic")
    flags += ("--source", write(header.with_name("fill.cpp"), KERNEL), "--repeat", 1)
    log = tmp_path / "logs/edgekern.log"

    def result(*more):
        done = edgekern("run", model, *flags, "--outputs", tmp_path / "o.npz", "--json", *more)
        value = np.load(tmp_path / "o.npz")["arr_0"].max()
        return value, json.loads(done.stdout)["cache_hit"], done.stderr

    assert result()[:2] == (1, False)
    header.touch()
    assert result("--set", f"log_file_name={log}") == (1, True, "")
    assert "edgekern.cache: found" in log.read_text()

    # As when a file is restored from a backup, with its old time.
    write(header, "constexpr float kValue = 2;\n")
    os.utime(header, (1, 1))
    value, is_hit, said = result("--set", "verbose=1")
    assert (value, is_hit) == (2, False)

    program = said.partition("edgekern: built ")[2].partition(" for ")[0]
    with open(program, "r+b") as file:  # noqa: PTH123
        file.seek(5000)
        file.write(b"damage")
    assert result()[:2] == (2, False)
    assert "is damaged" in caplog.text


def test_compiling_a_model_is_logged(tmp_path):
    model, log = one_call(tmp_path / "m.pte", "aten::neg.out"), tmp_path / "log"
    edgekern("compile", model, "--target=generic", "-o", tmp_path, f"--set=log_file_name={log}")
    assert f"compiling {model} for generic\n" in log.read_text()


def test_a_tree_goes_only_for_a_change_that_ninja_would_miss(tmp_path):
    header, built = write(tmp_path / "own/kernel.h", "first"), write(tmp_path / "tree/kernel.o", "")

    def survives(text, seconds):
        os.utime(write(header, text), (seconds, seconds))
        forget_unseen_changes(built.parent, [header.parent])
        return built.exists()

    assert survives("first", 2)
    assert survives("first", 1)
    assert survives("edited", 2**31 - 1)
    assert not survives("installed", 1)


def test_a_warm_run_skips_the_compiler_only_while_nothing_has_changed(tmp_path, monkeypatch):
    compilations, real = [], run_anew.compile_model
    monkeypatch.setattr(run_anew, "compile_model", lambda *a: compilations.append(a) or real(*a))
    model, x = one_call(tmp_path / "m.pte", "aten::neg.out"), np.full((2, 3), 2, np.float32)
    np.savez(tmp_path / "i.npz", x)
    flags = ("--target=generic", "--repeat=1", "--json", f"--inputs={tmp_path}/i.npz")
    flags += (f"--outputs={tmp_path}/o.npz", "--set=job_id=a", f"--set=profile_dir={tmp_path}")

    def result(*more):
        compilations.clear()
        done = edgekern("run", model, *flags, *more)
        sizes = {k: v for k, v in json.loads(done.stdout).items() if k.endswith("t_bytes")}
        said = [line for line in done.stderr.splitlines() if "warning" in line]
        return len(compilations), np.load(tmp_path / "o.npz")["arr_0"].max(), sizes, said

    count, value, sizes, warnings = result()
    assert (count, value) == (1, -2)
    assert "no such profile" in warnings[0]
    assert result() == (0, -2, sizes, warnings)
    assert result("--threads=2")[:2] == (1, -2)
    assert [result("--set=verbose_schedule=1")[0] for _ in range(2)] == [1, 1]
    write(tmp_path / "a.json", "damaged")
    assert result()[0] == 1
    one_call(model, "aten::abs.out")
    assert result()[:2] == (1, 2)


def test_two_checkouts_generate_the_same_bytes(tmp_path):
    def generated(name):
        top = tmp_path / name
        for folder in ("codegen", "yaml", "kernels", "runtime", "cmake", "examples/firmware"):
            shutil.copytree(ROOT / folder, top / folder)
        model = one_call(top / "m.pte", "aten::tanh.out")
        command = (sys.executable, top / "codegen/edgekern/_launch.py", "edgekern")
        library = top / "examples/firmware/ops.yaml"
        run(
            *command,
            "gen",
            library,
            "builtin",
            "--ops",
            "add.out,audio::normalize.out",
            "-o",
            top / "out",
        )
        run(*command, "compile", model, "--library", library, "--standalone", "-o", top / "out")
        paths = filter(os.path.isfile, (top / "out").rglob("*"))
        return {path.relative_to(top): path.read_bytes() for path in paths}

    first = generated("one")
    assert first == generated("another place")
    assert not [path for path, data in first.items() if os.fsencode(tmp_path) in data]


@pytest.mark.parametrize("generator", ["Ninja", long("Unix Makefiles")])
def test_cmake_reads_the_project_s_file_and_then_its_own_settings(tmp_path, generator):
    source, build = tmp_path / "source", tmp_path / "build"
    project = """\
cmake_minimum_required(VERSION 3.21)
project(app CXX)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_model(plain MODEL m.pte)
edgekern_add_model(own MODEL m.pte SET dump_dir=own)
"""
    write(source / "CMakeLists.txt", project)
    one_call(source / "m.pte", "aten::neg.out")

    def dumps():
        run("cmake", "--build", build, "--target", "plain_generate", "own_generate")
        return sorted(path.name for path in source.iterdir() if path.is_dir())

    cmake_configure(source, build, generator=generator)
    assert dumps() == ["own"]
    write(source / "edgekern.toml", "dump_dir = 'added'")
    assert dumps() == ["added", "own"]
    write(source / "edgekern.toml", "dump_dir = 'edited'")
    assert dumps() == ["added", "edited", "own"]
    cmake_configure(source, build, "-DEDGEKERN_SET=dump_dir=flag", generator=generator)
    assert dumps() == ["added", "edited", "flag", "own"]
