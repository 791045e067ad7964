from pathlib import Path

from support.native import compile_cpp
from support.tools import ROOT, run


def test_kernels_get_executorch_s_pool_or_a_lent_one(each_executorch, tmp_path):
    flags = (*each_executorch.compile_flags, "-DET_USE_THREADPOOL", f"-I{ROOT / 'tests/cpp'}")
    libraries = (*each_executorch.link_flags, "-lexecutorch_threadpool")
    source = Path(__file__).with_name("threads_test.cpp")
    compile_cpp(*flags, source, "-o", tmp_path / "test", *libraries)
    assert "0 did not" in run(tmp_path / "test").stdout
