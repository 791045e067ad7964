"""Installed outside the checkout and without torch, `edgekern init` gives a working project."""

import pytest

from support.tools import long, run
from support.wheel import new_environment, repository, wheel


def git_url(shared_folder):
    return f"git+{repository(shared_folder).as_uri()}"


@pytest.mark.parametrize("source", [wheel, long(git_url)])
def test_init_builds_and_passes_its_test(shared_folder, source, tmp_path):
    tools = tmp_path / "an environment/bin"
    pip = new_environment(tools.parent)
    run(*pip, "install", "--no-compile", source(shared_folder))
    assert "torch" not in run(*pip, "list").stdout

    # The environment is not on PATH, and the checkout's is not either.
    bare = {"env": {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path / "home")}, "cwd": tmp_path}
    run(tools / "edgekern", "init", "project", **bare)
    package = run(tools / "edgekern", "cmake-dir", **bare).stdout.strip()
    assert package.startswith(str(tools.parent))
    assert "aten::convolution.out" in run(tools / "edgekern", "list", "builtin", **bare).stdout
    run(tools / "cmake", "-S", "project", "-B", "build", f"-Dedgekern_DIR={package}", **bare)
    run(tools / "cmake", "--build", "build", "--parallel", "2", **bare)
    assert "100% tests passed" in run(tools / "ctest", "--test-dir", "build", **bare).stdout
