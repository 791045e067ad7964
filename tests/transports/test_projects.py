"""Streamed models in programs that users build themselves."""

import platform
import runpy

import numpy as np
import torch

from edgekern._report import Report
from edgekern.deploy.targets import find_target
from support.compiled import compiled, require_tools_for
from support.programs import export_program
from support.tools import ROOT, cmake_build, edgekern, run

EXAMPLE = ROOT / "examples/streaming"
WARNINGS = "-Wall -Wextra -Werror"


def test_the_c_api_under_thread_sanitizer(tagger, tmp_path):
    path, module, tokens = tagger
    edgekern(
        "compile", path, "-o", tmp_path, "--target=generic", "--memory-budget=64k", "--standalone"
    )
    other = compiled(path, "generic", "memory_budget=128k").files["model/weights.bin"]
    (tmp_path / "other.bin").write_bytes(other)
    flags = ("-O1", "-g1", "-fsanitize=thread", "-Wall", "-Wextra", "-Werror")
    run("make", "-C", tmp_path / "tagger", f"CXXFLAGS={' '.join(flags)}")
    run(
        *("gcc", *flags, "-I.", "-Itagger/support", ROOT / "tests/transports/model_test.c"),
        *("tagger/libtagger.a", "-lm", "-pthread", "-o", "test"),
        cwd=tmp_path,
    )
    done = run("setarch", platform.machine(), "-R", "./test", cwd=tmp_path)
    scores = np.array(done.stdout.split(), float)
    np.testing.assert_allclose(scores, module(tokens).detach().ravel(), atol=1e-5)


def test_the_firmware_example(tmp_path):
    require_tools_for(find_target("cortex-m4", Report()))
    network = runpy.run_path(f"{EXAMPLE}/export.py")["network"]()
    features = (torch.arange(128) % 20 * 10 - 95.0).view(1, -1)
    model = export_program(tmp_path / "model.pte", {"forward": (network, (features,))})
    toolchain = f"--toolchain={ROOT}/cmake/toolchains/cortex-m4.cmake"
    strict = [f"-DCMAKE_{language}_FLAGS_RELEASE=-O2 {WARNINGS}" for language in ("C", "CXX")]
    release = "-DCMAKE_BUILD_TYPE=Release"
    cmake_build(EXAMPLE, tmp_path, toolchain, f"-DMODEL={model}", release, *strict)

    image = tmp_path / "firmware.elf"
    flags = ("-M", "mps2-an505", "-nographic", "-semihosting", "-kernel", image)
    done = run("qemu-system-arm", *flags, input="", timeout=60)
    chance, best = network(features).detach()[0].max(0)
    printed = np.array((done.stdout + done.stderr).split(), float)
    np.testing.assert_allclose(
        printed * [1000, 1, 1000, 1], [best * 1000, chance * 1000] * 2, atol=1.1
    )
    symbols = {
        line.split()[-1]: line for line in run("arm-none-eabi-nm", image).stdout.splitlines()
    }
    assert symbols["net_weights"].startswith("8")
    assert symbols["arena"].startswith("3")
    assert "malloc" not in symbols
