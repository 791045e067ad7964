"""The file transport gives the right bytes or an error, and is free of data races."""

import platform

import numpy as np

from edgekern.emit.model.weights_file import digest_of, weights_file
from support.native import compile_cpp
from support.tools import ROOT, run


def test_the_file_transport_under_thread_sanitizer(tmp_path):
    for seed, name in enumerate(("good.bin", "other.bin")):
        weights = np.random.default_rng(seed).bytes(300_032)
        (tmp_path / name).write_bytes(weights_file(weights, digest_of(weights)))
    sources = (*ROOT.glob("runtime/transports/*file.cpp"), ROOT / "tests/transports/file_test.cpp")
    flags = ("-fsanitize=thread", "-O1", "-g1", "-pthread", f"-I{ROOT / 'tests/cpp'}")
    compile_cpp(*flags, *sources, "-o", tmp_path / "test")
    done = run("setarch", platform.machine(), "-R", tmp_path / "test", cwd=tmp_path)
    assert " 0 did not" in done.stdout
    assert "ThreadSanitizer" not in done.stderr
